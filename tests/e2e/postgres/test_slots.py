"""A slot never outlives its use: limits on a pause, drop-stream, clean-ups, and their diagnosis."""

import json
import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime, timedelta

import psycopg2.errors
import psycopg2.extras
import pytest

from lab import require_equal, until
from lab.journal import JournalAgent, require_same
from lab.monitor import Monitor
from lab.pgsource import PASSWORD
from lab.webhook import Webhook

HOLD = 'on_gap = "hold";'
either_sink = pytest.mark.parametrize(
    "with_warehouse", [True, pytest.param(False, marks=pytest.mark.long)]
)


@pytest.fixture(autouse=True)
def table(source):
    source.sql("CREATE TABLE app.t (id int PRIMARY KEY)", "INSERT INTO app.t VALUES (1)")


def finding(agent):
    return agent.result("diagnose", expect=3)


def cleanups(agent):
    return agent.result("cleanup")["cleanups"]


def remains(source):
    return source.slots() + [name for (name,) in source.sql("SELECT pubname FROM pg_publication")]


def audit(agent, prefix, file="cleanups.db"):
    query = f"SELECT event, detail FROM %s WHERE event LIKE '{prefix}_' || '%%' ORDER BY id"
    if getattr(agent, "with_warehouse", True):
        return agent.sql(query % "_tailrace.audit")
    with closing(sqlite3.connect(f"file:{agent.journal}/{file}?mode=ro", uri=True)) as state:
        return state.execute(query % "audit").fetchall()


def write_wal(source, megabytes):
    source.sql(f"SELECT pg_logical_emit_message(true, 'filler', repeat('x', {megabytes} << 20))")


def await_no_slot(source):
    until(lambda: source.slots() and f"the source has {source.slots()}")


@contextmanager
def locked_out(source):
    source.sql("ALTER ROLE cdc NOLOGIN")
    yield
    source.sql("ALTER ROLE cdc LOGIN")


def drop_while_locked_out(source, agent):
    agent.catch_up()
    with locked_out(source):
        (cleanup,) = agent.result("drop-stream", "--yes", expect=3)["cleanups"]
    return cleanup


@either_sink
def test_a_long_pause_costs_the_slot_and_resume_copies_afresh(lab, source, with_warehouse):
    agent = JournalAgent(lab, source, settings=HOLD, with_warehouse=with_warehouse)
    agent.catch_up()
    assert "drops the slot on 20" in agent.call("pause")
    status = agent.status()
    since, drop_at = status["paused_since"], status["slot"]["drop_at"]
    assert datetime.fromisoformat(drop_at) - datetime.fromisoformat(since) == timedelta(hours=72)
    assert [status["slot"]["name"]] == source.slots()
    assert status["slot"]["max_pause_bytes"] == 10 << 30
    assert f"will be dropped on {drop_at}" in agent.call("status")
    assert "no agent is running" in agent.call("status")
    assert not agent.result("cleanup", "--retry")["paused_slot_dropped"]

    source.sql("INSERT INTO app.t VALUES (2)")
    agent.source_settings = 'slot = { max_pause = "1s"; };'
    agent.configure()
    agent.start()
    await_no_slot(source)
    assert agent.status()["slot"]["state"] == "dropped"
    assert finding(agent)["check"] == "slot_lost"
    ((event, detail),) = audit(agent, "slot", "local.db")
    assert (event, "max_pause," in detail) == ("slot_dropped", True)

    source.sql("DELETE FROM app.t WHERE id = 1")
    assert "copied again" in agent.call("resume")
    agent.wait()
    source.sql("INSERT INTO app.t VALUES (3)")
    agent.wait()
    require_same(source, agent.events())
    if with_warehouse:
        require_equal(source, agent)
    status = agent.status()
    assert (status["tables"][0]["copies"], status["slot"]["state"]) == (2, "kept")
    assert status["slot"]["drop_at"] is None


