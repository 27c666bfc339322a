"""`verify`: what it finds, what it must not find, and what `--repair` writes."""

import json
import os
import random
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest

from lab import require_equal, until
from lab.workload import Repeat, numbers

LENIENT = "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00'"
UNLOGGED = "SET sql_log_bin = 0"

# Each type with two values that are close together.
TYPES = {
    "TINYINT": ("-128", "NULL"),
    "INT(8) UNSIGNED ZEROFILL": ("1", "4294967295"),
    "BIGINT UNSIGNED": ("18446744073709551615", "18446744073709551614"),
    "YEAR": ("0", "2155"),
    "DECIMAL(65,30)": ("1e-30", "-1e-30"),
    "FLOAT": ("1.0000001", "1.0000002"),
    "FLOAT(7,2)": ("0.1", "0.11"),
    "DOUBLE": ("-0e0", "0e0"),
    "DOUBLE PRECISION": ("-1.2345678901234567e-300", "-1.2345678901234569e-300"),
    "BIT(11)": ("1", "1025"),
    "BIT(64)": ("18446744073709551615", "0"),
    "CHAR(5) CHARSET latin1": ("'é'", "'É'"),
    "VARCHAR(20)": (r"'a\0\t\n\\N😀'", r"'a\0\t\n\\N😀 '"),
    "TEXT": ("''", "NULL"),
    "ENUM('a', 'b')": ("'a'", "'b'"),
    "SET('a', 'b')": ("''", "'a,b'"),
    "BINARY(3)": ("x'00'", "x'5c'"),
    "BLOB": ("''", "x'00'"),
    "DATE": ("'2023-02-29'", "'2024-02-29'"),
    "DATETIME(6)": ("'0001-01-01 00:00:00.000001'", "'0000-00-00'"),
    "TIMESTAMP(3) NULL": ("'2038-01-19 03:14:07.999'", "'2038-01-19 03:14:07.998'"),
    "TIME(6)": ("'-838:59:59'", "'-00:00:00.000001'"),
    "JSON": (r"""'[[1], 2.5, "\\u0000", "\\\\u0000"]'""", r"""'[[1, 2.5], "\\u0000"]'"""),
    "GEOMETRY": ("POINT(1, 2)", "ST_GeomFromText('POINT(1 2)', 3857)"),
}

# Each key with three values.
KEYS = {
    "VARCHAR(9)": ("'it''s'", r"'a\0␀'", "'😀\\\\'"),
    "VARCHAR(9) CHARSET latin1 COLLATE latin1_bin": ("'é'", "'É'", "''"),
    "VARCHAR(9) CHARSET sjis": ("'あ'", "'a'", "'?'"),
    "VARBINARY(9)": ("''", "x'00'", "x'ff27'"),
    "BIGINT UNSIGNED": ("0", "18446744073709551615", "18446744073709551614"),
    "DECIMAL(30,20)": ("-1.5", "1.00000000000000000001", "1"),
    "FLOAT": ("0.1", "1e30", "-3"),
    "BIT(9)": ("0", "256", "3"),
    "ENUM('x', '1', '')": ("'x'", "'1'", "''"),
    "DATE": ("'0000-00-00'", "'0001-01-01'", "'9999-12-31'"),
    "TIMESTAMP(6) DEFAULT 0": ("'2020-01-01 00:00:00.5'", "0", "'2021-01-01'"),
    "TIME(1)": ("'-00:00:00.5'", "'838:00:00'", "'0:00'"),
    "YEAR": ("0", "1901", "2000"),
    "VARCHAR(700)": ("REPEAT('😀', 700)", "'a'", "REPEAT('b', 700)"),
}


def verify(agent, *words, expect=0):
    report = agent.result("verify", *words, expect=expect)
    assert report["ok"] == (expect == 0)
    return {table["name"].removeprefix("app."): table for table in report["tables"]}


def counts(table):
    return table["missing"], table["extra"], table["changed"]


def create_numbered(source, name, rows, key="PRIMARY KEY"):
    source.sql(
        "USE app",
        f"CREATE TABLE {name} (id INT {key}, v INT)",
        f"INSERT INTO {name} SELECT n, 0 FROM {numbers(rows)}",
    )


@contextmanager
def writers(source, *steps):
    """Repeats each step's statements on a connection of its own."""
    with ExitStack() as stack:
        for step in steps:
            cursor = stack.enter_context(closing(source.connect("app"))).cursor()

            def write(step=step, cursor=cursor):
                for statement in step():
                    cursor.execute(statement)

            stack.enter_context(Repeat(write, 0.002)).wait_for_steps(3)
        yield


