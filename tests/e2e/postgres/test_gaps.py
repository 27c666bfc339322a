"""Slots that do not go on from the stream's position, restored servers, and promoted standbys."""

import shutil
import signal
from contextlib import closing, contextmanager

import pytest

from lab import until

from .slots import HOLD, TABLE, either_way, require_copies, slot_of, write


@either_way
def test_a_slot_that_does_not_continue_costs_a_copy(source, new_agent, rules):
    agent = new_agent("app.*", rules)
    slot = slot_of(agent)
    drop = f"SELECT pg_drop_replication_slot('{slot}')"
    damages = [
        ("slot .* is missing", [drop]),
        ("is ahead", [drop, f"SELECT pg_create_logical_replication_slot('{slot}', 'pgoutput')"]),
        ("is ahead", [f"SELECT pg_replication_slot_advance('{slot}', pg_current_wal_lsn())"]),
        ("publication .* is missing", [f"DROP PUBLICATION {slot}_pub"]),
    ]
    source.sql(TABLE)
    agent.catch_up()
    for n, (cause, statements) in enumerate(damages):
        until(lambda: source.sql("SELECT FROM pg_replication_slots WHERE active"))
        write(source, n)
        source.sql(*statements)
        agent.log.write_text("")
        agent.catch_up()
        agent.wait_for_output(f"every table needs a new copy: .*{cause}", 1)
        require_copies(source, agent, n + 2)
        assert source.slots() == [slot]


@either_way
def test_a_held_gap_waits_for_resnapshot(source, new_agent, rules):
    source.sql(TABLE)
    agent = new_agent("app.*", HOLD + rules)
    agent.catch_up()
    source.drop_slot(slot_of(agent))
    write(source, 1)
    agent.run("run", "--until-caught-up", expect=3)
    assert "is missing" in agent.table("app.t")["error"]
    assert source.slots() == []
    agent.call("resnapshot", "--all")
    agent.catch_up()
    require_copies(source, agent, 2)


def test_a_restart_before_the_new_slot_still_doubts_what_came_in_the_gap(source, new_agent):
    source.sql(TABLE)
    write(source, 1)
    agent = new_agent("app.*", 'rules = ({ table = "app.t"; exclude = ["v"]; });')
    agent.catch_up()
    source.drop_slot(slot_of(agent))
    source.sql("ALTER TABLE app.t RENAME TO u", TABLE)
    with closing(source.connect()) as writer:
        writer.cursor().execute("BEGIN; SELECT pg_current_xact_id()")
        agent.start()
        agent.wait_for_output("transaction of the source's process")
        agent.kill()
    agent.run("run", "--until-caught-up", expect=3)
    states = {table["name"]: table["state"] for table in agent.tables()}
    assert states == {"app.t": "streaming", "app.u": "failed"}
    assert agent.value("SELECT to_regclass('app.u')") is None


@pytest.mark.long
def test_the_publication_is_dropped_under_a_running_agent(source, agent):
    source.sql(TABLE)
    agent.start()
    agent.wait()
    source.sql(f"DROP PUBLICATION {slot_of(agent)}_pub")
    write(source, 1)
    agent.wait()
    require_copies(source, agent, 2)


@pytest.mark.long
def test_a_slot_that_the_server_gave_up(source, agent):
    source.sql(TABLE, "ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'", "SELECT pg_reload_conf()")
    agent.catch_up()
    ids = iter(range(100))

    def kept():
        write(source, next(ids))
        source.sql("SELECT pg_switch_wal()", "CHECKPOINT")
        return source.value("SELECT wal_status <> 'lost' FROM pg_replication_slots")

    until(kept)
    source.sql("ALTER SYSTEM RESET max_slot_wal_keep_size", "SELECT pg_reload_conf()")
    agent.catch_up()
    assert "is lost" in agent.output()
    require_copies(source, agent, 2)


@pytest.mark.long
def test_another_cluster_is_a_gap(source, new_source, agent):
    other = new_source()
    for n, server in enumerate((source, other)):
        server.sql(TABLE)
        write(server, n)
        agent.source = server.url
        agent.configure()
        agent.catch_up()
    assert "another cluster" in agent.output()
    require_copies(other, agent, 2)


@pytest.mark.long
def test_a_crashed_source_resends_and_nothing_is_repeated(source, agent):
    source.sql(TABLE, "CREATE TABLE app.bag (v int)", "ALTER TABLE app.bag REPLICA IDENTITY FULL")
    agent.start()
    for n, how in enumerate((signal.SIGKILL, signal.SIGTERM, signal.SIGKILL)):
        agent.wait()
        source.sql("INSERT INTO app.bag VALUES (1)", f"ALTER TABLE app.t ADD c{n} int")
        write(source, n)
        agent.wait()
        source.restart(how)
    write(source, 9)
    agent.wait()
    require_copies(source, agent, 1)
    assert agent.table("app.bag")["copies"] == 1


