"""Values that arrive through the binlog, against the server's own answers."""

import json
import math
import random
import struct
from itertools import product

import pytest

from lab import require_equal

LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"
UNICODE = {
    "ucs2": ("utf-16-be", 0x10000),
    "utf16": ("utf-16-be", 0x110000),
    "utf16le": ("utf-16-le", 0x110000),
    "utf32": ("utf-32-be", 0x110000),
    "utf8": ("utf-8", 0x10000),
    "utf8mb3": ("utf-8", 0x10000),
    "utf8mb4": ("utf-8", 0x110000),
}


def insert(table, rows):
    values = ", ".join(f"({number}, {row})" for number, row in enumerate(rows))
    return f"INSERT INTO {table} VALUES {values}"


@pytest.fixture
def stream(source, agent):
    """Copies the tables while they are empty, so that every value comes through the binlog."""

    def run(tables, *statements):
        creates = (f"CREATE TABLE {name} (id INT PRIMARY KEY, {c})" for name, c in tables.items())
        source.sql("USE app", *creates)
        agent.catch_up()
        source.sql("USE app", LENIENT, *statements)
        agent.catch_up()
        require_equal(source, agent)
        assert [table["copies"] for table in agent.tables()] == [1] * len(tables)

    return run


def legacy_repertoire(source, charset, max_bytes):
    """Every byte and pair of bytes that a column accepts, and the longer characters."""
    seconds = " UNION ALL ".join(f"SELECT {byte} b" for byte in range(256))
    candidates = f"SELECT CHAR(b) c FROM ({seconds}) s"
    if max_bytes > 1:
        candidates += (
            f" UNION ALL SELECT CHAR(f.b, s.b) FROM ({seconds}) f, ({seconds}) s WHERE f.b > 127"
        )
    accepted = source.sql(
        "USE app",
        LENIENT,
        "SET sql_log_bin = 0",
        f"CREATE TEMPORARY TABLE tried (raw VARBINARY(2), kept VARCHAR(2) CHARSET {charset})",
        f"INSERT INTO tried SELECT c, c FROM ({candidates}) candidates",
        "SELECT raw FROM tried WHERE raw = CAST(kept AS BINARY)",
    )
    characters = [raw for (raw,) in accepted]
    if max_bytes == 3:
        characters += map(bytes, product([0x8F], range(0xA1, 0xFF), range(0xA1, 0xFF)))
    if max_bytes == 4:  # All below U+10000, and both ends of those above it.
        digits = range(0x30, 0x3A)
        firsts = [0x81, 0x82, 0x83, 0x84, 0x8F, 0x90, 0xE3, 0xFE]
        characters += map(bytes, product(firsts, digits, range(0x81, 0xFF), digits))
    return characters


def unicode_repertoire(codec, end):
    points = [*range(0xD800), *range(0xE000, 0x10000), *range(0x10000, end, 15), end - 1]
    return [chr(point).encode(codec) for point in points]


@pytest.mark.long
def test_every_charset(source, stream):
    tables, inserts = {}, []
    for charset, _, _, max_bytes in source.sql("SHOW CHARACTER SET WHERE Charset <> 'binary'"):
        if charset in UNICODE:
            characters = unicode_repertoire(*UNICODE[charset])
        else:
            characters = legacy_repertoire(source, charset, max_bytes)
        assert len(characters) >= 128
        texts = [b"".join(characters[at : at + 64]).hex() for at in range(0, len(characters), 64)]
        tables[f"in_{charset}"] = f"t TEXT CHARSET {charset}, c CHAR(200) CHARSET {charset}"
        inserts.append(insert(f"in_{charset}", [f"x'{text}', CONCAT(t, '  ')" for text in texts]))
    stream(tables, *inserts)


def decimal_rows(dice, shapes):
    def number(precision, scale, alphabet):
        digits = "".join(dice.choices(alphabet, k=precision))
        whole = digits[: dice.choice([precision - scale, dice.randint(0, precision - scale)])]
        return f"'{dice.choice('+-')}0{whole}.{digits[precision - scale :]}'"

    alphabets = ["0", "9", "9", "0000000001", "0000000001", *["0123456789"] * 5]
    return [", ".join(number(*shape, alphabet) for shape in shapes) for alphabet in alphabets]


def decimal_tables():
    """The columns and rows of tables that between them have every DECIMAL."""
    dice = random.Random(1)
    every = [(p, scale) for p in range(1, 66) for scale in range(min(p, 30) + 1)]
    for at in range(0, len(every), 200):
        shapes = every[at : at + 200]
        yield ", ".join(f"d{p}_{s} DECIMAL({p},{s})" for p, s in shapes), decimal_rows(dice, shapes)


