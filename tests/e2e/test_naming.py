"""What tables and columns are called in the warehouse, who may read them, and which are there."""

from contextlib import closing

import psycopg2
import pytest

from lab import require_equal, until
from lab.oracle import table_difference


def columns(agent, relation):
    found = agent.sql(
        f"SELECT attname FROM pg_attribute WHERE attrelid = '{relation}'::regclass "
        "AND attnum > 0 AND NOT attisdropped AND attname !~ '^_cdc_' ORDER BY attnum"
    )
    return [name for (name,) in found]


def read_as(agent, role, query):
    with closing(agent.connect()) as session, session.cursor() as cursor:
        cursor.execute(f"SET ROLE {role}; {query}")
        return cursor.fetchall()


def set_warehouse(agent, text, settings=None):
    agent.warehouse_settings = text
    agent.configure(settings=settings)


@pytest.fixture
def reader(postgres):
    """A role that needs quoting, and does not exist yet."""
    yield '"Read ""er"'
    postgres.reset()
    postgres.sql("postgres", 'DROP ROLE IF EXISTS "Read ""er"')


def test_sixteen_shards_start_together_in_one_database(source, new_agent, postgres, reader):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)", "INSERT INTO app.t VALUES (1), (2), (3)")
    database = postgres.new_database()
    postgres.sql(database, f"CREATE ROLE {reader}")
    settings = 'schema = "{stream}_{db}"; grant_select = ["Read \\"er"];'
    shards = [
        new_agent(
            "app.*",
            "snapshot = { workers = 1; };",
            database=database,
            stream=f"s{n}",
            warehouse_settings=settings,
        )
        for n in range(16)
    ]
    for shard in shards:
        shard.start("--until-caught-up")
    assert [shard.process.wait(180) for shard in shards] == [0] * 16
    assert not any("the stream waits" in shard.output() for shard in shards)
    union = " UNION ALL ".join(f"SELECT id FROM s{n}_app.t" for n in range(16))
    assert read_as(shards[0], reader, f"SELECT sum(id) FROM ({union}) AS t") == [(16 * 6,)]
    assert shards[7].table("app.t")["target"] == "s7_app.t"

    late = new_agent(database=database, stream="late", warehouse_settings='schema = "s0_app";')
    late.call("run", "--until-caught-up", expect=3)
    assert 'stream "s0"' in (error := late.table("app.t")["error"])
    assert "{stream}_{db}" in error
    set_warehouse(late, settings)
    late.catch_up()
    assert table_difference(source, late, "t", schema="late_app") is None


def test_new_names_move_tables_and_rename_columns(source, agent):
    source.sql(
        "CREATE TABLE app.Orders (Id INT PRIMARY KEY, `ÉTAT` TEXT, XMIN INT)",
        "INSERT INTO app.Orders VALUES (1, 'open', 7)",
        "CREATE TABLE app.Bag (V INT)",
        "INSERT INTO app.Bag VALUES (1), (1)",
    )
    agent.catch_up()
    agent.sql('CREATE VIEW public.v AS SELECT "ÉTAT" FROM app."Orders"')
    agent.sql('GRANT SELECT ON app."Orders" TO PUBLIC')
    versions = agent.sql('SELECT _cdc_version FROM app."Orders"')
    set_warehouse(agent, 'names = "lower"; schema = "Raw_{db}";')
    agent.catch_up()
    assert columns(agent, "raw_app.orders") == ["id", "état", "xmin_cdccf31ddf4"]
    assert agent.sql("SELECT _cdc_version FROM raw_app.orders") == versions
    assert agent.value("SELECT has_table_privilege('public', 'raw_app.orders', 'SELECT')")
    assert agent.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'app'") == []
    orders, bag = agent.table("app.Orders"), agent.table("app.Bag")
    assert (orders["target"], bag["substitutes"]) == ("raw_app.orders", None)
    assert orders["substitutes"] == 'In the warehouse, column "XMIN" is named "xmin_cdccf31ddf4".'

    source.sql(
        "CREATE TABLE app.orders (id INT PRIMARY KEY)",
        "INSERT INTO app.orders VALUES (9)",
        "UPDATE app.Orders SET `ÉTAT` = 'paid'",
        "RENAME TABLE app.Bag TO app.BAG",
        "DELETE FROM app.BAG LIMIT 1",
    )
    agent.call("run", "--until-caught-up", expect=3)
    assert "already holds app.Orders" in agent.table("app.orders")["error"]
    assert agent.sql("SELECT * FROM public.v") == [("paid",)]
    assert agent.sql("SELECT v FROM raw_app.bag") == [(1,)]

    set_warehouse(agent, "")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.sql("SELECT * FROM public.v") == [("paid",)]


