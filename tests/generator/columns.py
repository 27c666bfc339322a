"""Random column definitions."""

from .catalog import BLOBS, INTEGER_BITS, TEXTS, Column
from .context import Context
from .values import SHAPES, string

LABELS = ["a", "B b", "it's", 'q"', "back\\slash", "1", "NULL", "%", "(x)", " lead"]
UNICODE_LABELS = ["é", "中", "Ж"]


def collation(c: Context) -> str:
    charset = c.pick("utf8mb4", "latin1", *[c.pick(*c.collations)] * 2)
    return c.pick(*c.collations[charset])


def integer_type(c: Context) -> str:
    return c.pick(*INTEGER_BITS) + c.pick("", "", " unsigned", " unsigned", "(3) unsigned zerofill")


def decimal_type(c: Context) -> str:
    precision = c.pick(1, 9, 10, 18, 65, c.random.randint(1, 65))
    most = min(precision, 30)
    return f"decimal({precision},{c.pick(0, most, c.random.randint(0, most))})"


def temporal_type(c: Context) -> str:
    kind = c.pick("date", "year", "time", "datetime", "timestamp")
    return kind if kind in ("date", "year") else f"{kind}({c.random.randint(0, 6)})"


def labelled(c: Context, name: str) -> Column:
    kind, chosen = c.pick("enum", "set"), collation(c)
    labels = c.some(LABELS + (UNICODE_LABELS if chosen.startswith("utf8") else []), 6)
    count = c.pick(0, 0, 0, 9, 64 - len(labels) if kind == "set" else 260)
    labels += [f"l{number}" for number in range(count)]
    return Column(name, f"{kind}({','.join(map(string, labels))})", chosen)


def key_column(c: Context, name: str) -> Column:
    """Of a type that has room for many distinct values, and fits in any index."""
    column = c.pick(
        Column(name, integer_type(c)),
        Column(name, integer_type(c)),
        Column(name, f"{c.pick('char', 'varchar')}({c.pick(8, 20, 64)})", collation(c)),
        Column(name, f"{c.pick('binary', 'varbinary')}({c.pick(4, 16)})"),
        Column(name, c.pick(temporal_type(c), temporal_type(c), "decimal(20,4)", "bit(33)")),
    )
    column.nullable = False
    return column


def any_column(c: Context, name: str) -> Column:
    rare = [c.pick("geometry", *SHAPES), f"bit({c.pick(1, 7, 8, 9, 63, 64)})"]
    rare += ["inet4", "inet6", "uuid", "blob COMPRESSED"] if c.mariadb else []
    rare += [f"vector({c.pick(1, 3, 16)})"] if c.mysql(9) else []
    column = c.pick(
        Column(name, integer_type(c)),
        Column(name, c.pick(decimal_type(c), "float", "double", "float(7,3)", decimal_type(c))),
        Column(name, temporal_type(c)),
        Column(name, f"char({c.pick(0, 1, 10, 63, 64, 86, 255)})", collation(c)),
        Column(name, f"varchar({c.pick(1, 10, 63, 64, 255, 256, 1000)})", collation(c)),
        Column(name, c.pick(*sorted(TEXTS)), collation(c)),
        Column(name, c.pick(*sorted(BLOBS), "binary(1)", "binary(255)", "varbinary(256)")),
        labelled(c, name),
        Column(name, "json"),
        Column(name, c.pick(*rare)),
    )
    column.nullable = c.chance(0.7)
    if c.chance(0.08) and (c.mariadb or c.mysql(8, 0, 23)) and column.nullable:
        column.extra = "INVISIBLE"
    return column


def generated(c: Context, base: Column) -> str:
    """The definition of a column computed from another."""
    length = f"bigint AS (LENGTH({base}) * 3)"
    # A TIMESTAMP's text depends on the session's time zone, so it has no one right value.
    text = length if base.kind == "timestamp" else f"varchar(20) AS (LEFT(HEX({base}), 20))"
    formula = c.pick(length, text)
    return f"{formula} {c.pick('VIRTUAL', 'STORED')}"
