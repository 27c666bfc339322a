"""Compares source and warehouse value by value. The right answers are the source's own."""

import json
import struct
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import psycopg2

from . import pgoracle
from .agent import Agent
from .mysql import MySQL
from .pgsource import PgSource
from .support import Failure, Row, quote

SPATIAL = {
    "geometry",
    "point",
    "linestring",
    "polygon",
    "multipoint",
    "multilinestring",
    "multipolygon",
    "geomcollection",
    "geometrycollection",
}
INTEGERS = {  # signed, unsigned
    "tinyint": ("smallint", "smallint"),
    "smallint": ("smallint", "integer"),
    "year": ("smallint", "smallint"),
    "mediumint": ("integer", "integer"),
    "int": ("integer", "bigint"),
    "bigint": ("bigint", "numeric"),
}
MOMENTS = {
    "date": "date",
    "datetime": "timestamp without time zone",
    "timestamp": "timestamp with time zone",
}


class Rule(NamedTuple):
    """A column's warehouse type, and how each side renders it for comparison."""

    pg_type: str
    my_sql: str
    my_value: Callable[[Any], Any]
    pg_sql: str
    pg_value: Callable[[Any], Any]


def text(raw: bytes) -> str:
    return raw.decode().replace("\0", "\u2400")


def document(source: str) -> Any:
    """A JSON text as a hashable value, in which key order and number spelling do not count."""

    def frozen(node: Any) -> Any:
        if isinstance(node, dict):
            return frozenset((frozen(key), frozen(value)) for key, value in node.items())
        if isinstance(node, list):
            return tuple(map(frozen, node))
        if isinstance(node, str):
            return node.replace("\0", "\u2400")
        return node if isinstance(node, Decimal) else (b"literal", node)

    return frozen(json.loads(source, parse_float=Decimal, parse_int=Decimal, strict=False))


def moment(source: str, in_key: bool) -> Any:
    try:
        return datetime.fromisoformat(source)
    except ValueError:
        return "-infinity" if in_key else None


def duration(source: str) -> Decimal:
    hours, minutes, seconds = map(Decimal, source.lstrip("-").split(":"))
    return (hours * 3600 + minutes * 60 + seconds) * (-1 if source[0] == "-" else 1)


def ewkb(stored: bytes) -> bytes:
    """MySQL stores the SRID and then WKB; EWKB has the SRID after a flagged type."""
    srid, order, kind = struct.unpack_from("<IBI", stored)
    return struct.pack("<BII", order, kind | 0x20000000, srid) + stored[9:] if srid else stored[4:]


def rule(kind: str, unsigned: bool, in_key: bool) -> Rule:
    if kind in INTEGERS:
        return Rule(INTEGERS[kind][unsigned], "{}+0", int, "{}", int)
    if kind == "decimal":
        return Rule("numeric", "{}", Decimal, "{}", Decimal)
    if kind in ("float", "double"):
        return Rule(
            "real" if kind == "float" else "double precision", "{}+0e0", float, "{}::float8", float
        )
    if kind == "bit":
        return Rule("bit", "CAST({} AS UNSIGNED)", int, "{}::text", lambda bits: int(bits, 2))
    if kind in MOMENTS:
        return Rule(
            MOMENTS[kind],
            "CAST({} AS CHAR)",
            lambda v: moment(v, in_key),
            "{}::timestamp::text",
            lambda v: v if v == "-infinity" else datetime.fromisoformat(v),
        )
    if kind == "time":
        return Rule("interval", "CAST({} AS CHAR)", duration, "extract(epoch from {})", Decimal)
    if kind == "json":
        return Rule("jsonb", "CAST({} AS CHAR)", document, "{}::text", document)
    if kind == "vector":
        return Rule(
            "real[]",
            "HEX({})",
            lambda v: tuple(f for (f,) in struct.iter_unpack("<f", bytes.fromhex(v))),
            "{}::float8[]",
            tuple,
        )
    if kind in SPATIAL:
        return Rule("bytea", "HEX({})", lambda v: ewkb(bytes.fromhex(v)), "{}", bytes)
    if "blob" in kind or "binary" in kind:
        return Rule("bytea", "{}", bytes, "{}", bytes)
    return Rule("text", "CAST(CONVERT({} USING utf8mb4) AS BINARY)", text, "{}", str)


def tally(rows: Iterable[Row], readers: list[Callable[[Any], Any]]) -> Counter[Row]:
    return Counter(
        tuple(None if v is None else read(v) for read, v in zip(readers, row, strict=True))
        for row in rows
    )


