"""Gaps, DDL, unusual log entries and outages: each ends right, or fails aloud."""

import itertools
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import difference, require_equal, until
from lab.proxy import Proxy
from lab.workload import Repeat, numbers


@pytest.fixture
def source(source):
    """Every test starts with a table `t` to disturb, and a table `bystander` to leave alone."""
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, note TEXT, doc JSON)",
        "INSERT INTO app.t SELECT n, n, CONCAT('note ', n), "
        f"JSON_OBJECT('n', n, 'pad', REPEAT('x', 200)) FROM {numbers(5)}",
        "CREATE TABLE app.bystander (id INT AUTO_INCREMENT PRIMARY KEY)",
    )
    return source


@pytest.fixture
def running(agent):
    agent.start()
    agent.wait()
    return agent


@pytest.fixture
def proxy(source):
    with Proxy(source.port) as proxy:
        yield proxy


def require_flowing(source, agent):
    """The warehouse is right, also after one more write, and the bystander was copied once."""
    agent.wait()
    require_equal(source, agent)
    source.sql("UPDATE app.t SET id = id + 1000000 LIMIT 1", "INSERT INTO app.bystander VALUES ()")
    agent.wait()
    require_equal(source, agent)
    assert agent.table("app.t")["state"] == "streaming"
    assert agent.table("app.bystander")["copies"] == 1


def wait_for_complaint(agent, action):
    """Do something, and wait until the agent has logged a warning or an error since."""
    start = len(agent.output())
    action()
    until(lambda: not re.search("warning: |error: ", agent.output()[start:]) and "no complaint")


def purge_unread_changes(source):
    source.sql("DELETE FROM app.t WHERE id = 1", "UPDATE app.t SET v = -v", "FLUSH BINARY LOGS")
    source.purge()


def reset(source):
    source.sql(
        "DELETE FROM app.t WHERE id = 1",
        "RESET BINARY LOGS AND GTIDS" if source.version >= (8, 2) else "RESET MASTER",
    )


def reset_and_overtake(source):
    """The new log grows past the old one's end, so the checkpoint's position exists again."""
    reset(source)
    source.sql(*["UPDATE app.t SET v = v + 1 WHERE id = 2"] * 50)


@pytest.mark.usefixtures("mysql")
class TestGaps:
    @pytest.fixture(scope="class", params=[True, False], ids=["gtid", "no-gtid"])
    def mysql(self, request, session_lab, start_mysql):
        server = start_mysql(gtid=request.param)
        yield server
        session_lab.discard(server)

    @pytest.mark.parametrize("lose", [purge_unread_changes, reset, reset_and_overtake])
    def test_lost_changes_lead_to_one_copy(self, source, agent, lose):
        agent.catch_up()
        agent.sql("CREATE VIEW app.mine AS SELECT id FROM app.t")
        lose(source)
        agent.catch_up()
        require_equal(source, agent)
        source.sql("DELETE FROM app.t WHERE id = 5")
        agent.catch_up()
        assert agent.sql("SELECT id FROM app.mine ORDER BY id") == [(2,), (3,), (4,)]
        assert agent.table("app.t")["copies"] == 2

    def test_a_failed_table_whose_remedy_is_lost_in_a_gap_is_copied(self, source, new_agent):
        agent = new_agent(settings='rules = ({ table = "app.bag"; mode = "history"; });')
        agent.start()
        agent.wait()
        source.sql("CREATE TABLE app.bag (id INT)", "INSERT INTO app.bag VALUES (7)")
        agent.run("wait", expect=3)
        assert "has no key" in agent.table("app.bag")["error"]
        agent.call("pause")
        source.sql("ALTER TABLE app.bag ADD PRIMARY KEY (id)")
        purge_unread_changes(source)
        agent.call("resume")
        agent.wait()
        assert agent.sql("SELECT id FROM app.bag") == [(7,)]

    def test_purging_what_was_read_costs_no_copy(self, source, agent):
        agent.catch_up()
        source.sql("DELETE FROM app.t WHERE id = 1", "FLUSH BINARY LOGS", "CREATE DATABASE other")
        agent.catch_up()
        source.purge()
        source.sql("DELETE FROM app.t WHERE id = 2")
        agent.catch_up()
        require_equal(source, agent)
        assert agent.table("app.t")["copies"] == 1

    def test_hold_leaves_a_gap_to_the_operator(self, source, new_agent):
        agent = new_agent(settings='on_gap = "hold";')
        agent.catch_up()
        before = agent.sql("SELECT * FROM app.t ORDER BY id")
        purge_unread_changes(source)
        held = agent.run("run", "--until-caught-up", seconds=60)
        assert held.returncode in (1, 3)
        assert "resnapshot" in held.stderr
        assert agent.sql("SELECT * FROM app.t ORDER BY id") == before
        assert agent.table("app.t")["copies"] == 1
        agent.call("resnapshot", "--all")
        agent.catch_up()
        require_equal(source, agent)


