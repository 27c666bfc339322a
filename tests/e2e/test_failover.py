"""Promotions between real servers, across the URL's hosts and behind one moving address."""

import shutil
import signal
import socket

import pytest

from lab import require_equal, until
from lab.proxy import Proxy
from lab.replication import detach, follow, level, point, reset_pair, url_of
from lab.sample import SLOW, TABLE, copies, fill, loaded_ranges, wait_for_ranges, write

pytestmark = pytest.mark.not_mariadb("test_mariadb.py has its failover")

# No test here may owe its success to a connection's time-out.
PATIENT = 'timeout = "1h"; failover_wait = "1h";'
HASTY = 'timeout = "1h"; failover_wait = "1s";'
HOLD = 'on_gap = "hold";'


@pytest.fixture(scope="module")
def pair(session_lab, start_mysql):
    options = ["--log-slave-updates", "--skip-slave-start"]
    servers = [start_mysql(*options, gtid=True) for _ in range(2)]
    yield servers
    for server in servers:
        session_lab.discard(server)


@pytest.fixture
def primary(pair):
    reset_pair(*pair)
    pair[0].sql(TABLE)
    level(pair[1], pair[0])
    return pair[0]


@pytest.fixture
def replica(pair, primary):
    return pair[1]


@pytest.fixture
def address(primary):
    with Proxy(primary.port) as proxy:
        yield proxy


@pytest.fixture
def streaming(new_agent):
    def start(source, source_settings=PATIENT, settings=""):
        agent = new_agent("app.*", settings, source=source, source_settings=source_settings)
        agent.start()
        agent.wait()
        return agent

    return start


def require_copies(server, agent, count):
    agent.wait()
    require_equal(server, agent)
    assert copies(agent) == {"app.t": count}


def require_held_then_mended(server, agents, cause):
    """Of two streams that have stopped, the first mends the gap, and the second holds."""
    mending, holding = agents
    mending.catch_up()
    require_equal(server, mending)

    before = holding.sql("TABLE app.t")
    holding.call("run", "--until-caught-up", expect=3)
    assert cause in holding.table("app.t")["error"]
    assert holding.sql("TABLE app.t") == before
    holding.call("resnapshot", "--all")
    holding.catch_up()
    require_equal(server, holding)
    assert copies(mending) == copies(holding) == {"app.t": 2}


@pytest.fixture
def two_policies(new_agent):
    def catch_up(source):
        agents = [new_agent("app.*", s, source=source, source_settings=HASTY) for s in ("", HOLD)]
        for agent in agents:
            agent.catch_up()
        return agents

    return catch_up


class TestClean:
    def test_a_dead_primary_with_prepared_transactions(self, primary, replica, streaming):
        agent = streaming(url_of(primary, replica))
        for xid, key in (("'kept'", 1), ("'undone'", 2)):
            insert = f"INSERT INTO app.t VALUES ({key}, {xid})"
            primary.sql(f"XA START {xid}", insert, f"XA END {xid}", f"XA PREPARE {xid}")
        write(primary, 3)
        agent.wait()
        write(primary, 4)
        level(replica, primary)
        primary.stop(signal.SIGKILL)
        write(replica, 5)
        require_copies(replica, agent, 1)
        replica.sql("XA COMMIT 'kept'", "XA ROLLBACK 'undone'")
        require_copies(replica, agent, 1)
        assert agent.sql("SELECT id FROM app.t WHERE id < 3") == [(1,)]

    def test_hosts_that_say_nothing(self, primary, replica, streaming):
        # With its queue full, the kernel drops the packets of further callers.
        hole = socket.create_server(("127.0.0.1", 0), backlog=0)
        with hole, socket.create_connection(hole.getsockname()):
            first = f"@127.0.0.1:{hole.getsockname()[1]},"
            agent = streaming(url_of(primary, replica).replace("@", first))
            primary.process.send_signal(signal.SIGSTOP)
            write(replica, 1)
            require_copies(replica, agent, 1)
            agent.stop()
        # Which it says depends on whether a heartbeat was overdue at the first look.
        assert "has gone silent" in agent.output() or "has taken its place" in agent.output()

    def test_an_address_that_moves_to_and_fro(self, primary, replica, address, streaming):
        agent = streaming(address.reroute(primary.url))
        point(primary, replica)
        for key, (old, new, fate) in enumerate(
            [
                (primary, replica, address.cut),
                (replica, primary, address.silence),
                (primary, replica, lambda: None),  # The connection to the old one lives on.
            ]
        ):
            level(new, old)
            address.target_port = new.port
            fate()
            write(new, key)
            require_copies(new, agent, 1)

    def test_a_demoted_primary_that_replicates_and_then_does_not(self, primary, replica, streaming):
        agent = streaming(url_of(primary, replica))
        primary.sql("SET GLOBAL read_only = ON")
        point(primary, replica)
        write(replica, 1)
        follow(primary, replica)
        require_copies(replica, agent, 1)
        detach(primary)
        write(replica, 2)
        require_copies(replica, agent, 1)

    @pytest.mark.long
    def test_a_successor_that_is_far_away(self, primary, replica, streaming):
        with Proxy(replica.port) as far:
            far.greeting_delay_s = 2
            agent = streaming(far.reroute(url_of(primary, replica)))
            primary.sql("SET GLOBAL read_only = ON")
            write(replica, 1)
            require_copies(replica, agent, 1)

    def test_an_idle_stream_asks_more_often_than_it_logs_in(self, primary, streaming):
        def looks_without_a_login():
            cursor.execute("SHOW GLOBAL STATUS LIKE 'Com_s%'")
            counts = dict(cursor.fetchall())
            looks = counts.get("Com_show_binary_log_status") or counts["Com_show_master_status"]
            return int(looks) - int(counts["Com_set_option"])  # A login sets its session up.

        streaming(primary)
        with primary.connect() as connection, connection.cursor() as cursor:
            before = looks_without_a_login()
            until(lambda: looks_without_a_login() <= before + 1 and "each look logs in")

    def test_a_writable_host_that_was_left_behind(self, primary, replica, new_agent):
        old, new = (new_agent(source=url_of(primary, replica)) for _ in range(2))
        old.catch_up()
        write(replica, 1)
        assert "behind the source" in old.run("wait", "--timeout", "1s", expect=3).stderr
        for agent in (old, new):
            agent.catch_up()
            require_equal(replica, agent)
            assert copies(agent) == {"app.t": 1}

    def test_a_stray_write_on_a_replica_is_not_followed(self, primary, replica, new_agent):
        follow(replica, primary)
        write(replica, 1)
        agent = new_agent(source=url_of(primary, replica))
        agent.catch_up()
        require_equal(primary, agent)

    def test_a_replica_that_is_behind_is_waited_for(self, primary, replica, address, streaming):
        agent = streaming(address.reroute(primary.url))
        write(primary, 1)
        agent.wait()
        address.target_port = replica.port
        address.cut()
        agent.wait_for_output("Waiting for it to catch up")
        level(replica, primary)
        write(replica, 2)
        require_copies(replica, agent, 1)