def column_rules(source: MySQL, table: str) -> dict[str, Rule]:
    rules = {}
    for name, declared, _, key, *_ in source.sql(f"SHOW COLUMNS FROM {table}"):
        kind = declared.decode(errors="replace") if isinstance(declared, bytes) else declared
        unsigned = "unsigned" in kind.split(")")[-1]
        rules[name] = rule(kind.split("(")[0].split()[0], unsigned, key == "PRI")
    return rules


def live_rows(agent: Agent, table: str) -> str:
    """The condition that leaves out deleted rows and closed states."""
    tests = agent.sql(
        "SELECT CASE attname WHEN '_cdc_deleted' THEN 'NOT _cdc_deleted' "
        "ELSE '_cdc_valid_to IS NULL' END FROM pg_attribute "
        "WHERE attname IN ('_cdc_deleted', '_cdc_valid_to') "
        f"AND attrelid = to_regclass($name${table}$name$)"
    )
    return " AND ".join(test for (test,) in tests) or "true"


def mysql_rows(
    source: MySQL, agent: Agent, theirs: str, ours: str, rules: dict[str, Rule], live: str
) -> tuple[Counter[Row], Counter[Row]]:
    """The source's rows and the warehouse's."""
    my_list = ", ".join(r.my_sql.format(quote(name, "`")) for name, r in rules.items())
    pg_list = ", ".join(r.pg_sql.format(quote(name, '"')) for name, r in rules.items())
    right = source.sql("SET time_zone = '+00:00', sql_mode = ''", f"SELECT {my_list} FROM {theirs}")
    got = agent.sql(f"SELECT {pg_list} FROM {ours} WHERE {live}")
    return (
        tally(right, [r.my_value for r in rules.values()]),
        tally(got, [r.pg_value for r in rules.values()]),
    )


def table_difference(
    source: MySQL | PgSource,
    agent: Agent,
    table: str,
    database: str = "app",
    schema: str | None = None,
) -> str | None:
    """How one table's column types or rows differ, or None."""
    ours = ".".join(quote(name, '"') for name in (schema or database, table))
    if isinstance(source, PgSource):
        theirs = ".".join(quote(name, '"') for name in (database, table))
        types = pgoracle.column_types(source, theirs)
        read = partial(pgoracle.rows, source, agent, theirs, ours, list(types))
    else:
        theirs = ".".join(quote(name, "`") for name in (database, table))
        rules = column_rules(source, theirs)
        types = {name: r.pg_type for name, r in rules.items()}
        read = partial(mysql_rows, source, agent, theirs, ours, rules)
    wanted = set(types.items())
    found = set(
        agent.sql(
            "SELECT attname, atttypid::regtype::text FROM pg_attribute "
            "WHERE attnum > 0 AND NOT attisdropped AND attname !~ '^_cdc_' "
            f"AND attrelid = to_regclass($name${ours}$name$)"
        )
    )
    if found != wanted:
        return f"{ours}: columns wanted {sorted(wanted - found)}, found {sorted(found - wanted)}"
    right, got = read(live_rows(agent, ours) if "mode" in agent.settings else "true")
    if got == right:
        return None
    missing, extra = list((right - got).elements()), list((got - right).elements())
    return (
        f"{ours}: {len(missing)} rows missing {missing[:1]!r:.300}, "
        f"{len(extra)} extra {extra[:1]!r:.300}"
    )


def matching_tables(source: MySQL | PgSource, tables: str) -> list[tuple[str, str]]:
    """The database and name of each source table that one of the comma-separated patterns fits."""
    if isinstance(source, PgSource):
        return pgoracle.matching_tables(source, tables)
    patterns = [pattern.strip() for pattern in tables.split(",")]
    return [
        (database, table)
        for database in source.databases()
        for table, kind in source.sql(f"SHOW FULL TABLES FROM {quote(database, '`')}")
        if kind == "BASE TABLE" and any(fnmatchcase(f"{database}.{table}", p) for p in patterns)
    ]


def difference(source: MySQL | PgSource, agent: Agent, tables: str | None = None) -> str | None:
    """The first way in which the tables differ, or None. By default, all that the agent takes."""
    for database, table in matching_tables(source, tables or agent.patterns):
        try:
            if found := table_difference(source, agent, table, database):
                return found
        except psycopg2.ProgrammingError as error:  # The agent altered it between two reads.
            return f"{database}.{table}: {error}"
    return None


def require_equal(source: MySQL | PgSource, agent: Agent, tables: str | None = None) -> None:
    if found := difference(source, agent, tables):
        raise Failure(found)