def test_a_new_matching_table_is_picked_up(source, new_agent):
    agent = new_agent("app.t*, app.bystander")
    agent.start()
    agent.wait()
    source.sql(
        "CREATE TABLE app.t_new LIKE app.t",
        "INSERT INTO app.t_new SELECT * FROM app.t",
        "CREATE TABLE app.outside LIKE app.t",
        "INSERT INTO app.outside SELECT * FROM app.t",
        "RENAME TABLE app.outside TO app.t_renamed",
        "CREATE TABLE app.unwanted (id INT PRIMARY KEY)",
    )
    require_flowing(source, agent)
    names = {table["name"] for table in agent.tables()}
    assert names == {"app.t", "app.t_new", "app.t_renamed", "app.bystander"}


DDL = {
    "add": ["ALTER TABLE t ADD extra INT NOT NULL DEFAULT 7 AFTER id"],
    "drop": ["ALTER TABLE t DROP note"],
    "retype": ["ALTER TABLE t MODIFY v DECIMAL(12, 2)"],
    "swap-names": ["ALTER TABLE t CHANGE id v INT, CHANGE v id INT"],
    "new-key": ["ALTER TABLE t DROP PRIMARY KEY, ADD PRIMARY KEY (v, id)"],
    "truncate": ["TRUNCATE t"],
    "re-create": ["DROP TABLE t", "CREATE TABLE t (v BIGINT, id BIGINT PRIMARY KEY)"],
    "swap-tables": [
        "CREATE TABLE _t_new LIKE t",
        "INSERT INTO _t_new SELECT * FROM t WHERE id > 3",
        "RENAME TABLE t TO _t_old, _t_new TO t",
        "DROP TABLE _t_old",
    ],
}


@pytest.mark.parametrize("change", DDL)
def test_ddl_between_writes_ends_right(source, running, change):
    before, after = (f"INSERT INTO t (id, v) VALUES ({n}, {n + 1})" for n in (10, 20))
    source.sql("USE app", before, *DDL[change], after)
    require_flowing(source, running)


def stall_in_mid_copy(source, proxy, agent):
    source.sql(
        "SET sql_log_bin = 0",  # So that only the copy's connection carries enough to stall.
        f"INSERT INTO app.t SELECT n + 5, n, REPEAT('x', 200), NULL FROM {numbers(10_000)}",
    )
    proxy.stall_after(500_000)
    agent.start()
    proxy.wait_for_stall()
    assert agent.table("app.t")["state"] == "copying"


@pytest.mark.parametrize("change", ["add", "retype", "truncate"])
def test_ddl_during_the_copy_under_writes_ends_right(source, proxy, new_agent, change):
    agent = new_agent(source=proxy.reroute(source.url))
    stall_in_mid_copy(source, proxy, agent)
    ids = itertools.count(1)

    def write():
        n = next(ids)
        source.sql(
            f"UPDATE app.t SET v = v + 1 WHERE id IN ({n}, {10_000 - n})",
            f"DELETE FROM app.t WHERE id = {5_000 + n}",
            f"INSERT INTO app.t (id, v) VALUES ({20_000 + n}, 0)",
        )

    waiting = "SELECT 1 FROM information_schema.processlist WHERE state LIKE '%metadata lock'"
    with Repeat(write) as writer, ThreadPoolExecutor() as pool:
        writer.wait_for_steps(10)
        ddl = pool.submit(source.sql, "SET lock_wait_timeout = 60", "USE app", *DDL[change])
        until(lambda: not (ddl.done() or source.sql(waiting)) and "the DDL has not begun")
        proxy.resume()
        ddl.result()
        agent.wait()
        writer.wait_for_steps(10)
    require_flowing(source, agent)


def test_a_table_renamed_over_one_whose_copy_has_not_begun_is_followed(source, running):
    source.sql("CREATE TABLE app.old (id INT PRIMARY KEY)")
    # A copy waits for the table's DDL to end.
    with Repeat(lambda: source.sql("ALTER TABLE app.old COMMENT 'busy'"), pause_seconds=0.05):
        source.sql("CREATE TABLE app.new (id INT PRIMARY KEY)")
        running.wait_for_output("app.new is streaming")
    source.sql("DROP TABLE app.old", "RENAME TABLE app.new TO app.old")
    running.wait()
    source.sql("INSERT INTO app.old VALUES (1)")
    running.wait()
    require_equal(source, running, "app.old")


def test_a_dropped_table_is_kept(source, running):
    source.sql("DELETE FROM app.t WHERE id > 2", "DROP TABLE app.t")
    running.wait()
    assert running.table("app.t")["state"] == "dropped"
    assert running.sql("SELECT id FROM app.t ORDER BY id") == [(1,), (2,)]


