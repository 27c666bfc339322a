"""Copies of a PostgreSQL source's tables: their starts, ranges, locks and interruptions."""

import itertools
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager

import pytest

from lab import PgSource, require_equal, until
from lab.copying import lock_setting, range_count
from lab.sample import copies
from lab.workload import Repeat

# Small ranges, as one is what may be read in a quarter of a second.
SLOW = 'snapshot = { max_rate = "200kB/s"; };'
KEYED = "CREATE TABLE app.keyed (id int PRIMARY KEY, n int, pad text)"
KEYLESS = (
    "CREATE TABLE app.keyless (id int, n int, pad text);"
    "ALTER TABLE app.keyless REPLICA IDENTITY FULL"
)
READERS = "FROM pg_stat_activity WHERE usename = 'cdc' AND query LIKE '%COPY (%'"


def fill(table: str, rows: int, width: int = 100) -> str:
    return (
        f"INSERT INTO app.{table} SELECT i, 0, repeat('x', {width}) "
        f"FROM generate_series(1, {rows}) i"
    )


@contextmanager
def writing(source: PgSource, *tables: str) -> Iterator[None]:
    """Inserts, updates and deletes, each of which shows if it is lost or repeated."""
    turns = itertools.count(1)
    with closing(source.connect()) as connection, connection.cursor() as cursor:

        def write() -> None:
            turn = next(turns)
            steps = [
                f"INSERT INTO app.{table} SELECT least(min(id), 0) - 1, 0, '' FROM app.{table};"
                f"UPDATE app.{table} SET n = n + 1 WHERE id = {turn * 37 % 500};"
                f"DELETE FROM app.{table} WHERE id = {500 + turn % 1000}"
                for table in tables
            ]
            cursor.execute(";".join(steps))

        with Repeat(write, 0.002) as writer:
            writer.wait_for_steps(3)
            yield


@contextmanager
def open_transaction(source: PgSource, statement: str) -> Iterator[int]:
    """Gives the session's pid, and commits at the end."""
    with closing(source.connect()) as connection, connection.cursor() as cursor:
        cursor.execute(f"BEGIN; {statement}")
        yield connection.get_backend_pid()
        cursor.execute("COMMIT")


def test_every_kind_of_key_and_table_is_cut_and_copied(source, new_agent):
    keys = {
        "uuid": "md5(i::text)::uuid",
        'text COLLATE "C"': "i || E'\\t''\\\\,\\n' || chr(200 + i % 900)",
        f"text COLLATE {source.other_collation()}": "chr(65 + i % 2 * 32 + i % 26) || i",
        "char(8)": "i",
        "bytea": "int4send(i * 257)",
        "float8": "CASE i WHEN 1 THEN 'NaN' WHEN 2 THEN '-Infinity' ELSE i / 7.0::float8 END",
        "timestamptz": "'0001-03-01'::timestamptz - i * interval '1 day 0.000001 s'",
        "inet": "'10.0.0.0'::inet + i",
        "bit(16)": "i::bit(16)",
        "int[]": "ARRAY[i % 3, i]",
        "app.positive": "i",
        "citext": "chr(65 + i % 2 * 32 + i % 26) || i",
    }
    each = "FROM generate_series(1, 600) i"
    source.sql(
        "CREATE EXTENSION citext",
        "CREATE DOMAIN app.positive AS int CHECK (VALUE > 0)",
        "CREATE TYPE app.mood AS ENUM ('z', 'm', 'a')",
        *(
            f"CREATE TABLE app.k{n} (k {kind} PRIMARY KEY, v text);"
            f"INSERT INTO app.k{n} SELECT {value}, repeat('v', 300) {each}"
            for n, (kind, value) in enumerate(keys.items())
        ),
        'CREATE TABLE app."Two ""parts""" ("é x" int, t app.mood, v text, PRIMARY KEY (t, "é x"))',
        'INSERT INTO app."Two ""parts""" SELECT i / 3, (enum_range(NULL::app.mood))[i % 3 + 1],'
        f" repeat('v', 900) {each}",
        "CREATE TABLE app.backwards (a int NOT NULL, b int NOT NULL)",
        "CREATE UNIQUE INDEX down ON app.backwards (a, b DESC)",
        "ALTER TABLE app.backwards REPLICA IDENTITY USING INDEX down",
        f"INSERT INTO app.backwards SELECT i % 2, i {each}",
        "CREATE TABLE app.parted (id int PRIMARY KEY, v text) PARTITION BY RANGE (id)",
        "CREATE TABLE app.low (v text, id int NOT NULL)",
        "ALTER TABLE app.parted ATTACH PARTITION app.low FOR VALUES FROM (0) TO (300)",
        "CREATE TABLE app.high PARTITION OF app.parted DEFAULT PARTITION BY HASH (id)",
        "CREATE TABLE app.h0 PARTITION OF app.high FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        "CREATE TABLE app.h1 PARTITION OF app.high FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        f"INSERT INTO app.parted SELECT i, repeat('v', 300) {each}",
        "CREATE TABLE app.bare (id int PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE app.elder (id int PRIMARY KEY, two int GENERATED ALWAYS AS (id * 2) STORED)",
        "CREATE TABLE app.heir (more text, PRIMARY KEY (id)) INHERITS (app.elder)",
        "INSERT INTO app.elder VALUES (1); INSERT INTO app.heir (id) VALUES (1), (2)",
        KEYLESS,
        "INSERT INTO app.keyless (pad) VALUES (NULL), (NULL), (''), ('\\N'), ('\\.'),"
        " (E'\\b\\f\\n\\r\\t\\013\\\\')",
        "ANALYZE",
    )
    agent = new_agent(settings='snapshot = { max_rate = "2MB/s"; workers = 3; };')
    agent.catch_up()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}
    agent.call("verify")


