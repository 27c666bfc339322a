"""Faults, each at a chosen moment: nothing is lost, repeated or needlessly copied."""

import itertools
import resource
import shutil
import subprocess
from contextlib import ExitStack, closing, contextmanager

import pytest

from lab import difference, require_equal, until
from lab.postgres import OWNER
from lab.proxy import Proxy
from lab.workload import numbers

QUICK = 'timeout = "3s";'
IDS = itertools.count(1_000_000)


@pytest.fixture
def source(source):
    """`t` has a key, and `bag` has none, so that a repeated change shows there."""
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, note TEXT)",
        "CREATE TABLE app.bag (id INT, note TEXT)",
        f"INSERT INTO app.t SELECT n, 'first' FROM {numbers(5)}",
        "INSERT INTO app.bag SELECT * FROM app.t",
    )
    return source


@pytest.fixture
def quick(new_agent):
    """A running agent with short time-outs."""
    return started(new_agent(warehouse_settings=QUICK))


@pytest.fixture
def proxied(source, postgres, new_agent):
    """Makes an agent that reaches its servers, in clear, by its `to_source` and `to_warehouse`."""
    with ExitStack() as proxies:

        def make(tables="app.*", settings=""):
            to_source = proxies.enter_context(Proxy(source.port))
            to_warehouse = proxies.enter_context(Proxy(postgres.port))
            database = postgres.new_database()
            agent = new_agent(
                tables,
                settings,
                source=to_source.reroute(source.url),
                source_settings=QUICK + 'tls = { mode = "disabled"; };',
                database=database,
                warehouse=to_warehouse.reroute(postgres.url(database)),
                warehouse_settings=QUICK,
            )
            agent.to_source, agent.to_warehouse = to_source, to_warehouse
            return agent

        yield make


def started(agent):
    agent.start()
    agent.wait()
    return agent


def write(source, note="later"):
    """One transaction on both tables."""
    row = f"VALUES ({next(IDS)}, '{note}')"
    source.sql("BEGIN", f"INSERT INTO app.t {row}", f"INSERT INTO app.bag {row}", "COMMIT")


def fill(source, table, megabytes):
    """One transaction of about this size."""
    first = next(IDS) * 1000
    rows = numbers(megabytes * 50)
    source.sql(f"INSERT INTO app.{table} SELECT {first} + n, REPEAT('x', 20000) FROM {rows}")


def settle(source, agent, tables=None):
    """Wait for equal rows, by no connection of the agent's own, which could draw a fault."""

    def problem():
        agent.require_alive()
        return difference(source, agent, tables)

    until(problem)


def copies(agent):
    return {table["name"]: table["copies"] for table in agent.tables()}


def require_unharmed(source, agent):
    write(source)
    agent.wait()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}


def failure(agent, name, text):
    """Wait until the table has failed, with this text in its error."""

    def problem():
        table = agent.table(name)
        return (table["state"] != "failed" or text not in table["error"]) and table

    until(problem)


def drop_connections(source):
    for (session,) in source.sql(
        "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog%'"
    ):
        source.sql(f"KILL {session}")


def end_sessions(agent):
    agent.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'loader'")


@contextmanager
def holding(agent, statement):
    with closing(agent.connect()) as holder, holder.cursor() as cursor:
        cursor.execute(f"BEGIN; {statement}")
        yield


# Which server, which way, after how many bytes, counted from which.
FIRST_RUN = [
    ("to_source", "to_client", 10, None),
    ("to_source", "to_server", 40, None),
    ("to_source", "to_client", 300, b"SHOW GLOBAL VARIABLES"),
    ("to_source", "to_client", 1000, b"SELECT column_name, data_type"),
    ("to_source", "to_client", 100, b"SHOW INDEX FROM"),
    ("to_source", "to_client", 50_000, b"SELECT HIGH_PRIORITY `id`"),
    ("to_source", "to_client", 120, b"@master_heartbeat_period"),
    ("to_warehouse", "to_server", 20, None),
    ("to_warehouse", "to_client", 5, b"server_version"),
    ("to_warehouse", "to_client", 30, b"SELECT pg_catalog.set_config"),
    ("to_warehouse", "to_server", 300, b"CREATE TABLE _tailrace.streams"),
    ("to_warehouse", "to_client", 3, b"FROM STDIN"),
    ("to_warehouse", "to_server", 50_000, b"PGCOPY"),
    ("to_warehouse", "to_server", 5, b"RENAME TO"),
]


