"""Living in a warehouse with its users: what they made survives, and one table fails alone."""

from contextlib import closing

import pytest

from lab import require_equal, until
from lab.workload import numbers


@pytest.fixture
def source(source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, note VARCHAR(20))",
        "INSERT INTO app.t VALUES (1, 10, 'one'), (2, 20, 'two'), (3, 30, 'three')",
        "CREATE TABLE app.bystander (id INT AUTO_INCREMENT PRIMARY KEY)",
    )
    return source


def copy_again(agent):
    agent.call("resnapshot", "app.t")
    agent.catch_up()


def failure(source, agent):
    """Why app.t has failed, while the bystander flows."""
    source.sql("INSERT INTO app.bystander VALUES ()")
    agent.call("run", "--until-caught-up", expect=3)
    require_equal(source, agent, "app.bystander")
    table = agent.table("app.t")
    assert table["state"] == "failed"
    return table["error"]


def failed_checks(agent):
    checks = agent.result("check-my-server", expect=3)["checks"]
    return {check["name"]: check for check in checks if check["status"] == "fail"}


def test_a_new_copy_keeps_what_users_made_and_touches_only_rows_that_differ(source, copied):
    copied.sql(
        "CREATE VIEW app.report AS SELECT id, note FROM app.t; CREATE INDEX by_v ON app.t (v);"
        "GRANT SELECT ON app.t TO pg_monitor; ALTER TABLE app.t ADD mine int;"
        "UPDATE app.t SET mine = id"
    )
    version = copied.value("SELECT max(_cdc_version) FROM app.t")
    source.sql(
        "SET sql_log_bin = 0",
        "UPDATE app.t SET note = NULL WHERE id = 2",
        "UPDATE app.t SET id = 4 WHERE id = 3",
    )
    with closing(copied.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM app.report")
        copy_again(copied)
        cursor.execute("SELECT id FROM app.report ORDER BY id")
        assert cursor.fetchall() == [(1,), (2,), (3,)]
    rows = copied.sql(f"SELECT id, note, mine, _cdc_version > {version} FROM app.t ORDER BY id")
    assert rows == [(1, "one", 1, False), (2, None, 2, True), (4, "three", None, True)]
    assert copied.value("SELECT count(*) FROM app.report") == 3
    assert copied.value("SELECT to_regclass('app.by_v')")
    assert copied.value("SELECT has_table_privilege('pg_monitor', 'app.t', 'SELECT')")
    assert copied.sql("SELECT tablename FROM pg_tables WHERE tablename ~ '^_cdc_'") == []


def test_publishing_a_new_copy_reads_only_the_rows_that_differ(source, agent):
    source.sql(f"INSERT INTO app.t SELECT n + 10, n, 'x' FROM {numbers(30_000)}")
    agent.catch_up()
    agent.sql(
        "DELETE FROM app.t WHERE id = 1; UPDATE app.t SET v = NULL WHERE id = 2;"
        "INSERT INTO app.t (id) VALUES (-1);"
        "CREATE TABLE public.reads (n bigint); GRANT INSERT ON public.reads TO PUBLIC;"
        "CREATE FUNCTION public.note() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN"
        " INSERT INTO public.reads VALUES (pg_stat_get_xact_tuples_returned(TG_RELID)"
        "  + pg_stat_get_xact_tuples_fetched(TG_RELID)); RETURN NULL; END$$;"
        "CREATE TRIGGER note AFTER UPDATE ON app.t EXECUTE FUNCTION public.note()"
    )
    copy_again(agent)
    require_equal(source, agent)
    assert agent.value("SELECT max(n) FROM public.reads") < 100


def test_a_new_table_gets_its_schemas_default_privileges(agent):
    agent.sql(
        "CREATE SCHEMA app AUTHORIZATION loader;"
        "ALTER DEFAULT PRIVILEGES FOR ROLE loader IN SCHEMA app"
        " GRANT SELECT ON TABLES TO pg_monitor"
    )
    agent.catch_up()
    assert agent.value("SELECT has_table_privilege('pg_monitor', 'app.t', 'SELECT')")


def test_a_dropped_column_is_kept_for_a_view_or_an_index(source, copied):
    copied.sql("CREATE VIEW app.report AS SELECT note FROM app.t; CREATE INDEX by_v ON app.t (v)")
    source.sql("ALTER TABLE app.t DROP note, DROP v")
    copied.catch_up()
    source.sql("ALTER TABLE app.t ADD v INT DEFAULT 5")
    copied.catch_up()
    require_equal(source, copied)
    assert copied.value("SELECT min(note) FROM app.report") == "one"
    assert "_cdc_dropped_v" in copied.value("SELECT pg_get_indexdef('app.by_v'::regclass)")


@pytest.mark.parametrize(
    "change",
    [
        "MODIFY v BIGINT, MODIFY id DECIMAL(20,2)",
        "MODIFY v VARCHAR(9), MODIFY id VARCHAR(9)",
        "MODIFY v DOUBLE, MODIFY id SMALLINT",
        "DROP id, ADD PRIMARY KEY (note)",
        "DROP PRIMARY KEY, ADD k INT NOT NULL DEFAULT 1, ADD PRIMARY KEY (k, v), MODIFY id INT",
    ],
)
def test_new_types_and_keys_keep_a_users_index(source, copied, change):
    copied.sql("CREATE INDEX by_v ON app.t (v)")
    source.sql(f"ALTER TABLE app.t {change}")
    copied.catch_up()
    source.sql("UPDATE app.t SET v = v + 1")
    copied.catch_up()
    require_equal(source, copied)
    assert copied.value("SELECT to_regclass('app.by_v')")


def test_a_narrower_key_meets_the_old_rows_as_duplicates(source, copied):
    source.sql("UPDATE app.t SET v = 7")
    copied.catch_up()
    source.sql(
        "DELETE FROM app.t WHERE id > 1", "ALTER TABLE app.t DROP PRIMARY KEY, ADD PRIMARY KEY (v)"
    )
    copied.catch_up()
    require_equal(source, copied)


def test_a_type_change_that_a_view_blocks_names_the_view(source, copied):
    copied.sql("CREATE VIEW app.report AS SELECT v FROM app.t")
    source.sql("ALTER TABLE app.t MODIFY v BIGINT")
    assert "app.report" in failure(source, copied)
    copied.sql("DROP VIEW app.report")
    copy_again(copied)
    require_equal(source, copied)


def test_a_users_column_is_not_taken_over(source, copied):
    copied.sql("ALTER TABLE app.t ADD mine int DEFAULT 1")
    source.sql("ALTER TABLE app.t ADD mine INT DEFAULT 2")
    assert '"mine"' in failure(source, copied)
    assert copied.value("SELECT max(mine) FROM app.t") == 1


def test_a_long_reader_delays_a_new_column_and_no_other_table(source, copied):
    copied.start()
    with closing(copied.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM app.t")
        source.sql("ALTER TABLE app.t ADD w INT DEFAULT 1")
        copied.wait_for_output("lock timeout")
        source.sql("INSERT INTO app.bystander VALUES ()")
        until(lambda: not copied.sql("TABLE app.bystander") and "the bystander waits")
    copied.wait()
    require_equal(source, copied)


def test_someone_elses_table_is_not_overwritten(source, agent):
    agent.sql(
        "CREATE SCHEMA app AUTHORIZATION loader; SET ROLE loader;"
        "CREATE TABLE app.t AS SELECT 9 AS id"
    )
    assert "did not make it" in failure(source, agent)
    assert agent.sql("TABLE app.t") == [(9,)]


def test_a_closed_schema_fails_with_the_grant(agent):
    agent.sql("CREATE SCHEMA app")
    agent.call("run", "--until-caught-up", expect=3)
    assert 'GRANT USAGE, CREATE ON SCHEMA "app" TO loader' in agent.table("app.t")["error"]


def test_two_streams_cannot_claim_one_table(source, new_agent):
    first = new_agent("app.t")
    first.catch_up()
    second = new_agent(database=first.database, stream="second")
    assert f'stream "{first.stream}"' in failure(source, second)
    source.sql("DELETE FROM app.t WHERE id = 1")
    first.catch_up()
    require_equal(source, first)


def test_streams_can_start_at_once_in_an_empty_warehouse(source, new_agent):
    first = new_agent("app.t")
    second = new_agent("app.bystander", database=first.database, stream="second")
    first.start()
    second.start()
    first.wait()
    second.wait()
    require_equal(source, first)
    assert "SQLSTATE" not in first.output() + second.output()


def test_a_table_that_returns_to_its_stream_is_taken_up_again(source, copied):
    copied.configure("app.bystander")
    copied.catch_up()
    source.sql("DELETE FROM app.t WHERE id = 1")
    copied.configure("app.*")
    copied.catch_up()
    require_equal(source, copied)


@pytest.mark.parametrize(
    "obstacle",
    [
        "ALTER TABLE app.t ADD CHECK (length(note) < 6)",
        "ALTER TABLE app.t ADD UNIQUE (v) DEFERRABLE INITIALLY DEFERRED",
        "CREATE INDEX ON app.t ((note::int)) WHERE id > 3",
        "CREATE FUNCTION app.no() RETURNS trigger LANGUAGE plpgsql AS"
        " $$ BEGIN RAISE 'not %', NEW.note USING ERRCODE = '23514'; END $$;"
        "CREATE TRIGGER no BEFORE INSERT ON app.t FOR EACH ROW EXECUTE FUNCTION app.no()",
        "REVOKE INSERT ON app.t FROM loader",
    ],
    ids=["check", "deferred", "expression", "trigger", "right"],
)
def test_a_rejected_row_fails_one_table_and_is_not_shown(source, copied, obstacle):
    copied.sql(obstacle)
    source.sql("INSERT INTO app.t VALUES (4, 10, 'confidential')")
    error = failure(source, copied)
    assert "SQLSTATE" in error
    assert "confidential" not in error + copied.output()


@pytest.mark.parametrize(
    "damage",
    [
        "DROP TABLE app.t",
        "ALTER TABLE app.t RENAME TO old",
        "ALTER TABLE app.t DROP note",
        "ALTER TABLE app.t DROP id",
        "ALTER TABLE app.t DROP _cdc_version",
    ],
)
def test_what_a_user_removed_is_made_again(source, copied, damage):
    copied.start()
    source.sql("UPDATE app.t SET v = 0 WHERE id = 1")
    copied.wait()
    copied.sql(damage)
    source.sql("UPDATE app.t SET v = 0 WHERE id = 2")
    copied.wait()
    require_equal(source, copied)


def test_a_checkpoint_that_another_writer_moved_is_read_again(source, copied):
    copied.start()
    source.sql("UPDATE app.t SET v = 1")  # Else `wait` may return before the agent is elected.
    copied.wait()
    copied.sql("UPDATE _tailrace.streams SET sequence = sequence + 1000")
    source.sql("UPDATE app.t SET v = 0")
    copied.wait_for_output("moved the checkpoint")
    copied.wait()
    require_equal(source, copied)


def test_a_table_that_grew_from_nothing_is_not_scanned(source, copied):
    copied.start()
    source.sql("INSERT INTO app.bystander VALUES (1)")
    copied.wait()
    source.sql(f"INSERT INTO app.bystander SELECT n + 10 FROM {numbers(2000)}")
    copied.wait()
    copied.stop()
    stats = "FROM pg_stat_user_tables WHERE relname = 'bystander'"
    until(lambda: copied.value(f"SELECT n_tup_ins < 2001 {stats}") and "no statistics yet")
    reads = "SELECT sum(idx_tup_read) FROM pg_stat_user_indexes WHERE relname = 'bystander'"
    assert copied.value(f"SELECT seq_tup_read + ({reads}) {stats}") < 2001


def test_a_thousand_columns(source, agent):
    columns = ", ".join(f"c{i} SMALLINT DEFAULT {i}" for i in range(1000))
    source.sql(
        f"CREATE TABLE app.wide (id INT PRIMARY KEY, {columns})",
        "INSERT INTO app.wide (id) VALUES (1), (2)",
    )
    agent.catch_up()
    source.sql("UPDATE app.wide SET id = 3, c999 = NULL WHERE id = 1")
    agent.catch_up()
    require_equal(source, agent)
    agent.call("resnapshot", "app.wide")
    agent.catch_up()
    require_equal(source, agent)


def test_the_roles_own_settings_do_not_matter(source, agent):
    for setting in (
        "statement_timeout = 1000",
        "idle_session_timeout = 200",
        "search_path = ''",
        "client_encoding = LATIN1",
        "default_transaction_isolation = serializable",
    ):
        agent.sql(f"ALTER ROLE loader IN DATABASE {agent.database} SET {setting}")
    source.sql("UPDATE app.t SET note = '😀'")
    agent.catch_up()
    require_equal(source, agent)


def test_a_newer_state_format_is_refused(copied):
    copied.sql("UPDATE _tailrace.format SET version = 99")
    assert "format 99" in failed_checks(copied)["warehouse_state"]["detail"]
    assert "format 99" in copied.run("status", expect=1).stderr


@pytest.mark.parametrize(
    ("fault", "name"),
    [
        ("REVOKE CREATE ON DATABASE {} FROM loader", "warehouse_rights"),
        ("ALTER DATABASE {} SET default_transaction_read_only = on", "warehouse_writable"),
        ("CREATE SCHEMA _tailrace", "warehouse_state"),
    ],
)
def test_a_checks_fix_mends_its_fault(source, agent, fault, name):
    agent.sql(fault.format(agent.database))
    checks = failed_checks(agent)
    assert list(checks) == [name]
    with closing(agent.connect()) as session, session.cursor() as cursor:
        cursor.execute("SET default_transaction_read_only = off")
        cursor.execute(checks[name]["fix"])
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.parametrize("password", ["sec%zzret", "sec/ret", "sec@zzret"])
def test_a_malformed_url_does_not_show_its_password(postgres, new_agent, password):
    agent = new_agent(warehouse=postgres.url("postgres", f"loader:{password}"))
    result = agent.run("check-my-server")
    assert result.returncode in (2, 3)
    assert password not in result.stdout + result.stderr
    assert "zzret" not in result.stdout + result.stderr
