"""Large values that an update leaves out of the log, with rules, modes, a journal and a copy."""

import random
from collections.abc import Callable

import pytest

from lab import Agent, Lab, PgSource, require_equal
from lab.journal import JournalAgent, require_same
from lab.modes import marks, rule, rules, states
from lab.workload import Repeat

from .changes import big
from .test_tables import LIVE_AND_LAGGING, meanwhile

pytestmark = pytest.mark.long


def create(source: PgSource, *names: str, rows: int = 3) -> None:
    for name in names:
        source.sql(
            f"CREATE TABLE app.{name} (id int PRIMARY KEY, v int, body text)",
            f"INSERT INTO app.{name} SELECT i, 0, i || {big('a')} "
            f"FROM generate_series(1, {rows}) i",
        )


@LIVE_AND_LAGGING
def test_modes_and_masks_keep_them(
    source: PgSource, new_agent: Callable[..., Agent], live: bool
) -> None:
    create(source, "h", "s", "m")
    masked = rule("m", "mirror", 'mask = { body = "null"; };')
    agent = new_agent(settings=rules(rule("h", "history"), rule("s", "soft_delete"), masked))
    with meanwhile(agent, live):
        for table in "hsm":
            source.sql(
                f"UPDATE app.{table} SET v = 1",
                f"UPDATE app.{table} SET id = 9 WHERE id = 2",
                f"UPDATE app.{table} SET v = 2; DELETE FROM app.{table} WHERE id = 3",
            )
    require_equal(source, agent, "app.h, app.s")
    shown = "v, left(body, 1)"
    assert states(agent, shown) == {
        1: [(0, "1"), (1, "1"), (2, "1")],
        2: [(0, "2"), (1, "2"), None],
        3: [(0, "3"), (1, "3"), None],
        9: [(1, "2"), (2, "2")],
    }
    live_rows, deleted = marks(agent, "left(body, 1)")
    assert (live_rows, deleted) == ({1: "1", 9: "2"}, {2: "2", 3: "3"})
    assert agent.sql("SELECT id, v, body FROM app.m ORDER BY 1") == [(1, 2, None), (9, 2, None)]
    assert {table["copies"] for table in agent.tables()} == {1}


@LIVE_AND_LAGGING
@pytest.mark.parametrize("identity", ["DEFAULT", "FULL"])
def test_a_row_brings_them_into_a_filter(
    source: PgSource, new_agent: Callable[..., Agent], live: bool, identity: str
) -> None:
    create(source, "t", rows=4)
    source.sql(f"ALTER TABLE app.t REPLICA IDENTITY {identity}")
    agent = new_agent(settings=rules(rule("t", "mirror", 'where = "v > 0";')))
    with meanwhile(agent, live):
        source.sql(
            "UPDATE app.t SET v = 1 WHERE id < 4",
            "UPDATE app.t SET v = 0 WHERE id = 2",
            f"UPDATE app.t SET body = {big('b')} WHERE id = 3",
            "UPDATE app.t SET v = -1 WHERE id = 4; DELETE FROM app.t WHERE id = 4",
        )
    query = "SELECT id, v, body FROM app.t {} ORDER BY 1"
    assert agent.sql(query.format("")) == source.sql(query.format("WHERE v > 0"))
    assert agent.table("app.t")["copies"] == 1


def test_a_filter_never_takes_them_from_another_column(
    source: PgSource, new_agent: Callable[..., Agent]
) -> None:
    create(source, "t")
    source.sql("ALTER TABLE app.t ADD note text DEFAULT 'n'")
    agent = new_agent(settings=rules(rule("t", "mirror", 'where = "v > 0";')))
    with meanwhile(agent, live=False):
        source.sql(
            "UPDATE app.t SET v = 1",
            "ALTER TABLE app.t RENAME body TO x; ALTER TABLE app.t RENAME note TO body",
        )
    require_equal(source, agent)


@LIVE_AND_LAGGING
def test_the_event_of_a_new_key_has_them(lab: Lab, source: PgSource, live: bool) -> None:
    create(source, "t", "gone")
    agent = JournalAgent(lab, source)
    with meanwhile(agent, live):
        source.sql("UPDATE app.t SET v = 1", "UPDATE app.t SET id = 9 WHERE id = 2")
        source.sql("UPDATE app.gone SET id = 9 WHERE id = 2; DELETE FROM app.gone WHERE id = 9")
    events = agent.events("--from", "start")
    require_same(source, events)
    require_equal(source, agent)
    changes = [e for e in events if e["table"] == "app.t" and e["op"] in "cu"]
    assert ["body" in event["after"] for event in changes] == [False, False, False, True]
    assert [agent.table(name)["copies"] for name in ("app.t", "app.gone")] == [1, 2]


@pytest.mark.parametrize("moving", [False, True], ids=["patches", "moves"])
@pytest.mark.parametrize("journal", [False, True], ids=["plain", "journal"])
def test_a_copy_keeps_them(
    lab: Lab, source: PgSource, new_agent: Callable[..., Agent], moving: bool, journal: bool
) -> None:
    create(source, "t", rows=1000)
    slow = 'snapshot = { max_rate = "4MB/s"; };'
    agent = JournalAgent(lab, source, settings=slow) if journal else new_agent(settings=slow)
    chance = random.Random(1)

    def write() -> None:
        change = chance.choice(["v = v + 1", f"body = v || {big('b')}", *["id = -id"] * moving])
        source.sql(f"UPDATE app.t SET {change} WHERE abs(id) = {chance.randint(1, 1000)}")

    with Repeat(write) as writer:
        agent.start()
        writer.wait_for_steps(50)
        agent.wait()
        first = agent.table("app.t")["copies"]
        agent.call("resnapshot", "app.t")
        writer.wait_for_steps(100)
    agent.wait()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] > first
    if isinstance(agent, JournalAgent):
        # A row that moves before the copy reads it has no `r` under its old key.
        require_same(source, agent.events("--from", "start"), keys_alone=moving)
