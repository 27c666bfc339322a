"""Rows that a busy, crashing or meddled-with source could lose or repeat."""

import itertools
import signal
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import pytest

from lab import PgSource, require_equal, until
from lab.workload import Repeat

from .slots import HOLD, TABLE, either_way, require_copies, slot_of, write

pytestmark = pytest.mark.long

BAG = "CREATE TABLE app.{0} (v int); ALTER TABLE app.{0} REPLICA IDENTITY FULL"
INSERTS = "INSERT INTO app.bag VALUES ({0}); INSERT INTO app.t VALUES ({0})"


@contextmanager
def overlapping_writers(source: PgSource, statement: str, *settings: str) -> Iterator[None]:
    """Three sessions, of which two are always in a transaction that has run the statement."""
    numbers = itertools.count(1)
    with ExitStack() as stack:
        cursors = [stack.enter_context(closing(source.connect())).cursor() for _ in range(3)]
        for cursor in cursors:
            for setting in (*settings, "BEGIN"):
                cursor.execute(setting)
        turns = itertools.cycle(cursors)

        def step() -> None:
            next(turns).execute(f"COMMIT; BEGIN; {statement.format(next(numbers))}")

        with Repeat(step, 0) as writer:
            writer.wait_for_steps(3)
            yield
        for cursor in cursors:
            cursor.execute("COMMIT")


def only_select(source: PgSource, stream: str) -> None:
    source.sql(
        "REVOKE app FROM cdc",
        "GRANT USAGE ON SCHEMA app TO cdc",
        "GRANT SELECT ON ALL TABLES IN SCHEMA app TO cdc",
        f"CREATE PUBLICATION tailrace_{stream}_pub FOR TABLES IN SCHEMA app",
    )


def test_a_busy_table_with_no_key_needs_no_lock(source, new_agent):
    """Its first copy waits for the one worker, and so misses the slot's snapshot."""
    source.sql(
        "CREATE TABLE app.ahead AS SELECT i, repeat('x', 100) FROM generate_series(1, 4000) i",
        "ALTER TABLE app.ahead REPLICA IDENTITY FULL",
        BAG.format("bag"),
    )
    only_select(source, "s")
    agent = new_agent("app.*", 'snapshot = { max_rate = "200kB/s"; workers = 1; };', stream="s")
    statement = "SAVEPOINT s; INSERT INTO app.bag VALUES ({})"
    with overlapping_writers(source, statement, "SET synchronous_commit = off"):
        agent.start()
        agent.wait()
    for copies in range(1, 5):
        agent.wait()
        require_equal(source, agent)
        assert agent.table("app.bag")["copies"] == copies
        source.sql("TRUNCATE app.bag")
        with overlapping_writers(source, statement):
            agent.call("resnapshot", "app.bag")
            agent.wait()


def test_a_writer_that_is_open_as_its_table_is_published(source, new_agent):
    """Before 15.13, 16.9 and 17.5, the server would then send no more changes of the table."""
    source.sql(TABLE, "CREATE TABLE app.first (id int PRIMARY KEY)")
    agent = new_agent("app.first")
    agent.catch_up()
    agent.configure("app.*")
    with closing(source.connect()) as writer, writer.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO app.t VALUES (1)")
        agent.start()
        agent.wait_for_output(r"app\.t waits")
        cursor.execute("COMMIT")
    agent.wait()
    write(source, 2)
    agent.wait()
    require_equal(source, agent)


def test_a_table_that_left_a_published_schema_for_a_while(source, new_agent):
    source.sql(TABLE)
    only_select(source, "s")
    agent = new_agent(stream="s")
    agent.catch_up()
    source.sql(
        "ALTER TABLE app.t SET SCHEMA public",
        "INSERT INTO public.t VALUES (1)",
        "ALTER TABLE public.t SET SCHEMA app",
    )
    agent.catch_up()
    require_copies(source, agent, 2)


