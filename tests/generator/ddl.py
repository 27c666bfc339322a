"""Schema changes, each of one or more statements about one table."""

from collections.abc import Callable

from . import alter
from .catalog import DATABASES, Table, identifier, listed
from .context import Context
from .tables import create_table

Change = Callable[[Context, Table], None]

FEWEST_TABLES, MOST_TABLES = 4, 9


def alter_with(c: Context, table: Table, clauses: list[alter.Clause]) -> None:
    made = (clause(c, table) for clause in c.random.sample(clauses, len(clauses)))
    if not (chosen := next(filter(None, made), None)):
        return
    if c.chance(0.2) and (more := c.pick(alter.add_column, alter.set_option)(c, table)):
        chosen += f", {more}"
    lead = c.pick("ALTER TABLE", "alter table", "/* DROP TABLE t */ ALTER /*!50100 TABLE */")
    c.session.run(f"{lead} {table} {chosen}")


def alter_in_place(c: Context, table: Table) -> None:
    alter_with(c, table, alter.IN_PLACE)


def alter_by_copy(c: Context, table: Table) -> None:
    alter_with(c, table, alter.COPYING)


def alone(c: Context, table: Table) -> bool:
    return len(c.family(table)) == 1 and not table.foreign_keys


def create(c: Context, table: Table) -> None:
    if len(c.tables) >= MOST_TABLES:
        drop(c, table)
    elif c.chance(0.2):
        c.session.run(f"CREATE TABLE app.{identifier(c.new_name('t'))} LIKE {table}")
    else:
        c.session.run(create_table(c, c.pick("app", *DATABASES), c.new_name(c.pick(*"tttu"))))


def drop(c: Context, table: Table) -> None:
    if len(c.tables) > FEWEST_TABLES and c.session.run(f"DROP TABLE {table}"):
        c.refresh()
        if c.chance(0.5):
            c.session.run(create_table(c, table.database, table.short_name))


def recreate_database(c: Context, _: Table) -> None:
    if not c.held and c.session.run("DROP DATABASE app2"):
        c.session.run(f"CREATE DATABASE app2 CHARSET {c.pick('latin1', 'utf8mb4')}")
        c.refresh()
        c.session.run(create_table(c, "app2", c.new_name("t")))


def truncate(c: Context, table: Table) -> None:
    c.session.run(f"TRUNCATE {c.pick('', 'TABLE ')}{table}")


def maintain(c: Context, table: Table) -> None:
    c.session.run(f"{c.pick('ANALYZE', 'OPTIMIZE')} TABLE {table}")


def rename_to(c: Context, table: Table, prefix: str) -> None:
    new = Table(c.pick(table.database, *DATABASES), c.new_name(prefix))
    forms = [f"RENAME TABLE {table} TO {new}", f"ALTER TABLE {table} RENAME TO {new}"]
    if not (c.mysql(8) or alone(c, table)):
        forms.pop()  # There it costs the children a copy.
    if c.session.run(c.pick(*forms)) and table.name in c.origins:
        c.origins[new.name] = c.origins.pop(table.name)


def rename(c: Context, table: Table) -> None:
    rename_to(c, table, table.short_name[0])


def rename_across_the_filter(c: Context, table: Table) -> None:
    rename_to(c, table, "u" if table.captured else "t")


def swap(c: Context, table: Table) -> None:
    if (other := c.pick(*c.free_tables())) is not table:
        spare = "app.spare"
        c.session.run(f"RENAME TABLE {table} TO {spare}, {other} TO {table}, {spare} TO {other}")


def migrate_online(c: Context, table: Table) -> None:
    """What gh-ost and pt-online-schema-change do."""
    if not alone(c, table):
        return
    suffixes = c.pick(("gho", "del"), ("new", "old"))
    new, old = (Table(table.database, f"_{table.short_name}_{suffix}") for suffix in suffixes)
    columns = listed(table.writable)
    c.session.run(f"CREATE TABLE {new} LIKE {table}")
    c.session.run(f"ALTER TABLE {new} {alter.add_column(c, table) or 'FORCE'}")
    c.session.run(f"INSERT IGNORE INTO {new} ({columns}) SELECT {columns} FROM {table}")
    c.session.run(f"RENAME TABLE {table} TO {old}, {new} TO {table}")
    c.session.run(f"DROP TABLE IF EXISTS {old}, {new}")


def create_from_query(c: Context, table: Table) -> None:
    if c.has("keyless") and len(c.tables) < MOST_TABLES:
        name = identifier(c.new_name("t"))
        c.session.run(f"CREATE TABLE app.{name} SELECT {listed(table.writable)} FROM {table}")


def change_partitions(c: Context, _: Table) -> None:
    for table in c.some([table for table in c.free_tables() if table.partitioned], 1):
        change = c.pick("TRUNCATE PARTITION p1", "DROP PARTITION p0", "REMOVE PARTITIONING")
        c.session.run(f"ALTER TABLE {table} {change}")


IN_PLACE: list[Change] = [*[alter_in_place] * 12, create, create, drop, truncate, maintain, rename]
IN_PLACE += [recreate_database]
COPYING: list[Change] = [*[alter_by_copy] * 7, rename_across_the_filter, swap, migrate_online]
COPYING += [create_from_query, change_partitions]