# The oldest server that can log it, and what one session does.
UNUSUAL = {
    "xa": (
        (5, 7),
        "XA START 'a'; UPDATE t SET v = 0; XA END 'a'; XA PREPARE 'a'; XA COMMIT 'a';"
        "XA START 'b'; DELETE FROM t; XA END 'b'; XA PREPARE 'b'; XA ROLLBACK 'b';"
        "XA START 'c'; DELETE FROM t WHERE id = 1; XA END 'c'; XA COMMIT 'c' ONE PHASE",
    ),
    "minimal-image": (
        (5, 7),
        "SET binlog_row_image = MINIMAL; UPDATE t SET v = 0 WHERE id = 1;"
        "UPDATE t SET id = 9 WHERE id = 2; DELETE FROM t WHERE id = 3;"
        "INSERT INTO t (id) VALUES (8)",
    ),
    "noblob-image": ((5, 7), "SET binlog_row_image = NOBLOB; UPDATE t SET v = 0, id = id + 10"),
    "partial-json": (
        (8, 0),
        "SET binlog_row_value_options = PARTIAL_JSON; UPDATE t SET doc = JSON_SET(doc, '$.n', 0)",
    ),
    "statement-format": (
        (5, 7),
        "SET binlog_format = STATEMENT; UPDATE t SET v = v * 2; DELETE FROM t WHERE id = 1",
    ),
    "compressed": (
        (8, 0),
        "SET binlog_transaction_compression = ON; UPDATE t SET note = REPEAT('z', 9000)",
    ),
}


@pytest.mark.parametrize("kind", UNUSUAL)
def test_unusual_log_entries_end_right(source, running, kind):
    oldest, script = UNUSUAL[kind]
    if source.version < oldest:
        pytest.skip("this server cannot log it")
    source.sql("USE app", *script.split(";"))
    running.wait()
    require_equal(source, running)
    source.sql("UPDATE app.t SET note = 'later'")
    running.wait()
    require_equal(source, running)


def test_prepared_xa_shows_only_after_its_commit_across_a_restart(source, running):
    source.sql("XA START 'a'", "DELETE FROM app.t WHERE id = 1", "XA END 'a'", "XA PREPARE 'a'")
    source.sql("INSERT INTO app.bystander VALUES ()")
    until(lambda: difference(source, running))
    running.kill()
    source.sql("XA COMMIT 'a'")
    running.start()
    running.wait()
    require_equal(source, running)


def test_rollbacks_around_myisam_writes_end_right(source, agent):
    source.sql("CREATE TABLE app.flat (id INT PRIMARY KEY) ENGINE = MyISAM")
    agent.start()
    agent.wait()
    source.sql(
        "USE app",
        "BEGIN",
        "INSERT INTO flat VALUES (1)",
        "UPDATE t SET v = -1 WHERE id = 1",
        "SAVEPOINT s",
        "DELETE FROM t WHERE id = 2",
        "ROLLBACK TO s",
        "UPDATE t SET v = -3 WHERE id = 3",
        "COMMIT",
        "BEGIN",
        "INSERT INTO flat VALUES (2)",
        "DELETE FROM t WHERE id = 4",
        "ROLLBACK",
    )
    require_flowing(source, agent)


def test_a_silent_source_is_noticed(source, proxy, new_agent):
    agent = new_agent(source=proxy.reroute(source.url), source_settings='timeout = "3s";')
    agent.start()
    agent.wait()
    wait_for_complaint(agent, proxy.silence)
    source.sql("DELETE FROM app.t WHERE id = 1")
    require_flowing(source, agent)
    assert agent.table("app.t")["copies"] == 1


@pytest.mark.parametrize("which", ["source", "postgres"])
def test_a_server_that_is_away_is_retried(request, source, agent, which):
    server = request.getfixturevalue(which)
    server.stop()
    wait_for_complaint(agent, agent.start)
    server.start()
    require_flowing(source, agent)
    wait_for_complaint(agent, server.stop)
    server.start()
    require_flowing(source, agent)
    assert agent.table("app.t")["copies"] == 1


def test_a_second_run_stands_by_and_takes_over(source, running, new_agent):
    second = new_agent(database=running.database, stream=running.stream)
    second.start()
    second.wait_for_output(r"(?i)stand(s|ing)? ?by")
    require_flowing(source, running)
    running.kill()
    source.sql("DELETE FROM app.t WHERE id = 3")
    require_flowing(source, second)
    assert second.table("app.t")["copies"] == 1


def test_sigterm_exits_0(running):
    assert running.status()["state"] == "running"
    running.stop()
    until(lambda: running.status()["state"] != "stopped" and "the stream is not stopped")


def test_sigterm_in_mid_copy_exits_0_and_shows_no_part(source, proxy, new_agent):
    agent = new_agent(source=proxy.reroute(source.url))
    stall_in_mid_copy(source, proxy, agent)
    agent.stop()
    assert agent.table("app.t")["state"] == "copying"
    assert agent.value("SELECT to_regclass('app.t')") is None
    proxy.resume()
    source.sql("DELETE FROM app.t WHERE id = 1")
    agent.catch_up()
    require_equal(source, agent)