@pytest.mark.parametrize("settings", ["", HOLD])
def test_a_slot_that_cannot_be_read_is_a_gap(new_source, new_agent, settings):
    source = new_source("-c wal_keep_size=1GB")
    source.sql(TABLE)
    agent = new_agent("app.*", settings, source=source)
    agent.catch_up()
    source.sql("SELECT pg_switch_wal()")
    write(source, 1)
    segment = source.value("SELECT pg_walfile_name(pg_switch_wal())")
    write(source, 2)
    source.sql("CHECKPOINT")
    (source.home / "pg_wal" / segment).unlink()
    if settings:
        agent.run("run", "--until-caught-up", expect=3)
        assert "cannot read the slot" in agent.table("app.t")["error"]
        agent.call("resnapshot", "--all")
    agent.catch_up()
    assert "cannot read the slot" in agent.output()
    require_copies(source, agent, 2)


def test_a_held_gap_ends_when_the_wal_is_back(new_source, new_agent):
    source = new_source("-c wal_keep_size=1GB")
    source.sql(TABLE)
    agent = new_agent("app.*", HOLD, source=source)
    agent.catch_up()
    source.sql("SELECT pg_switch_wal()")
    write(source, 1)
    segment = source.home / "pg_wal" / source.value("SELECT pg_walfile_name(pg_switch_wal())")
    write(source, 2)
    away = segment.rename(source.home / "away")
    agent.start()
    agent.wait_for_output("cannot read the slot.*on_gap")
    until(lambda: agent.table("app.t")["state"] != "failed")
    away.rename(segment)
    agent.stop()
    agent.catch_up()
    require_copies(source, agent, 1)


@pytest.mark.fault_points
def test_a_copy_without_a_lock_outlasts_a_kill(source, new_agent):
    source.sql(BAG.format("bag"))
    agent = new_agent("app.*", 'snapshot = { lock = "none"; };')
    agent.start()
    agent.wait()
    with overlapping_writers(source, "INSERT INTO app.bag VALUES ({})"):
        for _ in range(3):
            agent.kill()
            agent.call("resnapshot", "--all")
            agent.env["TAILRACE_FAULTS"] = "publication:kill:1"
            agent.run("run", expect=-signal.SIGKILL)
            agent.env.clear()
            agent.catch_up()
    agent.catch_up()
    require_equal(source, agent)
    assert agent.table("app.bag")["copies"] == 4


def test_a_busy_table_is_added_later(source, new_agent):
    source.sql(TABLE, BAG.format("bag"), "CREATE TABLE app.first (id int PRIMARY KEY)")
    agent = new_agent("app.first")
    agent.catch_up()
    agent.configure("app.*")
    with closing(source.connect()) as writer, writer.cursor() as cursor:
        numbers = itertools.count()
        both = f"{INSERTS}; SELECT pg_sleep(0.02)"
        with Repeat(lambda: cursor.execute(both.format(next(numbers))), 0) as writing:
            agent.start()
            agent.wait()
            writing.wait_for_steps(5)
    agent.wait()
    require_equal(source, agent)


POINTS = [
    *(f"{point}-commit:kill:{hit}" for point in ("before", "after") for hit in range(1, 7)),
    *(
        f"{point}:kill:{hit}"
        for point in ("copy-started", "range-loaded", "after-load-finish", "publication")
        for hit in (1, 2)
    ),
]


@pytest.mark.fault_points
@either_way
def test_a_kill_at_each_step_after_a_gap(source, new_agent, rules):
    source.sql(TABLE, BAG.format("bag"))
    agent = new_agent("app.*", 'snapshot = { lock = "none"; };' + rules)
    agent.catch_up()
    for point in POINTS:
        source.sql("TRUNCATE app.t, app.bag")
        source.drop_slot(slot_of(agent))
        with overlapping_writers(source, INSERTS):
            agent.env["TAILRACE_FAULTS"] = point
            agent.run("run", expect=-signal.SIGKILL)
            agent.env.clear()
            agent.catch_up()
        agent.catch_up()
        require_equal(source, agent)
        assert source.slots() == [slot_of(agent)]
