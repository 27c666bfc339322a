"""Compares a PostgreSQL source with the warehouse, by the text that each prints for each value."""

import io
from collections import Counter
from contextlib import closing
from fnmatch import fnmatchcase

import psycopg2.extensions

from .agent import Agent
from .pgsource import PgSource
from .support import quote

# Each column, and the type that it has once its domains and its array are taken off.
COLUMNS = """
    WITH RECURSIVE peeled AS (
        SELECT attnum, attname, atttypid AS type, false AS is_array, 0 AS depth FROM pg_attribute
        WHERE attrelid = $name${}$name$::regclass AND attnum > 0 AND NOT attisdropped
        UNION ALL
        SELECT attnum, attname, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END,
            is_array OR typtype <> 'd', depth + 1
        FROM peeled JOIN pg_type t ON t.oid = type
        WHERE typtype = 'd' OR t.oid = (SELECT typarray FROM pg_type WHERE oid = t.typelem))
    SELECT DISTINCT ON (attnum) attname, type::regtype::text, type < 10000, is_array
    FROM peeled ORDER BY attnum, depth DESC"""


def warehouse_type(name: str, built_in: bool, is_array: bool) -> str:
    """A reg* value names an object that only the source has."""
    as_text = not built_in or name.startswith("reg")
    if is_array:
        return "text[]" if as_text else f"{name}[]"
    return "text" if as_text or name == "character varying" else name


def column_types(source: PgSource, table: str) -> dict[str, str]:
    return {name: warehouse_type(*kind) for name, *kind in source.sql(COLUMNS.format(table))}


def lines(connection: psycopg2.extensions.connection, query: str) -> Counter[bytes]:
    """The rows as COPY prints them. Closes the connection."""
    text = io.BytesIO()
    with closing(connection), connection.cursor() as cursor:
        cursor.execute(
            "SET datestyle = ISO; SET intervalstyle = postgres; SET extra_float_digits = 3; "
            "SET bytea_output = hex; SET search_path = pg_catalog; SET client_encoding = UTF8"
        )
        cursor.copy_expert(f"COPY ({query}) TO STDOUT", text)
    return Counter(text.getvalue().split(b"\n"))


def own_rows(source: PgSource, table: str) -> str:
    """What to select from for a table's rows: its partitions', but not its heirs'."""
    kind = source.value(f"SELECT relkind FROM pg_class WHERE oid = $name${table}$name$::regclass")
    return table if kind == "p" else f"ONLY {table}"


def rows(
    source: PgSource, agent: Agent, theirs: str, ours: str, columns: list[str], live: str
) -> tuple[Counter[bytes], Counter[bytes]]:
    """The source's rows and the warehouse's."""
    names = ", ".join(quote(name, '"') for name in columns)
    return (
        lines(source.connect(), f"SELECT {names} FROM {own_rows(source, theirs)}"),
        lines(agent.connect(), f"SELECT {names} FROM {ours} WHERE {live}"),
    )


def matching_tables(source: PgSource, tables: str) -> list[tuple[str, str]]:
    """The schema and name of each table that one of the comma-separated patterns fits."""
    patterns = [pattern.strip() for pattern in tables.split(",")]
    found = source.sql(
        "SELECT nspname, relname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
        "WHERE relkind IN ('r', 'p') AND NOT relispartition AND relpersistence = 'p' "
        "AND nspname !~ '^(pg_|information_schema$|_tailrace$)' ORDER BY 1, 2"
    )
    return [name for name in found if any(fnmatchcase(".".join(name), p) for p in patterns)]
