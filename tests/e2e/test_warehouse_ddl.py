"""Schema changes in place: what users made survives, and no table is copied again."""

from contextlib import closing

import pytest

from lab import require_equal, until

ADDITIVE = 'on_schema_change = "additive";'


@pytest.fixture
def source(source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT, note VARCHAR(20))",
        "INSERT INTO app.t VALUES (1, 10, 'one'), (2, 20, 'two')",
        "CREATE TABLE app.bystander (id INT AUTO_INCREMENT PRIMARY KEY)",
    )
    return source


def require_in_place(source, agent, name="app.t"):
    agent.catch_up()
    require_equal(source, agent, name)
    assert agent.table(name)["copies"] == 1


def columns(agent, table="app.t"):
    names = agent.sql(
        f"SELECT attname FROM pg_attribute WHERE attrelid = '{table}'::regclass"
        " AND attnum > 0 AND NOT attisdropped"
    )
    return {name for (name,) in names} - {"_cdc_op", "_cdc_version"}


def test_new_columns_get_exact_values_without_a_rewrite(source, copied):
    for setting in ["extra_float_digits = -9", "DateStyle = 'SQL, DMY'", "bytea_output = escape"]:
        copied.sql(f"ALTER DATABASE {copied.database} SET {setting}")
    place = "SELECT pg_relation_filenode('app.t'), array_agg(ctid)::text FROM app.t"
    before = copied.sql(place)
    source.sql(
        "SET sql_mode = ''",
        r"ALTER TABLE app.t ADD s VARCHAR(40) DEFAULT 'it''s \\ $1 %s\0); --', ADD e TEXT NOT NULL,"
        " ADD d DOUBLE DEFAULT 0.30000000000000004, ADD f FLOAT DEFAULT 1.234567,"
        " ADD n DECIMAL(30, 5) DEFAULT -12.5, ADD u BIGINT UNSIGNED DEFAULT 18446744073709551615,"
        " ADD b BIT(11) DEFAULT 5, ADD y BINARY(4) DEFAULT 0x5c27, ADD z DATE NOT NULL,"
        " ADD w DATETIME(6) DEFAULT '1001-02-03 04:05:06.000007', ADD i TIME DEFAULT '-838:59:59',"
        " ADD zero INT NOT NULL, ADD nothing JSON",
    )
    copied.catch_up()
    copied.sql(f"ALTER DATABASE {copied.database} RESET ALL")
    require_in_place(source, copied)
    assert copied.sql(place) == before
    assert copied.value("SELECT count(*) FROM pg_attrdef WHERE adrelid = 'app.t'::regclass") == 0


def test_what_users_made_survives_a_migration_in_one_batch(source, copied):
    copied.sql(
        "CREATE VIEW app.report AS SELECT note FROM app.t; CREATE INDEX by_v ON app.t (v);"
        "GRANT SELECT ON app.t TO pg_monitor; ALTER TABLE app.t ADD mine int DEFAULT 7,"
        " ADD CONSTRAINT once UNIQUE (v) DEFERRABLE INITIALLY DEFERRED"
    )
    source.sql(
        "UPDATE app.t SET v = 30 - v",
        "ALTER TABLE app.t MODIFY id BIGINT, MODIFY v DECIMAL(14, 2), ADD a INT DEFAULT 1 FIRST",
        "INSERT INTO app.t VALUES (2, 1 << 40, 0.25, 'big')",
        "ALTER TABLE app.t CHANGE a v INT, CHANGE v a DECIMAL(14, 2), CHANGE id ctid BIGINT",
        "UPDATE app.t SET v = v + 1",
        "ALTER TABLE app.t DROP note, ADD note INT DEFAULT 5",
        "ALTER TABLE app.t CHANGE note old INT, ADD note TEXT",
        "ALTER TABLE app.t DROP old",
        "ALTER TABLE app.t CHANGE ctid id BIGINT, RENAME TO app.u",
        "UPDATE app.u SET note = 'new' WHERE id = 1",
    )
    copied.catch_up()
    assert copied.sql("SELECT note FROM app.report ORDER BY 1") == [("big",), ("one",), ("two",)]
    assert copied.value("SELECT pg_get_indexdef('app.by_v'::regclass)").endswith("(a)")
    assert copied.value("SELECT has_table_privilege('pg_monitor', 'app.u', 'SELECT')")
    assert copied.value("SELECT sum(mine) FROM app.u") == 21
    assert {"old", "_cdc_dropped_note"} & columns(copied, "app.u") == {"_cdc_dropped_note"}
    copied.sql("ALTER TABLE app.u DROP mine")
    require_in_place(source, copied, "app.u")