@pytest.mark.parametrize(
    "enforcer",
    [
        "cleanup",
        pytest.param("short run", marks=pytest.mark.long),
        pytest.param("agent", marks=pytest.mark.long),
    ],
)
def test_a_pause_may_hold_only_so_much_wal(source, new_agent, enforcer):
    agent = new_agent(source_settings='slot = { max_pause_wal = "4MB"; };')
    agent.catch_up()
    if enforcer == "agent":
        agent.start()
        agent.wait()
    agent.call("pause")
    source.sql("INSERT INTO app.t VALUES (2)")
    write_wal(source, 5)
    if enforcer == "cleanup":
        assert finding(agent)["check"] == "slot_size"
        assert agent.result("cleanup", "--retry")["paused_slot_dropped"]
    elif enforcer == "short run":
        agent.call("run", "--until-caught-up", expect=3)
    await_no_slot(source)
    agent.call("resume")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 2


@pytest.mark.long
def test_a_stream_that_is_not_paused_keeps_its_slot(lab, source, new_agent):
    agent = new_agent(source_settings='slot = { max_pause = "1s"; max_pause_wal = "1MB"; };')
    agent.catch_up()
    write_wal(source, 2)
    agent.call("cleanup", "--retry")
    agent.call("pause")
    flags = ["--warehouse", agent.warehouse, "--stream", agent.stream, "--json"]
    status = json.loads(lab.run("status", *flags, expect=0).stdout)
    since, drop_at = status["paused_since"], status["slot"]["drop_at"]
    assert datetime.fromisoformat(drop_at) - datetime.fromisoformat(since) == timedelta(seconds=1)
    assert status["position"] == agent.status()["position"]
    agent.call("resume")
    agent.catch_up()
    assert agent.table("app.t")["copies"] == 1


@pytest.mark.parametrize("with_warehouse", [True, False])
def test_drop_stream_leaves_nothing(lab, source, with_warehouse):
    agent = JournalAgent(lab, source, with_warehouse=with_warehouse)
    agent.start()
    agent.wait()
    agent.call("drop-stream", "--yes", expect=3)
    agent.kill()
    assert f"Would remove slot {source.slots()[0]}" in agent.call("drop-stream", expect=2)
    assert len(remains(source)) == 2
    assert agent.result("drop-stream", "--yes")["cleanups"][0]["state"] == "done"
    assert remains(source) == cleanups(agent) == list(agent.journal.iterdir()) == []


@either_sink
def test_a_failed_clean_up_is_listed_retried_and_resolved(lab, source, with_warehouse):
    agent = JournalAgent(lab, source, with_warehouse=with_warehouse)
    assert drop_while_locked_out(source, agent)["attempts"] == 1
    with locked_out(source):
        agent.call("cleanup", "--retry", expect=3)
        (cleanup,) = cleanups(agent)
    assert (cleanup["attempts"], [cleanup["slot"]]) == (2, source.slots())
    assert "not permitted to log in" in cleanup["last_reason"]
    assert PASSWORD not in json.dumps(cleanup)
    assert finding(agent)["check"] == "cleanup_parked"
    assert agent.status()["parked_cleanups"] == 1
    agent.call("cleanup", "--retry")
    assert remains(source) == cleanups(agent) == []

    cleanup = drop_while_locked_out(source, agent)
    statements = cleanup["sql"].splitlines()
    assert all(statement in agent.call("cleanup") for statement in statements)
    source.sql(*statements, *statements)
    assert remains(source) == []
    for wrong in (["--resolve"], ["--resolve", "0"], ["--force"], ["--retry", "--resolve", "1"]):
        agent.call("cleanup", *wrong, expect=2)
    agent.call("cleanup", "--resolve", str(cleanup["id"]), "--note", "it's done; é")
    assert cleanups(agent) == []
    done, resolved = audit(agent, "cleanup")
    assert (done[0], resolved[0]) == ("cleanup_done", "cleanup_resolved")
    assert resolved[1].endswith("it's done; é")


