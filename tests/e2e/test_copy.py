"""Copies: each lock under writes, ranges of awkward keys, and what the catalog hides."""

import itertools

import pytest

from lab import require_equal, until
from lab.copying import counter, grant_table_locks, lock_setting, make_rows_look_huge
from lab.proxy import Proxy
from lab.workload import Repeat, numbers

AWKWARD_KEYS = {
    "BIGINT UNSIGNED": [0, 2**63 - 1, 2**63, 2**64 - 2, 2**64 - 1],
    "DECIMAL(65,30)": ["-1.5", "0", *(f"{'9' * 35}.{'9' * 29}{last}" for last in (8, 9))],
    "FLOAT": ["-3.4e38", "1e-40", "0.1", "0.10000001", "1.2345678", "1.2345679"],
    "DOUBLE": ["5e-324", "0.3", "0.30000000000000004", "1.7976931348623157e308"],
    "BIT(64)": [0, 48, 2**63, 2**64 - 1],
    "YEAR": [0, 1901, 2155],
    "DATE": ["'0000-00-00'", "'1000-01-01'", "'9999-12-31'"],
    "TIMESTAMP(3) DEFAULT 0": ["0", "'2020-03-01 00:00:00.001'", "'2020-03-01 00:00:00.002'"],
    "TIME(6)": ["'-838:59:59'", "'-00:00:00.000001'", "0", "'100:00:00'"],
    "VARCHAR(9)": ["''", "'a'", r"'a\t'", "'B'", "'😀'", "''''", r"'\\'", "','"],
    "CHAR(4) CHARSET latin1 COLLATE latin1_german2_ci": ["'ä'", "'af'", "'ß'", "'z'"],
    "VARCHAR(4) CHARSET utf16": ["''", "'ä'", "'😀'", "'z'"],
    "VARBINARY(3)": ["''", "x'00'", "x'0000'", "x'20'", "x'ff'"],
    "ENUM('z', '2', 'a', '1')": ["'nope'", 1, 2, 3, 4],
    "SET('z', '2', 'a')": [0, 1, 2, 7],
}
MARIADB_KEYS = {  # The server sorts a version 1 UUID by its last groups first.
    "UUID": [
        f"'{a}0000000-0000-{version}000-8000-00000000000{9 - a}'"
        for a in (1, 2)
        for version in (1, 7)
    ],
    "INET6": ["'::'", "'::9'", "'::10'", "'1::'"],
}


@pytest.mark.parametrize("mode", ["tables", "global", "none"])
def test_each_lock_under_writes(source, new_agent, mode):
    if mode == "none" and not source.gtid:
        pytest.skip("needs GTIDs")
    grant_table_locks(source)
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, pad LONGBLOB) STATS_AUTO_RECALC = 0",
        f"INSERT INTO app.t SELECT n * 1000, 0, NULL FROM {numbers(40)}",
    )
    make_rows_look_huge(source, "t")
    steps = itertools.count(1)

    def move_a_row():
        """Across ranges, and to a key that no later write would repair."""
        n = next(steps)
        source.sql(f"UPDATE app.t SET id = {n * 7919 % 40_009}, v = {n} ORDER BY v LIMIT 1")

    before = [counter(source, name) for name in ("Com_lock_tables", "Com_flush")]
    agent = new_agent(settings=lock_setting(mode))
    with Repeat(move_a_row) as writer:
        writer.wait_for_steps(1)
        agent.start()
        agent.wait()
    agent.wait()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 1
    assert (counter(source, "Com_lock_tables") > before[0]) == (mode == "tables")
    assert (counter(source, "Com_flush") > before[1]) == (mode == "global")