def test_a_table_moves_to_another_schema(source, new_agent):
    source.sql("CREATE DATABASE other", "GRANT SELECT ON other.* TO cdc")
    agent = new_agent("app.*,other.*")
    agent.catch_up()
    agent.sql("CREATE VIEW public.report AS SELECT v FROM app.t")
    source.sql("RENAME TABLE app.t TO other.bystander", "UPDATE other.bystander SET v = 1")
    require_in_place(source, agent, "other.bystander")
    assert agent.value("SELECT sum(v) FROM public.report") == 2


@pytest.mark.parametrize(
    ("made", "change", "named"),
    [
        ("CREATE VIEW app.report AS SELECT v FROM app.t", "MODIFY v BIGINT", "app.report"),
        ("ALTER TABLE app.t ADD mine int", "CHANGE v mine INT", "Rename or drop it"),
        ("CREATE TABLE app.u (mine int)", "RENAME TO app.u", "did not make it"),
    ],
)
def test_something_of_a_users_in_the_way_fails_one_table(source, copied, made, change, named):
    copied.sql(made)
    source.sql(f"ALTER TABLE app.t {change}", "INSERT INTO app.bystander VALUES ()")
    copied.call("run", "--until-caught-up", expect=3)
    require_equal(source, copied, "app.bystander")
    assert any(named in table["error"] for table in copied.tables() if table["state"] == "failed")
    assert copied.value("SELECT sum(v) FROM app.t") == 30


def test_an_additive_stream_drops_no_column(source, new_agent):
    agent = new_agent(settings=ADDITIVE)
    agent.catch_up()
    source.sql("ALTER TABLE app.t DROP note", "INSERT INTO app.t VALUES (3, 30)")
    agent.catch_up()
    assert agent.table("app.t")["copies"] == 1
    agent.call("resnapshot", "app.t")
    source.sql("ALTER TABLE app.t DROP v")
    agent.catch_up()
    kept = [(10, "one"), (20, "two"), (30, None)]
    assert agent.sql("SELECT v, note FROM app.t ORDER BY id") == kept

    source.sql("ALTER TABLE app.t ADD note INT DEFAULT 4")
    agent.catch_up()
    agent.call("resnapshot", "app.t")
    source.sql("ALTER TABLE app.t ADD v TEXT")
    agent.catch_up()
    require_equal(source, agent, "app.t")
    assert agent.sql("SELECT _cdc_dropped_v, _cdc_dropped_note FROM app.t ORDER BY id") == kept


