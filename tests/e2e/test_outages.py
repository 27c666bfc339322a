"""Failover between real servers, frozen agents, interrupted copies and new settings."""

import signal

import pytest

from lab import require_equal, until
from lab.workload import numbers

TABLE = "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)"
SLOW = 'snapshot = { max_rate = "200kB/s"; };'


def write(server, *ids):
    server.sql(*(f"INSERT INTO app.t VALUES ({n}, '{server.port}')" for n in ids))


def fill(server):
    server.sql(f"INSERT INTO app.t SELECT n, REPEAT('x', 1000) FROM {numbers(3000)}")
    server.sql("ANALYZE TABLE app.t")


def copies(agent):
    return {table["name"]: table["copies"] for table in agent.tables()}


def loaded_ranges(agent):
    if not agent.value("SELECT to_regclass('_tailrace.ranges')"):
        return set()
    return set(agent.sql("SELECT number, xmin::text FROM _tailrace.ranges"))


def wait_for_ranges(agent):
    until(lambda: len(loaded_ranges(agent)) < 2 and "few ranges are loaded")


@pytest.mark.not_mariadb("test_mariadb.py has its failover")
class TestFailover:
    @pytest.fixture(scope="class")
    def pair(self, session_lab, start_mysql):
        servers = [start_mysql("--log-slave-updates", gtid=True) for _ in range(2)]
        yield servers
        for server in servers:
            session_lab.discard(server)

    @pytest.fixture
    def primary(self, pair):
        pair[0].reset()
        pair[0].sql(TABLE)
        return pair[0]

    @pytest.fixture
    def replica(self, pair, primary):
        server = pair[1]
        server.reset()
        old = server.version < (8, 0, 23)
        source = "MASTER" if old else "SOURCE"
        server.sql(
            f"RESET {'SLAVE' if old else 'REPLICA'} ALL",
            "DROP DATABASE app",
            "RESET BINARY LOGS AND GTIDS" if server.version >= (8, 2) else "RESET MASTER",
            f"CHANGE {'' if old else 'REPLICATION'} {source} TO {source}_HOST = '127.0.0.1', "
            f"{source}_PORT = {primary.port}, {source}_USER = 'root', {source}_AUTO_POSITION = 1",
        )
        self.replicate(primary, server)
        return server

    @staticmethod
    def replicate(primary, replica):
        """Let the replica catch up, and stop it there."""
        word = "SLAVE" if replica.version < (8, 0, 23) else "REPLICA"
        executed = primary.value("SELECT @@global.gtid_executed")
        waited = replica.sql(
            f"START {word}", f"SELECT WAIT_FOR_EXECUTED_GTID_SET('{executed}', 60)"
        )
        assert waited == ((0,),)
        replica.sql(f"STOP {word}")

    @staticmethod
    def both(primary, replica):
        return f"{primary.url},127.0.0.1:{replica.port}"

    def test_a_clean_promotion_needs_no_copy(self, primary, replica, new_agent):
        agent = new_agent(source=self.both(primary, replica))
        agent.start()
        agent.wait()
        write(primary, 1, 2)
        self.replicate(primary, replica)
        primary.stop(signal.SIGKILL)
        write(replica, 3)
        agent.wait()
        require_equal(replica, agent)
        assert copies(agent) == {"app.t": 1}

    def test_a_replica_that_is_behind_is_waited_for(self, primary, replica, new_agent):
        agent = new_agent(source=primary, source_settings='failover_wait = "10m";')
        agent.catch_up()
        write(primary, 1)
        agent.catch_up()
        agent.source = replica.url
        agent.configure()
        agent.start()
        agent.wait_for_output("Waiting for it to catch up")
        self.replicate(primary, replica)
        write(replica, 2)
        agent.wait()
        require_equal(replica, agent)
        assert copies(agent) == {"app.t": 1}

    @pytest.mark.parametrize("on_gap", ["resnapshot", "hold"])
    def test_a_lossy_promotion(self, primary, replica, new_agent, on_gap):
        agent = new_agent(
            "app.*",
            f'on_gap = "{on_gap}";',
            source=primary,
            source_settings='failover_wait = "1s";',
        )
        write(primary, 1)
        agent.catch_up()
        write(replica, 2)
        agent.source = replica.url
        agent.configure()
        if on_gap == "hold":
            agent.call("run", "--until-caught-up", expect=3)
            assert agent.sql("SELECT id FROM app.t") == [(1,)]
            agent.call("resnapshot", "--all")
        agent.catch_up()
        require_equal(replica, agent)
        assert copies(agent) == {"app.t": 2}

    def test_loaded_rows_that_the_new_primary_lacks_are_dropped(self, primary, replica, new_agent):
        fill(primary)
        self.replicate(primary, replica)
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


