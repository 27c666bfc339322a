"""A stream that has only a journal, and the commands that look after a journal's folder."""

import itertools
import socket
import sqlite3
import stat
from contextlib import closing

import pytest

from lab import until
from lab.journal import JournalAgent, require_same
from lab.sample import SLOW, TABLE, copies, fill
from lab.workload import Repeat


@pytest.fixture
def alone(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, v INT)")
    source.sql("INSERT INTO app.t VALUES (1, 1), (2, 2)")
    return JournalAgent(lab, source, with_warehouse=False)


def stored(agent, query):
    with closing(sqlite3.connect(f"file:{agent.journal}/local.db?mode=ro", uri=True)) as state:
        return state.execute(query).fetchall()


def checks(agent, expect=0):
    return {c["name"]: c for c in agent.result("check-my-server", expect=expect)["checks"]}


def test_every_command_works_and_none_speaks_of_a_warehouse(lab, source, alone):
    said = alone.call("status") + alone.call("diagnose", expect=3) + alone.call("check-my-server")
    alone.call("pause", expect=2)
    assert not alone.journal.exists()

    alone.start()
    alone.wait()
    standby = JournalAgent(lab, source, with_warehouse=False)
    standby.config = alone.config
    standby.start()
    standby.wait_for_output("standing by")
    assert alone.status()["state"] == "running"
    said += alone.call("diagnose") + alone.call("status", "--all")
    alone.call("drop-stream", expect=2)

    assert alone.result("pause")["state"] == "paused"
    source.sql("UPDATE app.t SET v = 3 WHERE id = 1")
    alone.call("wait", "--timeout", "100ms", expect=3)
    assert alone.result("diagnose", expect=3)["check"] == "paused"
    alone.kill()
    alone.call("resume")
    standby.wait()
    assert [event["op"] for event in alone.events()] == ["r", "r", "u"]

    alone.call("resnapshot", "app.t")
    standby.wait()
    assert alone.table("app.t")["copies"] == 2
    require_same(source, alone.events())
    assert {stat.S_IMODE(f.stat().st_mode) for f in alone.journal.glob("local.db*")} == {0o600}
    trail = [event for (event,) in stored(alone, "SELECT event FROM audit ORDER BY id")]
    copy = ["copy_begun", "copy_published"]
    assert trail == [*copy, "pause", "resume", "resnapshot", *copy]

    standby.stop()
    said += alone.call("drop-stream", "--yes") + alone.output() + standby.output()
    assert not list(alone.journal.iterdir())
    assert "warehouse" not in said.lower()


def test_a_warehouse_is_not_added_or_left_out_unawares(source, alone):
    def switch():
        alone.with_warehouse = not alone.with_warehouse
        alone.configure()

    alone.catch_up()
    switch()
    assert "drop-stream" in alone.run("run", "--until-caught-up", expect=3).stderr
    assert alone.result("drop-stream", "--yes")["journal"] is None
    switch()
    assert len(alone.events()) == 2
    assert alone.result("drop-stream", "--yes")["dropped"]

    switch()
    alone.catch_up()
    switch()
    assert "warehouse.url" in alone.run("run", "--until-caught-up", expect=3).stderr
    assert alone.result("diagnose", expect=3)["where"] == "journal"
    alone.call("drop-stream", "--yes", expect=1)
    switch()
    require_same(source, alone.events())
    assert alone.result("drop-stream", "--yes")["journal"] == str(alone.journal)
    assert not list(alone.journal.iterdir())


def test_the_checks_cover_the_folder_and_cascades(source, alone):
    source.sql(
        "CREATE TABLE app.child (id INT PRIMARY KEY, t INT,"
        " FOREIGN KEY (t) REFERENCES app.t (id) ON DELETE CASCADE)"
    )
    alone.journal.write_text("not a folder")
    assert checks(alone, expect=3)["journal"]["status"] == "fail"
    alone.journal.unlink()
    alone.journal_settings = 'max_size = "900000GB";'
    alone.configure()
    found = checks(alone)
    assert found["journal"]["status"] == "warn"
    logged = source.sql("SHOW VARIABLES LIKE 'innodb_native_foreign_keys'")
    assert found["foreign_key_cascades"]["status"] == ("pass" if logged else "warn")


def test_run_makes_the_folder_with_its_parents(lab, source, alone):
    words = ["--source", source.url, "--tables", "app.*", "--journal", alone.journal / "a" / "b"]
    lab.run("run", "--until-caught-up", *words, expect=0)
    assert lab.run("tail", "--no-follow", *words, expect=0).stdout.count("\n") == 2


def test_an_agent_waits_for_its_folder_and_does_not_start_anew(source, alone):
    alone.start()
    alone.wait()
    away = alone.journal.rename(alone.journal.with_suffix(".away"))
    alone.wait_for_output("the stream waits")
    source.sql("DELETE FROM app.t WHERE id = 1")
    away.rename(alone.journal)
    alone.wait()
    assert [event["op"] for event in alone.events()] == ["r", "r", "d"]


def test_a_copy_and_its_parked_changes_outlast_a_pause_and_a_kill(lab, source):
    source.sql(TABLE)
    fill(source)
    agent, steps = JournalAgent(lab, source, settings=SLOW, with_warehouse=False), itertools.count()
    agent.start()
    until(lambda: not (agent.journal / "local.db").exists() and "no local.db")
    change = "UPDATE app.t SET v = '{0}' WHERE id = {0} * 37 % 3000"
    with Repeat(lambda: source.sql(change.format(next(steps)))):
        both = "SELECT 1 FROM ranges, parked LIMIT 1"
        until(lambda: not stored(agent, both) and "no range is loaded, or nothing parked")
        agent.call("pause")
        agent.call("resume")
        agent.kill()
    assert agent.table("app.t")["state"] == "copying"
    agent.configure(settings="")
    agent.catch_up()
    assert copies(agent) == {"app.t": 1}
    require_same(source, agent.events())
    assert not stored(agent, "SELECT 1 FROM parked UNION SELECT 1 FROM ranges")


def test_drop_stream_says_what_is_undelivered(alone):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/"
        alone.configure(settings=f'outputs = ( {{ name = "crm"; url = "{url}"; }} );')
        alone.start()
        alone.wait()
        assert "an agent runs" in alone.run("drop-stream", "--yes", expect=3).stderr
        until(lambda: alone.status()["outputs"][0]["state"] != "failing" and "it is not failing")
        alone.stop()
    assert 'Output "crm" could not deliver' in alone.result("diagnose", expect=3)["detail"]
    assert alone.result("drop-stream", expect=2)["undelivered"] == {"crm": 2}
    assert "yet to deliver 2 events" in alone.run("drop-stream", "--yes").stderr
    assert not list(alone.journal.iterdir())
