"""Generated columns. Before version 18 the log has none, and it never has a virtual one."""

import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from lab import require_equal, until
from lab.journal import JournalAgent
from lab.sample import copies

BIG = "repeat('x', 3000)"
FORMULAS = {
    "int": "n * 2",
    "numeric(6,1)": "n / 3.0",
    "float8": "sqrt(abs(n)::float8)",
    "bool": "n > 1",
    "char(6)": """left("Odd ""name", 3)""",
    "text": """upper(coded) || '%s ''$1'' n \\' || "Odd ""name" """,
    "varchar": "coded < 'B'",
    "bytea": "sha256(coded::bytea)",
    "timestamp": "at AT TIME ZONE 'Asia/Tokyo'",
    "tsvector": "to_tsvector('english', coded)",
    "jsonb": "doc -> 'a'",
    "int[]": "ARRAY[n, NULL]",
    "oid": "tableoid",
    "int2": "7",
}
OWN_FORMULAS = {"app.pair": "ROW(n, NULL)::app.pair", "app.positive": "app.next(abs(n))"}


def columns(formulas, kind):
    return ", ".join(
        f'"{kind} {name}" {name} GENERATED ALWAYS AS ({text}) {kind}'
        for name, text in formulas.items()
    )


def test_each_value_is_the_sources_own_and_costs_no_copy(source, agent):
    virtual = f", {columns(FORMULAS, 'VIRTUAL')}" if source.version >= (18, 0) else ""
    double = "twice int GENERATED ALWAYS AS (n * 2) STORED"
    source.sql(
        "CREATE TYPE app.pair AS (a int, b text)",
        "CREATE DOMAIN app.positive AS int CHECK (VALUE > 0)",
        "CREATE FUNCTION app.next(int) RETURNS int IMMUTABLE RETURN $1 + 1",
        'CREATE TABLE app.t (id int PRIMARY KEY, n int, "Odd ""name" varchar(9),'
        f" coded text COLLATE {source.other_collation()}, at timestamptz, doc jsonb,"
        f" {columns(FORMULAS | OWN_FORMULAS, 'STORED')}{virtual})",
        f"CREATE TABLE app.keyless ({double}, n int)",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        f"CREATE TABLE app.parts (id int PRIMARY KEY, n int, {double}) PARTITION BY RANGE (id)",
        "CREATE TABLE app.low PARTITION OF app.parts FOR VALUES FROM (0) TO (10)",
        "CREATE TABLE app.high PARTITION OF app.parts DEFAULT",
        "CREATE TABLE app.plain (id int PRIMARY KEY)",
        "INSERT INTO app.t VALUES (1, 1, 'copied', 'a', now(), '{}')",
        "INSERT INTO app.keyless (n) VALUES (1), (1), (2)",
    )
    agent.catch_up()
    source.sql(
        """INSERT INTO app.t VALUES (2, -5, '', 'é cats', 'infinity', '{"a": [1.0]}'),
            (3, NULL, NULL, NULL, NULL, NULL)""",
        "UPDATE app.t SET n = 2, coded = 'a b' WHERE id = 1",
        "UPDATE app.t SET id = 4 WHERE id = 2",
        "UPDATE app.keyless SET n = 3 WHERE n = 1; DELETE FROM app.keyless WHERE n = 2",
        # More rows than one round trip takes, among others whose order must be kept.
        "INSERT INTO app.parts SELECT g, g FROM generate_series(1, 2500) g;"
        " INSERT INTO app.plain VALUES (1); TRUNCATE app.plain; INSERT INTO app.plain VALUES (2);"
        " UPDATE app.parts SET id = 5000, n = 0 WHERE id = 1; DELETE FROM app.parts WHERE id = 2",
    )
    agent.catch_up()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}


