"""SQL literals for a column, most of them at an edge of its type."""

import json
import struct
from ipaddress import IPv4Address, IPv6Address
from uuid import UUID

from pymysql.converters import escape_string

from .catalog import BLOBS, INTEGER_BITS, TEXTS, Column
from .context import Context

WORDS = ["", " ", "a", "A", "a ", " a", "NULL", "\\N", "\0", "\t\r\n", "'\"\\", "%_$1", "\x7f", "~"]
WORDS += [
    "é",
    "ß€ÿ",
    "Ж",
    "Ωά",
    "中文",
    "ｱあ",
    "한",
    "ก",
    "א",
    "ع",
    "ő",
    "😀",
    "\ufffd",
    "\U0010ffff",
]
TEXT_BYTES = {"tinytext": 255, "text": 65535}
DATES = ["1000-01-01", "9999-12-31", "0001-01-01", "1582-10-10", "1969-12-31", "2000-02-29"]
BAD_DATES = ["2020-00-10", "2020-10-00", "0000-01-01", "2021-02-30", "1900-02-29"]
CLOCKS = ["00:00:00", "23:59:59", "12:34:56", "02:30:00"]
INSTANTS = ["1970-01-01 00:00:01", "2038-01-19 03:14:07", "2021-03-28 01:30:00"]
FLOATS = ["0", "-0e0", "0.1", "-1.5", "16777217", "1.17549435e-38", "1e-45", "3.4028234e38"]
DOUBLES = [*FLOATS, "5e-324", "-1.7976931348623157e308", "9007199254740993", "1e15", "1e23"]
JSON_SCALARS = [None, True, False, 0, -1, 2**15, -(2**15) - 1, 2**31, -(2**63), 2**64 - 1]
JSON_SCALARS += [0.1, -0.0, 1e308, 5e-324, 1.0]
JSON_KEYS = ["a", "b", "", "a b", "é", '"', "\0", "k" * 300]
JSON_OPAQUE = ["1.50", "DATE '2020-02-29'", "TIME '-838:59:59'", "x'00ff'", "b'101'"]
JSON_OPAQUE += ["TIMESTAMP '2020-01-02 03:04:05.678'", "-12345678901234567890.123456789"]
SHAPES = {
    "point": "POINT({0} {1})",
    "linestring": "LINESTRING(0 0, {0} {1})",
    "polygon": "POLYGON((0 0, {0} 0, {0} {1}, 0 0))",
    "multipoint": "MULTIPOINT(1 1, {0} {1})",
    "multilinestring": "MULTILINESTRING((0 0, {0} {1}), (2 2, 3 3))",
    "multipolygon": "MULTIPOLYGON(((0 0, {0} 0, {0} {1}, 0 0)))",
    "geometrycollection": "GEOMETRYCOLLECTION(POINT({0} {1}), LINESTRING(0 0, 1 1))",
}


def string(text: str) -> str:
    return f"'{escape_string(text)}'"


