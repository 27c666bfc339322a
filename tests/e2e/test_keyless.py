"""Tables that are found through a hash: those with no key, and those whose key is too long.

Also updates that log only some columns, where a SQL case cannot show them.
"""

import itertools

import pytest

from lab import require_equal, until
from lab.workload import Repeat, numbers

ROWS = "SELECT ctid::text, _cdc_version FROM app.t"


def copies(agent):
    return agent.table("app.t")["copies"]


def lock_setting(mode):
    return f'snapshot = {{ lock = "{mode}"; }};'


def churn(source):
    """Writes that do harm if they are applied twice, or never."""
    steps = itertools.count()

    def step():
        n = next(steps) % 7
        source.sql(
            f"INSERT INTO app.t VALUES ({n}), ({n})",
            f"UPDATE app.t SET v = {(n + 3) % 7} WHERE v = {n} LIMIT 1",
            "DELETE FROM app.t LIMIT 1",
        )

    return Repeat(step, pause_seconds=0)


@pytest.mark.parametrize(
    ("mode", "engine"), [("tables", "InnoDB"), ("global", "InnoDB"), ("auto", "MyISAM")]
)
def test_copied_twice_under_writes(source, new_agent, mode, engine):
    source.sql("SET sql_log_bin = 0", "GRANT LOCK TABLES ON app.* TO cdc")
    source.sql(
        f"CREATE TABLE app.t (v INT) ENGINE = {engine}",
        f"INSERT INTO app.t SELECT n % 7 FROM {numbers(3000)}",
    )
    agent = new_agent(settings=lock_setting(mode))
    with churn(source) as writer:
        writer.wait_for_steps(1)
        agent.start()
        agent.wait()
        agent.call("resnapshot", "app.t")
        agent.wait()
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == 2


def test_with_no_lock_a_busy_table_is_right_or_fails(source, new_agent):
    if not source.gtid:
        pytest.skip("needs GTIDs")
    source.sql("CREATE TABLE app.t (v INT)", f"INSERT INTO app.t SELECT n % 7 FROM {numbers(3000)}")
    agent = new_agent(settings=lock_setting("none"))
    with churn(source) as writer:
        writer.wait_for_steps(1)
        agent.run("run", "--until-caught-up")
    if agent.table("app.t")["state"] == "failed":
        assert "lock" in agent.table("app.t")["error"]
        agent.configure(settings=lock_setting("auto"))
        agent.call("resnapshot", "app.t")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.not_mariadb("it stores -0 as 0")
def test_a_new_copy_writes_only_the_difference(source, agent):
    source.sql(
        "CREATE TABLE app.t (v INT, d DOUBLE)",
        "INSERT INTO app.t VALUES (1, 0), (1, 0), (1, 0), (2, 0), (NULL, NULL), (3, 0)",
    )
    agent.catch_up()
    before = set(agent.sql(ROWS))
    source.sql(
        "SET sql_log_bin = 0",
        "DELETE FROM app.t WHERE v IN (1, 3) ORDER BY v DESC LIMIT 2",
        "INSERT INTO app.t VALUES (2, 0), (2, 0), (3, -0e0)",
    )
    agent.call("resnapshot", "app.t")
    agent.catch_up()
    require_equal(source, agent)
    after = set(agent.sql(ROWS))
    assert (len(before - after), len(after - before)) == (2, 3)
    assert min(version for _, version in after - before) > max(version for _, version in before)


def test_an_equal_row_will_do_but_a_missing_one_costs_a_copy(source, agent):
    source.sql(
        "CREATE TABLE app.t (v INT, d DOUBLE)",
        "CREATE TABLE app.other (v INT)",
        "INSERT INTO app.t VALUES (1, 0), (2, 0), (2, 0), (3, 0)",
    )
    agent.start()
    agent.wait()
    agent.sql("UPDATE app.t SET d = '-0' WHERE v = 1")
    source.sql("DELETE FROM app.t WHERE v = 1")
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == 1

    agent.sql("DELETE FROM app.t WHERE ctid = (SELECT min(ctid) FROM app.t WHERE v = 2)")
    source.sql("BEGIN", "INSERT INTO app.other VALUES (1)", "UPDATE app.t SET v = 4", "COMMIT")
    agent.wait()
    require_equal(source, agent)
    assert (copies(agent), agent.table("app.other")["copies"]) == (2, 1)
    assert "is not in the warehouse" in agent.output()