def test_every_decimal_shape(stream):
    tables = {f"t{number}": table for number, table in enumerate(decimal_tables())}
    stream(
        {name: columns for name, (columns, _) in tables.items()},
        *(insert(name, rows) for name, (_, rows) in tables.items()),
    )


def temporal_table():
    dice = random.Random(2)

    def clock(hours):
        fraction = dice.choice([0, 1, 100, 10000, 499999, dice.randrange(10**6)])
        seconds = dice.choice([0, 1, dice.randrange(hours * 3600)])
        return f"{seconds // 3600}:{seconds // 60 % 60}:{seconds % 60}.{fraction:06}"

    def day(first_year, last_year):
        return (
            f"{dice.randint(first_year, last_year):04}-{dice.randint(0, 12)}-{dice.randrange(32)}"
        )

    makers = {
        "TIME": lambda: dice.choice(["", "-"]) + clock(839),
        "DATETIME": lambda: f"{day(0, 9999)} {clock(24)}",
        "TIMESTAMP": lambda: f"{day(1970, 2038)} {clock(24)}",
    }
    shapes = list(product(makers, range(7)))
    columns = ", ".join(f"{kind}_{digits} {kind}({digits}) NULL" for kind, digits in shapes)
    rows = [
        ", ".join([f"'{day(0, 9999)}'", *(f"'{makers[kind]()}'" for kind, _ in shapes)])
        for _ in range(1000)
    ]
    return f"d DATE, {columns}", [*rows, ", ".join(["0"] * (1 + len(shapes)))]


def test_every_temporal_precision(stream):
    columns, rows = temporal_table()
    stream({"t": columns}, insert("t", rows))


def random_double(dice):
    (any_bits,) = struct.unpack("d", dice.randbytes(8))
    everyday = float(f"{dice.uniform(-10, 10):.{dice.randrange(17)}f}e{dice.randint(-25, 25)}")
    return dice.choice([any_bits, everyday]) if math.isfinite(any_bits) else everyday


def random_text(dice):
    alphabet = 'ab "\\/\b\f\n\r\t\x01\x1e\x7fé\u2028😀'
    return "".join(dice.choices(alphabet, k=dice.choice([0, 1, 5, 127, 128, 300])))


def random_document(dice, depth):
    kind = dice.randrange(8 if depth else 4)
    if kind >= 4:
        members = [random_document(dice, depth - 1) for _ in range(dice.randrange(6))]
        return members if kind % 2 else {random_text(dice): member for member in members}
    edge = dice.choice([-1, 1]) * 2 ** dice.choice([0, 15, 16, 31, 32, 63]) + dice.randint(-1, 1)
    return [dice.choice([None, True, False]), edge, random_double(dice), random_text(dice)][kind]


def json_rows():
    dice = random.Random(3)
    documents = [random_document(dice, 4) for _ in range(1000)]
    documents += [documents[:400], {str(n): member for n, member in enumerate(documents[:400])}]
    documents.append([2.0**power for power in range(-1074, 1024)])
    documents.append([float(f"1e{power}") for power in range(-323, 308)])
    documents += [[random_double(dice) for _ in range(1000)] for _ in range(20)]
    texts = [*map(json.dumps, documents), "[" * 99 + "1" + "]" * 99]
    return [
        *(f"_utf8mb4 x'{text.encode().hex()}'" for text in texts),
        *(f"JSON_ARRAY(x'{dice.randbytes(size).hex()}')" for size in range(58)),
        "JSON_ARRAY(1.50, -0.001, 12345678901234567890123456789012345.678901234567890123456789)",
        "JSON_ARRAY(DATE'2024-02-29', TIME'-0:00:00.01', TIMESTAMP'9999-12-31 23:59:59.999999')",
    ]


@pytest.mark.not_mariadb("its JSON is text")
def test_random_json(stream):
    stream(
        {"t": "j JSON"},
        insert("t", json_rows()),
        "UPDATE t SET j = JSON_REMOVE(JSON_REPLACE(j, '$[1]', 'x'), '$[2]') WHERE id % 3 = 1",
    )


def test_random_floats(stream):
    dice = random.Random(4)
    rows = [f"'{number!r}', '{number!r}'" for number in (random_double(dice) for _ in range(5000))]
    stream({"t": "f FLOAT, d DOUBLE"}, insert("t", rows))
