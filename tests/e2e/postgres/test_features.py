"""What lies past the source works as it does with MySQL."""

import hmac
import json
import random
import sqlite3
import time
from contextlib import closing

import pytest

from lab.journal import JournalAgent, fold, require_same
from lab.modes import marks, rule, rules, states, twins
from lab.webhook import Receiver
from lab.workload import Repeat

KEY = "0123456789abcdef" * 4
SHAPED = """exclude = [ "ssn" ]; where = "region = 'eu'";
    mask = { email = [ "lower", "hash" ]; card = "last4"; };"""


def digest(text):
    return hmac.new(KEY.encode(), text.encode(), "sha256").hexdigest()


def test_rules_modes_a_journal_and_an_output(lab, source, tmp_path):
    key_file = tmp_path / "key"
    key_file.touch(0o600)
    key_file.write_text(KEY)
    source.sql(
        "CREATE TABLE app.people (id int PRIMARY KEY, region text, email text, card text, ssn int)",
        "ALTER TABLE app.people REPLICA IDENTITY FULL",
        "INSERT INTO app.people SELECT n, r, 'P' || n || '@x', '55550000' || n, 987654321 "
        "FROM unnest('{eu,eu,us}'::text[]) WITH ORDINALITY AS t (r, n)",
    )
    twins(
        source,
        "CREATE TABLE @t (id int PRIMARY KEY, v int)",
        "INSERT INTO @t VALUES (1, 1), (2, 1)",
    )
    each = rules(rule("people", "mirror", SHAPED), rule("h", "history"), rule("s", "soft_delete"))
    with Receiver() as hook:
        settings = f'{each} mask_key_file = "{key_file}"; outputs = ({hook.output("hook")});'
        agent = JournalAgent(lab, source, settings=settings, env={"no_proxy": "*"})
        agent.catch_up()
        source.sql(
            "UPDATE app.people SET email = 'New@x' WHERE id = 1",
            "UPDATE app.people SET region = CASE id WHEN 2 THEN 'us' ELSE 'eu' END WHERE id > 1",
        )
        twins(source, "UPDATE @t SET v = 2 WHERE id = 1", "UPDATE @t SET id = 3 WHERE id = 2")
        agent.catch_up()

    people = [(1, "eu", digest("new@x"), "****0001"), (3, "eu", digest("p3@x"), "****0003")]
    assert agent.sql("SELECT id, region, email, card FROM app.people ORDER BY 1") == people
    assert states(agent) == {1: [1, 2], 2: [1, None], 3: [1]}
    assert marks(agent) == ({1: 2, 3: 1}, {2: 1})
    assert {table["copies"] for table in agent.tables()} == {1}
    agent.call("verify")

    events = agent.events()
    assert hook.events == events
    assert sorted(tuple(row.values()) for row in fold(events)["app.people"]) == people
    require_same(source, events, "app.h, app.s")
    assert not [word for word in ("@x", "55550000", "987654321") if word in json.dumps(events)]

    agent.call("forget", "app.h", "--key", "id=2")
    assert 2 not in states(agent)


def test_a_stream_with_no_warehouse(lab, source):
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, v text)",
        "CREATE TABLE app.keyless (n int)",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        "INSERT INTO app.t VALUES (1, 'a'), (2, 'b')",
        "INSERT INTO app.keyless VALUES (1), (1)",
    )
    agent = JournalAgent(lab, source, with_warehouse=False)
    agent.start()
    agent.wait()
    source.sql(
        "UPDATE app.t SET id = 3 WHERE id = 1",
        "ALTER TABLE app.t ADD n int DEFAULT 7",
        "UPDATE app.t SET v = 'c' WHERE id = 2",
        "UPDATE app.keyless SET n = 2 WHERE ctid = '(0,1)'",
    )
    agent.wait()
    assert [event["op"] for event in agent.events("--table", "app.t")] == list("rrdcsu")
    require_same(source, agent.events())

    agent.call("resnapshot", "app.t")
    source.sql("TRUNCATE app.keyless", "DELETE FROM app.t WHERE id = 3")
    agent.wait()
    assert agent.table("app.t")["copies"] == 2
    require_same(source, agent.events())
    agent.call("diagnose")
    agent.stop()
    agent.call("drop-stream", "--yes")
    assert source.slots() == []


@pytest.mark.long
@pytest.mark.parametrize("with_warehouse", [True, False])
def test_each_step_is_in_the_journal_once_through_kills(lab, source, with_warehouse):
    """A slot that was told of more than the journal holds would lose a step, or cost a copy."""
    source.sql(
        "CREATE TABLE app.counter (id int PRIMARY KEY, n int)",
        "INSERT INTO app.counter VALUES (1, 0)",
    )
    timing = random.Random(1)
    with Receiver() as hook:
        settings, env = f"outputs = ({hook.output('hook')});", {"no_proxy": "*"}
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=with_warehouse, env=env)
        agent.catch_up()
        with Repeat(lambda: source.sql("UPDATE app.counter SET n = n + 1"), 0.02):
            for kill in range(16):
                agent.start()
                if kill % 4:  # The other kills come while it starts.
                    agent.wait()
                time.sleep(timing.uniform(0, 0.1))  # Spreads the kills over a batch's steps.
                agent.require_alive()
                agent.kill()
        agent.catch_up()
    steps = list(range(source.value("SELECT n FROM app.counter") + 1))
    assert [event["after"]["n"] for event in agent.events()] == steps
    assert list(dict.fromkeys(event["after"]["n"] for event in hook.events)) == steps


@pytest.mark.parametrize("file", ["local.db", "cleanups.db"])
def test_a_later_format_is_refused(lab, source, file):
    agent = JournalAgent(lab, source, with_warehouse=False)
    agent.catch_up()
    with closing(sqlite3.connect(agent.journal / file)) as later:
        later.execute("PRAGMA user_version = 2")
    agent.call("drop-stream", "--yes", expect=1)
    assert f"{file} has format 2, and this tailrace reads format 1" in agent.output()
    assert source.slots()
