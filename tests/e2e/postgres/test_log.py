"""Reading the slot, and what the slot is told."""

import shutil
import signal
import time
from contextlib import closing

import pytest

from lab import Agent, require_equal, until
from lab.proxy import Proxy

from .slots import TABLE, require_copies, slot_of, slot_value, write

STATE = "FROM _tailrace.streams"


def test_the_slot_is_told_only_what_is_stored(source, agent):
    source.sql(TABLE)
    agent.start()
    agent.wait()
    with closing(agent.connect()) as blocker, blocker.cursor() as cursor:
        cursor.execute(f"BEGIN; SELECT split_part(position, ':', 3) {STATE} FOR UPDATE")
        [(stored,)] = cursor.fetchall()
        write(source, 1)
        head = source.value("SELECT pg_current_wal_lsn()")
        unheard = f"SELECT FROM pg_stat_replication WHERE write_lsn < '{head}'"
        until(lambda: source.sql(unheard))
        assert slot_value(source, f"confirmed_flush_lsn <= '{stored}'")
        agent.kill()
    agent.catch_up()
    require_copies(source, agent, 1)
    until(lambda: slot_value(source, f"confirmed_flush_lsn < '{head}'"))


def test_quiet_tables_hold_no_wal(source, agent):
    source.sql(TABLE, "CREATE DATABASE busy")
    agent.start()
    agent.wait()
    source.server.sql("busy", "CREATE TABLE noise AS SELECT generate_series(1, 20000)")
    head = source.value("SELECT pg_current_wal_lsn()")

    def holds_wal():
        source.sql("CHECKPOINT")  # The server moves restart_lsn only to records that this writes.
        return slot_value(source, f"restart_lsn < '{head}'")

    until(holds_wal)
    write(source, 1)
    agent.wait()
    require_copies(source, agent, 1)


def agent_into_source(source, lab):
    """A stream into the database that it reads."""
    source.sql(TABLE, "GRANT CREATE, TEMP ON DATABASE src TO loader")
    return Agent(
        lab,
        source.url,
        "*.*",
        warehouse=source.server.url("src"),
        warehouse_settings='schema = "dw";',
    )


def test_the_warehouse_may_be_the_source_database(source, lab):
    agent = agent_into_source(source, lab)
    write(source, 1)
    agent.start()
    agent.wait()
    write(source, 2)
    agent.wait()
    assert source.sql("SELECT id FROM dw.t ORDER BY 1") == [(1,), (2,)]
    assert [table["name"] for table in agent.tables()] == ["app.t"]


@pytest.mark.long
def test_a_warehouse_in_the_source_cluster_does_not_feed_on_itself(source, lab):
    """Left to itself, the pipeline would store ten positions a second."""
    agent = agent_into_source(source, lab)
    agent.start()
    agent.wait()
    began, first = time.monotonic(), source.value(f"SELECT sequence {STATE}")
    until(lambda: source.value(f"SELECT sequence {STATE}") < first + 30)
    assert time.monotonic() - began > 5


def test_first_copies_share_the_slots_snapshot(source, new_agent):
    """The lock that any other exact start takes is one that the role may not have."""
    source.sql(TABLE, "CREATE TABLE app.bag (v int)", "INSERT INTO app.bag VALUES (1), (1)")
    agent = new_agent("app.*", 'snapshot = { lock = "tables"; };')
    agent.stream = "first"
    agent.configure()
    source.sql(
        "REVOKE app FROM cdc",
        "GRANT USAGE ON SCHEMA app TO cdc",
        "GRANT SELECT ON app.t, app.bag TO cdc",
        "ALTER TABLE app.bag REPLICA IDENTITY FULL",
        "CREATE PUBLICATION tailrace_first_pub FOR TABLE app.t, app.bag",
    )
    with closing(source.connect()) as writer, writer.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO app.bag VALUES (2)")
        agent.start()
        until(lambda: not source.slots())
        cursor.execute("COMMIT")
        for n in range(200):
            cursor.execute(f"INSERT INTO app.bag VALUES ({n})")
    agent.wait()
    require_copies(source, agent, 1)


@pytest.mark.parametrize("point", ["before-commit", "after-commit"])
@pytest.mark.fault_points
def test_a_crash_at_the_first_start_leaves_one_good_slot(source, new_agent, point):
    source.sql(TABLE)
    for hit in (1, 2):
        agent = new_agent(env={"TAILRACE_FAULTS": f"{point}:kill:{hit}"})
        agent.run("run", expect=-signal.SIGKILL)
        write(source, hit)
        agent.env.clear()
        agent.catch_up()
        require_equal(source, agent)
        assert source.slots() == [slot_of(agent)]
        source.drop_slot(slot_of(agent))


def test_a_slot_in_use_is_not_taken_for_another_warehouse(source, new_agent):
    source.sql(TABLE)
    first = new_agent()
    first.start()
    first.wait()
    second = new_agent("other.*", stream=first.stream)
    assert "another name" in second.run("run", expect=3).stderr
    write(source, 1)
    first.wait()
    require_copies(source, first, 1)


def test_the_url_is_libpqs_and_its_password_is_hidden(source, new_agent, tmp_path):
    source.sql(TABLE)
    write(source, 1)
    assert "secret-pw" not in new_agent().call("check-config")
    (tmp_path / "pw").write_text("secret-pw\n")
    agent = new_agent(
        source=f"postgres:///src?host=127.0.0.1&port={source.port}&user=cdc",
        source_settings=f'password_file = "{tmp_path}/pw";',
    )
    agent.catch_up()
    require_equal(source, agent)
    agent.source = source.url
    agent.configure()
    assert "holds a password too" in agent.run("run", expect=2).stderr