@pytest.mark.parametrize("mode", ["tables", "global"])
def test_a_lock_that_times_out_lets_writers_by_and_is_tried_again(source, new_agent, mode):
    grant_table_locks(source)
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY)", "CREATE TABLE app.other (id INT PRIMARY KEY)"
    )
    agent = new_agent("app.t", lock_setting(mode))
    with source.connect("app") as holder:
        holder.query("LOCK TABLES t WRITE" if mode == "tables" else "LOCK TABLES other WRITE")
        agent.start()
        agent.wait_for_output("the copy of app.t waits")
        source.sql("SET lock_wait_timeout = 30", "CREATE TABLE app.third (id INT PRIMARY KEY)")
    source.sql("INSERT INTO app.t VALUES (1)")
    agent.wait()
    require_equal(source, agent)


def test_an_open_transaction_is_not_lost(source, new_agent):
    grant_table_locks(source)
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)")
    agent = new_agent()
    with source.connect("app") as writer:
        writer.begin()
        writer.query("INSERT INTO t VALUES (1)")
        agent.start()
        agent.wait_for_output("app.t is streaming" if source.gtid else "the copy of app.t waits")
        writer.commit()
    agent.wait()
    assert agent.sql("SELECT id FROM app.t") == [(1,)]


@pytest.mark.parametrize("key", ["k", "a, k DESC, z"])
def test_ranges_of_awkward_keys(source, agent, key):
    pairs = "SELECT 1 n" if key == "k" else "SELECT 1 n UNION SELECT 2"
    rows = 0
    for number, (kind, values) in enumerate(
        (AWKWARD_KEYS | (MARIADB_KEYS if source.mariadb else {})).items()
    ):
        source.sql(
            "SET sql_mode = ''",
            f"CREATE TABLE app.t{number} (a INT, k {kind}, z INT, pad LONGBLOB, "
            f"PRIMARY KEY ({key})) STATS_AUTO_RECALC = 0",
            *(
                f"INSERT INTO app.t{number} SELECT a.n, {value}, z.n, NULL "
                f"FROM ({pairs}) a, ({pairs}) z"
                for value in values
            ),
        )
        make_rows_look_huge(source, f"t{number}")
        rows += source.value(f"SELECT COUNT(*) FROM app.t{number}")
    reads = counter(source, "Com_stmt_execute")
    agent.catch_up()
    require_equal(source, agent)
    assert counter(source, "Com_stmt_execute") - reads >= rows


@pytest.mark.parametrize(
    "columns",
    ["k CHAR(9), PRIMARY KEY (k(1))", "k FLOAT(7,3) PRIMARY KEY"],
    ids=["prefix", "float"],
)
def test_a_key_that_cannot_be_split_is_one_range(source, agent, columns):
    source.sql(
        f"CREATE TABLE app.t (pad LONGBLOB, {columns}) STATS_AUTO_RECALC = 0",
        "INSERT INTO app.t (k) VALUES (1.001), (2.002), (3.003)",
    )
    make_rows_look_huge(source, "t")
    reads = counter(source, "Com_stmt_execute")
    agent.catch_up()
    require_equal(source, agent)
    assert counter(source, "Com_stmt_execute") - reads == 1


def test_the_servers_defaults_change_nothing(source, agent):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, c CHAR(9), at TIMESTAMP NULL, "
        "z DECIMAL(8,2) ZEROFILL)",
        f"INSERT INTO app.t SELECT n, 'a', '2020-01-01', n / 4 FROM {numbers(1000)}",
    )
    hostile = {
        "sql_select_limit": 1,
        "max_join_size": 1,
        "time_zone": "'+05:30'",
        "sql_mode": "'PAD_CHAR_TO_FULL_LENGTH,ANSI,NO_BACKSLASH_ESCAPES'",
        "sql_quote_show_create": 0,
        "completion_type": "'RELEASE'",
        "autocommit": 0,
    }
    with source.connect() as admin:
        admin.query("SET " + ", ".join(f"GLOBAL {k} = {v}" for k, v in hostile.items()))
        try:
            agent.catch_up()
        finally:
            admin.query("SET " + ", ".join(f"GLOBAL {k} = DEFAULT" for k in hostile))
    require_equal(source, agent)


