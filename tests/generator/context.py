"""What every part of the generator draws on: the dice, the server and its tables."""

import itertools
import random
from collections.abc import Collection, Sequence
from typing import TypeVar

from lab import MySQL

from .catalog import Table, read_tables
from .session import Session

T = TypeVar("T")

# What can be left out, to narrow a failure down.
FEATURES = (
    "copies",
    "ddl",
    "foreign-keys",
    "images",
    "keyless",
    "myisam",
    "statements",
    "verify",
    "xa",
)
AWKWARD = [
    " x",
    "`",
    '"',
    "'",
    "%s",
    "$1",
    "\\",
    ".y",
    "É",
    "名前",
    "/*",
    "-- z",
    ";z",
    "\nz",
    "{}",
]


class Context:
    def __init__(self, server: MySQL, seed: int, without: Collection[str]) -> None:
        self.random = random.Random(seed)
        self.session = Session(server)
        self.without = without
        self.mariadb = server.mariadb
        self.collations = self._collations()
        self.tables: dict[str, Table] = {}
        self.held: set[str] = set()  # locked by a prepared XA transaction
        self.origins: dict[str, str] = {}  # a table's name at mark(), if it existed then
        self.sparing_images = False  # Row images are partial, and must not cause a copy.
        self._numbers = itertools.count(1)

    def _collations(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for collation, charset, *_ in sorted(self.session.read("SHOW COLLATION")):
            if charset not in (None, "binary"):
                found.setdefault(charset, []).append(collation)
        return found

    def has(self, feature: str) -> bool:
        return feature not in self.without

    def mysql(self, *version: int) -> bool:
        """Whether the server is Oracle's, of this version or later."""
        return not self.mariadb and self.session.server.version >= version

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, *choices: T) -> T:
        return self.random.choice(choices)

    def some(self, choices: Sequence[T], most: int) -> list[T]:
        """At least one, if there is one."""
        return self.random.sample(choices, min(len(choices), self.random.randint(1, most)))

    def new_name(self, prefix: str) -> str:
        return f"{prefix}{next(self._numbers)}{self.pick(*AWKWARD) if self.chance(0.2) else ''}"

    def refresh(self) -> None:
        self.tables = read_tables(self.session)
        self.origins = {name: old for name, old in self.origins.items() if name in self.tables}

    def mark(self) -> None:
        self.origins = {name: name for name in self.tables}

    def free_tables(self) -> list[Table]:
        return [table for name, table in self.tables.items() if name not in self.held]

    def family(self, table: Table) -> set[str]:
        """The table, and all that foreign keys join it to in either direction."""
        links = [{t.name, k.parent} for t in self.tables.values() for k in t.foreign_keys.values()]
        found = {table.name}
        while more := [link for link in links if link & found and link - found]:
            found = found.union(*more)
        return found

    def below_hard_cascades(self) -> set[str]:
        """The tables that a cascade may cost a copy."""
        found = {name for name, table in self.tables.items() if table.hinders_cascades}
        for _ in self.tables:
            found |= {
                name
                for name, table in self.tables.items()
                if any(key.parent in found for key in table.foreign_keys.values())
            }
        return found