def test_inputs_that_the_log_leaves_out(source, agent):
    kinds = ["STORED", "VIRTUAL"] if source.version >= (18, 0) else ["STORED"]
    formulas = {"text": "md5(big)", "int": "length(big) + n", "varchar": "big || other"}
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, n int, big text, other text,"
        f" {', '.join(columns(formulas, kind) for kind in kinds)})",
        "ALTER TABLE app.t ALTER big SET STORAGE EXTERNAL, ALTER other SET STORAGE EXTERNAL",
        f"INSERT INTO app.t SELECT g, 0, {BIG} || g, {BIG} FROM generate_series(1, 6) g",
    )
    agent.catch_up()
    # The agent is behind, so the rows that it reads are newer than the changes.
    source.sql(
        "UPDATE app.t SET n = 1",
        f"UPDATE app.t SET big = {BIG} || 'later' WHERE id = 2",
        "UPDATE app.t SET id = 13 WHERE id = 3",
        "UPDATE app.t SET id = 23 WHERE id = 13",
        "DELETE FROM app.t WHERE id IN (4, 5)",
        "INSERT INTO app.t VALUES (5, 5, 'new', 'row')",
        "UPDATE app.t SET other = 'small' WHERE id = 6",
    )
    agent.catch_up()
    require_equal(source, agent)

    agent.start()
    with closing(source.connect()) as connection, connection.cursor() as cursor:
        for n in range(50):
            cursor.execute(f"UPDATE app.t SET big = {BIG} || repeat('y', {n}) WHERE id = 1")
            cursor.execute(f"UPDATE app.t SET n = {n} WHERE id = 1")
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}


@pytest.mark.long
def test_an_input_is_not_read_before_its_commit_shows(source, agent):
    if source.version >= (18, 0):
        pytest.skip("the log has stored columns")
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, n int, big text,"
        " g int GENERATED ALWAYS AS (length(big) + n) STORED)",
        "ALTER TABLE app.t ALTER big SET STORAGE EXTERNAL",
    )
    agent.start()
    agent.wait()
    source.sql("ALTER SYSTEM SET synchronous_standby_names = 'absent'", "SELECT pg_reload_conf()")
    until(lambda: not source.value("SHOW synchronous_standby_names"))
    with ThreadPoolExecutor() as pool:
        try:
            written = pool.submit(
                source.sql, f"INSERT INTO app.t VALUES (1, 0, {BIG}); UPDATE app.t SET n = 1"
            )
            agent.wait_for_output("logged, but not yet visible")
        finally:
            source.sql("ALTER SYSTEM RESET synchronous_standby_names", "SELECT pg_reload_conf()")
        written.result()
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}


def test_events_have_them_in_both_rows(lab, source):
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, n int, g int GENERATED ALWAYS AS (n + 1) STORED)",
        "ALTER TABLE app.t REPLICA IDENTITY FULL",
    )
    agent = JournalAgent(lab, source, with_warehouse=False)
    agent.catch_up()
    source.sql("INSERT INTO app.t VALUES (1, 1); UPDATE app.t SET n = 2; DELETE FROM app.t")
    agent.catch_up()
    first, second = {"id": 1, "n": 1, "g": 2}, {"id": 1, "n": 2, "g": 3}
    rows = [(event["before"], event["after"]) for event in agent.events()]
    assert rows == [(None, first), (first, second), (second, None)]