@pytest.mark.parametrize(
    ("fault", "stages"),
    [("cut_after", FIRST_RUN[::3]), ("silence_after", FIRST_RUN)],
    ids=["cut", "silence"],
)
def test_a_first_run_rides_out_a_fault_at_each_stage(source, proxied, fault, stages):
    fill(source, "t", 1)
    fill(source, "bag", 1)
    runs = []
    for server, direction, size, following in stages:
        agent = proxied(settings="snapshot = { workers = 1; };")
        runs.append((agent, getattr(getattr(agent, server), fault)(size, direction, following)))
        agent.start()
        runs[-1][1].wait()
    write(source)
    for agent, _ in runs:
        agent.wait()
        require_equal(source, agent)
        assert "every table needs a new copy" not in agent.output()


def test_a_stream_rides_out_a_cut_anywhere_in_a_transaction(source, proxied):
    agent = started(proxied())
    for proxy, direction, following, sizes in [
        (agent.to_source, "to_client", None, range(1, 500, 47)),
        (agent.to_warehouse, "to_server", b"MERGE INTO", range(0, 2400, 343)),
        (agent.to_warehouse, "to_client", b"MERGE INTO", range(0, 300, 75)),
    ]:
        for size in sizes:
            if following:  # A new session prepares its statements again.
                proxy.cut()
            fault = proxy.cut_after(size, direction, following)
            write(source)
            fault.wait()
            settle(source, agent)
    require_unharmed(source, agent)


def test_a_stream_notices_silence_in_a_transaction(source, proxied):
    agents = [started(proxied()) for _ in range(4)]
    faults = [
        agents[0].to_source.silence_after(10, "to_client", b"swallowed"),
        agents[1].to_warehouse.silence_after(3, "to_server", b"swallowed"),
        agents[2].to_warehouse.silence_after(0, "to_client", b"swallowed"),
        agents[3].to_warehouse.lose_commit_reply("batch", silently=True),
    ]
    write(source, "swallowed")
    for fault in faults:
        fault.wait()
    write(source)
    for agent in agents:
        settle(source, agent)
        assert set(copies(agent).values()) == {1}
    assert "PostgreSQL has gone silent" in agents[3].output()


@pytest.mark.parametrize("blind", [False, True])
def test_a_long_statement_is_not_taken_for_silence(source, quick, blind):
    """The statements behind it fill the socket, too."""
    if blind:
        quick.sql("REVOKE SELECT ON pg_stat_activity FROM PUBLIC")
    quick.sql(
        "CREATE FUNCTION app.slow() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_sleep(5); RETURN NULL; END';"
        "CREATE TRIGGER slow AFTER INSERT ON app.t FOR EACH ROW WHEN (NEW.id % 1000 = 1)"
        " EXECUTE FUNCTION app.slow()"
    )
    fill(source, "t", 16)
    quick.wait()
    assert quick.value("SELECT count(*) FROM app.t") == 805
    assert "the stream waits" not in quick.output()


def test_a_commit_whose_reply_is_lost_is_not_repeated(source, proxied):
    for kind in ("range", "publication"):
        agent = proxied("app.bag")
        fault = agent.to_warehouse.lose_commit_reply(kind)
        agent.catch_up()
        assert fault.fired
        require_equal(source, agent)
    assert copies(agent) == {"app.bag": 1}
    started(agent)
    for kind in ("batch", "range", "publication"):
        fault = agent.to_warehouse.lose_commit_reply(kind)
        if kind != "batch":
            agent.sql("DELETE FROM app.bag WHERE id = 1")
            agent.call("resnapshot", "app.bag")
        write(source)
        fault.wait()
        agent.wait()
        require_equal(source, agent)


