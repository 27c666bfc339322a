"""A stream with a journal, and what a consumer makes of its events."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .agent import Agent, literal
from .mysql import MySQL
from .oracle import matching_tables
from .pgoracle import column_types, own_rows
from .pgsource import PgSource
from .support import Failure, quote

if TYPE_CHECKING:
    from .lab import Lab

Event = dict[str, Any]
Image = dict[str, Any]


class JournalAgent(Agent):
    """An Agent with a journal in the folder `journal`, which does not exist at first.

    `journal_settings` goes inside that group. Set `with_journal` or `with_warehouse` and call
    `configure` to leave either out.
    """

    def __init__(
        self,
        lab: Lab,
        source: MySQL | PgSource | str,
        tables: str = "app.*",
        settings: str = "",
        *,
        with_warehouse: bool = True,
        journal_settings: str = "",
        **more: Any,
    ) -> None:
        self.with_journal, self.with_warehouse = True, with_warehouse
        self.journal_settings = journal_settings
        super().__init__(
            lab, source if isinstance(source, str) else source.url, tables, settings, **more
        )

    @property
    def journal(self) -> Path:
        return self.log.with_suffix(".journal")

    def configure(self, tables: str | None = None, settings: str | None = None) -> None:
        super().configure(tables, settings)
        lines = self.config.read_text().splitlines(keepends=True)
        if not self.with_warehouse:
            lines.remove(next(line for line in lines if line.startswith("warehouse = ")))
        if self.with_journal:
            folder = literal(str(self.journal))
            lines.append(f"journal = {{ dir = {folder}; {self.journal_settings} }};\n")
        self.config.write_text("".join(lines))

    def events(self, *words: str) -> list[Event]:
        """What `tail --no-follow` prints, with these further arguments."""
        lines = self.call("tail", "--no-follow", *words).split("\n")
        return [json.loads(line, parse_float=Decimal) for line in lines if line]


class Consumer:
    """Keeps tables from events, and fails at one that does not follow from those before it.

    With `keys_alone`, a change whose `before` is only the key may be of a row that it never saw.
    """

    def __init__(self, keys_alone: bool = False) -> None:
        self.keys_alone = keys_alone
        self.tables: dict[str, dict[object, Image]] = defaultdict(dict)
        self.version = 0
        self.count = 0
        self.copying: set[str] = set()

    def take(self, event: Event) -> None:
        if event["version"] < self.version:
            raise Failure(f"the version falls from {self.version} at {event}")
        self.version = event["version"]
        self.count += 1
        if event["op"] in "rcud":
            self.change(event)
        elif event["op"] == "t":
            self.tables[event["table"]].clear()
        elif event["op"] == "s":
            self.alter(event)
        elif event["notice"] == "copy_begin":
            self.copying.add(event["table"])
            self.tables[event["table"]].clear()
        elif event["notice"] == "copy_end":
            self.copying.remove(event["table"])

    def change(self, event: Event) -> None:
        rows, before = self.tables[event["table"]], event["before"]
        if event["key"]:
            key: object = tuple(event["key"].values())
        else:
            key = next((key for key, row in rows.items() if row == before), self.count)
        known = rows.pop(key, None)
        if known is None and event["op"] == "d" and event["table"] in self.copying:
            return
        if known is None and self.keys_alone and event["key"] and before == event["key"]:
            known = before
        if (known is None) != (before is None) or (known and {**known, **before} != known):
            raise Failure(f"the row was {known} at {event}")
        if event["after"] is not None:
            rows[key] = {**(known or {}), **event["after"]}

    def alter(self, event: Event) -> None:
        rows = self.tables.pop(event.get("former_table") or event["table"], {})
        self.tables[event["table"]] = {
            key: {
                c["name"]: row[c["former_name"]] if c["former_name"] else c["fill"]
                for c in event["columns"]
            }
            for key, row in rows.items()
        }


def fold(events: Iterable[Event], keys_alone: bool = False) -> dict[str, list[Image]]:
    """The rows of each table, such as "app.t", after all of a journal's events."""
    consumer = Consumer(keys_alone)
    for event in events:
        consumer.take(event)
    return {table: list(rows.values()) for table, rows in consumer.tables.items()}


def require_same(
    source: MySQL | PgSource,
    events: Iterable[Event],
    tables: str = "app.*",
    keys_alone: bool = False,
) -> None:
    """Require that the events add up to the source's tables: of integers, decimals and text."""

    def tally(rows: Iterable[Iterable[object]]) -> Counter[tuple[str | None, ...]]:
        return Counter(tuple(None if v is None else str(v) for v in row) for row in rows)

    folded = fold(events, keys_alone)
    for database, table in matching_tables(source, tables):
        if isinstance(source, PgSource):
            name = ".".join(quote(part, '"') for part in (database, table))
            columns = list(column_types(source, name))
            name = own_rows(source, name)
        else:
            name = ".".join(quote(part, "`") for part in (database, table))
            columns = [row[0] for row in source.sql(f"SHOW COLUMNS FROM {name}")]
        right = tally(source.sql(f"SELECT * FROM {name}"))
        got = tally([row[c] for c in columns] for row in folded.get(f"{database}.{table}", []))
        if got != right:
            missing, extra = list(right - got)[:3], list(got - right)[:3]
            raise Failure(f"the events of {name} lack {missing} and add {extra}")
