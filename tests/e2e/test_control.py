"""pause, resume, drop-stream and the audit table."""

import getpass
import itertools
import signal
import socket

import pytest

from lab import require_equal, until
from lab.sample import SLOW, TABLE, copies, fill, loaded_ranges, wait_for_ranges, write
from lab.workload import Repeat


def audit(agent, columns="event"):
    return agent.sql(
        f"SELECT {columns} FROM _tailrace.audit WHERE stream = '{agent.stream}' ORDER BY id"
    )


def stored(agent):
    """Changes with any commit of the stream's."""
    return agent.sql("SELECT position, version, source_us FROM _tailrace.streams")


def wait_until_source_is_let_go(source):
    """The server notices that a binlog's reader has gone only when it has something to send."""

    def sessions():
        source.sql("CREATE DATABASE IF NOT EXISTS app")
        return source.sql("SELECT command FROM information_schema.processlist WHERE user = 'cdc'")

    until(sessions)


@pytest.mark.parametrize("settings", ["", 'batch = { interval = "1h"; };'], ids=["busy", "batched"])
def test_nothing_commits_after_a_pause(source, new_agent, settings):
    source.sql(TABLE)
    agent, ids = new_agent(settings=settings), itertools.count()
    agent.start()
    agent.wait_for_output("app.t is streaming")
    with Repeat(lambda: write(source, next(ids))) as writer:
        writer.wait_for_steps(20)
        assert agent.result("pause")["changed"]
        before = stored(agent), agent.sql("SELECT count(*) FROM app.t")
        writer.wait_for_steps(20)
        wait_until_source_is_let_go(source)
    assert agent.result("pause") == {
        "stream": agent.stream,
        "ok": True,
        "state": "paused",
        "changed": False,
    }
    assert (stored(agent), agent.sql("SELECT count(*) FROM app.t")) == before
    assert agent.result("resume")["state"] == "running"
    assert not agent.result("resume")["changed"]
    agent.wait()
    require_equal(source, agent)
    assert audit(agent) == [("copy_begun",), ("copy_published",), ("pause",), ("resume",)]
    assert "warning" not in agent.output().split("is streaming")[1]


def test_a_pause_stops_a_copy_and_outlasts_its_agent(source, new_agent):
    source.sql(TABLE)
    fill(source)
    first = new_agent(settings=SLOW)
    standby = new_agent(database=first.database)
    assert "never run" in first.run("pause", expect=2).stderr
    first.start()
    wait_for_ranges(first)
    standby.start()
    standby.wait_for_output("standing by")

    first.process.send_signal(signal.SIGSTOP)
    late = first.run("pause", "--timeout", "100ms", expect=3)
    assert "has not answered" in late.stderr
    first.process.send_signal(signal.SIGCONT)
    first.call("pause")
    before = loaded_ranges(first)
    first.kill()
    standby.wait_for_output("the stream is paused")
    write(source, -1)
    assert standby.status()["state"] == "paused"
    assert "paused" in standby.run("wait", "--timeout", "100ms", expect=3).stderr
    assert "paused" in standby.call("verify", expect=3)
    assert "paused" in standby.run("run", "--until-caught-up", expect=3).stderr
    standby.stop()
    assert "paused" in standby.run("run", "--until-caught-up", expect=3).stderr
    assert loaded_ranges(first) == before

    assert standby.result("resume")["state"] == "stopped"
    standby.catch_up()
    require_equal(source, standby)
    assert copies(standby) == {"app.t": 1}
    standby.call("pause")
    assert "paused" in standby.call("resnapshot", "app.t")


def test_a_dropped_stream_leaves_its_tables_for_the_next_of_its_name(source, new_agent):
    source.sql(TABLE, "CREATE TABLE app.other LIKE app.t")
    agent = new_agent("app.t")
    other = new_agent("app.other", database=agent.database, stream="other")
    assert not agent.result("drop-stream", "--yes")["existed"]
    agent.catch_up()
    other.catch_up()
    fill(source)
    agent.catch_up()
    agent.sql("CREATE VIEW app.mine AS SELECT id FROM app.t")
    highest = agent.value("SELECT max(_cdc_version) FROM app.t")

    agent.configure(settings=SLOW)
    agent.call("resnapshot", "--all")
    agent.start()
    wait_for_ranges(agent)
    source.sql("UPDATE app.t SET v = 'new' WHERE id = 1")
    until(lambda: not agent.sql("SELECT 1 FROM _tailrace.parked") and "nothing is parked")
    assert "an agent runs" in agent.run("drop-stream", "--yes", expect=3).stderr
    agent.kill()
    plan = agent.result("drop-stream", expect=2)
    assert (plan["dropped"], plan["kept_tables"], plan["unpublished_copies"]) == (False, 1, 1)
    assert plan["parked_bytes"] > 0
    assert agent.result("drop-stream", "--yes") == {**plan, "dropped": True}

    for table in ("streams", "tables", "requests", "parked", "copies", "ranges"):
        assert not agent.sql(f"SELECT 1 FROM _tailrace.{table} WHERE stream <> 'other'")
    assert not agent.sql(r"SELECT 1 FROM pg_tables WHERE tablename LIKE '\_cdc\_copy%'")
    assert agent.tables() == []
    assert agent.value("SELECT count(*) FROM app.mine") == 3000
    assert audit(agent)[-1] == ("drop_stream",)
    other.catch_up()
    assert copies(other) == {"app.other": 1}

    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent, "app.t")
    assert agent.value("SELECT count(*) FROM app.mine") == 3000
    assert agent.sql(f"SELECT id FROM app.t WHERE _cdc_version > {highest}") == [(1,)]