def test_a_long_reader_never_sees_a_truncated_table_empty(source, copied):
    with closing(copied.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT FROM app.bystander")
        source.sql(
            "INSERT INTO app.t (id) VALUES (3)",
            "TRUNCATE app.t",
            "INSERT INTO app.t (id) VALUES (2)",
        )
        require_in_place(source, copied)
        cursor.execute("SELECT v FROM app.t ORDER BY id")
        assert cursor.fetchall() == [(10,), (20,)]


def test_a_long_query_holds_up_only_the_change_that_needs_a_lock(source, copied):
    copied.start()
    with closing(copied.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM app.t")
        source.sql(
            "ALTER TABLE app.t MODIFY note VARCHAR(200) NOT NULL AFTER id", "UPDATE app.t SET v = 1"
        )
        copied.wait()
        require_equal(source, copied)
        source.sql("ALTER TABLE app.t ADD a INT DEFAULT 3", "UPDATE app.t SET a = 4 WHERE id = 1")
        copied.wait_for_output("change of app.t waits")
        source.sql("ALTER TABLE app.t DROP v", "INSERT INTO app.bystander VALUES ()")
        until(lambda: not copied.sql("SELECT id FROM app.bystander") and "the bystander waits")
        assert columns(copied) == {"id", "v", "note"}
    copied.wait()
    require_equal(source, copied)
    assert copied.table("app.t")["copies"] == 1


def test_two_changes_that_wait_for_locks_hold_up_no_other_table(source, agent):
    source.sql("CREATE TABLE app.u LIKE app.t")
    agent.catch_up()
    with closing(agent.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM app.t, app.u")
        source.sql("ALTER TABLE app.t ADD a INT", "ALTER TABLE app.u ADD a INT")
        source.sql("INSERT INTO app.bystander VALUES ()")
        agent.start()
        until(lambda: not agent.sql("SELECT id FROM app.bystander") and "the bystander waits")
        assert "is streaming" not in agent.output().partition("change of")[2]
    agent.wait()
    require_equal(source, agent)
    assert [table["copies"] for table in agent.tables()] == [1, 1, 1]


def test_an_autovacuum_gives_way(source, copied, postgres):
    copied.sql(
        "ALTER TABLE app.t SET (autovacuum_vacuum_cost_delay = 100,"
        " autovacuum_vacuum_cost_limit = 1);"
        "INSERT INTO app.t (id) SELECT generate_series(3, 100000); DELETE FROM app.t WHERE id > 2"
    )
    vacuums = "SELECT 1 FROM pg_stat_progress_vacuum WHERE relid = 'app.t'::regclass"
    try:
        postgres.sql("postgres", "ALTER SYSTEM SET autovacuum_naptime = 1")
        postgres.sql("postgres", "SELECT pg_reload_conf()")
        until(lambda: not copied.sql(vacuums) and "no autovacuum has begun")
    finally:
        postgres.sql("postgres", "ALTER SYSTEM RESET autovacuum_naptime")
        postgres.sql("postgres", "SELECT pg_reload_conf()")
    source.sql("ALTER TABLE app.t ADD a INT")
    require_in_place(source, copied)


def test_an_index_follows_the_columns_that_find_a_row(source, agent):
    source.sql(
        "CREATE TABLE app.bag (a INT, b BIT(3), c DATE, d FLOAT)",
        "INSERT INTO app.bag VALUES (1, 5, '2001-02-03', 0.1), (1, 5, '2001-02-03', 0.1)",
        "CREATE TABLE app.wide (k VARCHAR(10) PRIMARY KEY, v INT)",
        "INSERT INTO app.wide VALUES ('a', 1)",
    )
    agent.catch_up()
    source.sql(
        "ALTER TABLE app.bag MODIFY a BIGINT, ADD e INT DEFAULT 2",
        "UPDATE app.bag SET e = 3 LIMIT 1",
        "ALTER TABLE app.bag DROP d, CHANGE c day DATE",
        "DELETE FROM app.bag WHERE e = 2",
        "ALTER TABLE app.wide MODIFY k VARCHAR(768)",
        "INSERT INTO app.wide VALUES (REPEAT(_utf8mb4 0xf09f9880, 768), 2)",
        "UPDATE app.wide SET v = v + 1",
    )
    for name in ["bag", "wide"]:
        require_in_place(source, agent, f"app.{name}")
        [(index,)] = agent.sql(f"SELECT indexdef FROM pg_indexes WHERE tablename = '{name}'")
        assert "hash_record_extended" in index
    assert columns(agent, "app.bag") == {"a", "b", "day", "e"}


@pytest.mark.parametrize("apart", [False, True])
def test_keys_that_the_warehouse_cannot_tell_apart_fail_the_table(source, agent, apart):
    source.sql("CREATE TABLE app.k (n INT, k VARCHAR(9) COLLATE utf8mb4_bin, PRIMARY KEY (n, k))")
    agent.catch_up()
    insert = r"INSERT INTO app.k VALUES (1, 'a\0')"
    source.sql(insert, "DELETE FROM app.k", insert)
    if apart:
        require_in_place(source, agent, "app.k")
    source.sql("INSERT INTO app.k VALUES (1, 'a\u2400')")
    agent.call("run", "--until-caught-up", expect=3)
    assert agent.table("app.k")["state"] == "failed"
    assert "U+2400" in agent.output()


def test_keys_that_convert_to_one_text_fail_the_table(source, agent):
    source.sql(
        "CREATE TABLE app.labels (k ENUM('z', '') PRIMARY KEY)",
        "CREATE TABLE app.codes (k VARCHAR(5) CHARSET cp1250 PRIMARY KEY)",
        "CREATE TABLE app.fine LIKE app.codes",
        "CREATE TABLE app.twins (k VARCHAR(5) COLLATE cp932_bin PRIMARY KEY)",
        "INSERT INTO app.codes VALUES (_cp1250 0x81)",
        "INSERT INTO app.twins VALUES (_cp932 0xED40)",
    )
    agent.catch_up()
    source.sql(
        "SET sql_mode = ''",
        "INSERT INTO app.labels VALUES (0), (2)",
        "INSERT INTO app.codes VALUES ('?')",
        "INSERT INTO app.twins VALUES (_cp932 0xFA5C)",
        "INSERT INTO app.fine VALUES ('?'), ('a?')",
    )
    agent.call("run", "--until-caught-up", expect=3)
    states = [agent.table(f"app.{name}")["state"] for name in ["labels", "codes", "twins", "fine"]]
    assert states == ["failed", "failed", "failed", "streaming"]
    assert agent.table("app.fine")["copies"] == 1
