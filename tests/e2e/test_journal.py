"""What goes into the journal: every change once, and each key's in order."""

import itertools
import random
import shutil
import socket

import pytest

from lab import require_equal, until
from lab.copying import range_count
from lab.journal import JournalAgent, require_same
from lab.monitor import Monitor
from lab.workload import Repeat, numbers

either_sink = pytest.mark.parametrize("with_warehouse", [True, False], ids=["warehouse", "alone"])


def kinds(events):
    return [event.get("notice", event["op"]) for event in events]


def changes(events):
    return [(event["op"], event["before"], event["after"]) for event in events]


def make_table(source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT)", "INSERT INTO app.t VALUES (1, 1), (2, 2)"
    )


@either_sink
def test_each_kind_of_change_becomes_an_event(lab, source, with_warehouse):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, ssn VARCHAR(20))",
        "INSERT INTO app.t VALUES (1, 1, 'classified')",
        "CREATE TABLE app.bag (v INT)",
        "INSERT INTO app.bag VALUES (1), (1)",
    )
    rules = 'rules = ( { table = "app.t"; exclude = [ "ssn" ]; } );'
    agent = JournalAgent(lab, source, settings=rules, with_warehouse=with_warehouse)
    agent.catch_up()
    source.sql(
        "BEGIN",
        "INSERT INTO app.t VALUES (2, 2, 'classified')",
        "UPDATE app.t SET v = 3 WHERE id = 2",
        "UPDATE app.t SET id = 4 WHERE id = 2",
        "COMMIT",
        "UPDATE app.bag SET v = 2 LIMIT 1",
        "XA START 'x'",
        "DELETE FROM app.t WHERE id = 1",
        "XA END 'x'",
        "XA PREPARE 'x'",
    )
    agent.catch_up()
    assert len(agent.events("--table", "app.t")) == 5
    source.sql("XA COMMIT 'x'")
    agent.catch_up()
    events = agent.events("--table", "app.t")
    assert changes(events) == [
        ("r", None, {"id": 1, "v": 1}),
        ("c", None, {"id": 2, "v": 2}),
        ("u", {"id": 2, "v": 2}, {"id": 2, "v": 3}),
        ("d", {"id": 2, "v": 3}, None),
        ("c", None, {"id": 4, "v": 3}),
        ("d", {"id": 1, "v": 1}, None),
    ]
    for field in ("transaction", "position"):
        assert len({event[field] for event in events[1:5]}) == 1
        assert events[5][field] not in ("", None, events[1][field])
    if with_warehouse:
        assert agent.value("SELECT _cdc_version FROM app.t") == events[4]["version"]
    files = [path for path in agent.journal.rglob("*") if path.is_file()]
    assert not [path for path in files if b"classified" in path.read_bytes()]

    seen = len(agent.events())
    source.sql(
        "ALTER TABLE app.bag ADD w INT DEFAULT 7, CHANGE v x INT",
        "RENAME TABLE app.bag TO app.sack",
        "INSERT INTO app.sack VALUES (5, 5)",
        "TRUNCATE app.t",
        "DROP TABLE app.t",
    )
    agent.catch_up()
    events = agent.events()
    assert kinds(events[seen:]) == ["s", "s", "c", "t", "dropped"]
    assert [(c["former_name"], c["name"]) for c in events[seen]["columns"]] == [
        ("v", "x"),
        (None, "w"),
    ]
    require_same(source, events)


