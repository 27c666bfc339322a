"""Captures row events from real servers, with the values that a SELECT gives for them.

PYTHONPATH=tests python3 tests/unit/mysql/binlog/capture_rows.py rewrites captured_rows.h.
"""

import re
import struct
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from lab import MySQL
from lab.mariadb import MariaDB
from lab.oracle import INTEGERS, MOMENTS, SPATIAL, duration, ewkb

TABLE_MAP = 19
ROW_EVENTS = {23, 24, 25, 30, 31, 32, 39}


class Scene(NamedTuple):
    """A table `t` that gets these rows, and then a statement on all of them."""

    name: str
    columns: str
    rows: list[str]
    statement: str | None = None
    setting: str = "sql_log_bin = 1"
    hidden: int = 0
    logged: tuple[str, str] | None = None  # the columns that each image gives, if not all


MIXED = (
    "id INT PRIMARY KEY, y YEAR, u TINYINT UNSIGNED NOT NULL, g POINT, b BIT(3), s SMALLINT, "
    "d DECIMAL(5,2) UNSIGNED, m MEDIUMINT, j JSON, e ENUM('a','é') CHARSET latin1, "
    "v VARCHAR(9) CHARSET latin1, x SET('p','q'), t TEXT, z BINARY(3), c CHAR(2) CHARSET ascii, "
    "at TIME(2), twice BIGINT AS (id * 2) VIRTUAL"
)
MIXED_ROWS = [
    "1, 2024, 200, POINT(1, 2), 5, -2, 1.5, -3, '[1.0, \"a\"]', 'é', 'café', 'p,q', '😀', x'61', "
    "'ok', '-1:02:03.04', DEFAULT",
    "2, NULL, 0" + ", NULL" * 13 + ", DEFAULT",
]
SMALL = "id INT PRIMARY KEY, n INT, j JSON"
SMALL_ROWS = ["""1, 10, '{"a": 1, "text": "long enough for a partial update to pay"}'"""]
PARTIAL = "binlog_row_value_options = PARTIAL_JSON"
MINIMAL = "binlog_row_image = MINIMAL"
MEMBERS = ",".join(f"'{number}'" for number in range(64))
EMOJI = Scene("emoji", "id INT, e ENUM('😀','a'), s SET('a','😀')", ["1, 2, 1", "2, 1, 3"])
EVERYWHERE = Scene("mixed", MIXED, MIXED_ROWS)
SCENES = [
    Scene(
        "integers",
        "id TINYINT, a SMALLINT, b MEDIUMINT, c INT, d BIGINT, e TINYINT UNSIGNED, "
        "f SMALLINT UNSIGNED, g MEDIUMINT UNSIGNED, h INT UNSIGNED, i BIGINT UNSIGNED, y YEAR, "
        "one BIT, nine BIT(9), wide BIT(64)",
        ["-1e30, " * 10 + "0, 0, 256, 1", "1e30, " * 10 + "2155, 1, 511, ~0"],
    ),
    Scene(
        "fractions",
        "id INT, a DECIMAL(65,30), b DECIMAL(9,9), c DECIMAL(18), d DECIMAL(11,1), f FLOAT, "
        "g DOUBLE",
        [
            "1, -1e40, -1, -1000000000, -0.01, -3.4e38, 5e-324",
            "2, 0.000000001, 0.5, 0, 1000000000.5, 0.1, -0e0",
        ],
    ),
    Scene(
        "times",
        "id INT, d DATE, a DATETIME, b DATETIME(3), c TIMESTAMP NULL, e TIMESTAMP(6) NULL, "
        "t0 TIME, t1 TIME(1), t4 TIME(4), t6 TIME(6)",
        [
            "1, 0, 0, 0, 0, 0, '-838:59:59', '-0:0:0.1', '-0:0:1.0001', '-1:59:59.999999'",
            "2, '9999-12-31', '1000-01-01 01:02:03', '1969-12-31 23:59:59.999', "
            "'2038-01-19 03:14:07', '1970-01-01 00:00:01.000001', '838:59:59', -1, 0.5, 0",
            "3, '2024-00-10', '2023-02-30 01:00:00', '0000-01-01'" + ", NULL" * 6,
        ],
    ),
    Scene(
        "strings",
        "id INT, a CHAR(255), b CHAR(3) CHARSET ucs2, c CHAR(3) CHARSET utf16le, "
        "d CHAR(3) CHARSET utf32, e VARCHAR(64), f VARCHAR(85) CHARSET utf8mb3, g BINARY(4), "
        "h VARBINARY(4), i TINYBLOB, j MEDIUMTEXT CHARSET latin1, k LONGBLOB, l CHAR(0)",
        [
            "1, ' é ', '† ', '† ', '😀 ', 'é ', 'é ', x'2000', x'2000', x'00', 'é ', x'ff', ''",
            "2" + ", ''" * 12,
        ],
    ),
    Scene(
        "labels",
        f"id INT, e ENUM('','b') CHARSET utf16, s SET({MEMBERS}), blank SET('','a','b')",
        ["1, 'none', ~0, 7", "2, 2, 1 << 63, 0"],
    ),
    Scene(
        "json",
        "id INT, j JSON NOT NULL",
        [
            "1, DEFAULT",
            r"""2, '{"": {}, "k\\"": [[], null, true, false, "\\u0000\\u001f\\n\\\\/é"]}'""",
            "3, '[-32768, 65535, -2147483648, 4294967295, -9223372036854775808]'",
            "4, '18446744073709551615'",
            "5, '[-0.0, 1.0, 0.1, 1e14, 1e15, 1e-15, 1e-16, 1e23, 5e-324, 1234567890123456.7, "
            "0.30000000000000004, 5.684341886080802e-14, -1.7976931348623157e308]'",
            "6, JSON_ARRAY(-0.50, DATE'2024-02-29', TIME'-838:00:01.5', "
            "TIMESTAMP'2024-01-02 03:04:05', x'', x'ff', UNHEX(REPEAT('fe', 59)))",
            "7, JSON_QUOTE(REPEAT('x', 130))",
        ],
    ),
    Scene(
        "spatial",
        "id INT, g GEOMETRY NOT NULL",
        ["1, POINT(1, 2)", "2, ST_GeomFromText('LINESTRING(1 2, 3 4)', 4326)"],
    ),
    Scene(
        "indexed",
        "id INT, j JSON, v VARCHAR(5), KEY ((id + 1)), KEY ((LOWER(v))), "
        "KEY ((CAST(j->'$.s' AS CHAR(9) ARRAY))), KEY ((CAST(j->'$.n' AS UNSIGNED ARRAY))), "
        "KEY ((CAST(j->'$.n' AS DECIMAL(5,2) ARRAY))), KEY ((CAST(j->'$.d' AS DATE ARRAY))), "
        "KEY ((CAST(j->'$.t' AS TIME(3) ARRAY))), KEY ((CAST(j->'$.d' AS DATETIME ARRAY)))",
        ["""1, '{"s": ["a"], "n": [1, 2]}', 'Ab'"""],
        "UPDATE t SET v = 'Cd'",
        hidden=8,
    ),
    Scene("partitioned", "id INT, n INT) PARTITION BY HASH (id", ["1, 2"], "UPDATE t SET n = 3"),
    Scene("delete", SMALL, SMALL_ROWS, "DELETE FROM t"),
    Scene("minimal", SMALL, SMALL_ROWS, "UPDATE t SET n = NULL", MINIMAL, logged=("id", "n")),
    Scene("defaults", "id INT", [""], setting=MINIMAL, logged=("", "")),
    Scene("whole json", SMALL, SMALL_ROWS, "UPDATE t SET n = 11, j = '1'", PARTIAL),
    Scene("partial json", SMALL, SMALL_ROWS, "UPDATE t SET j = JSON_SET(j, '$.a', 2)", PARTIAL),
    Scene(
        "minimal partial json",
        SMALL,
        SMALL_ROWS,
        "UPDATE t SET j = JSON_SET(j, '$.a', 2)",
        f"{PARTIAL}, {MINIMAL}",
    ),
    Scene(
        "json differences",
        "id INT, same JSON, whole JSON, j JSON, none JSON",
        [
            r"""1, '[1]', '2', JSON_OBJECT('pad', REPEAT('p', 500), 'a', JSON_ARRAY(1, '],"', 3),"""
            r""" 'e', JSON_ARRAY(), 'o', JSON_OBJECT(), """
            r"""'q"\n', JSON_OBJECT('x', 1, 'y', 2)), NULL"""
        ],
        r"""UPDATE t SET whole = '3', j = JSON_REMOVE(JSON_ARRAY_INSERT(JSON_SET(j, '$.a[last]', """
        r"""1.50, '$.a[9]', 1e0, '$.e[0]', TRUE, '$.o.k', DATE'2024-02-29', '$.""', 0, '$.é', 1, """
        r"""'$.zz', 2, '$.longest', JSON_ARRAY(1), '$."\\u0001"', 3), '$.a[0]', 'first'), """
        r"""'$.a[last-3]', '$."q\\"\\n".x', '$."q\\"\\n".y')""",
        PARTIAL,
    ),
]
OLD_TIMES = [
    Scene(
        f"old {kind}",
        "id INT, " + ", ".join(f"c{digits} {kind}({digits}) NULL" for digits in range(7)),
        [str(number) + f", {value}" * 7 for number, value in enumerate(values)],
    )
    for kind, values in {
        "time": ["0", "'838:59:59.999999'", "'-838:59:59.999999'", "'-0:0:1.123456'"],
        "datetime": ["0", "'9999-12-31 23:59:59.999999'", "'1969-02-03 4:5:6.7'", "'2024-00-10'"],
        "timestamp": ["0", "'1970-01-01 00:00:01.123456'", "'2038-01-19 03:14:07.999999'"],
    }.items()
]
OUTER_JOIN = Scene(
    "outer join", SMALL, SMALL_ROWS, "UPDATE (SELECT 1 k) o LEFT JOIN t ON n > k SET n = 11"
)
GENERATED_JSON = Scene(
    "generated json",
    "id INT, t TEXT, j JSON AS (JSON_ARRAY(t)) VIRTUAL",
    ["1, 'x', DEFAULT"],
    "UPDATE t SET t = 'longer'",
    logged=("id t", "id t j"),
)
VECTOR = Scene(
    "vector",
    "id INT, v VECTOR(2), a CHAR(1) CHARSET latin1, b CHAR(1)",
    ["1, TO_VECTOR('[1.5, -2]'), 'é', 'é'"],
)


