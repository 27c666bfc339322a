"""The debezium format against real Debezium, on one binlog. doc/debezium.md has each difference
that is allowed here."""

import json
from datetime import datetime
from functools import partial

import pytest

from bench.peers import peer
from lab.debezium import by_table, needs_java, require_alike, running_debezium
from lab.journal import JournalAgent
from lab.mysql import PASSWORD

# Each type, with a low, a high and an everyday value.
TYPES = {
    "TINYINT": ("-128", "127", "0"),
    "TINYINT(1)": ("0", "1", "5"),
    "TINYINT UNSIGNED": ("0", "255", "1"),
    "SMALLINT": ("-32768", "32767", "1"),
    "SMALLINT UNSIGNED": ("0", "65535", "1"),
    "MEDIUMINT": ("-8388608", "8388607", "1"),
    "MEDIUMINT UNSIGNED": ("0", "16777215", "1"),
    "INT": ("-2147483648", "2147483647", "1"),
    "INT UNSIGNED": ("0", "4294967295", "1"),
    "BIGINT": ("-9223372036854775808", "9223372036854775807", "1"),
    "BIGINT UNSIGNED": ("0", "9223372036854775807", "1"),
    "DECIMAL(10,2)": ("-1.28", "1.28", "0"),
    "DECIMAL(5,0)": ("-129", "32768", "-1"),
    "DECIMAL(65,30)": (f"-{'9' * 35}.{'9' * 30}", f"{'9' * 35}.{'9' * 30}", "12.5"),
    "FLOAT": ("-0.5", "1024", "0.25"),
    "DOUBLE": ("-1.7976931348623157e308", "1e-300", "0.1"),
    "BIT(1)": ("0", "1", "1"),
    "BIT(12)": ("0", "4095", "258"),
    "BIT(64)": ("0", "18446744073709551615", "258"),
    "CHAR(5)": ("''", "'abcde'", "'a '"),
    "VARCHAR(20)": ("''", r"'🌊\"\\\n\0'", "'é '"),
    "VARCHAR(20) CHARSET latin1": ("''", "'ÿ€'", "'é'"),
    "TEXT": ("''", "REPEAT('x', 3000)", "'text'"),
    "ENUM('a','b c')": ("'a'", "'b c'", "'a'"),
    "SET('a','b','c')": ("''", "'a,b,c'", "'c,a'"),
    "BINARY(4)": ("''", "x'ffffffff'", "x'01'"),
    "VARBINARY(4)": ("''", "x'ffffffff'", "x'0100'"),
    "BLOB": ("''", "REPEAT(x'fe', 3000)", "x'00'"),
    "YEAR": ("1901", "2155", "2025"),
    "DATE": ("'1000-01-01'", "'9999-12-31'", "'2024-02-29'"),
    "DATETIME": ("'1000-01-01 00:00:00'", "'9999-12-31 23:59:59'", "'2025-01-31 09:30:00'"),
    "DATETIME(3)": ("'1969-12-31 23:59:59.999'", "'9999-12-31 23:59:59.999'", "'2025-01-31'"),
    "DATETIME(4)": ("'1969-12-31 23:59:59.9999'", "'2200-01-01 00:00:00.0001'", "'2025-01-31'"),
    "DATETIME(6)": ("'1000-01-01 00:00:00.000001'", "'9999-12-31 23:59:59.999999'", "'2025-01-31'"),
    "TIMESTAMP": ("'1970-01-01 00:00:01'", "'2038-01-19 03:14:07'", "'2025-01-31 09:30:00'"),
    "TIMESTAMP(3)": ("'1970-01-01 00:00:01.001'", "'2030-01-01 00:00:00.12'", "'2025-01-31'"),
    "TIMESTAMP(6)": ("'1970-01-01 00:00:01.000001'", "'2030-01-01 00:00:00.5'", "'2025-01-31'"),
    "TIME": ("'-838:59:59'", "'838:59:59'", "'09:30:00'"),
    "TIME(6)": ("'-01:02:03.5'", "'23:59:59.999999'", "'00:00:00'"),
    "JSON": ("'null'", """'{"a": [1, 2.5, "b, c: d"], "e": {}}'""", """'"text"'"""),
    "POINT": ("POINT(0, 0)", "ST_GeomFromText('POINT(1.5 2.5)', 3857)", "POINT(-1, 0.1)"),
    "GEOMETRY": (
        "POINT(1, 2)",
        "ST_GeomFromText('LINESTRING(0 0, 1 1)', 3857)",
        "ST_GeomFromText('POLYGON((0 0, 1 0, 1 1, 0 0))')",
    ),
}
PER_SECOND = {"ts_ms": 10**3, "ts_us": 10**6, "ts_ns": 10**9}
SESSION = ["USE app", "SET time_zone = '+00:00', sql_mode = ''"]


