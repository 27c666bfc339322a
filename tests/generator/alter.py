"""Clauses of ALTER TABLE. Each function gives None if the table offers it nothing to change."""

from collections.abc import Callable
from dataclasses import replace

from .catalog import BLOBS, INDEXABLE, INTEGER_BITS, TEXTS, Column, Table, identifier, listed
from .columns import any_column, collation, generated, key_column
from .context import Context
from .tables import can_be_parent, reference
from .values import label_count, string, value

Clause = Callable[[Context, Table], str | None]

MOST_COLUMNS = 24
LADDERS = [
    list(INTEGER_BITS),
    ["tinytext", "text", "mediumtext", "longtext"],
    ["tinyblob", "blob", "mediumblob", "longblob"],
]


def plain_column(c: Context, table: Table) -> Column | None:
    """A column that no index or foreign key needs."""
    return c.pick(*table.unindexed) if table.unindexed else None


def place(c: Context, table: Table, moved: Column | None = None) -> str:
    return c.pick(" FIRST", *(f" AFTER {other}" for other in table.columns if other is not moved))


def constant(c: Context, column: Column) -> str | None:
    """A literal that DEFAULT takes."""
    if column.kind not in INDEXABLE:
        return None
    if column.kind in ("enum", "set"):
        return column.declared.partition("(")[2].removesuffix(")").split(",")[0]
    if column.kind in ("char", "varchar"):
        return string(c.pick("", "x", "it's", "a\\b", "7 ", "NULL")[: column.sizes[0]])
    return value(c, column)


def add_column(c: Context, table: Table) -> str | None:
    if len(table.columns) >= MOST_COLUMNS:
        return None
    column = any_column(c, c.new_name("c"))
    column.nullable |= column.kind not in INDEXABLE | TEXTS | BLOBS
    default = constant(c, column) if c.chance(0.6) else None
    default = f" DEFAULT {default}" if default else ""
    where = c.pick("", place(c, table))
    return f"ADD {c.pick('', 'COLUMN ')}{column} {column.definition}{default}{where}"


def drop_column(c: Context, table: Table) -> str | None:
    column = plain_column(c, table)
    return f"DROP {c.pick('', 'COLUMN ')}{column}" if column and len(table.writable) > 2 else None


def rename_column(c: Context, table: Table) -> str | None:
    column, name = c.pick(*table.writable), identifier(c.new_name("c"))
    if (c.mariadb or c.mysql(8)) and c.chance(0.5):
        return f"RENAME COLUMN {column} TO {name}"
    return f"CHANGE {column} {name} {column.definition}"


def move_column(c: Context, table: Table) -> str | None:
    column = c.pick(*table.writable)
    return f"MODIFY {column} {column.definition}{place(c, table, column)}"


def wider_type(c: Context, column: Column) -> str | None:
    kind = column.kind
    for ladder in LADDERS:
        if kind in ladder[:-1]:
            sign = " unsigned" if "unsigned" in column.declared else ""
            return c.pick(*ladder[ladder.index(kind) + 1 :]) + sign
    if kind in ("varchar", "varbinary"):
        return f"{kind}({column.sizes[0] + c.pick(1, 60, 300)})"
    if kind == "decimal" and column.sizes[0] < 65:
        return f"decimal({c.random.randint(column.sizes[0] + 1, 65)},{column.sizes[1]})"
    if kind == "enum" or (kind == "set" and label_count(column) < 64):
        return f"{column.declared[:-1]},'n{c.random.randrange(10**6)}')"
    return None


def widen_column(c: Context, table: Table) -> str | None:
    column = plain_column(c, table)
    if column and (declared := wider_type(c, column)):
        return f"MODIFY {column} {replace(column, declared=declared).definition}"
    return None


def set_default(c: Context, table: Table) -> str | None:
    column = plain_column(c, table)
    if column and (default := constant(c, column)):
        return f"ALTER {column} {c.pick('DROP DEFAULT', f'SET DEFAULT {default}')}"
    return None


def indexable(c: Context, table: Table) -> list[Column]:
    return c.some([k for k in table.writable if k.kind in INDEXABLE], 2)