def integer(c: Context, column: Column) -> str:
    bits = INTEGER_BITS[column.kind]
    low = 0 if "unsigned" in column.declared else -(1 << bits - 1)
    high = low + (1 << bits) - 1
    if "auto_increment" in column.extra:
        return c.pick("NULL", str(c.random.randint(1, 100)))
    edge = c.pick(low, high, low + 1, high // 2 + 1, 0, max(low, -1))
    return str(c.pick(edge, c.random.randint(0, 100), c.random.randint(low, high)))


def decimal(c: Context, column: Column) -> str:
    precision, scale = column.sizes
    anything = "".join(c.random.choices("0123456789", k=precision))
    digits = c.pick("9" * precision, "0" * precision, "1".zfill(precision), anything, anything)
    sign = "" if "unsigned" in column.declared else c.pick("", "-")
    return f"{sign}0{digits[: precision - scale]}.{digits[precision - scale :]}"


def real(c: Context, column: Column) -> str:
    anything = f"{c.random.uniform(-9, 9)!r}e{c.random.randint(-30, 30)}"
    return c.pick(anything, c.pick(*(FLOATS if column.kind == "float" else DOUBLES)))


def bit(c: Context, column: Column) -> str:
    (width,) = column.sizes
    return f"b'{c.pick(0, 1, (1 << width) - 1, 1 << width - 1, c.random.getrandbits(width)):b}'"


def text(c: Context, column: Column) -> str:
    value = "".join(c.some(WORDS, 3)) + c.pick("", str(c.random.randrange(1000)))
    if column.kind in TEXTS:
        # MySQL may cut a longer one inside a character, which fails the table.
        fits = TEXT_BYTES.get(column.kind, 1 << 24) // max(4 * len(value), 1)
        return f"REPEAT({string(value)}, {min(fits, c.pick(1, 1, 1, 1, 1, 30, 300, 9000))})"
    if c.chance(0.15):
        return f"RPAD({string(value)}, {column.sizes[0]}, {string(c.pick('x', 'é', '😀', ' '))})"
    return string(value[: column.sizes[0]])


def binary(c: Context, column: Column) -> str:
    room = 255 if column.kind in BLOBS else column.sizes[0]
    anything = c.random.randbytes(c.pick(1, 4, room))
    value = c.pick(b"", b"\0", b"a\0\0", b"a  ", b"\xff\\", anything, anything, anything)[:room]
    if column.kind in BLOBS and c.chance(0.2):
        return f"REPEAT(x'{value.hex()}', {c.pick(2, 300)})"
    return f"x'{value.hex()}'"


def label_count(column: Column) -> int:
    return column.declared.count("','") + 1


def enum(c: Context, column: Column) -> str:
    return str(c.pick(label_count(column), c.random.randint(0, label_count(column))))


def members(c: Context, column: Column) -> str:
    count = label_count(column)
    return str(c.pick(0, (1 << count) - 1, c.random.getrandbits(count)))


def fraction(c: Context, column: Column) -> str:
    places = column.sizes[0] if column.sizes else 0
    digits = c.pick("0" * places, "9" * places, "1".zfill(places), "507301"[:places])
    return f".{digits}" if places else ""


def moment(c: Context, column: Column) -> str:
    if c.chance(0.1):
        return "'0000-00-00'"
    roll = c.random.randint
    day = f"{roll(1971, 2037)}-{roll(1, 12):02}-{roll(1, 28):02}"
    if column.kind == "timestamp":
        return f"'{c.pick(*INSTANTS, *[f'{day} {t}' for t in CLOCKS])}{fraction(c, column)}'"
    day = c.pick(day, c.pick(*DATES, *(BAD_DATES if column.may_hold_bad_dates else [])))
    clock = f" {c.pick(*CLOCKS)}{fraction(c, column)}" if column.kind == "datetime" else ""
    return f"'{day}{clock}'"


def duration(c: Context, column: Column) -> str:
    clock = c.pick(*CLOCKS, "838:59:58", "24:00:00", f"{c.random.randrange(838)}:01:02")
    return f"'{c.pick('', '-')}{c.pick('838:59:59', *[clock + fraction(c, column)] * 5)}'"


def year(c: Context, _: Column) -> str:
    return str(c.pick(0, 1901, 2155, c.random.randint(1901, 2155)))


def json_node(c: Context, depth: int) -> object:
    if depth and c.chance(0.7):
        keys = c.random.sample(JSON_KEYS, c.random.randrange(5))
        children = {key: json_node(c, depth - 1) for key in keys}
        return c.pick(children, list(children.values()))
    return c.pick(c.pick(*JSON_SCALARS), c.pick(*WORDS) * c.pick(1, 1, 130))


def document(c: Context, _: Column) -> str:
    if c.chance(0.15):
        large = "REPEAT('x', 70000)"  # Past 64 kB, offsets are wider.
        return f"JSON_OBJECT('a', {c.pick(*JSON_OPAQUE)}, 'b', {c.pick('1', '2', large)})"
    roomy = {"a": "room to update in place", "b": [json_node(c, 1), "some more room", 3]}
    return string(json.dumps(c.pick(roomy, json_node(c, 3)), ensure_ascii=False))


def shape(c: Context, column: Column) -> str:
    any_shape = c.pick(*SHAPES.values()) if column.kind == "geometry" else None
    template = any_shape or SHAPES.get(column.kind, SHAPES["geometrycollection"])
    wkt = template.format(c.random.randint(1, 80), c.random.uniform(-80, 80))
    return f"ST_GeomFromText('{wkt}', {c.pick(0, 0, 4326, 3857)})"


def vector(c: Context, column: Column) -> str:
    numbers = [float(c.pick(*FLOATS)) for _ in range(c.random.randint(1, column.sizes[0]))]
    return f"x'{struct.pack(f'<{len(numbers)}f', *numbers).hex()}'"


def address(c: Context, column: Column) -> str:
    """MariaDB's types, whose zero bytes at the end are not logged."""
    size = 4 if column.kind == "inet4" else 16
    raw = bytes(c.pick(0, 0, 0, 255, c.random.randrange(256)) for _ in range(size))
    spell = {"inet4": IPv4Address, "inet6": IPv6Address, "uuid": lambda raw: UUID(bytes=raw)}
    return f"'{spell[column.kind](raw)}'"


MAKERS = {
    **dict.fromkeys(INTEGER_BITS, integer),
    **dict.fromkeys(["float", "double"], real),
    **dict.fromkeys(["char", "varchar", *TEXTS], text),
    **dict.fromkeys(["binary", "varbinary", *BLOBS], binary),
    **dict.fromkeys(["date", "datetime", "timestamp"], moment),
    **dict.fromkeys(["geometry", "geomcollection", *SHAPES], shape),
    **dict.fromkeys(["inet4", "inet6", "uuid"], address),
    "decimal": decimal,
    "bit": bit,
    "enum": enum,
    "set": members,
    "time": duration,
    "year": year,
    "json": document,
    "vector": vector,
}


def value(c: Context, column: Column) -> str:
    return "NULL" if column.nullable and c.chance(0.12) else MAKERS[column.kind](c, column)