def fill(first):
    """Rows of each table, with keys from `first` on."""
    rows = [*zip(*TYPES.values(), strict=True), ["NULL"] * len(TYPES)]
    return [
        *(f"INSERT INTO types VALUES ({first + n}, {', '.join(r)})" for n, r in enumerate(rows)),
        f"INSERT INTO zeros VALUES ({first}, 0, 0, 0, 0, 0, 0)",
        f"INSERT INTO odd VALUES ({first}, 18446744073709551615, 0.1, NULL)",
        f"INSERT INTO pair VALUES ({first}, 'x', 1.5)",
        f"INSERT INTO keyless VALUES ({first})",
    ]


TABLES = [
    f"CREATE TABLE types (id INT PRIMARY KEY, {', '.join(f'`{t}` {t} NULL' for t in TYPES)})",
    "CREATE TABLE zeros (id INT PRIMARY KEY, a DATE, b DATETIME, moment TIMESTAMP NULL,"
    " d DATE NOT NULL, e DATETIME NOT NULL, f TIMESTAMP NOT NULL)",
    "CREATE TABLE odd (id INT PRIMARY KEY, huge BIGINT UNSIGNED, f FLOAT, usual INT DEFAULT 3)",
    "CREATE TABLE pair (a INT, b VARCHAR(5), c DECIMAL(3,1), PRIMARY KEY (c, a))",
    "CREATE TABLE keyless (n INT)",
]
CHANGES = [
    *fill(11),
    "UPDATE types SET `INT` = 7 WHERE id = 2",
    "DELETE FROM types WHERE id = 3",
    "UPDATE pair SET a = 2 WHERE a = 1",
    "UPDATE keyless SET n = 2 WHERE n = 1",
    "DELETE FROM keyless WHERE n = 2",
    "ALTER TABLE pair ADD d INT DEFAULT 4 AFTER a, DROP b",
    "UPDATE pair SET d = 5",
    "TRUNCATE pair",
    "INSERT INTO pair VALUES (999, 0, 0)",
]


def connector(source, folder):
    peer.create_account(source)
    return {
        "connector.class": "io.debezium.connector.mysql.MySqlConnector",
        "database.port": source.port,
        "database.user": peer.USER,
        "database.password": PASSWORD,
        "database.server.id": 101,
        "database.include.list": "app",
        "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
        "schema.history.internal.file.filename": folder / "history",
        "include.schema.changes": "false",
    }


def is_known_difference(path, ours, theirs, op, has_gtids):
    name = path.rpartition(".")[2]
    if path in (".event.ts_ms", ".event.ts_us", ".event.ts_ns"):
        return abs(ours / theirs - 1) < 1e-6
    if path.startswith(".event.source."):
        if op == "r" and name.startswith("ts_"):
            return abs(ours / theirs - 1) < 1e-6
        if name.startswith("ts_") and not has_gtids:
            return theirs % PER_SECOND[name] == 0 and abs(ours / theirs - 1) < 1e-7
        if name.startswith("ts_") and op == "t":
            return 0 <= ours - theirs < PER_SECOND[name] // 1000
        return {
            "version": ours == "tailrace",
            "sequence": theirs is None,
            "snapshot": op == "r" and ours == "true",
            "thread": ours is None,
            "row": ours == 0,
            "pos": isinstance(ours, int) and ours > 0,
        }.get(name, False)
    if name == "JSON" and op != "r" and ours and theirs:
        return json.loads(ours) == json.loads(theirs)
    if name.startswith("TIMESTAMP") and op == "r" and ours and theirs:
        return datetime.fromisoformat(ours) == datetime.fromisoformat(theirs)
    return (name, ours, theirs) in [
        ("huge", 2**64 - 1, -1),
        ("usual", None, 3),
        ("moment", None, "1970-01-01T00:00:00Z"),
    ]


@needs_java
@pytest.mark.not_mariadb("Debezium has another connector for it")
def test_each_field_is_as_debezium_writes_it(lab, source, tmp_path):
    if source.version < (8, 0):
        pytest.skip("Debezium needs MySQL 8")
    source.sql(*SESSION, *TABLES, *fill(1))
    agent = JournalAgent(lab, source, with_warehouse=False)
    with running_debezium(tmp_path, agent.stream, connector(source, tmp_path)) as printed:
        agent.catch_up()
        printed('"snapshot":"last"')
        source.sql(*SESSION, *CHANGES)
        agent.catch_up()
        theirs = by_table(printed('"a":999'))
    ours = by_table(agent.call("tail", "--no-follow", "--format", "debezium", "--keys"))
    require_alike(ours, theirs, partial(is_known_difference, has_gtids=source.gtid))