def test_a_loaded_range_whose_reply_is_lost_is_kept(source, proxied):
    fill(source, "t", 6)
    source.sql("ANALYZE TABLE app.t")
    agent = proxied("app.t")
    fault = agent.to_warehouse.lose_commit_reply("range")
    agent.catch_up()
    assert fault.fired
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}


def test_a_locked_warehouse_outlasts_the_sources_patience(source, new_agent):
    """The feed fills up, so the source can send no more of its binlog."""
    source.sql("SET GLOBAL net_write_timeout = 1")
    agent = started(new_agent("app.*", 'batch = { max_size = "64kB"; };', warehouse_settings=QUICK))
    with holding(agent, "LOCK _tailrace.streams"):
        for _ in range(8):
            fill(source, "bag", 2)
        agent.wait_for_output("the stream waits.*lock timeout")
    require_unharmed(source, agent)
    assert "reading the source waits" not in agent.output()


def test_a_copy_outlasts_a_locked_warehouse(source, new_agent):
    source.sql("SET GLOBAL net_write_timeout = 1")
    fill(source, "t", 6)
    agent = new_agent("app.bag", warehouse_settings=QUICK)
    agent.catch_up()
    agent.configure("app.*")
    with holding(agent, "LOCK _tailrace.ranges IN SHARE MODE"):
        agent.start()
        agent.wait_for_output("waits.*lock timeout")
        write(source)
    require_unharmed(source, agent)


def test_a_read_that_the_source_gives_up_on_is_not_taken_for_the_end(source, proxied):
    """The warehouse takes nothing until the copy's own net_write_timeout has run out."""
    fill(source, "bag", 48)
    agent = proxied("app.bag")
    agent.warehouse_settings = 'timeout = "10m";'
    agent.configure()
    agent.to_warehouse.stall_after(1 << 20)
    agent.start()
    agent.to_warehouse.wait_for_stall()
    reading = (
        "SELECT id FROM information_schema.processlist WHERE user = 'cdc' AND info LIKE '%bag%'"
    )
    until(lambda: not source.sql(reading))
    until(lambda: source.sql(reading), 150)
    agent.to_warehouse.resume()
    agent.wait()
    require_equal(source, agent, "app.bag")
    assert "copying waits" in agent.output()


@pytest.mark.parametrize("lock", ["LOCK app.t", "SELECT FROM app.t WHERE id = 1 FOR UPDATE"])
def test_a_table_that_stays_locked_parks_while_the_others_flow(source, quick, lock):
    with holding(quick, lock):
        source.sql("UPDATE app.t SET note = 'changed'")
        write(source)
        settle(source, quick, "app.bag")
        assert quick.table("app.t")["state"] == "copying"
        sessions = quick.output().count("reading the binlog")
        for _ in range(3):
            write(source)
            settle(source, quick, "app.bag")
    require_unharmed(source, quick)
    assert quick.output().count("reading the binlog") == sessions


def test_a_rename_waits_for_its_lock_and_takes_the_views_along(source, quick):
    quick.sql("CREATE VIEW app.v AS SELECT id FROM app.t")
    with holding(quick, "SELECT FROM app.v"):
        source.sql("RENAME TABLE app.t TO app.u", "INSERT INTO app.u VALUES (6, 'new')")
        source.sql("DELETE FROM app.bag")
        settle(source, quick, "app.bag")
        quick.stop()
        quick.start()
    quick.wait()
    require_equal(source, quick)
    assert quick.value("SELECT max(id) FROM app.v") == 6
    assert copies(quick) == {"app.u": 1, "app.bag": 1}