def churn(table):
    """Writes to rows above 1000 alone: some without pause, some that come and go."""

    def step():
        hot, fleeting = random.randrange(1001, 1004), random.randrange(5000, 5003)
        return (
            f"UPDATE {table} SET v = v + 1 WHERE id IN ({hot}, {random.randrange(1001, 2000)})",
            f"INSERT INTO {table} VALUES ({fleeting}, 0)",
            f"DELETE FROM {table} WHERE id = {fleeting}",
        )

    return step


@pytest.mark.parametrize("key", ["PRIMARY KEY", ""])
def test_every_type_is_compared_and_repaired(source, agent, key):
    types = dict(TYPES)
    version = source.value("SELECT VERSION()")
    if "MariaDB" in version:
        del types["DOUBLE"]  # It stores -0e0 as 0.
    if version.startswith("9."):
        types["VECTOR(2)"] = ("TO_VECTOR('[1.0000001, 2]')", "TO_VECTOR('[1.0000002, 2]')")
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(types))
    firsts, seconds = (", ".join(values) for values in zip(*types.values(), strict=True))
    source.sql(
        "USE app",
        LENIENT,
        f"CREATE TABLE t (id INT {key}, {columns})",
        f"INSERT INTO t SELECT n - 1, {firsts} FROM {numbers(len(types))}",
    )
    agent.catch_up()
    source.sql(LENIENT, f"INSERT INTO app.t VALUES (100, {firsts}), (101, {seconds})")
    agent.catch_up()
    assert verify(agent)["t"]["rows"] == len(types) + 2

    updates = [f"UPDATE t SET c{i} = {v} WHERE id = {i}" for i, (_, v) in enumerate(types.values())]
    source.sql("USE app", LENIENT, UNLOGGED, *updates)
    table = verify(agent, expect=3)["t"]
    if key:
        found = [(row["key"], row["columns"]) for row in table["differences"]]
        assert found == [({"id": str(i)}, [f"c{i}"]) for i in range(len(types))]
    else:
        assert counts(table) == (len(types), len(types), 0)
    assert verify(agent, "--repair")["t"]["status"] == "repaired"
    require_equal(source, agent)

    # The stream finds the repaired rows again.
    source.sql("DELETE FROM app.t WHERE id < 100")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 1


def test_rows_are_found_by_every_kind_of_key(source, agent):
    for i, (kind, (first, second, _)) in enumerate(KEYS.items()):
        source.sql(
            LENIENT,
            f"CREATE TABLE app.t{i} (k {kind}, `j%` INT, v INT, PRIMARY KEY (k, `j%`))",
            f"INSERT INTO app.t{i} VALUES ({first}, 1, 0), ({second}, 1, 0), ({second}, 2, 0)",
        )
    agent.catch_up()
    for i, (_, _, third) in enumerate(KEYS.values()):
        source.sql(
            LENIENT,
            UNLOGGED,
            f"DELETE FROM app.t{i} WHERE `j%` = 2",
            f"UPDATE app.t{i} SET v = 1",
            f"INSERT INTO app.t{i} VALUES ({third}, 1, 0)",
        )
    tables = verify(agent, "--repair")
    found = {kind: counts(tables[f"t{i}"]) for i, kind in enumerate(KEYS)}
    assert found == dict.fromkeys(KEYS, (1, 1, 2))
    require_equal(source, agent)


def test_live_writes_neither_raise_nor_hide_a_difference(source, agent):
    create_numbered(source, "keyed", 2000)
    create_numbered(source, "keyless", 2000, key="")
    agent.start()
    agent.wait()
    untouched = "SELECT id, _cdc_version FROM app.keyed WHERE id BETWEEN 10 AND 1000 ORDER BY id"
    versions = agent.sql(untouched)
    with writers(source, churn("keyed"), churn("keyless")):
        for _ in range(3):
            assert {table["status"] for table in verify(agent).values()} == {"equal"}
        for name in ("keyed", "keyless"):
            source.sql(
                UNLOGGED,
                f"INSERT INTO app.{name} VALUES (0, 0)",
                f"UPDATE app.{name} SET v = 7 WHERE id = 1",
                f"DELETE FROM app.{name} WHERE id = 2",
            )
            agent.sql(f"UPDATE app.{name} SET v = NULL WHERE id = 3")
        source.sql(UNLOGGED, "INSERT INTO app.keyless VALUES (4, 0), (4, 0)")
        assert agent.call("verify", "app.keyed", expect=3).splitlines()[1:5] == [
            "  missing id=0",
            "  changed id=1 in v",
            "  extra   id=2",
            "  changed id=3 in v",
        ]
        highest = agent.value("SELECT max(_cdc_version) FROM app.keyed")
        tables = verify(agent, "--repair")
        assert (counts(tables["keyed"]), counts(tables["keyless"])) == ((1, 1, 2), (5, 3, 0))
        assert agent.value("SELECT min(_cdc_version) FROM app.keyed WHERE id < 4") > highest
        source.sql(
            "UPDATE app.keyed SET v = 8 WHERE id < 4", "DELETE FROM app.keyless WHERE id < 5"
        )
    agent.wait()
    require_equal(source, agent)
    assert agent.sql(untouched) == versions
    assert [table["copies"] for table in agent.tables()] == [1, 1]
    assert "warning:" not in agent.output().split("as a repair does", 1)[1]