@pytest.mark.long
def test_another_agent_retries_a_slot_that_was_being_read(source, agent, new_agent):
    agent.catch_up()
    (slot,) = source.slots()
    monitor = Monitor()
    other = new_agent(database=agent.database, stream="other", settings=monitor.setting)
    other.warehouse_settings = 'schema = "other";'
    other.configure()
    factory = psycopg2.extras.LogicalReplicationConnection
    with closing(psycopg2.connect(source.owner_url, connection_factory=factory)) as reader:
        options = {"proto_version": "1", "publication_names": f"{slot}_pub"}
        cursor = reader.cursor()
        cursor.start_replication(slot, options=options)
        write_wal(source, 1)
        head = int(source.value("SELECT pg_current_wal_flush_lsn() - '0/0'"))
        cursor.send_feedback(flush_lsn=head, force=True)
        lag = "SELECT confirmed_flush_lsn - '0/0' - %d FROM pg_replication_slots"
        until(lambda: source.value(lag % head))
        said = agent.call("drop-stream", "--yes", expect=3)
        assert f"active for process {reader.get_backend_pid()}" in said
        source.sql("CREATE TABLE app.keyless (v int)")
        assert finding(agent)["check"] == "cleanup_parked"
        source.sql("DROP TABLE app.keyless")
        other.start()
        monitor.wait_for("tailrace_parked_cleanups")
        monitor.wait_for("tailrace_slot_retained_bytes", 0)
        monitor.wait_for("tailrace_problem", check="cleanup_parked")
    until(lambda: cleanups(agent))
    assert remains(source) == ["tailrace_other", "tailrace_other_pub"]


def test_a_new_stream_of_the_name_keeps_the_slot(source, agent):
    drop_while_locked_out(source, agent)
    agent.catch_up()
    assert "pg_drop_replication_slot" not in agent.call("cleanup")
    agent.call("cleanup", "--retry")
    assert cleanups(agent) == []
    source.sql("INSERT INTO app.t VALUES (2)")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == 1


@either_sink
def test_a_new_stream_does_not_take_a_stopped_one_s_slot(lab, source, agent, with_warehouse):
    agent.catch_up()
    namesake = JournalAgent(lab, source, stream=agent.stream, with_warehouse=with_warehouse)
    checks = namesake.result("check-my-server", expect=3)["checks"]
    assert [check["name"] for check in checks if check["status"] == "fail"] == ["stream_name"]
    assert "another name" in namesake.run("run", expect=3).stderr
    namesake.call("drop-stream", "--yes")
    agent.catch_up()
    assert agent.table("app.t")["copies"] == 1
    agent.call("drop-stream", "--yes")
    namesake.catch_up()


@pytest.mark.long
def test_a_stream_keeps_its_kind_of_source(lab, source, agent, mysql):
    mysql.reset()
    mysql.sql("CREATE TABLE app.t (id INT PRIMARY KEY)")
    agent.catch_up()
    assert "another kind of source" in agent.run("run", "--source", mysql.url, expect=3).stderr
    agent.call("drop-stream", "--yes")
    assert remains(source) == []
    agent.call("run", "--until-caught-up", "--source", mysql.url)
    assert "another kind of source" in agent.run("run", expect=3).stderr
    assert (remains(source), agent.status()["slot"]) == ([], None)


@pytest.mark.long
def test_the_webhook_hears_of_a_dropped_slot(source, new_agent):
    with Webhook() as hook:
        agent = new_agent(
            settings=f'notify = {{ url = "{hook.url}"; }};',
            source_settings='slot = { max_pause = "1s"; };',
            env={"no_proxy": "*"},
        )
        agent.start()
        agent.wait()
        agent.call("pause")
        await_no_slot(source)
        agent.call("resume")
        agent.wait()
        agent.stop()
        assert hook.events() == [("slot_dropped", None)]
        assert "max_pause" in hook.accepted[0]["detail"]


@pytest.mark.long
def test_a_slot_that_waits_to_be_made_is_diagnosed_and_leaves_nothing(source, agent):
    with closing(source.connect()) as writer:
        writer.cursor().execute("BEGIN; INSERT INTO app.t VALUES (2)")
        agent.start()
        agent.wait_for_output(f"transaction of the source's process {writer.get_backend_pid()}")
        found = agent.result("diagnose", "--max-lag", "1s", expect=3)
        assert (found["where"], "open writing" in found["detail"]) == ("source", True)
        agent.kill()
        agent.call("drop-stream", "--yes")
        assert remains(source) == []