class TestLossy:
    def test_while_the_agent_is_down(self, primary, replica, address, two_policies):
        write(primary, 1)
        agents = two_policies(address.reroute(primary.url))
        write(replica, 2)
        address.target_port = replica.port
        require_held_then_mended(replica, agents, "lacks transactions")

    def test_two_writable_histories_wait_for_read_only(self, primary, replica, streaming):
        write(primary, 1)
        write(replica, 2)
        agent = streaming(url_of(primary, replica), HASTY)
        agent.wait_for_output("are both writable")
        require_copies(primary, agent, 1)
        primary.sql("SET GLOBAL read_only = ON")
        require_copies(replica, agent, 2)

    def test_loaded_rows_that_the_new_primary_lacks_are_dropped(self, primary, replica, new_agent):
        fill(primary)
        level(replica, primary)
        # The stream reads the lost change, but commits no checkpoint past it.
        agent = new_agent("app.*", SLOW, source=primary)
        agent.start()
        wait_for_ranges(agent)
        with agent.connect() as blocker:
            blocker.cursor().execute("BEGIN; SELECT FROM _tailrace.streams FOR UPDATE")
            primary.sql("UPDATE app.t SET v = 'lost' WHERE id % 10 = 0")
            before = len(loaded_ranges(agent))
            until(lambda: len(loaded_ranges(agent)) < before + 3 and "no later range is loaded")
            agent.kill()
            agent.sql(
                "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity "
                "WHERE usename = 'loader' AND datname = current_database()"
            )
            blocker.cursor().execute("ROLLBACK")
        agent.source = replica.url
        agent.configure(settings="")
        agent.catch_up()
        require_equal(replica, agent)
        assert "loaded rows are newer" in agent.output()


class TestAnotherHistory:
    def test_a_restore_from_backup(self, primary, two_policies, tmp_path):
        primary.stop()
        shutil.copytree(primary.home, tmp_path / "backup")
        primary.start()
        write(primary, 1, 2)
        agents = two_policies(primary)
        lost = primary.value("SELECT @@global.gtid_executed")
        primary.stop(signal.SIGKILL)
        shutil.rmtree(primary.home)
        shutil.move(tmp_path / "backup", primary.home)
        primary.start()
        write(primary, 3, 4)
        assert primary.value("SELECT @@global.gtid_executed") == lost
        require_held_then_mended(primary, agents, "restored")

    @pytest.mark.parametrize("purged", [False, True])
    def test_a_reset_binlog_that_uses_the_gtids_again(self, primary, two_policies, purged):
        agents = two_policies(primary)
        primary.reset_binlog()
        if purged:  # The file that would show the difference is gone.
            write(primary, 0)
            primary.sql("FLUSH BINARY LOGS")
            primary.purge()
        write(primary, 1, 2, 3)
        require_held_then_mended(primary, agents, "was reset")

    def test_another_server_without_gtids(self, primary, replica, address, two_policies):
        modes = ["ON", "ON_PERMISSIVE", "OFF_PERMISSIVE", "OFF"]
        try:
            primary.sql(*(f"SET GLOBAL gtid_mode = {mode}" for mode in modes))
            agents = two_policies(address.reroute(primary.url))
        finally:
            primary.sql(*(f"SET GLOBAL gtid_mode = {mode}" for mode in reversed(modes)))
        write(replica, 1)
        address.target_port = replica.port
        require_held_then_mended(replica, agents, "another server")

    def test_gtids_that_are_set_as_purged_while_running(self, primary, streaming):
        if primary.version < (8, 0):
            pytest.skip("5.7 sets gtid_purged only after a reset")
        agent = streaming(primary)
        primary.sql(
            "SET sql_log_bin = 0",
            "INSERT INTO app.t VALUES (1, 'imported')",
            "SET GLOBAL gtid_purged = '+aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1-5'",
        )
        require_copies(primary, agent, 2)