def test_no_key_goes_back_in_time_across_a_copy(lab, source):
    rows = 600
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, pad TEXT)",
        f"INSERT INTO app.t SELECT n, 0, REPEAT('x', 1000) FROM {numbers(rows)}",
    )
    agent = JournalAgent(lab, source, settings='snapshot = { max_rate = "20kB/s"; };')
    agent.start()
    until(lambda: not range_count(agent) and "no range is loaded")
    for _ in range(3):
        source.sql(f"UPDATE app.t SET v = v + 1 WHERE id IN (1, {rows})")
    source.sql(
        f"DELETE FROM app.t WHERE id = {rows - 1}",
        f"UPDATE app.t SET id = -1 WHERE id = {rows - 2}",
        f"INSERT INTO app.t VALUES ({rows + 1}, 0, '')",
    )
    agent.kill()
    agent.configure(settings="")
    agent.catch_up()
    assert agent.table("app.t")["copies"] == 1
    events = agent.events()
    assert kinds(events) == ["r"] * rows + [*"uuuuuuddcc"]
    assert {event["after"]["v"] for event in events[:rows]} == {0}
    assert len({event["position"] for event in events[rows:]}) == 6
    require_same(source, events)


@either_sink
def test_a_cascade_keeps_its_place_among_the_changes(lab, source, with_warehouse):
    make_table(source)
    source.sql(
        "CREATE TABLE app.child (id INT PRIMARY KEY, t INT,"
        " FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE)",
        "INSERT INTO app.child VALUES (10, 1), (20, 2)",
    )
    agent = JournalAgent(lab, source, with_warehouse=with_warehouse)
    agent.catch_up()
    source.sql("DELETE FROM app.t WHERE id = 1", "DELETE FROM app.t WHERE id = 2")
    agent.catch_up()
    events = agent.events()[4:]
    assert [event["table"] for event in events] == ["app.child", "app.t"] * 2
    assert [event["before"]["t"] for event in events[::2]] == [1, 2]
    assert events[0]["position"] == events[1]["position"] != events[2]["position"]
    logged = not source.mariadb and source.version >= (9, 6)
    assert kinds(events[::2]) == ["d" if with_warehouse or logged else "cascade"] * 2


def test_a_row_that_its_own_cascade_reaches_is_deleted_once(lab, source):
    for table, action in (("tree", "CASCADE"), ("loose", "SET NULL")):
        source.sql(
            f"CREATE TABLE app.{table} (id CHAR(1) PRIMARY KEY, up CHAR(1),"
            f" FOREIGN KEY (up) REFERENCES {table} (id) ON DELETE {action})",
            f"INSERT INTO app.{table} VALUES ('a', 'a'), ('b', 'a'), ('c', NULL), ('d', 'c')",
            f"UPDATE app.{table} SET up = 'd' WHERE id = 'c'",
        )
    agent = JournalAgent(lab, source)
    agent.catch_up()
    source.sql(*(f"DELETE FROM app.{table} WHERE id IN ('a', 'c')" for table in ("tree", "loose")))
    agent.catch_up()
    events = agent.events()
    steps = [event["op"] + event["key"]["id"] for event in events[8:]]
    assert sorted(steps) == sorted(["db", "da", "dd", "dc", "ub", "da", "ud", "dc"])
    require_same(source, events)


def test_events_add_up_through_copies_cascades_and_kills(lab, source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, pad TEXT)",
        f"INSERT INTO app.t SELECT n, 0, REPEAT('x', 200) FROM {numbers(300)}",
        "CREATE TABLE app.child (t INT, n INT, PRIMARY KEY (t, n),"
        " FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE app.bag (v INT)",
    )
    dice, new_keys = random.Random(1), itertools.count(1000)

    def write():
        key, n = dice.randint(1, 300), dice.randint(1, 3)
        statements = [
            f"UPDATE app.t SET v = v + 1 WHERE id % 50 = {key % 50}",
            f"INSERT IGNORE INTO app.child SELECT id, {n} FROM app.t WHERE id % 20 = {key % 20}",
            f"UPDATE app.t SET id = {next(new_keys)} WHERE id = {key}",
            f"REPLACE INTO app.t VALUES ({key}, 0, '')",
            f"DELETE FROM app.t WHERE id = {dice.randint(1, 300)}",
            f"INSERT INTO app.bag VALUES ({n})",
            f"DELETE FROM app.bag WHERE v = {n} LIMIT 1",
        ]
        source.sql("BEGIN", *dice.sample(statements, 3), "COMMIT")

    agent = JournalAgent(lab, source, settings='snapshot = { max_rate = "150kB/s"; };')
    with Repeat(write) as writer:
        for table in ("app.t", "app.child", "--all"):
            agent.start()
            agent.wait()
            agent.call("resnapshot", table)
            writer.wait_for_steps(40)
            agent.kill()
    agent.catch_up()
    events = agent.events()
    assert any(event.get("derived") for event in events)
    require_same(source, events)
    require_equal(source, agent)


