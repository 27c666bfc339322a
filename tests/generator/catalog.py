"""The tables as the server describes them, so that the generator needs no model of DDL."""

from __future__ import annotations

from dataclasses import dataclass, field

from lab.support import quote

from .session import Session

DATABASES = ("app", "app2")
TEXTS = {"tinytext", "text", "mediumtext", "longtext"}
BLOBS = {"tinyblob", "blob", "mediumblob", "longblob"}
INTEGER_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}
INDEXABLE = {*INTEGER_BITS, "decimal", "char", "varchar", "binary", "varbinary", "bit", "enum"}
INDEXABLE |= {"set", "year", "time", "date", "datetime", "timestamp", "float", "double"}


def identifier(name: str) -> str:
    return quote(name, "`")


def listed(columns: list[Column]) -> str:
    return ", ".join(map(str, columns))


@dataclass
class Column:
    name: str
    declared: str  # such as "decimal(10,2) unsigned"
    collation: str | None = None
    nullable: bool = True
    extra: str = ""

    def __str__(self) -> str:
        return identifier(self.name)

    @property
    def kind(self) -> str:
        return self.declared.split("(")[0].split()[0]

    @property
    def sizes(self) -> list[int]:
        """The numbers in the type's parentheses."""
        inside = self.declared.partition("(")[2].partition(")")[0]
        return [int(size) for size in inside.split(",") if size]

    @property
    def generated(self) -> bool:
        return "VIRTUAL GENERATED" in self.extra or "STORED GENERATED" in self.extra

    @property
    def may_hold_bad_dates(self) -> bool:
        """Such a column must stay out of every key, where a bad date fails the table."""
        return self.nullable and self.kind in ("date", "datetime")

    @property
    def definition(self) -> str:
        """What follows the name in DDL, for a column that is not generated."""
        words = [self.declared]
        words += [f"COLLATE {self.collation}"] if self.collation else []
        words += ["NULL" if self.nullable else "NOT NULL"]
        words += [word for word in ("auto_increment", "INVISIBLE") if word in self.extra]
        return " ".join(words)


@dataclass
class ForeignKey:
    name: str
    parent: str  # as Table.name
    columns: dict[str, str] = field(default_factory=dict)  # the child's to the parent's


@dataclass
class Table:
    database: str
    short_name: str
    transactional: bool = True
    partitioned: bool = False
    columns: list[Column] = field(default_factory=list)
    indexes: dict[str, list[Column]] = field(default_factory=dict)
    unique: set[str] = field(default_factory=set)
    foreign_keys: dict[str, ForeignKey] = field(default_factory=dict)

    def __str__(self) -> str:
        return f"{self.database}.{identifier(self.short_name)}"

    @property
    def name(self) -> str:
        """As `tailrace status` spells it."""
        return f"{self.database}.{self.short_name}"

    @property
    def captured(self) -> bool:
        return self.short_name.startswith("t")

    @property
    def key(self) -> list[Column]:
        """Empty if the table has none."""
        usable = (
            columns
            for name, columns in self.indexes.items()
            if name in self.unique and not any(column.nullable for column in columns)
        )
        return self.indexes.get("PRIMARY") or next(usable, [])

    @property
    def writable(self) -> list[Column]:
        return [column for column in self.columns if not column.generated]

    @property
    def unindexed(self) -> list[Column]:
        return [c for c in self.writable if not any(c in index for index in self.indexes.values())]

    @property
    def hinders_cascades(self) -> bool:
        """Whether the warehouse may be unable to tell what a cascade does to its rows."""
        referring = [
            self.column(name) for key in self.foreign_keys.values() for name in key.columns
        ]
        by_text = any(column.collation for column in referring)
        return bool(referring) and (by_text or not self.captured)

    def column(self, name: str) -> Column:
        return next(column for column in self.columns if column.name == name)


def read_tables(session: Session) -> dict[str, Table]:
    """By Table.name, in an order that does not depend on the server."""

    def rows(view: str, fields: str, condition: str = "TRUE", order: str = "1") -> list[tuple]:
        found = session.read(
            f"SELECT table_schema, table_name, {fields} FROM information_schema.{view} "
            f"WHERE table_schema IN {DATABASES} AND {condition} ORDER BY {order}"
        )
        return [(f"{database}.{table}", *rest) for database, table, *rest in found]

    tables = {
        name: Table(*name.split(".", 1), engine == "InnoDB", "partitioned" in options)
        for name, engine, options in sorted(rows("tables", "engine, create_options"))
    }
    fields = "column_name, column_type, collation_name, is_nullable = 'YES', extra"
    for name, *column in rows("columns", fields, order="ordinal_position"):
        tables[name].columns.append(Column(*column))
    fields = "index_name, seq_in_index, column_name, non_unique"
    for name, index, _, column, non_unique in sorted(rows("statistics", fields)):
        tables[name].indexes.setdefault(index, []).append(tables[name].column(column))
        if not non_unique:
            tables[name].unique.add(index)
    fields = (
        "constraint_name, referenced_table_schema, referenced_table_name, "
        "column_name, referenced_column_name"
    )
    references = rows("key_column_usage", fields, "referenced_table_name IS NOT NULL")
    for name, constraint, database, parent, ours, theirs in sorted(references):
        blank = ForeignKey(constraint, f"{database}.{parent}")
        if blank.parent in tables:  # MySQL 5.7 can leave a key whose parent is gone.
            tables[name].foreign_keys.setdefault(constraint, blank).columns[ours] = theirs
    return tables
