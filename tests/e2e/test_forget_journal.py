"""`forget` leaves no trace of a row in the journal, and still lets consumers hear of its end."""

from contextlib import closing
from http import HTTPStatus

import pytest

from lab import until
from lab.journal import JournalAgent, require_same
from lab.webhook import Receiver, Reply


def forget(agent, table, key, expect=0):
    return agent.result("forget", table, "--key", key, expect=expect)


def on_disk(agent, text):
    files = (path for path in agent.journal.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


@pytest.mark.parametrize("with_warehouse", [True, False])
def test_a_deleted_row_and_the_past_of_a_live_one_are_erased(lab, source, with_warehouse):
    source.sql(
        "CREATE TABLE app.draft (no INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.draft VALUES (1, 'secret 1'), (2, 'private'), (3, 'other')",
    )
    agent = JournalAgent(lab, source, with_warehouse=with_warehouse)
    agent.start()
    agent.wait()
    source.sql(
        "UPDATE app.draft SET v = 'secret 2' WHERE no = 1",
        "ALTER TABLE app.draft CHANGE no id INT NOT NULL AFTER v",
        "RENAME TABLE app.draft TO app.t",
        "DELETE FROM app.t WHERE id = 1",
        "UPDATE app.t SET v = 'anonymous' WHERE id = 2",
    )
    agent.wait()
    assert on_disk(agent, "secret") and on_disk(agent, "private")
    assert "not its key" in agent.run("forget", "app.t", "--key", "v=other", expect=2).stderr
    assert "Removed 3 events from the journal." in agent.call("forget", "app.t", "--key", "id=1")
    assert on_disk(agent, "secret") == []
    require_same(source, agent.events())
    assert forget(agent, "app.t", "id=1")["removed"]["journal"] == 0

    live = forget(agent, "app.t", "id=2", expect=3)
    assert (live["live"], live["removed"]["journal"], live["journal"]["stripped_events"]) == (
        True,
        1,
        1,
    )
    assert on_disk(agent, "private") == []
    source.sql("INSERT INTO app.t VALUES ('later', 4)")
    agent.wait()
    assert [(e["before"], e["after"]["v"]) for e in agent.events() if e["op"] in "rcud"] == [
        (None, "other"),
        ({"id": 2}, "anonymous"),
        (None, "later"),
    ]
    if with_warehouse:
        agent.with_journal = False
        agent.configure()
        assert not forget(agent, "app.t", "id=1", expect=3)["journal"]["searched"]


def test_a_delete_that_is_parked_or_unsent_still_reaches_an_output(lab, source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.t VALUES (1, 'secret'), (2, 'private')",
    )
    with Receiver() as hook:
        agent = JournalAgent(lab, source, settings=f"outputs = ({hook.output('crm')});")
        agent.catch_up()
        hook.replies = [Reply(HTTPStatus.SERVICE_UNAVAILABLE)] * 1000
        agent.start()
        source.sql("DELETE FROM app.t WHERE id = 1")
        agent.wait()
        journal = forget(agent, "app.t", "id=1")["journal"]
        assert journal["kept_deletion"]
        assert journal["outputs"] == [{"name": "crm", "passed_events": 1}]

        with closing(agent.connect()) as reader, reader.cursor() as cursor:
            cursor.execute("BEGIN; SELECT FROM app.t")
            source.sql("ALTER TABLE app.t ADD n INT", "DELETE FROM app.t WHERE id = 2")
            until(lambda: not agent.sql("SELECT id FROM _tailrace.parked") and "nothing is parked")
            assert forget(agent, "app.t", "id=2")["kept_deletion"]
        agent.wait()
        assert on_disk(agent, "secret") == on_disk(agent, "private") == []
        agent.stop()
        hook.replies = []
        agent.catch_up()
    assert [e["before"] for e in hook.events if e["op"] == "d"] == [{"id": 1}, {"id": 2}]
    assert forget(agent, "app.t", "id=1")["removed"]["journal"] == 1