@pytest.mark.long
def test_changed_definitions_are_never_applied_to_older_rows(source, agent):
    changes = {
        "renamed_input": "ALTER TABLE @ RENAME n TO m",
        "swapped_inputs": "ALTER TABLE @ RENAME n TO x; ALTER TABLE @ RENAME k TO n;"
        " ALTER TABLE @ RENAME x TO k",
        "renamed_output": "ALTER TABLE @ RENAME g TO h",
        "dropped_output": "ALTER TABLE @ DROP g",
        "dropped_input": "ALTER TABLE @ DROP n CASCADE",
        "dropped_expression": "ALTER TABLE @ ALTER g DROP EXPRESSION",
        "added_column": "ALTER TABLE @ ADD z int DEFAULT 3",
        "replaced": "ALTER TABLE @ DROP g, ADD g int GENERATED ALWAYS AS (n * 5) STORED",
    }
    if source.version >= (17, 0):
        changes["new_expression"] = "ALTER TABLE @ ALTER g SET EXPRESSION AS (n * 7)"
    kinds = ["STORED", "VIRTUAL"] if source.version >= (18, 0) else ["STORED"]
    tables = {f"app.{name}_{kind}": change for name, change in changes.items() for kind in kinds}
    for refused in "app.dropped_expression_VIRTUAL", "app.new_expression_VIRTUAL":
        tables.pop(refused, None)
    for table in tables:
        source.sql(
            f"CREATE TABLE {table} (id int PRIMARY KEY, k int DEFAULT 1, n int DEFAULT 20,"
            f" g int GENERATED ALWAYS AS (n - k) {table.rpartition('_')[2]})",
            f"INSERT INTO {table} VALUES (1)",
        )
    agent.catch_up()
    for table, change in tables.items():
        insert = f"INSERT INTO {table} VALUES"
        source.sql(f"{insert} (2, 2)", change.replace("@", table), f"{insert} (3, 3)")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_replaced_function_is_never_applied_to_older_rows(source, agent):
    function = "CREATE OR REPLACE FUNCTION app.f(int) RETURNS int IMMUTABLE RETURN $1 + {}".format
    source.sql(
        function(1),
        "CREATE TABLE app.t (n int PRIMARY KEY, g int GENERATED ALWAYS AS (app.f(n)) STORED)",
    )
    agent.catch_up()
    source.sql("INSERT INTO app.t VALUES (1)", function(2), "INSERT INTO app.t VALUES (2)")
    agent.start()
    agent.wait()
    require_equal(source, agent)

    agent.require_alive().send_signal(signal.SIGSTOP)
    source.sql("INSERT INTO app.t VALUES (3)", function(3))
    agent.require_alive().send_signal(signal.SIGCONT)
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1 if source.version >= (18, 0) else 3}


@pytest.mark.long
def test_a_value_that_cannot_be_computed_costs_a_copy(source, agent):
    if source.version >= (18, 0):
        pytest.skip("the log has stored columns")
    source.sql(
        "CREATE FUNCTION app.secret(int) RETURNS int IMMUTABLE RETURN $1 + 1",
        "CREATE ROLE stranger; ALTER FUNCTION app.secret OWNER TO stranger",
        "REVOKE EXECUTE ON FUNCTION app.secret FROM PUBLIC",
        "CREATE TABLE app.t (n int PRIMARY KEY, g int GENERATED ALWAYS AS (app.secret(n)) STORED)",
        "CREATE TABLE app.other (id int PRIMARY KEY)",
    )
    agent.catch_up()
    source.sql("INSERT INTO app.t VALUES (1), (2); INSERT INTO app.other VALUES (1)")
    agent.catch_up()
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 2, "app.other": 1}
    assert "permission denied for function secret" in agent.output()


@pytest.mark.long
def test_one_in_the_replica_identity_never_stops_the_application(source, agent):
    formula = "g int GENERATED ALWAYS AS (n * 2)"
    tables = {
        "app.key": f"(n int, {formula} STORED PRIMARY KEY)",
        "app.key_full": f"(n int, {formula} STORED PRIMARY KEY)",
    }
    if source.version >= (18, 0):
        tables["app.virtual_full"] = f"(n int PRIMARY KEY, {formula} VIRTUAL)"
    for table, definition in tables.items():
        source.sql(f"CREATE TABLE {table} {definition}", f"INSERT INTO {table} VALUES (1), (2)")
        if table.endswith("full"):
            source.sql(f"ALTER TABLE {table} REPLICA IDENTITY FULL")
    agent.run("run", "--until-caught-up")
    for table in tables:
        source.sql(f"UPDATE {table} SET n = 3 WHERE n = 1", f"DELETE FROM {table} WHERE n = 2")
    agent.run("run", "--until-caught-up")
    failed = {table["name"] for table in agent.tables() if table["state"] == "failed"}
    assert failed == {"app.virtual_full" if source.version >= (18, 0) else "app.key"}
    assert "generated" in agent.table(*failed)["error"]
    require_equal(source, agent, ",".join(set(tables) - failed))
