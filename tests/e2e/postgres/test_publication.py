"""Which tables a stream captures and publishes, and by which key."""

from contextlib import closing

import pytest

from lab import Agent, PgSource, require_equal, until


def published(source: PgSource) -> list[str]:
    members = "SELECT prrelid::regclass::text FROM pg_publication_rel"
    return sorted(name for (name,) in source.sql("SET search_path = pg_catalog", members))


def key_of(agent: Agent, table: str) -> list[str]:
    rows = agent.sql(
        "SELECT attname FROM pg_index, unnest(indkey::int2[]) WITH ORDINALITY AS k (attnum, place)"
        f" JOIN pg_attribute a ON a.attrelid = 'app.{table}'::regclass AND a.attnum = k.attnum"
        " WHERE indrelid = attrelid AND indisprimary ORDER BY place"
    )
    return [name for (name,) in rows]


def test_what_is_wanted_and_its_key(source, new_agent):
    row = "(a int NOT NULL, b int NOT NULL, c int"
    source.sql(
        f"CREATE TABLE app.included {row}, PRIMARY KEY (b, a) INCLUDE (c))",
        f"CREATE TABLE app.indexed {row}, PRIMARY KEY (a), CONSTRAINT i UNIQUE (b))",
        "ALTER TABLE app.indexed REPLICA IDENTITY USING INDEX i",
        f"CREATE TABLE app.wider {row}, PRIMARY KEY (a), CONSTRAINT w UNIQUE (b, a))",
        "ALTER TABLE app.wider REPLICA IDENTITY USING INDEX w",
        f"CREATE TABLE app.full {row} UNIQUE, UNIQUE (b))",
        "ALTER TABLE app.full REPLICA IDENTITY FULL",
        f"CREATE TABLE app.partial {row}, PRIMARY KEY (b) DEFERRABLE)",
        "CREATE UNIQUE INDEX ON app.partial (a) WHERE a > 5",
        "ALTER TABLE app.partial REPLICA IDENTITY FULL",
        f"CREATE TABLE app.tree {row}, PRIMARY KEY (a)) PARTITION BY RANGE (a)",
        "CREATE TABLE app.leaf (c int, b int NOT NULL, a int NOT NULL)",
        "ALTER TABLE app.tree ATTACH PARTITION app.leaf DEFAULT",
        "CREATE TABLE app.heir () INHERITS (app.wider)",
        "CREATE VIEW app.v AS SELECT 1; CREATE MATERIALIZED VIEW app.m AS SELECT 1",
        "CREATE SCHEMA sys; CREATE TABLE sys.t (a int PRIMARY KEY)",
    )
    keys = {
        "included": ["b", "a"],
        "indexed": ["b"],
        "wider": ["a"],
        "full": ["b"],
        "partial": [],
        "tree": ["a"],
    }
    source.sql(*(f"INSERT INTO app.{name} VALUES (1, 1, 1)" for name in keys))
    agent = new_agent("*.*", 'exclude_tables = "app.heir";')
    agent.catch_up()
    source.sql(
        "INSERT INTO app.heir VALUES (7, 7, 7); UPDATE app.heir SET c = 2; DROP TABLE app.heir"
    )
    source.sql(*(f"UPDATE app.{name} SET a = 2, b = 3" for name in keys))
    agent.catch_up()
    names = sorted([*(f"app.{name}" for name in keys), "sys.t"])
    assert sorted((t["name"], t["copies"]) for t in agent.tables()) == [(n, 1) for n in names]
    assert [name.replace('"', "") for name in published(source)] == names
    assert {name: key_of(agent, name) for name in keys} == keys
    require_equal(source, agent)