def add_index(c: Context, table: Table) -> str | None:
    columns = indexable(c, table)
    return f"ADD INDEX {identifier(c.new_name('i'))} ({listed(columns)})" if columns else None


def drop_index(c: Context, table: Table) -> str | None:
    names = [name for name in table.indexes if name.startswith("i") and name not in table.unique]
    return f"DROP INDEX {identifier(c.pick(*names))}" if names else None


def set_option(c: Context, _: Table) -> str | None:
    return c.pick(
        "COMMENT 'DROP COLUMN x, ADD y'",
        "AUTO_INCREMENT = 120",
        "STATS_PERSISTENT = 0",
        "ROW_FORMAT = DYNAMIC",
        f"DEFAULT COLLATE {collation(c)}",
        "FORCE",
    )


def add_computed_column(c: Context, table: Table) -> str | None:
    definitions = ["timestamp(3) NOT NULL DEFAULT CURRENT_TIMESTAMP(3)"]
    definitions += [generated(c, column) for column in c.some(table.unindexed, 1)]
    definitions += ["int DEFAULT (6 * 7)"] if c.mariadb or c.mysql(8, 0, 13) else []
    return f"ADD {identifier(c.new_name('g'))} {c.pick(*definitions)}"


def change_type(c: Context, table: Table) -> str | None:
    if not (column := plain_column(c, table)):
        return None
    new = c.pick(key_column(c, column.name), Column(column.name, "blob"))
    new.nullable = column.nullable or new.kind in ("date", "datetime")
    return f"MODIFY {column} {new.definition}"


def narrow_column(c: Context, table: Table) -> str | None:
    column = plain_column(c, table)
    if not column or column.may_hold_bad_dates:
        return None
    changes = [replace(column, nullable=False)] if column.kind in INDEXABLE else []
    if column.collation:
        changes += [replace(column, declared="char(2)"), replace(column, collation=collation(c))]
    if column.kind in ("enum", "set"):
        changes.append(replace(column, declared=column.declared.replace("(", "('first',", 1)))
    if column.kind in (*INTEGER_BITS, "decimal", "float", "double"):
        changes.append(replace(column, declared=c.pick("tinyint", "int unsigned", "decimal(4,1)")))
    return f"MODIFY {column} {c.pick(*changes).definition}" if changes else None


def convert_table(c: Context, table: Table) -> str | None:
    if len(c.family(table)) > 1 or table.foreign_keys:
        return None
    engines = ["ENGINE = InnoDB", "ENGINE = MyISAM"] if c.has("myisam") else []
    return c.pick("CONVERT TO CHARACTER SET utf8mb4", *engines)


def change_key(c: Context, table: Table) -> str | None:
    if not c.has("keyless") or table.partitioned:
        return None
    if "PRIMARY" in table.indexes:
        return "DROP PRIMARY KEY"
    columns = [column for column in indexable(c, table) if not column.may_hold_bad_dates]
    serial = f"ADD {identifier(c.new_name('id'))} int AUTO_INCREMENT PRIMARY KEY"
    if columns and c.chance(0.5):
        return f"ADD {c.pick('PRIMARY', 'UNIQUE')} KEY ({listed(columns)})"
    return serial


def add_foreign_key(c: Context, table: Table) -> str | None:
    parents = [parent for parent in c.free_tables() if can_be_parent(parent)]
    if not (c.has("foreign-keys") and parents and table.transactional) or table.partitioned:
        return None
    columns, constraint = reference(c, c.pick(*parents))
    return ", ".join([*(f"ADD {col} {col.definition}" for col in columns), f"ADD {constraint}"])


def drop_foreign_key(c: Context, table: Table) -> str | None:
    names = list(table.foreign_keys)
    return f"DROP FOREIGN KEY {identifier(c.pick(*names))}" if names else None


IN_PLACE: list[Clause] = [add_column, add_column, drop_column, rename_column, move_column]
IN_PLACE += [widen_column, widen_column, set_default, add_index, drop_index, set_option]
COPYING: list[Clause] = [add_computed_column, change_type, narrow_column, convert_table]
COPYING += [change_key, add_foreign_key, drop_foreign_key]