def test_first_copies_take_no_lock_and_later_ones_are_exact(source, new_agent):
    source.sql(KEYED, KEYLESS, fill("keyed", 2000), fill("keyless", 2000))
    source.sql("ALTER ROLE cdc SET log_statement = 'all'")
    logged = len(source.log.read_text())
    new_agent("app.keyless").catch_up()
    assert "IN SHARE MODE" not in source.log.read_text()[logged:]
    agent = new_agent()
    with writing(source, "keyed", "keyless"):
        agent.start()
        agent.wait()
    agent.wait()
    require_equal(source, agent)
    with writing(source, "keyed", "keyless"):
        agent.wait()
        agent.call("resnapshot", "--all")
        agent.wait()
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.keyed": 2, "app.keyless": 2}
    locks = [line for line in source.log.read_text()[logged:].splitlines() if "IN SHARE" in line]
    assert locks
    assert all('"keyless"' in line for line in locks)


def test_a_copy_goes_on_after_a_kill(source, new_agent):
    source.sql(KEYED, fill("keyed", 5000), "ANALYZE")
    agent = new_agent(settings=SLOW)
    with writing(source, "keyed"):
        agent.start()
        until(lambda: range_count(agent) < 3 or copies(agent) != {"app.keyed": 1})
        agent.kill()
        assert agent.table("app.keyed")["state"] == "copying"
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert copies(agent) == {"app.keyed": 1}