@pytest.mark.parametrize(
    "sequel",
    [
        "CREATE TABLE app.t (id INT PRIMARY KEY)",
        "RENAME TABLE app.other TO app.t, app.u TO app.other",
        "RENAME TABLE app.u TO app.t",
        "RENAME TABLE app.u TO app.w",
        "ALTER TABLE app.u DROP PRIMARY KEY",
        "DROP TABLE app.u",
    ],
)
def test_what_follows_a_waiting_rename_ends_right(source, agent, sequel):
    source.sql("CREATE TABLE app.other (n INT PRIMARY KEY)", "INSERT INTO app.other VALUES (7)")
    started(agent)
    with holding(agent, "SELECT FROM app.t"):
        source.sql("RENAME TABLE app.t TO app.u", "DELETE FROM app.u WHERE id = 1", sequel)
        source.sql("DELETE FROM app.bag")
        settle(source, agent, "app.bag")
    agent.wait()
    require_equal(source, agent)


def test_a_full_spill_disk_holds_up_nothing_before_it(source, quick):
    pid, limit = quick.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (1 << 20, before[1]))
    write(source)
    fill(source, "bag", 6)
    quick.wait_for_output("spill file.*Set spill_dir")
    settle(source, quick, "app.t")
    resource.prlimit(pid, limit, before)
    require_unharmed(source, quick)


def test_a_full_warehouse_is_waited_for(source, quick, lab):
    disk = lab.home / "small"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-osize=512k", "tmpfs", disk], check=False
    ).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        shutil.chown(disk, OWNER)
        quick.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
        quick.sql("ALTER TABLE app.bag SET TABLESPACE small, ALTER note SET STORAGE EXTERNAL")
        fill(source, "bag", 1)
        quick.wait_for_output("Make room on the warehouse's disk")
        quick.sql("ALTER TABLE app.bag SET TABLESPACE pg_default")
        require_unharmed(source, quick)
        quick.sql("DROP TABLESPACE small")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_warehouse_that_refuses_every_write_is_waited_for(source, quick):
    database = f"DATABASE {quick.database}"
    for refuse, message, allow in [
        (
            f"ALTER {database} SET default_transaction_read_only = on",
            "Point warehouse.url at the primary",
            f"ALTER {database} RESET ALL",
        ),
        (
            f"REVOKE CONNECT ON {database} FROM PUBLIC",
            "Run GRANT CONNECT",
            f"GRANT CONNECT ON {database} TO PUBLIC",
        ),
    ]:
        with closing(quick.connect()) as admin, admin.cursor() as cursor:
            cursor.execute(refuse)
            end_sessions(quick)
            write(source)
            quick.wait_for_output(message)
            cursor.execute(allow)
        require_unharmed(source, quick)


@pytest.fixture
def loader_password(postgres):
    """Has the warehouse ask its role for a password."""
    rules = postgres.home / "pg_hba.conf"
    trusting = rules.read_text()
    postgres.sql("postgres", "ALTER ROLE loader PASSWORD 'first-secret'")
    rules.write_text("host all loader 127.0.0.1/32 scram-sha-256\n" + trusting)
    postgres.sql("postgres", "SELECT pg_reload_conf()")
    yield "first-secret"
    rules.write_text(trusting)
    postgres.restart()


def test_rotated_passwords_need_no_signal(source, new_agent, tmp_path, loader_password):
    mine, theirs = tmp_path / "source", tmp_path / "warehouse"
    mine.write_text(source.url.split(":")[2].split("@")[0])
    theirs.write_text(loader_password)
    agent = new_agent(
        source=f"mysql://cdc@127.0.0.1:{source.port}",
        source_settings=f'password_file = "{mine}";',
        warehouse_settings=f'password_file = "{theirs}";',
    )
    started(agent)
    source.sql("ALTER USER cdc IDENTIFIED BY 'second-secret'")
    agent.sql("ALTER ROLE loader PASSWORD 'third-secret'")
    end_sessions(agent)
    agent.wait_for_output("password authentication failed")
    theirs.write_text("third-secret\n")
    agent.wait_for_output("Access denied")
    mine.write_text("second-secret\n")
    require_unharmed(source, agent)
    assert "-secret" not in agent.output()


