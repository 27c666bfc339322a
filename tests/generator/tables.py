"""Random CREATE TABLE statements. Tables named t… are captured, and those named u… are not."""

from dataclasses import replace

from .catalog import BLOBS, INDEXABLE, TEXTS, Column, Table, identifier, listed
from .columns import any_column, collation, generated, key_column
from .context import Context

ACTIONS = ["CASCADE", "CASCADE", "CASCADE", "SET NULL", "SET NULL", "RESTRICT", "NO ACTION"]
LONG_KEY = 700  # characters: InnoDB can index them, and PostgreSQL cannot
RANGES = (
    "(PARTITION p0 VALUES LESS THAN (0), PARTITION p1 VALUES LESS THAN (50), "
    "PARTITION p2 VALUES LESS THAN MAXVALUE)"
)


def can_be_parent(table: Table) -> bool:
    whole = all(c.kind not in TEXTS | BLOBS and not c.generated for c in table.key)
    return bool(table.key) and whole and table.transactional and not table.partitioned


def reference(c: Context, parent: Table) -> tuple[list[Column], str]:
    """New columns for a child, and the constraint that ties them to the parent's key."""
    columns = [replace(key, name=c.new_name("f"), nullable=True, extra="") for key in parent.key]
    return columns, (
        f"CONSTRAINT {identifier(c.new_name('k'))} FOREIGN KEY ({listed(columns)}) "
        f"REFERENCES {parent} ({listed(parent.key)}) "
        f"ON DELETE {c.pick(*ACTIONS)} ON UPDATE {c.pick(*ACTIONS)}"
    )


def add_key(c: Context, table: Table) -> list[str]:
    """Give the table its key columns, if it is to have any, and return the index clauses."""
    styles = ["primary", "primary", "serial", "composite", "unique"]
    style = c.pick(*styles, *(["long", "prefix", "none", "none"] if c.has("keyless") else []))
    name = c.new_name("id")
    if style == "none":
        return []
    if style == "prefix":
        table.columns.append(Column(name, "text", collation(c), nullable=False))
        return [f"PRIMARY KEY ({identifier(name)}(20))"]
    if style == "serial":
        key = [Column(name, c.pick("int", "bigint unsigned"), None, False, "auto_increment")]
    elif style == "long" and table.transactional:
        key = [Column(name, f"varchar({LONG_KEY})", c.pick(*c.collations["utf8mb4"]), False)]
    else:
        count = c.pick(2, 3) if style == "composite" else 1
        key = [key_column(c, c.new_name("id")) for _ in range(count)]
    table.columns += key
    table.indexes["PRIMARY"] = key
    return [f"{'UNIQUE' if style == 'unique' else 'PRIMARY'} KEY ({listed(key)})"]


def add_references(c: Context, table: Table) -> list[str]:
    parents = [parent for parent in [*c.free_tables(), table] if can_be_parent(parent)]
    clauses = []
    for parent in c.some(parents, 2):
        columns, constraint = reference(c, parent)
        table.columns += columns
        clauses.append(constraint)
    return clauses


def partitioning(c: Context, table: Table) -> str:
    first = table.key[0]
    if first.declared in ("tinyint", "smallint", "mediumint", "int", "bigint"):
        return f"PARTITION BY RANGE ({first}) {RANGES}"
    return f"PARTITION BY KEY ({first}) PARTITIONS 3"


def create_table(c: Context, database: str, name: str) -> str:
    table = Table(database, name, transactional=not (c.has("myisam") and c.chance(0.12)))
    clauses = add_key(c, table)
    others = [any_column(c, c.new_name("c")) for _ in range(c.pick(1, 2, 4, 6, 9, 17))]
    others[0].extra = ""  # One column must be visible.
    table.columns += others
    options = f"ENGINE={'InnoDB' if table.transactional else 'MyISAM'}"
    if table.transactional and table.key and c.chance(0.15):
        options += " " + partitioning(c, table)
    elif table.transactional and c.has("foreign-keys") and c.chance(0.6):
        clauses += add_references(c, table)
    elif c.chance(0.4) and others[0].kind in INDEXABLE and not others[0].may_hold_bad_dates:
        clauses.append(f"{c.pick('UNIQUE ', '')}KEY ({others[0]})")
    definitions = [f"{column} {column.definition}" for column in table.columns]
    if c.chance(0.25):
        definitions.append(f"{identifier(c.new_name('g'))} {generated(c, c.pick(*others))}")
    if c.chance(0.4):
        c.random.shuffle(definitions)
    return f"CREATE TABLE {table} ({', '.join(definitions + clauses)}) {options}"