@pytest.mark.long
def test_a_stop_while_the_slot_is_being_made_leaves_none(source, agent):
    source.sql(TABLE, "CREATE TABLE public.other (v int)")
    with closing(source.connect()) as writer, writer.cursor() as cursor:
        cursor.execute("BEGIN; INSERT INTO public.other VALUES (1); SELECT pg_backend_pid()")
        agent.start()
        agent.wait_for_output(f"waits for the open transaction .* {cursor.fetchone()[0]}")
        agent.stop()
        until(source.slots)
    write(source, 1)
    agent.catch_up()
    require_copies(source, agent, 1)


@pytest.mark.long
def test_a_standby_takes_the_slot_from_a_frozen_agent(source, new_agent):
    source.sql(TABLE)
    frozen = new_agent(source_settings='timeout = "1h";')
    standby = new_agent("app.*", 'takeover_after = "2s";', database=frozen.database)
    frozen.start()
    frozen.wait()
    frozen.process.send_signal(signal.SIGSTOP)
    write(source, 1)
    standby.start()
    standby.wait()
    write(source, 2)
    standby.wait()
    frozen.process.send_signal(signal.SIGCONT)
    frozen.wait_for_output("standing by")
    standby.kill()
    write(source, 3)
    frozen.wait()
    require_copies(source, frozen, 1)


@pytest.mark.long
def test_a_transaction_larger_than_memory(source, new_agent):
    source.sql(TABLE)
    agent = new_agent("app.*", 'batch = { max_size = "4MB"; };', source_settings='timeout = "3s";')
    agent.start()
    agent.wait()
    rows = "INSERT INTO app.t SELECT n, repeat(md5(n::text), 30) FROM generate_series({}, {}) n"
    source.sql(
        "BEGIN",
        rows.format(1, 200_000),
        "SAVEPOINT s",
        rows.format(200_001, 220_000),
        "ROLLBACK TO s",
        "DELETE FROM app.t WHERE id % 100 = 0",
        "COMMIT",
    )
    counts = set()
    until(lambda: counts.add(agent.value("SELECT count(*) FROM app.t")) or max(counts) == 0, 150)
    assert counts <= {0, 198_000}
    digest = "SELECT sum(hashtext(id || v)) FROM app.t"
    assert agent.value(digest) == source.value(digest)
    assert agent.peak_memory_bytes() < 150 << 20
    assert agent.table("app.t")["copies"] == 1


@pytest.mark.long
def test_a_stalled_warehouse_neither_times_out_nor_holds_up_a_shutdown(source, new_agent):
    source.sql(TABLE)
    agent = new_agent(
        "app.*",
        'batch = { max_size = "64kB"; };',
        source_settings='timeout = "3s";',
        warehouse_settings='timeout = "1h";',
    )
    agent.start()
    agent.wait()
    sender = slot_value(source, "active_pid")
    with closing(agent.connect()) as blocker, blocker.cursor() as cursor:
        cursor.execute(f"BEGIN; SELECT {STATE} FOR UPDATE")
        source.sql(*(f"INSERT INTO app.t VALUES ({n}, repeat('x', 50000))" for n in range(400)))
        later = source.value("SELECT (now() + '5s')::text")
        until(lambda: source.sql(f"SELECT FROM pg_stat_replication WHERE reply_time < '{later}'"))
        assert slot_value(source, "active_pid") == sender
        source.process.send_signal(signal.SIGINT)
        until(lambda: source.running, 30)
    source.start()
    agent.wait()
    require_copies(source, agent, 1)


@pytest.mark.long
def test_cut_and_silent_connections(source, new_agent):
    source.sql(TABLE)
    with Proxy(source.port) as link:
        agent = new_agent(source=link.reroute(source.url), source_settings='timeout = "3s";')
        agent.start()
        agent.wait()
        for n, arm in enumerate((link.cut_after, link.silence_after)):
            fault = arm(30_000, "to_client")
            source.sql(f"INSERT INTO app.t SELECT {n} + 2 * g, 'v' FROM generate_series(1, 3000) g")
            fault.wait()
            agent.wait()
        link.silence()
        write(source, -1)
        agent.wait()
        require_copies(source, agent, 1)


@pytest.mark.long
def test_tls_settings_hold_for_every_connection(new_source, new_agent, certs):
    source = new_source()
    source.sql(TABLE)
    write(source, 1)
    owner = source.home.stat()
    for ours, theirs in ("ca.pem", "ca.pem"), ("server.pem", "server.crt"), ("server.key",) * 2:
        shutil.chown(shutil.copy(certs / ours, source.home / theirs), owner.st_uid)
    (source.home / "postgresql.auto.conf").write_text("ssl = on\nssl_ca_file = 'ca.pem'\n")
    (source.home / "pg_hba.conf").write_text(
        "local all all trust\nhostssl all all 127.0.0.1/32 cert\n"
    )
    source.restart()

    def agent(ca):
        files = f'ca_file = "{certs}/{ca}.pem"; cert_file = "{certs}/client.pem";'
        files += f' key_file = "{certs}/client.key";'
        url = f"{source.url}?sslmode=disable"
        return new_agent(source=url, source_settings=f"tls = {{ {files} }};")

    assert "certificate verify failed" in agent("other").call("check-my-server", expect=3)
    right = agent("ca")
    right.start()
    right.wait()
    source.sql("INSERT INTO app.t SELECT g, 'v' FROM generate_series(2, 5000) g")
    right.wait()
    require_copies(source, right, 1)