def test_select_is_not_needed_until_a_copy_and_heals_after_it(source, quick):
    source.sql("REVOKE SELECT ON app.* FROM cdc")
    drop_connections(source)
    write(source)
    settle(source, quick)
    source.sql("GRANT SELECT ON app.bag TO cdc")
    quick.stop()
    write(source)
    quick.start()
    settle(source, quick)
    assert {table["state"] for table in quick.tables()} == {"streaming"}

    source.sql("ALTER TABLE app.t DROP PRIMARY KEY")
    failure(quick, "app.t", "GRANT SELECT ON `app`.`t` TO `cdc`")
    write(source)
    settle(source, quick, "app.bag")
    end_sessions(quick)
    source.sql("GRANT SELECT ON app.t TO cdc")
    settle(source, quick)
    assert copies(quick) == {"app.t": 2, "app.bag": 1}
    assert "gone from the source" not in quick.output()


def test_select_revoked_during_a_copy_heals(source, proxied):
    fill(source, "t", 8)
    source.sql("ANALYZE TABLE app.t")  # So that it is cut into several ranges.
    source.sql("FLUSH BINARY LOGS")  # Or reading the binlog would stall first.
    agent = proxied("app.t", "snapshot = { workers = 1; };")
    agent.to_source.stall_after(500_000)
    agent.start()
    agent.to_source.wait_for_stall()
    source.sql("REVOKE SELECT ON app.* FROM cdc")
    agent.to_source.resume()
    failure(agent, "app.t", "GRANT SELECT")
    write(source)
    source.sql("GRANT SELECT ON app.* TO cdc")
    settle(source, agent)


def test_a_large_copy_outlasts_passing_denials(source, proxied):
    source.sql(f"INSERT INTO app.t SELECT n + 10, '' FROM {numbers(300_000)}")
    source.sql("ANALYZE TABLE app.t")
    source.sql("FLUSH BINARY LOGS")
    agent = proxied("app.t", 'snapshot = { workers = 1; max_rate = "2MB/s"; };')
    agent.to_source.stall_after(2_700_000)
    agent.start()
    agent.to_source.wait_for_stall()
    source.sql("REVOKE SELECT ON app.* FROM cdc")
    agent.to_source.resume()
    agent.wait_for_output("the copy of app.t waits.*GRANT SELECT")
    source.sql("GRANT SELECT ON app.* TO cdc")
    agent.wait()
    agent.sql("REVOKE DELETE ON app.t FROM loader")
    agent.call("resnapshot", "app.t")
    agent.wait_for_output("the publication of app.t waits.*42501")
    agent.sql("GRANT DELETE ON app.t TO loader")
    agent.wait()
    assert copies(agent) == {"app.t": 2}
    assert agent.value("SELECT count(*) FROM app.t") == 300_005


@pytest.mark.parametrize("privilege", ["REPLICATION SLAVE", "REPLICATION CLIENT"])
def test_a_revoked_right_to_the_binlog_is_no_gap(source, quick, privilege):
    source.sql(f"REVOKE {privilege} ON *.* FROM cdc")
    drop_connections(source)
    write(source)
    quick.wait_for_output(f"Run GRANT .*{privilege}")
    source.sql(f"GRANT {privilege} ON *.* TO cdc")
    require_unharmed(source, quick)


def test_rights_revoked_in_the_warehouse_heal(source, quick):
    quick.sql("REVOKE INSERT, DELETE ON app.t FROM loader")
    write(source)
    failure(quick, "app.t", "Run GRANT INSERT, DELETE ON app.t TO loader;")
    write(source)
    settle(source, quick, "app.bag")
    quick.sql("GRANT INSERT, DELETE ON app.t TO loader")
    settle(source, quick)
    assert copies(quick) == {"app.t": 2, "app.bag": 1}

    quick.sql("REVOKE USAGE ON SCHEMA app FROM loader")
    end_sessions(quick)
    write(source)
    failure(quick, "app.bag", "Run GRANT USAGE ON SCHEMA app TO loader;")
    quick.sql("GRANT USAGE ON SCHEMA app TO loader")
    settle(source, quick)