def reads(agent, table):
    """Rows read so far. A session reports them by the time that it has ended."""
    sessions = "SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND usename = "
    until(lambda: agent.sql(sessions + "'loader'"))
    return agent.value(
        f"SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables WHERE relname = '{table}'"
    )


def test_a_change_reads_only_its_own_rows(source, agent):
    source.sql(
        "CREATE TABLE app.t (v INT, b BIT(3))",
        "CREATE TABLE app.long (k TEXT, v INT, w INT, PRIMARY KEY (k(9)))",
    )
    agent.catch_up()
    source.sql(
        f"INSERT INTO app.t SELECT 1, 1 FROM {numbers(100_000)}",
        f"INSERT INTO app.long SELECT n, n, n FROM {numbers(2000)}",
        "ALTER TABLE app.t ADD first INT FIRST",
    )
    agent.catch_up()
    before = reads(agent, "t"), reads(agent, "long")
    source.sql(
        "DELETE FROM app.t LIMIT 3",
        "UPDATE app.t SET v = 2 LIMIT 2",
        "UPDATE app.long SET v = 0 WHERE k = '7'",
    )
    agent.catch_up()
    assert 0 < reads(agent, "t") - before[0] < 50
    assert 0 < reads(agent, "long") - before[1] < 50
    source.sql("DELETE FROM app.t WHERE v = 1 LIMIT 99990")
    agent.catch_up()
    require_equal(source, agent)


def test_a_table_gains_and_loses_its_key(source, agent):
    source.sql(
        "CREATE TABLE app.t (k VARCHAR(9) NOT NULL, v INT, gone INT)",
        "INSERT INTO app.t VALUES ('a', 1, 1), ('b', 2, 2)",
    )
    agent.start()
    agent.wait()
    agent.sql("CREATE VIEW app.mine AS SELECT k FROM app.t")
    for change, primary in [
        ("DROP gone", False),
        ("MODIFY v BIGINT FIRST", False),
        ("MODIFY v BIT(60)", False),
        ("ADD PRIMARY KEY (k)", True),
        ("MODIFY k VARCHAR(700) NOT NULL", False),
        ("MODIFY k VARCHAR(20) NOT NULL", True),
        ("DROP PRIMARY KEY", False),
    ]:
        source.sql(f"ALTER TABLE app.t {change}")
        agent.wait()
        begun = copies(agent)
        source.sql("UPDATE app.t SET v = v + 1")
        agent.wait()
        require_equal(source, agent)
        assert copies(agent) == begun
        indexes = "SELECT indisprimary FROM pg_index WHERE indrelid = 'app.t'::regclass"
        assert agent.sql(indexes) == [(primary,)], change
    assert not agent.sql("SELECT 1 FROM pg_attribute WHERE attname LIKE '%dropped_gone'")


def test_a_thousand_columns(source, agent):
    columns = ", ".join(f"c{n} {'BIT(2)' if n < 300 else 'TINYINT'} DEFAULT 1" for n in range(1000))
    source.sql(f"CREATE TABLE app.t ({columns})", "INSERT INTO app.t (c999) VALUES (1), (2)")
    agent.catch_up()
    source.sql("DELETE FROM app.t WHERE c999 = 2")
    agent.catch_up()
    assert agent.sql("SELECT c999 FROM app.t") == [(1,)]
    assert copies(agent) == 1


def test_long_keys_that_become_equal_fail_the_copy(source, agent):
    source.sql(
        "CREATE TABLE app.t (k VARCHAR(700) COLLATE utf8mb4_bin PRIMARY KEY)",
        "INSERT INTO app.t VALUES (CHAR(0)), ('␀')",
    )
    agent.call("run", "--until-caught-up", expect=3)
    assert "same key" in agent.table("app.t")["error"]


@pytest.mark.not_mariadb("its partial updates cost a copy")
def test_partial_updates_move_many_rows_and_never_invent_one(source, agent):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, w INT)",
        f"INSERT INTO app.t SELECT n, n, -n FROM {numbers(3000)}",
    )
    agent.catch_up()
    agent.sql("DELETE FROM app.t WHERE id = 1")
    source.sql(
        "SET binlog_row_image = MINIMAL",
        "UPDATE app.t SET v = v + 1",
        "UPDATE app.t SET id = id + 1 ORDER BY id DESC",
        "SET sql_log_bin = 0",
        "DELETE FROM app.t WHERE id = 2",
    )
    agent.catch_up()
    require_equal(source, agent)
    assert copies(agent) == 1