def test_no_change_goes_missing_without_a_word(lab, source):
    make_table(source)
    agent = JournalAgent(lab, source)

    def run(with_journal, statement):
        agent.with_journal = with_journal
        agent.configure()
        source.sql(statement)
        agent.catch_up()

    run(False, "DO 0")
    run(True, "INSERT INTO app.t VALUES (3, 3)")
    assert "the journal starts with the changes from now on" in agent.output()
    assert kinds(agent.events()) == ["c"]

    run(False, "DELETE FROM app.t WHERE id = 3")
    run(True, "DELETE FROM app.t WHERE id = 2")
    events = agent.events()
    assert kinds(events) == ["c", "copy_begin", "d", "r", "copy_end"]
    assert events[1]["text"] == "the stream ran without its journal"
    require_same(source, events)

    source.sql("INSERT INTO app.t VALUES (4, 4)")
    shutil.rmtree(agent.journal)
    assert "resnapshot --all" in agent.run("run", "--until-caught-up", expect=1).stderr
    agent.call("resnapshot", "--all")
    agent.catch_up()
    events = agent.events()
    assert kinds(events) == ["copy_begin", "r", "r", "copy_end"]
    require_same(source, events)

    agent.sql("DROP SCHEMA _tailrace, app CASCADE")
    run(True, "DELETE FROM app.t WHERE id = 4")
    events = agent.events()
    assert kinds(events[4:]) == ["copy_begin", "r", "copy_end"]
    require_same(source, events)
    require_equal(source, agent)


def test_a_folder_that_is_moved_away_is_waited_for(lab, source):
    make_table(source)
    source.sql("CREATE TABLE app.gone (id INT PRIMARY KEY)")
    monitor = Monitor()
    agent = JournalAgent(lab, source, settings=monitor.setting)
    agent.start()
    agent.wait()
    away = agent.journal.rename(agent.journal.with_suffix(".away"))
    source.sql("INSERT INTO app.t VALUES (3, 3)")
    agent.wait_for_output("there is no such folder")
    monitor.wait_for_readiness(503, "no_journal")
    assert not agent.journal.exists()
    away.rename(agent.journal)
    agent.wait()
    agent.stop()
    assert kinds(agent.events()) == ["r", "r", "c"]

    source.sql("DROP TABLE app.gone")
    for agent.with_journal in (False, True):
        agent.configure()
        agent.catch_up()
    assert kinds(agent.events("--table", "app.gone")) == ["dropped"]


def test_a_full_journal_holds_capture_back_and_loses_nothing(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, pad LONGTEXT)")
    with socket.socket() as refuser:
        refuser.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refuser.getsockname()[1]}"
        outputs = f'outputs = ( {{ name = "dead"; url = "{url}"; }} );'
        agent = JournalAgent(lab, source, settings=outputs, journal_settings='max_size = "1MB";')
        agent.start()
        agent.wait()
        source.sql(f"INSERT INTO app.t SELECT n, REPEAT('x', 10000) FROM {numbers(200)}")
        agent.wait_for_output("the journal is full")
        source.sql("INSERT INTO app.t VALUES (0, '')")
        agent.call("wait", "--timeout", "1s", expect=3)
        assert agent.value("SELECT count(*) FROM app.t") == 200
        agent.call("pause")
        agent.call("resume")
        agent.stop()
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.events()[-1]["key"] == {"id": 0}