def test_history_and_soft_deletes_outlast_a_drop_that_warns_of_renames(source, new_agent):
    def rules(history, column):
        return (
            f'rules = ({{ table = "app.{history}"; mode = "history"; }}, '
            '{ table = "app.s"; mode = "soft_delete"; exclude = ["x"]; }, '
            f'{{ table = "app.c"; exclude = ["{column}"]; }});'
        )

    for name in ("old", "s", "c"):
        source.sql(
            f"CREATE TABLE app.{name} (id INT PRIMARY KEY, x INT)",
            f"INSERT INTO app.{name} (id) VALUES (1), (2), (3)",
        )
    agent = new_agent("app.*", rules("old", "x"))
    agent.catch_up()
    source.sql(
        "RENAME TABLE app.old TO app.h",
        "ALTER TABLE app.c CHANGE x y INT",
        *(f"DELETE FROM app.{name} WHERE id = 1" for name in "hs"),
    )
    agent.catch_up()
    assert "Rules know app.h" in agent.call("drop-stream", expect=2)
    assert sorted(agent.result("drop-stream", "--yes")["renamed"]) == ["app.c", "app.h"]

    source.sql(*(f"DELETE FROM app.{name} WHERE id = 2" for name in "hs"))
    agent.configure(settings=rules("h", "y"))
    agent.catch_up()
    gone = [(1, True), (2, True), (3, False)]
    assert agent.sql("SELECT id, _cdc_valid_to IS NOT NULL FROM app.h ORDER BY 1") == gone
    assert agent.sql("SELECT id, _cdc_deleted FROM app.s ORDER BY 1") == gone

    agent.sql(r"UPDATE _tailrace.tables SET packed = '\x00'")
    assert agent.result("drop-stream", "--yes")["dropped"]


def test_the_audit_table_has_each_event_once_and_no_data(source, new_agent):
    source.sql(TABLE, "INSERT INTO app.t VALUES (1, 'private')")
    agent = new_agent()
    agent.catch_up()
    source.sql(
        "ALTER TABLE app.t ADD c CHAR(9) DEFAULT 'private', CHANGE v w TEXT", "TRUNCATE app.t"
    )
    # In a build with fault points, the first try of that batch is rolled back.
    agent.env["TAILRACE_FAULTS"] = "alter:fail:1"
    agent.catch_up()
    agent.env.clear()
    agent.sql("ALTER TABLE app.t ADD CONSTRAINT mine CHECK (id < 5)")
    source.sql("INSERT INTO app.t VALUES (7, 'private', 'private')")
    agent.call("run", "--until-caught-up", expect=3)
    agent.sql("ALTER TABLE app.t DROP CONSTRAINT mine")
    agent.call("resnapshot", "app.t")
    agent.catch_up()
    source.sql("DELETE FROM app.t", "FLUSH BINARY LOGS")
    source.purge()
    agent.catch_up()
    source.sql("DROP TABLE app.t")
    agent.catch_up()

    copy = ["copy_begun", "copy_published"]
    entries = audit(agent, "event, source_table, detail")
    assert [event for event, _, _ in entries] == [
        *[*copy, "schema_changed", "table_truncated", "table_failed"],
        *["resnapshot", *copy, "gap", *copy, "table_dropped"],
    ]
    assert entries[0] == ("copy_begun", "t", "it is new to the stream")
    assert entries[2][2] == 'renamed "v" to "w"; added "c"'
    assert "mine" in entries[4][2]
    assert "private" not in str(entries)
    who = ("loader", getpass.getuser(), socket.gethostname())
    assert set(audit(agent, "role, os_user, host")) == {who}

    agent.sql(
        "INSERT INTO _tailrace.audit (stream, event, os_user, host)"
        f" SELECT '{agent.stream}', 'pause', '', '' FROM generate_series(1, 10050)"
    )
    agent.call("pause")
    kept = audit(agent, "event, host")
    assert len(kept) == len(entries) + 10000
    assert kept[-1] == ("pause", who[2])