def literal(data: str | bytes | None) -> str:
    """A C string."""
    if data is None:
        return "NULL"
    text = (data.encode() if isinstance(data, str) else data).decode(errors="surrogateescape")
    parts = [
        c
        if c.isprintable() and c not in '"\\?'
        else "\\" + c
        if c.isprintable()
        else "".join(f"\\{byte:03o}" for byte in c.encode(errors="surrogateescape"))
        for c in text
    ]
    lines = ["".join(parts[at : at + 88]) for at in range(0, len(parts) or 1, 88)]
    return "\n    ".join(f'"{line}"' for line in lines)


def moment(text: str, unit: timedelta) -> str:
    try:
        return str((datetime.fromisoformat(text) - datetime(1970, 1, 1)) // unit)
    except ValueError:
        return "bad date" if text.strip("0-:. ") else "zero date"


def shown(kind: str, raw: bytes | None) -> str:
    """A value that the server sent as text or bytes, as rows_test.c shows it."""
    if raw is None:
        return "NULL"
    if kind in MOMENTS:
        return moment(raw.decode(), timedelta(1) if kind == "date" else timedelta(microseconds=1))
    if kind == "time":
        return str(int(duration(raw.decode()) * 1_000_000))
    if kind in ("float", "double"):
        return f"{float(raw):.17g}"
    if kind in INTEGERS or kind == "bit":
        return str((int(raw) + 2**63) % 2**64 - 2**63)
    if kind in SPATIAL:
        return ewkb(raw).hex()
    if re.search("blob|binary|vector", kind):
        return raw.hex()
    return "'" + raw.decode() + "'"


def selected(name: str, kind: str) -> str:
    if kind in ("float", "double", "bit"):
        return f"CAST(`{name}` + {'0' if kind == 'bit' else '-0e0'} AS BINARY)"
    if kind in SPATIAL or re.search("blob|binary|vector", kind):
        return f"UNHEX(HEX(`{name}`))"
    return f"CAST(CONVERT(`{name}` USING utf8mb4) AS BINARY)"


def column(facts: tuple[Any, ...]) -> str:
    name, kind, declared, nullable, length, precision, scale, charset, extra = facts
    labels = ",".join(re.findall("'([^']*)'", declared)) if kind in ("enum", "set") else None
    charset = "utf8mb3" if charset == "utf8" else charset
    return (
        f"{{{literal(name)}, {literal(kind)}, {int('unsigned' in declared)}, "
        f"{int(nullable == 'YES')}, {int('GENERATED' in extra)}, "
        f"{length or 0}, {precision or 0}, {scale or 0}, "
        f"{literal(charset)}, {literal(labels)}}}"
    )


def events(binlog: bytes) -> Iterator[tuple[int, bytes]]:
    """Each event's type, and its body without the checksum."""
    at = 4
    while at < len(binlog):
        kind, size = struct.unpack_from("<4xB4xI", binlog, at)
        yield kind, binlog[at + 19 : at + size - 4]
        at += size


def capture(server: MySQL, label: str, scene: Scene) -> str:
    """A `struct capture`."""
    session = ["USE app", "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"]
    insert = "INSERT INTO t VALUES " + ", ".join(f"({row})" for row in scene.rows)
    server.sql(*session, "DROP TABLE IF EXISTS t", f"CREATE TABLE t ({scene.columns})")
    columns = server.sql(
        "SELECT column_name, data_type, column_type, is_nullable, character_maximum_length, "
        "numeric_precision, COALESCE(numeric_scale, datetime_precision), character_set_name, "
        "extra FROM information_schema.columns WHERE table_schema = 'app' "
        "AND table_name = 't' ORDER BY ordinal_position"
    )

    def images(side: int) -> list[str]:
        select = ", ".join(selected(name, kind) for name, kind, *_ in columns)
        return [
            " | ".join(
                "absent"
                if scene.logged and name not in scene.logged[side].split()
                else shown(kind, raw)
                for (name, kind, *_), raw in zip(columns, row, strict=True)
            )
            for row in server.sql(*session, f"SELECT {select} FROM t ORDER BY id")
        ]

    if scene.statement:
        server.sql(*session, insert)
    before = images(0)
    server.sql(*session, "FLUSH BINARY LOGS", f"SET {scene.setting}", scene.statement or insert)
    after = images(1)
    in_order = [image for pair in zip(before, after, strict=False) for image in pair]
    logged = list(events((server.home / server.sql("SHOW BINARY LOGS")[-1][0]).read_bytes()))
    (table_map,) = (body for kind, body in logged if kind == TABLE_MAP)
    rows = [(kind, body) for kind, body in logged if kind in ROW_EVENTS]
    major, minor, patch = server.version
    return "\n".join(
        [
            f"{{{literal(f'{label} {scene.name}')}, {major * 10000 + minor * 100 + patch},",
            "  (const struct captured_column[]){",
            *(f"    {column(facts)}," for facts in columns),
            f"    {{0}}}}, {scene.hidden},",
            f"  {literal(table_map.hex())},",
            f"  {rows[0][0]}, (const char *const[]){{",
            *(f"    {literal(body.hex())}," for _, body in rows),
            "    NULL},",
            "  (const char *const[]){",
            *(f"    {literal(image)}," for image in in_order or before or after),
            "    NULL}},",
        ]
    )


def captures(server: MySQL) -> Iterator[str]:
    label = "{}.{}".format(*server.version)
    if server.mariadb:
        server.sql("SET GLOBAL mysql56_temporal_format = OFF")
        yield from (capture(server, "MariaDB", scene) for scene in OLD_TIMES)
        return
    if label == "5.7":
        yield capture(server, label, EVERYWHERE)
        yield capture(server, label, OUTER_JOIN)
        yield capture(server, label, GENERATED_JSON)
        server.sql("SET GLOBAL log_bin_use_v1_row_events = ON")
        yield capture(server, label, Scene("v1", SMALL, SMALL_ROWS, "UPDATE t SET n = 11"))
        return
    for metadata in ("MINIMAL", "FULL"):
        server.sql(f"SET GLOBAL binlog_row_metadata = {metadata}")
        scenes = [EVERYWHERE]
        if label == "8.4":
            scenes += [EMOJI, *SCENES] if metadata == "FULL" else [EMOJI]
        if label == "9.6":
            scenes += [VECTOR]
        yield from (capture(server, f"{label} {metadata}", scene) for scene in scenes)


def header(entries: list[str]) -> str:
    return "\n".join(
        [
            '/* Written by capture_rows.py. */\n#pragma once\n\n#include "row_capture.h"\n',
            "/* clang-format off */\nstatic const struct capture captures[] = {",
            *entries,
            "};\n/* clang-format on */\n",
        ]
    )


def main() -> None:
    entries: list[str] = []
    for version in ("5.7", "8.0", "8.4", "9.6", "mariadb"):
        with tempfile.TemporaryDirectory() as home:
            kind = MariaDB if version == "mariadb" else MySQL
            server = kind(Path(home) / "mysql", version, [])
            try:
                server.sql("CREATE DATABASE app CHARSET utf8mb4")
                entries += captures(server)
            finally:
                server.stop()
    Path(__file__).with_name("captured_rows.h").write_text(header(entries), encoding="utf-8")


if __name__ == "__main__":
    main()