DEFERRED = "CONSTRAINT TRIGGER x AFTER INSERT ON app.{} DEFERRABLE INITIALLY DEFERRED"


@pytest.mark.parametrize(
    ("table", "trigger", "body", "message"),
    [
        ("t", DEFERRED, "RAISE 'no %', NEW.note", "raised an exception"),
        ("t", "TRIGGER x BEFORE INSERT ON app.{}", "RETURN NULL", "drops or changes rows"),
        ("bag", "TRIGGER x BEFORE INSERT ON app.{}", "NEW.note = ''; RETURN NEW", "changes rows"),
        ("t", "TRIGGER x BEFORE DELETE ON app.{}", "RETURN NULL", "drops or changes rows"),
    ],
    ids=["deferred", "swallows", "changes", "keeps"],
)
def test_a_trigger_that_rejects_or_bends_a_row_fails_its_table(
    source, agent, table, trigger, body, message
):
    agent.catch_up()
    other = "bag" if table == "t" else "t"
    agent.sql(
        f"CREATE FUNCTION app.f() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN {body}; END$$;"
        f"CREATE {trigger.format(table)} FOR EACH ROW EXECUTE FUNCTION app.f();"
        f"ALTER TABLE app.{other} ADD own int;"
        "CREATE FUNCTION app.stamp() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN NEW.own = 1; RETURN NEW; END';"
        f"CREATE TRIGGER y BEFORE INSERT ON app.{other} FOR EACH ROW EXECUTE FUNCTION app.stamp()"
    )
    write(source, "confidential")
    source.sql("DELETE FROM app.t WHERE id = 1", "UPDATE app.t SET note = NULL WHERE id = 2")
    agent.call("run", "--until-caught-up", expect=3)
    failure(agent, f"app.{table}", message)
    agent.sql(f"ALTER TABLE app.{other} DROP own")
    require_equal(source, agent, f"app.{other}")
    assert copies(agent)[f"app.{other}"] == 1
    assert "confidential" not in agent.output()


def test_a_harmless_trigger_costs_no_copy(source, agent):
    source.sql(
        "ALTER TABLE app.t ADD (d DECIMAL(9, 3), u BIGINT UNSIGNED, f FLOAT, c CHAR(5), j JSON,"
        " b BIT(3), w DATETIME(2), h TIME, e ENUM('a'), s SET('a'), y YEAR, x BINARY(3))"
    )
    agent.catch_up()
    agent.sql(
        "CREATE FUNCTION app.skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
        "CREATE TRIGGER x BEFORE UPDATE ON app.t FOR EACH ROW WHEN (OLD.note = NEW.note)"
        " EXECUTE FUNCTION app.skip()"
    )
    values = "1, -0e0, 'a', '[1.0]', 5, NOW(), '-1:00', 'a', 'a', 2000, 'a'"
    source.sql(
        "BEGIN",
        f"INSERT INTO app.t VALUES (6, '', 0, {values}), (7, '', 1.5, {values})",
        "UPDATE app.t SET note = 'other' WHERE id = 1",
        "UPDATE app.t SET note = 'first' WHERE id = 1",
        "COMMIT",
    )
    agent.catch_up()
    assert copies(agent)["app.t"] == 1
    agent.sql("UPDATE app.t SET note = 'wrong' WHERE id = 7; INSERT INTO app.t (id) VALUES (8)")
    agent.call("resnapshot", "app.t")
    agent.catch_up()
    require_equal(source, agent)


def test_invalid_utf8_is_blamed_on_the_source(source, agent):
    source.sql(
        "SET sql_mode = ''",
        "CREATE TABLE app.long (note MEDIUMTEXT)",
        "INSERT INTO app.long VALUES (REPEAT('é', 40000))",
        "INSERT INTO app.t SELECT 6, note FROM app.long",
    )
    if source.value("SELECT LENGTH(note) FROM app.t WHERE id = 6") % 2 == 0:
        pytest.skip("this server cuts text between characters")
    agent.call("run", "--until-caught-up", expect=3)
    failure(agent, "app.t", "A utf8 column at the source")