def test_a_target_follows_its_rule_and_overwrites_nothing(source, new_agent):
    def target(name):
        agent.configure(settings=f'rules = ({{ table = "app.t*"; target = "{name}"; }});')

    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)", "INSERT INTO app.t VALUES (1)")
    agent = new_agent()
    target("mart.fixed")
    agent.catch_up()
    agent.sql("CREATE VIEW public.v AS SELECT id FROM mart.fixed")
    agent.sql("CREATE TABLE mart.mine AS SELECT 5 AS n")
    source.sql("RENAME TABLE app.t TO app.t2", "INSERT INTO app.t2 VALUES (2)")
    agent.catch_up()
    assert agent.table("app.t2")["target"] == "mart.fixed"

    target("mart.mine")
    agent.call("run", "--until-caught-up", expect=3)
    table = agent.table("app.t2")
    assert ("did not make it" in table["error"], table["target"]) == (True, "mart.fixed")
    assert agent.sql("SELECT * FROM mart.mine") == [(5,)]

    target("mart.moved")
    with closing(agent.connect()) as holder, holder.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM public.v")
        agent.start()
        agent.wait_for_output("the copy of app.t2 waits")
    agent.wait()
    assert agent.sql("SELECT id FROM public.v ORDER BY id") == [(1,), (2,)]

    source.sql("DROP TABLE app.t2", "CREATE TABLE app.t3 (id INT PRIMARY KEY)")
    agent.call("wait", expect=3)
    assert "keeps the rows of app.t2" in agent.table("app.t3")["error"]
    agent.sql("ALTER TABLE mart.moved RENAME TO archive")
    agent.call("resnapshot", "app.t3")
    agent.wait()
    assert agent.sql("SELECT * FROM mart.moved") == []
    assert agent.value("SELECT count(*) FROM mart.archive") == 2


def test_booleans_as_values_and_fills_but_not_keys(source, agent):
    source.sql(
        "CREATE TABLE app.t (id INT, k BOOL, v TINYINT(1), n TINYINT, PRIMARY KEY (id, k))",
        "INSERT INTO app.t VALUES (1, 0, 1, 1), (1, 1, NULL, 0), (2, 1, 0, 0)",
    )
    agent.catch_up()
    set_warehouse(agent, 'tinyint1 = "boolean";')
    agent.start()
    agent.wait()
    source.sql(
        "ALTER TABLE app.t ADD f BOOL DEFAULT TRUE",
        "UPDATE app.t SET k = 0, v = 1 WHERE id = 2",
        "DELETE FROM app.t WHERE id = 1 AND k = 0",
    )
    agent.wait()
    rows = "SELECT concat_ws(' ', id, k, v, n, f) FROM app.t ORDER BY id"
    assert agent.sql(rows) == [("1 1 0 t",), ("2 0 t 0 t",)]
    assert agent.table("app.t")["copies"] == 2
    agent.sql("UPDATE app.t SET v = false WHERE k = 1")
    (found,) = agent.result("verify", "--repair")["tables"]
    assert [row["key"] for row in found["differences"]] == [{"id": "1", "k": "1"}]
    assert agent.sql(rows) == [("1 1 0 t",), ("2 0 t 0 t",)]
    agent.stop()
    set_warehouse(agent, "")
    agent.catch_up()
    require_equal(source, agent)


def test_grant_select_opens_the_tables_and_the_freshness_view(source, agent, reader):
    source.sql("CREATE TABLE app.old (id INT PRIMARY KEY)")
    set_warehouse(agent, 'grant_select = ["Read \\"er"];')
    checks = agent.result("check-my-server", expect=3)["checks"]
    (failed,) = [check for check in checks if check["status"] == "fail"]
    assert f"CREATE ROLE {reader};" in failed["fix"]
    agent.catch_up()
    assert f"Role {reader} does not exist" in agent.output()

    agent.sql(f"CREATE ROLE {reader}")
    agent.start()
    source.sql("CREATE TABLE app.new (id INT PRIMARY KEY)")
    agent.wait()
    agent.stop()
    set_warehouse(agent, "")
    agent.catch_up()
    assert read_as(agent, reader, "SELECT * FROM app.old, app.new") == []
    assert len(read_as(agent, reader, "SELECT * FROM _tailrace.freshness")) == 2
    assert agent.sql(
        "SELECT relname FROM pg_class WHERE relnamespace = '_tailrace'::regnamespace "
        "AND has_table_privilege('Read \"er', oid, 'SELECT, INSERT, UPDATE, DELETE')"
    ) == [("freshness",)]
    with pytest.raises(psycopg2.errors.InsufficientPrivilege):
        read_as(agent, reader, "DELETE FROM app.old")


def test_excluded_tables_stay_out_until_they_are_wanted(source, new_agent):
    for name in ("kept", "log_1"):
        source.sql(f"CREATE TABLE app.{name} (id INT PRIMARY KEY)")
    agent = new_agent("app.*", 'exclude_tables = ["app.log_*"];')
    agent.catch_up()
    source.sql(
        "CREATE TABLE app.log_2 (id INT PRIMARY KEY)",
        *(f"INSERT INTO app.{name} VALUES (1)" for name in ("kept", "log_1", "log_2")),
    )
    agent.catch_up()
    assert agent.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'app'") == [("kept",)]
    source.sql("INSERT INTO app.kept VALUES (2)")
    agent.configure(settings='exclude_tables = ["app.kept"];')
    agent.catch_up()
    require_equal(source, agent, "app.log_*")
    assert agent.table("app.kept")["state"] == "dropped"
    assert agent.sql("SELECT id FROM app.kept") == [(1,)]


def test_a_batch_interval_gathers_transactions_until_the_batch_is_full(source, new_agent):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, v MEDIUMTEXT)")
    agent = new_agent("app.*", 'batch = { interval = "1h"; max_size = "64kB"; };')
    agent.start()
    agent.wait()
    for n in range(5):
        source.sql(f"INSERT INTO app.t VALUES ({n}, '')")
    agent.call("wait", "--timeout", "1s", expect=3)
    source.sql("INSERT INTO app.t VALUES (5, REPEAT('x', 100000))")
    source.sql("INSERT INTO app.t VALUES (6, REPEAT('x', 100000))")
    until(lambda: not agent.value("SELECT count(*) FROM app.t") and "nothing is committed")
    first = "SELECT count(*), count(DISTINCT xmin::text) FROM app.t WHERE id < 5"
    assert agent.sql(first) == [(5, 1)]