def test_the_application_can_always_write(source, agent):
    """A table that loses its identity is taken out, and a new partition is not let in without."""
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, v int); INSERT INTO app.t VALUES (1, 1)",
        "CREATE TABLE app.p (id int, v int) PARTITION BY LIST (id)",
        "CREATE TABLE app.p1 PARTITION OF app.p FOR VALUES IN (1)",
        "ALTER TABLE app.p1 REPLICA IDENTITY FULL",
        "CREATE TABLE app.q (id int PRIMARY KEY, v int) PARTITION BY LIST (id)",
        "CREATE TABLE app.q1 PARTITION OF app.q DEFAULT; INSERT INTO app.q VALUES (1, 1)",
    )
    agent.start()
    agent.wait()
    assert published(source) == ["app.p1", "app.q", "app.t"]
    source.sql(
        "CREATE TABLE app.p2 PARTITION OF app.p FOR VALUES IN (2)",
        "INSERT INTO app.p VALUES (1, 1), (2, 2); UPDATE app.p SET v = 3",
        "ALTER TABLE app.t DROP CONSTRAINT t_pkey; ALTER TABLE app.q DROP CONSTRAINT q_pkey",
    )
    until(lambda: [t for t in agent.tables() if t["state"] != "failed"])
    assert published(source) == ["app.p1"]
    updates = [f"UPDATE app.{name} SET v = v + 1" for name in "tpq"]
    source.sql(*updates)

    source.sql(*(t["error"].split("Run at the source: ")[1] for t in agent.tables()))
    until(lambda: [t for t in agent.tables() if t["state"] != "streaming"])
    source.sql(*updates)
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
def test_a_table_that_is_no_longer_wanted_is_taken_out(source, agent):
    source.sql("CREATE TABLE app.a (i int PRIMARY KEY); CREATE TABLE app.b (i int PRIMARY KEY)")
    agent.catch_up()
    agent.configure("app.a")
    agent.catch_up()
    assert published(source) == ["app.a"]
    source.sql("INSERT INTO app.b VALUES (1)")
    agent.configure("app.*")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_locked_table_is_published_later_and_holds_nobody_up(source, agent):
    source.sql("CREATE TABLE app.a (i int PRIMARY KEY); CREATE TABLE app.b (i int PRIMARY KEY)")
    with closing(source.connect()) as holder:
        holder.cursor().execute("BEGIN; LOCK app.b IN SHARE UPDATE EXCLUSIVE MODE")
        agent.start()
        agent.wait_for_output("app.a is streaming")
        source.sql("SET lock_timeout = '100ms'", "INSERT INTO app.b VALUES (1)")
        assert published(source) == ["app.a"]
    agent.wait()
    require_equal(source, agent)


@pytest.mark.long
@pytest.mark.parametrize("scope", ["ALL TABLES", "TABLES IN SCHEMA app", "TABLE app.t, app.p"])
def test_an_administrators_publication_is_used_as_it_is(source, new_agent, scope):
    source.sql(
        "CREATE TABLE app.t (i int PRIMARY KEY, g int GENERATED ALWAYS AS (i * 2) STORED)",
        "CREATE TABLE app.p (i int PRIMARY KEY) PARTITION BY LIST (i)",
        "CREATE TABLE app.p1 PARTITION OF app.p DEFAULT",
        f"CREATE PUBLICATION tailrace_s_pub FOR {scope} WITH (publish = 'insert')",
    )
    agent = new_agent(stream="s")
    source.sql(
        agent.run("run", expect=3)
        .stderr.split("leaves changes out")[1]
        .split("Fix: ")[1]
        .split("\n")[0]
    )
    agent.catch_up()
    source.sql("INSERT INTO app.t VALUES (1); INSERT INTO app.p VALUES (1); UPDATE app.t SET i = 2")
    agent.catch_up()
    require_equal(source, agent)
    assert [t["copies"] for t in agent.tables()] == [1, 1]
    agent.call("drop-stream", "--yes")
    assert source.sql("SELECT pubname FROM pg_publication") == [("tailrace_s_pub",)]


@pytest.mark.long
@pytest.mark.parametrize(
    ("harm", "undo"),
    [
        ("DROP TABLE app.t", "ADD TABLE app.t"),
        ("SET TABLE app.t WHERE (i > 5)", "SET TABLE app.t"),
        ("SET TABLE app.t (i)", "SET TABLE app.t"),
        ("SET (publish = 'delete')", "SET (publish = 'insert, update, delete, truncate')"),
    ],
)
def test_a_publication_that_left_rows_out_for_a_while_costs_a_copy(source, new_agent, harm, undo):
    source.sql("CREATE TABLE app.t (i int PRIMARY KEY, v int)")
    agent = new_agent(stream="s")
    agent.catch_up()
    alter = "ALTER PUBLICATION tailrace_s_pub"
    source.sql(f"{alter} {harm}", "INSERT INTO app.t VALUES (1, 1)", f"{alter} {undo}")
    agent.catch_up()
    require_equal(source, agent)