def test_a_killed_read_is_not_taken_for_the_end(source, new_agent):
    source.sql(
        "SET sql_log_bin = 0",
        "CREATE TABLE app.t (id FLOAT(9,1) PRIMARY KEY, pad TEXT)",  # One range.
        f"INSERT INTO app.t SELECT n, REPEAT('x', 4000) FROM {numbers(9000)}",
    )
    with Proxy(source.port) as proxy:
        agent = new_agent(source=proxy.reroute(source.url))
        proxy.stall_after(100_000)
        agent.start()
        proxy.wait_for_stall()
        reading = "SELECT id FROM information_schema.processlist WHERE command = 'Execute'"
        source.sql(f"KILL QUERY {source.value(reading)}")
        proxy.resume()
        agent.wait_for_output("copying waits")
        agent.wait()
    require_equal(source, agent)


def test_emoji_labels(source, agent):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, "
        "e ENUM('😀', '😁', '?', 'a') COLLATE utf8mb4_bin, "
        "s SET('🍎', 'b', '🍐') COLLATE utf8mb4_bin)",
        "INSERT INTO app.t VALUES (1, '😀', '🍎,b,🍐'), (2, '?', '')",
    )
    agent.start()
    agent.wait()
    source.sql("INSERT INTO app.t VALUES (3, '😀', '🍐'), (4, '?', '🍎,b')")
    agent.wait()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 1

    source.sql("INSERT INTO app.t VALUES (5, '😁', NULL)")  # No row had shown this label.
    agent.wait()
    assert agent.value("SELECT e FROM app.t WHERE id = 5") == "😁"
    require_equal(source, agent)


def test_a_generated_key_that_the_catalog_hides(source, agent):
    if source.version < (8, 0, 30):
        pytest.skip("needs generated invisible primary keys")
    source.sql(
        "SET sql_generate_invisible_primary_key = ON",
        "CREATE TABLE app.t (v INT)",
        "INSERT INTO app.t VALUES (7), (7)",
        "SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF",
    )
    agent.start()
    agent.wait()
    source.sql("UPDATE app.t SET v = 8 WHERE my_row_id = 2")
    agent.wait()
    assert agent.sql("SELECT my_row_id, v FROM app.t ORDER BY 1") == [(1, 7), (2, 8)]
    assert agent.table("app.t")["copies"] == 1


@pytest.mark.parametrize("engine", ["InnoDB", "MyISAM"])
def test_a_table_with_a_foreign_key_or_no_transactions(source, agent, engine):
    source.sql(
        "CREATE TABLE app.parent (id INT PRIMARY KEY)",
        "CREATE TABLE app.child (id INT PRIMARY KEY, p INT, "
        f"FOREIGN KEY (p) REFERENCES app.parent (id) ON DELETE CASCADE) ENGINE = {engine}",
        "INSERT INTO app.parent VALUES (1)",
        "INSERT INTO app.child VALUES (1, 1), (2, NULL)",
    )
    agent.start()
    agent.wait()
    source.sql("SET lock_wait_timeout = 30", "ALTER TABLE app.child ADD v INT DEFAULT 3")
    agent.wait()
    require_equal(source, agent)


def test_column_grants_fail_the_table_with_the_grant(source, new_agent):
    source.sql(
        "CREATE TABLE app.open (id INT PRIMARY KEY)",
        "CREATE DATABASE other",
        "CREATE TABLE other.t (id INT PRIMARY KEY, secret INT)",
        "GRANT SELECT (id) ON other.t TO cdc",
    )
    agent = new_agent("app.*, other.t")
    agent.start()
    agent.wait_for_output("app.open is streaming")
    until(lambda: agent.table("other.t")["state"] != "failed" and "other.t has not failed")
    assert "GRANT SELECT ON `other`.`t` TO `cdc`@`%`" in agent.table("other.t")["error"]