@contextmanager
def stopped(server):
    server.stop()
    yield
    server.start()


def copy_files(source, target):
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target)
    owner = source.stat()
    for path in (target, *target.rglob("*")):
        shutil.chown(path, owner.st_uid, owner.st_gid)


@pytest.mark.long
@pytest.mark.parametrize(("later", "cause"), [(0, "WAL ends at"), (300, "after a restore")])
def test_a_source_restored_from_a_disk_snapshot(new_source, new_agent, tmp_path, later, cause):
    source = new_source()
    source.sql(TABLE)
    agent = new_agent(source=source)
    agent.catch_up()
    with stopped(source):
        copy_files(source.home, tmp_path / "snapshot")
    write(source, *range(-100, 0))
    agent.catch_up()
    with stopped(source):
        copy_files(tmp_path / "snapshot", source.home)
    source.sql("INSERT INTO app.t SELECT g, 'new' FROM generate_series(1, 10) g")
    write(source, *range(100, 100 + 10 * later))
    agent.catch_up()
    assert cause in agent.output()
    require_copies(source, agent, 2)


def make_standby(primary, standby):
    """From the primary's files, so that it has the slot too, as on managed servers."""
    with stopped(standby):
        with stopped(primary):
            copy_files(primary.home, standby.home)
        (standby.home / "standby.signal").touch()
        upstream = f"host=127.0.0.1 port={primary.port} user=postgres dbname=src"
        (standby.home / "postgresql.auto.conf").write_text(f"primary_conninfo = '{upstream}'\n")


def await_replay(primary, standby):
    head = primary.value("SELECT pg_current_wal_lsn()")
    until(lambda: standby.value(f"SELECT pg_last_wal_replay_lsn() < '{head}'"))


@pytest.fixture
def pair(new_source, new_agent):
    """A primary, its standby, and a running agent whose URL lists the standby first."""
    primary, standby = new_source(), new_source()
    primary.sql(TABLE)
    agent = new_agent(source=primary)
    agent.catch_up()
    make_standby(primary, standby)
    agent.source = primary.url.replace("@", f"@127.0.0.1:{standby.port},")
    agent.configure()
    agent.start()
    write(primary, 1)
    agent.wait()
    await_replay(primary, standby)
    return primary, standby, agent


@pytest.mark.long
def test_a_promoted_standby_that_has_the_slot_goes_on(pair):
    primary, standby, agent = pair
    primary.stop()
    standby.sql("SELECT pg_promote()")
    write(standby, 2)
    agent.wait()
    require_copies(standby, agent, 1)

    standby.stop()
    primary.start()
    agent.wait_for_output("A former primary is back")
    primary.stop()
    standby.start()
    write(standby, 3)
    agent.wait()
    require_copies(standby, agent, 1)


@pytest.mark.long
def test_a_promoted_standby_that_lacks_changes_is_a_gap(pair):
    primary, standby, agent = pair
    standby.stop()
    write(primary, 2)
    agent.wait()
    agent.stop()
    primary.stop()
    standby.start()
    standby.sql("SELECT pg_promote()")
    write(standby, *range(10, 1000))
    agent.catch_up()
    assert "left timeline 1" in agent.output()
    require_copies(standby, agent, 2)


@pytest.mark.long
def test_a_synchronized_slot_survives_a_failover(new_source, new_agent):
    primary = new_source()
    if primary.version < (17, 0):
        pytest.skip("standbys synchronize slots from version 17 on")
    standby = new_source("-c primary_slot_name=standby", "-c hot_standby_feedback=on")
    primary.sql(TABLE)
    make_standby(primary, standby)
    primary.sql("SELECT pg_create_physical_replication_slot('standby')")
    standby.sql("ALTER SYSTEM SET sync_replication_slots = on")
    standby.restart()
    agent = new_agent(source=primary.url.replace("@", f"@127.0.0.1:{standby.port},"))
    agent.start()
    write(primary, 1)
    agent.wait()

    def unsynchronized():
        primary.sql("SELECT pg_log_standby_snapshot()")
        slots = standby.sql("SELECT synced, temporary FROM pg_replication_slots")
        return slots != [(True, False)] and standby.log.read_text()[-1000:]

    until(unsynchronized)
    write(primary, 2)
    primary.stop()
    standby.sql("SELECT pg_promote()")
    write(standby, 3)
    agent.wait()
    require_copies(standby, agent, 1)