@pytest.mark.long
@pytest.mark.parametrize("mode", ["auto", "tables", "global", "none"])
def test_an_open_writer_is_outwaited_and_holds_up_nobody(source, new_agent, mode):
    """Its rows are not in the log, as the tables are published only later."""
    source.sql(KEYED, KEYLESS, "CREATE TABLE app.first (id int PRIMARY KEY)")
    agent = new_agent("app.first", lock_setting(mode))
    agent.catch_up()
    agent.configure("app.*")
    with open_transaction(source, f"{fill('keyed', 3)}; {fill('keyless', 3)}") as pid:
        agent.start()
        agent.wait_for_output(rf"app\.keyed.*still open.* {pid}\b")
        agent.wait_for_output(rf"app\.keyless.*still open.* {pid}\b")
        source.sql("SET lock_timeout = 1", "INSERT INTO app.keyless VALUES (9)")
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_a_prepared_writer_is_outwaited(source, new_agent):
    source.sql(KEYED, "CREATE TABLE app.first (id int PRIMARY KEY)")
    agent = new_agent("app.first")
    agent.catch_up()
    source.sql("BEGIN", fill("keyed", 3), "PREPARE TRANSACTION 'p'")
    agent.configure("app.*")
    agent.start()
    agent.wait_for_output("pg_prepared_xacts")
    source.sql("COMMIT PREPARED 'p'")
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_a_commit_that_waits_for_a_standby_is_not_lost(source, agent):
    source.sql(KEYED, fill("keyed", 10))
    agent.start()
    agent.wait()
    source.sql(
        "ALTER ROLE cdc SET synchronous_commit = local",
        "ALTER SYSTEM SET synchronous_standby_names = 'absent'",
        "SELECT pg_reload_conf()",
    )
    until(lambda: not source.value("SHOW synchronous_standby_names"))
    agent.stop()
    agent.start()
    writer = threading.Thread(target=source.sql, args=["UPDATE app.keyed SET n = 1"])
    writer.start()
    try:
        until(lambda: agent.value("SELECT min(n) FROM app.keyed") != 1)
        assert source.value("SELECT max(n) FROM app.keyed") == 0
        verifier = threading.Thread(target=agent.run, args=["verify", "--repair"])
        verifier.start()
        agent.call("resnapshot", "--all")
        agent.wait_for_output("still open")
        assert agent.value("SELECT min(n) FROM app.keyed") == 1
    finally:
        source.sql("ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
        writer.join()
    verifier.join()
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_a_lock_is_not_asked_for_behind_maintenance(source, agent):
    source.sql(KEYLESS, fill("keyless", 3))
    agent.catch_up()
    with open_transaction(source, "LOCK app.keyless IN SHARE UPDATE EXCLUSIVE MODE") as pid:
        agent.call("resnapshot", "--all")
        agent.start()
        agent.wait_for_output(rf"VACUUM.* {pid}\b")
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_a_role_that_may_not_lock(source, new_agent):
    source.sql(KEYLESS, fill("keyless", 3))
    agent = new_agent(settings=lock_setting("tables"))
    agent.catch_up()
    source.sql(
        "REVOKE app FROM cdc",
        "GRANT USAGE ON SCHEMA app TO cdc",
        "GRANT SELECT ON app.keyless TO cdc",
    )
    agent.call("resnapshot", "--all")
    agent.start()
    agent.wait_for_output(r'GRANT (UPDATE|MAINTAIN) ON "app"\."keyless"')
    agent.stop()
    agent.configure(settings="")
    source.sql(fill("keyless", 3))
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE app.keyless ADD c int DEFAULT 7",
        "TRUNCATE app.keyless; INSERT INTO app.keyless VALUES (1)",
    ],
)
def test_a_read_gives_way_to_ddl(source, new_agent, statement):
    source.sql(KEYLESS, fill("keyless", 30000, 1000))
    agent = new_agent(settings='snapshot = { max_rate = "2MB/s"; };')
    agent.start()
    until(lambda: not source.value(f"SELECT count(*) {READERS} AND wait_event = 'ClientWrite'"))
    source.sql("SET lock_timeout = '5s'", statement)
    agent.wait_for_output("gave way")
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
@pytest.mark.parametrize(
    "statement",
    [
        "ALTER TABLE app.{0} ALTER n TYPE int USING n + 1",
        "ALTER TABLE app.{0} RENAME n TO was; ALTER TABLE app.{0} ADD n int DEFAULT 5",
        "ALTER TABLE app.{0} DROP pad; ALTER TABLE app.{0} ADD pad text",
        "TRUNCATE app.{0}; INSERT INTO app.{0} VALUES (1), (4000)",
        "VACUUM FULL app.{0}",
        "ALTER TABLE app.{0} RENAME TO old_{0}; CREATE TABLE app.{0} (id int PRIMARY KEY)",
    ],
)
def test_ddl_after_the_slots_snapshot(source, new_agent, statement):
    """It meets one table between two ranges, and another before its copy has begun."""
    source.sql(KEYED, KEYLESS, fill("keyed", 5000), fill("keyless", 50), "ANALYZE")
    agent = new_agent(settings='snapshot = { max_rate = "200kB/s"; workers = 1; };')
    agent.start()
    until(lambda: range_count(agent) < 2)
    source.sql(statement.format("keyless"), statement.format("keyed"))
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_row_security_never_gives_a_partial_copy(source, new_agent):
    source.sql(KEYED, fill("keyed", 5000), "CREATE POLICY few ON app.keyed USING (id < 9)")
    agent = new_agent(settings=SLOW)
    agent.start()
    until(lambda: range_count(agent) < 2)
    source.sql("ALTER TABLE app.keyed ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    agent.wait_for_output("BYPASSRLS")
    assert not agent.value("SELECT to_regclass('app.keyed')")
    agent.stop()
    source.sql("ALTER ROLE cdc BYPASSRLS")
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_copy_outlives_its_sessions_and_the_server(source, new_agent):
    source.sql(KEYED, fill("keyed", 10000), "ANALYZE")
    agent = new_agent(settings=SLOW)
    agent.start()
    until(lambda: range_count(agent) < 2)
    source.sql(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE usename = 'cdc' AND backend_type = 'client backend'",
        "UPDATE app.keyed SET n = 1 WHERE id % 100 = 0",
    )
    until(lambda: range_count(agent) < 8)
    source.crash()
    source.sql("DELETE FROM app.keyed WHERE id % 70 = 0")
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.keyed": 1}


@pytest.mark.long
def test_rows_that_keep_moving_without_their_toast_do_not_hold_a_copy_up(source, new_agent):
    source.sql(
        KEYED,
        "ALTER TABLE app.keyed ALTER pad SET STORAGE EXTERNAL",
        fill("keyed", 200, 3000),
    )
    agent = new_agent(settings=SLOW)
    move = (
        "UPDATE app.keyed SET id = (SELECT min(id) - 1 FROM app.keyed) "
        "WHERE id = (SELECT max(id) FROM app.keyed)"
    )
    with Repeat(lambda: source.sql(move), 0.05):
        agent.start()
        agent.wait()
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_rows_that_a_crash_takes_back_are_not_kept(new_source, new_agent):
    source = new_source("-c autovacuum=off")
    source.sql(KEYED, fill("keyed", 10))
    agent = new_agent(source=source, source_settings='timeout = "4s";')
    agent.catch_up()  # so that the slot's snapshot is gone
    agent.start()
    agent.wait()
    os.kill(
        source.value("SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'"),
        signal.SIGSTOP,
    )
    try:
        source.sql("SET synchronous_commit = off", "UPDATE app.keyed SET n = 1")
        agent.call("resnapshot", "--all")
        agent.wait_for_output("does not flush")
        agent.kill()
    finally:
        source.crash()
    assert source.value("SELECT max(n) FROM app.keyed") == 0
    source.sql("CREATE TABLE public.more AS SELECT generate_series(1, 10000)")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_promotion_starts_a_copy_again(new_source, new_agent):
    source = new_source()
    source.sql(KEYED, fill("keyed", 10000), "ANALYZE")
    agent = new_agent(settings=SLOW, source=source)
    agent.start()
    until(lambda: range_count(agent) < 3 or copies(agent) != {"app.keyed": 1})
    agent.stop()
    source.stop()
    (source.home / "standby.signal").touch()
    source.start()
    source.sql("SELECT pg_promote()")
    agent.configure(settings="")
    agent.catch_up()
    require_equal(source, agent)
    assert "newer than the source" in agent.output()


@pytest.mark.long
def test_ranges_read_only_their_own_rows(source, new_agent):
    """Whatever the planner makes of bounds that differ only in their second column."""
    source.sql(
        "CREATE TABLE app.t (tenant int, id uuid, pad text, PRIMARY KEY (tenant, id))",
        "INSERT INTO app.t SELECT 1, md5(i::text)::uuid, repeat('x', 100) "
        "FROM generate_series(1, 100000) i",
        "VACUUM ANALYZE app.t",
    )
    agent = new_agent(settings='snapshot = { max_rate = "2MB/s"; };')
    agent.catch_up()
    work = (
        "SELECT seq_tup_read + idx_tup_read FROM pg_stat_user_tables "
        "JOIN pg_stat_user_indexes USING (relid)"
    )
    until(lambda: source.value(work) < 200000)  # each row is counted once, and read once
    assert source.value(work) < 400000
    require_equal(source, agent)