def test_schema_changes_meanwhile_raise_no_alarm(source, agent):
    create_numbered(source, "t", 2000)
    agent.start()
    agent.wait()
    with closing(agent.connect()) as blocker:
        blocker.cursor().execute("BEGIN; LOCK TABLE app.t")
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        process = agent.lab.spawn("verify", "-c", agent.config, **pipes)
        until(lambda: not agent.sql("SELECT 1 FROM pg_locks WHERE NOT granted") and "nobody waits")
        source.sql("ALTER TABLE app.t MODIFY v DECIMAL(12,1)", "UPDATE app.t SET v = 0.5")
        blocker.cursor().execute("ROLLBACK")
    output = process.communicate(timeout=120)[0].decode()
    assert process.returncode == 0, output
    assert "app.t starts again" in output


def test_what_cannot_be_checked_is_said(source, agent):
    for name in ("added", "behind", "copying", "dropped", "equal", "retyped", "vanished"):
        create_numbered(source, name, 3)
    agent.catch_up()
    source.sql("DROP TABLE app.dropped")
    agent.catch_up()
    agent.call("resnapshot", "app.copying")
    agent.sql("ALTER TABLE app.retyped ALTER v TYPE bigint; ALTER TABLE app.equal ADD note text")
    source.sql(
        "USE app",
        UNLOGGED,
        "ALTER TABLE added ADD w INT",
        "DROP TABLE vanished",
        "CREATE TABLE unknown (id INT PRIMARY KEY)",
    )
    tables = verify(agent, expect=3)
    assert [name for name in tables if not tables[name]["error"]] == ["behind", "equal"]
    assert "dropped" not in tables
    assert '"w" is missing' in tables["added"]["error"]
    assert "being copied" in tables["copying"]["error"]
    assert "bigint instead of integer" in tables["retyped"]["error"]
    assert "no such table" in tables["vanished"]["error"]
    assert "not taken it up" in tables["unknown"]["error"]

    source.sql("UPDATE app.behind SET v = 1")
    tables = verify(agent, "--repair", "app.behind", "app.equal", expect=3)
    assert (tables["behind"]["status"], tables["equal"]["status"]) == ("not_checked", "equal")
    assert "no agent is running" in tables["behind"]["error"]
    for words in (["app.nothing"], ["--sample", "1"], ["--sample", "0%"], ["--sample", "nan%"]):
        agent.call("verify", *words, expect=2)


def test_a_refused_repair_still_names_the_rows(source, agent):
    create_numbered(source, "t", 3)
    agent.catch_up()
    agent.sql("ALTER TABLE app.t ADD CONSTRAINT small CHECK (v < 5)")
    source.sql(UNLOGGED, "UPDATE app.t SET v = 5 WHERE id = 2")
    table = verify(agent, "--repair", expect=3)["t"]
    assert (table["status"], table["differences"][0]["key"]) == ("differs", {"id": "2"})
    assert "small" in table["error"]


def test_a_sample_looks_both_ways(source, agent):
    create_numbered(source, "t", 20000)
    agent.catch_up()
    table = verify(agent, "--sample", "5%")["t"]
    assert table["sampled"]
    assert 300 < table["rows"] < 3000
    agent.sql("UPDATE app.t SET id = -id WHERE id % 4 = 0")
    missing, extra, changed = counts(verify(agent, "--sample", "5%", expect=3)["t"])
    assert (50 < missing < 1000, 50 < extra < 1000, changed) == (True, True, 0)


@pytest.mark.long
def test_memory_does_not_grow_with_the_differences(source, agent):
    rows, size = 10500, 3000
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)",
        f"INSERT INTO app.t SELECT n, REPEAT('x', {size}) FROM {numbers(rows)}",
    )
    agent.catch_up()

    def run(*words):
        process = agent.lab.spawn(*words, "--json", "-c", agent.config, stdout=subprocess.PIPE)
        report = json.load(process.stdout)
        return report, os.wait4(process.pid, 0)[2].ru_maxrss * 1024

    _, least = run("verify", "--sample", "0.01%")
    agent.sql("UPDATE app.t SET v = ''")
    report, most = run("verify", "--repair")
    (table,) = report["tables"]
    assert (table["changed"], table["repaired"], len(table["differences"])) == (rows, rows, 100)
    if b"san_init" not in agent.lab.binary.read_bytes():  # A sanitizer holds memory of its own.
        assert most - least < rows * size / 2