@pytest.mark.long
def test_a_namesake_in_another_warehouse_keeps_the_slot(source, agent, new_agent):
    cleanup = drop_while_locked_out(source, agent)
    number, (drop_slot, drop_publication) = str(cleanup["id"]), cleanup["sql"].splitlines()
    source.drop_slot(*source.slots())
    namesake = new_agent(stream=agent.stream)
    namesake.start()
    namesake.wait()
    assert cleanups(agent)[0]["sql"] is None
    with pytest.raises(psycopg2.errors.ObjectInUse):
        source.sql(drop_slot)
    source.sql(drop_publication)
    agent.call("cleanup", "--retry", "--force", number, expect=3)
    namesake.stop()
    agent.call("cleanup", "--retry", expect=3)
    agent.call("drop-stream", "--yes", expect=3)
    assert "stream_name" in agent.run("run", expect=3).stderr
    assert "pg_drop_replication_slot" not in agent.call("cleanup")
    with locked_out(source):
        assert cleanups(agent)[0]["sql"] is None
    assert len(remains(source)) == 2
    agent.call("cleanup", "--retry", "--force", number)
    assert remains(source) == []


@pytest.mark.long
def test_a_stream_that_has_moved_to_another_warehouse_keeps_the_slot(source, agent, new_agent):
    agent.catch_up()
    source.drop_slot(*source.slots())
    moved = new_agent(stream=agent.stream)
    moved.catch_up()
    assert "pg_drop_replication_slot" not in agent.call("drop-stream", "--yes", expect=3)
    moved.catch_up()
    assert moved.table("app.t")["copies"] == 1


@pytest.mark.long
def test_only_the_stream_s_own_server_is_cleaned(lab, source, agent, new_source):
    agent.catch_up()
    (slot,) = source.slots()
    flags = ["--warehouse", agent.warehouse, "--stream", agent.stream]
    assert "no source was given" in lab.run("drop-stream", "--yes", *flags, expect=3).stdout
    wrong = new_source()
    wrong.sql(f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')")
    said = lab.run("cleanup", "--retry", "--source", wrong.url, *flags, expect=3).stdout
    assert "another server" in said
    agent.call("drop-stream", "--yes")
    assert (remains(source), wrong.slots()) == ([], [slot])


@pytest.mark.long
def test_an_administrator_s_publication_stays(source, new_agent):
    source.sql("CREATE PUBLICATION tailrace_given_pub FOR TABLE app.t")
    agent = new_agent(stream="given")
    sql = drop_while_locked_out(source, agent)["sql"]
    agent.call("cleanup", "--retry")
    source.sql(*sql.splitlines())
    assert remains(source) == ["tailrace_given_pub"]


def test_diagnose_puts_a_lost_slot_before_a_clean_up_before_a_large_slot(source, new_agent):
    agent = new_agent(settings=HOLD)
    agent.catch_up()
    assert finding(agent)["check"] == "no_agent"
    source.sql("ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'", "SELECT pg_reload_conf()")
    for _ in range(3):
        write_wal(source, 1)
        source.sql("SELECT pg_switch_wal()")
    assert "past max_slot_wal_keep_size" in finding(agent)["detail"]
    held = source.value(
        "SELECT pg_current_wal_insert_lsn() - restart_lsn FROM pg_replication_slots"
    )
    assert agent.status()["slot"]["retained_bytes"] == pytest.approx(int(held), abs=1 << 20)

    former = new_agent(database=agent.database, stream="former", warehouse_settings='schema = "f";')
    drop_while_locked_out(source, former)
    assert finding(agent)["check"] == "cleanup_parked"
    source.sql("CHECKPOINT")
    assert (finding(agent)["check"], agent.status()["slot"]["state"]) == ("slot_lost", "lost")
    source.drop_slot(agent.status()["slot"]["name"])
    agent.call("pause")
    assert agent.status()["slot"]["drop_at"] is None
    agent.call("resume")
    agent.start()
    until(lambda: agent.table("app.t")["state"] != "failed")
    assert (finding(agent)["check"], agent.status()["slot"]["state"]) == ("slot_lost", "missing")
    agent.call("resnapshot", "--all")
    agent.wait()
    until(lambda: cleanups(agent))
    agent.call("diagnose")
