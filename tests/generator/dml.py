"""Random statements that change rows."""

from .catalog import INTEGER_BITS, Column, Table, identifier, listed
from .context import Context
from .values import JSON_OPAQUE, value

ROOMY = 60  # rows, past which a table is mostly deleted from


def row_count(c: Context, table: Table) -> int:
    return c.session.read(f"SELECT COUNT(*) FROM {table}")[0][0]


def references(c: Context, table: Table) -> dict[str, str]:
    """For each foreign-key column, an expression that finds it a parent, or NULL."""
    found = {}
    for key in table.foreign_keys.values():
        parent = c.tables[key.parent]
        order = ", ".join(map(identifier, key.columns.values()))
        offset = c.random.randrange(min(row_count(c, parent), 12) + 1)
        for ours, theirs in key.columns.items():
            row = f"SELECT {identifier(theirs)} FROM {parent} ORDER BY {order} LIMIT {offset}, 1"
            found[ours] = f"(SELECT * FROM ({row}) parent)"
    return found


def values(c: Context, table: Table, columns: list[Column]) -> list[str]:
    parents = references(c, table)
    return [parents.get(column.name) or value(c, column) for column in columns]


def assignments(c: Context, table: Table, alias: str = "") -> str:
    columns = c.some([col for col in table.writable if col not in table.key] or table.writable, 3)
    pairs = zip(columns, values(c, table, columns), strict=True)
    return ", ".join(f"{alias}{column} = {new}" for column, new in pairs)


def bucket(c: Context, table: Table, buckets: int, alias: str = "") -> str:
    """An expression that spreads the rows over so many values, whatever their types."""
    column = c.pick(*(table.key or table.writable))
    return f"CRC32(COALESCE(CAST({alias}{column} AS BINARY), '')) % {buckets}"


def some_rows(c: Context, table: Table, *limits: int) -> str:
    order = f" ORDER BY {listed(table.key)}{c.pick('', ' DESC')}" if table.key else ""
    return f"WHERE {bucket(c, table, 3)} <> {c.random.randrange(3)}{order} LIMIT {c.pick(*limits)}"


def new_rows(c: Context, table: Table) -> str:
    partly = not c.sparing_images and c.chance(0.15)
    columns = [col for col in table.writable if not (partly and col.nullable and c.chance(0.5))]
    rows = [f"({', '.join(values(c, table, columns))})" for _ in range(c.pick(1, 1, 2, 3, 8))]
    rows += rows[:1] * 2 if not table.unique and c.chance(0.4) else []
    return f"INTO {table} ({listed(columns)}) VALUES {', '.join(rows)}"


def ignore(c: Context, table: Table) -> str:
    """Always for MyISAM, where a refused statement has effects that the script would not show."""
    return "IGNORE " if not table.transactional or c.chance(0.7) else ""


def insert(c: Context, table: Table) -> str:
    return f"INSERT {ignore(c, table)}{new_rows(c, table)}"


def replace(c: Context, table: Table) -> str:
    if c.chance(0.5):
        return f"REPLACE {new_rows(c, table)}"
    return f"REPLACE {existing_rows(c, table)}"


def existing_rows(c: Context, table: Table) -> str:
    """Rows to insert that have the keys of some that are there."""
    pairs = zip(table.writable, values(c, table, table.writable), strict=True)
    chosen = [f"{old if old in table.key else new} v{n}" for n, (old, new) in enumerate(pairs)]
    rows = f"SELECT {', '.join(chosen)} FROM {table} {some_rows(c, table, 1, 3)}"
    return f"INTO {table} ({listed(table.writable)}) SELECT * FROM ({rows}) found"


def upsert(c: Context, table: Table) -> str:
    rows = c.pick(new_rows, existing_rows)(c, table)
    return f"INSERT {ignore(c, table)}{rows} ON DUPLICATE KEY UPDATE {assignments(c, table)}"


def update(c: Context, table: Table) -> str:
    rows = some_rows(c, table, 1, 1, 3, 100)
    return f"UPDATE {ignore(c, table)}{table} SET {assignments(c, table)} {rows}"


def change_key(c: Context, table: Table) -> str:
    column = c.pick(*([key for key in table.key if not key.generated] or table.writable))
    new, most = values(c, table, [column])[0], 1
    if column.kind in INTEGER_BITS and c.chance(0.5):
        new, most = f"{column} DIV 2 + 1", 20
    elif column.kind in ("char", "varchar") and c.chance(0.5):
        # A collation may hold the new key equal to the old.
        new, most = c.pick(f"UPPER({column})", f"LOWER({column})", f"CONCAT({column}, ' ')"), 5
    rows = some_rows(c, table, most)
    return f"UPDATE {ignore(c, table)}{table} SET {column} = {new} {rows}"


def edit_json(c: Context, table: Table) -> str:
    documents = [column for column in table.writable if column.kind == "json"]
    if not documents:
        return update(c, table)
    column = c.pick(*documents)
    edited = str(column)
    for _ in range(c.pick(1, 1, 3)):
        path = c.pick("$.a", "$.b", "$.b[0]", "$.b[1]", "$.b[9]", "$[0]", '$."a b"', '$."é"')
        new = c.pick("1", "'x'", "NULL", "TRUE", "0.5e0", "JSON_ARRAY()", c.pick(*JSON_OPAQUE))
        change = f"{c.pick('JSON_SET', 'JSON_REPLACE')}({edited}, '{path}', {new})"
        edited = c.pick(change, change, f"JSON_REMOVE({edited}, '{path}')")
    return f"UPDATE {table} SET {column} = {edited} {some_rows(c, table, 1, 100)}"


def delete(c: Context, table: Table) -> str:
    limit = ROOMY // 2 if row_count(c, table) > ROOMY else c.pick(1, 1, 2, 4)
    return f"DELETE {ignore(c, table)}FROM {table} {some_rows(c, table, limit)}"


def join(c: Context, table: Table, other: Table) -> str:
    """One UPDATE or DELETE of two tables."""
    ours, theirs = bucket(c, table, 7, "a."), bucket(c, other, 7, "b.")
    both = f"{table} a JOIN {other} b ON {ours} = {theirs}"
    rows = f"WHERE {ours} = {c.random.randrange(7)}"
    if c.chance(0.3) and table.database == other.database == "app":
        return f"DELETE a, b FROM {both} {rows}"
    changes = f"{assignments(c, table, 'a.')}, {assignments(c, other, 'b.')}"
    return f"UPDATE IGNORE {both} SET {changes} {rows}"


def statement(c: Context, tables: list[Table]) -> str:
    table, other = c.pick(*tables), c.pick(*tables)
    count = row_count(c, table)
    if count < 4 or count > ROOMY:
        return (insert if count < 4 else delete)(c, table)
    if other is not table and c.chance(0.08):
        return join(c, table, other)
    kinds = [insert, insert, replace, upsert, update, update, change_key, edit_json, delete]
    return c.pick(*kinds)(c, table)