def test_a_copy_goes_on_from_its_ranges(source, new_agent):
    source.sql(TABLE)
    fill(source)
    agent = new_agent("app.*", SLOW)
    agent.start()
    wait_for_ranges(agent)
    agent.kill()
    loaded = loaded_ranges(agent)
    source.sql("UPDATE app.t SET v = 'later' WHERE id % 7 = 0", "DELETE FROM app.t WHERE id < 3")
    agent.start()
    until(lambda: not loaded_ranges(agent) > loaded and "the same ranges are not added to")
    agent.stop()
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}


def test_a_frozen_agent_is_replaced_in_mid_copy(source, new_agent):
    source.sql(TABLE)
    fill(source)
    frozen = new_agent("app.*", SLOW)
    standby = new_agent("app.*", 'takeover_after = "2s";', database=frozen.database)
    frozen.start()
    wait_for_ranges(frozen)
    frozen.process.send_signal(signal.SIGSTOP)
    standby.start()
    write(source, -1)
    standby.wait()
    source.sql("DELETE FROM app.t WHERE id = -1")
    standby.wait()
    frozen.process.send_signal(signal.SIGCONT)
    frozen.wait_for_output("standing by")
    require_equal(source, standby)

    standby.kill()
    write(source, -2)
    frozen.wait()
    require_equal(source, frozen)
    assert copies(frozen) == {"app.t": 1}


def test_sighup_touches_only_the_added_and_removed_tables(source, new_agent):
    names = ("kept", "removed", "added")
    source.sql(*(f"CREATE TABLE app.{name} (id INT PRIMARY KEY)" for name in names))
    agent = new_agent("app.kept, app.removed")
    agent.start()
    agent.wait()

    agent.configure(settings="no_such_setting = 1;")
    agent.process.send_signal(signal.SIGHUP)
    agent.wait_for_output("(?s)no_such_setting.*keeping the settings in force")
    agent.configure("app.kept, app.added", "")
    agent.process.send_signal(signal.SIGHUP)
    agent.wait_for_output("the new settings are in force")
    source.sql(*(f"INSERT INTO app.{name} VALUES (1)" for name in names))
    agent.wait()
    require_equal(source, agent, "app.kept, app.added")
    assert copies(agent) == {f"app.{name}": 1 for name in names}
    assert agent.table("app.removed")["state"] == "dropped"
    assert agent.sql("TABLE app.removed") == []
    agent.stop()


def test_sighup_takes_a_changed_password(source, new_agent, tmp_path):
    password_file = tmp_path / "password"
    password_file.write_text(source.url.split(":")[2].split("@")[0])
    source.sql(TABLE)
    agent = new_agent(
        source=f"mysql://cdc@127.0.0.1:{source.port}",
        source_settings=f'password_file = "{password_file}";',
    )
    agent.start()
    agent.wait()
    source.sql("ALTER USER cdc IDENTIFIED BY 'another-secret'")
    for (session,) in source.sql(
        "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog%'"
    ):
        source.sql(f"KILL {session}")
    agent.wait_for_output("Access denied")
    password_file.write_text("another-secret\n")
    agent.process.send_signal(signal.SIGHUP)
    write(source, 1)
    agent.wait()
    require_equal(source, agent)
    assert "another-secret" not in agent.output()


def test_a_spill_directory_that_is_gone_is_waited_for(source, new_agent, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    source.sql(TABLE)
    agent = new_agent("app.*", f'spill_dir = "{spill}";')
    agent.start()
    agent.wait()
    spill.rmdir()
    source.sql(f"INSERT INTO app.t SELECT n, REPEAT('x', 10000) FROM {numbers(600)}")
    agent.wait_for_output("Set spill_dir")
    spill.mkdir()
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}
