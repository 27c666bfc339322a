"""The harness itself: the other tests mean nothing unless it notices what is wrong."""

import pytest

from lab import difference


@pytest.mark.parametrize(
    "damage, finding",
    [
        ("UPDATE app.t SET f = 0.10000001", "1 rows missing"),
        ("UPDATE app.t SET s = 'a '", "1 rows missing"),
        ("UPDATE app.t SET j = '[\"1\"]'", "1 rows missing"),
        ("INSERT INTO app.t TABLE app.t", "1 extra"),
        ("ALTER TABLE app.t ALTER id TYPE bigint", "columns wanted"),
        ("DROP TABLE app.t", "columns wanted"),
    ],
)
def test_oracle_finds(source, agent, damage, finding):
    row = "INSERT INTO app.t VALUES (1, 0.1, 'a', '[1]')"
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY, f FLOAT, s TEXT, j JSON)", row)
    agent.sql(f"CREATE SCHEMA app CREATE TABLE t (id int, f real, s text, j jsonb); {row}")
    assert difference(source, agent) is None
    agent.sql(damage)
    assert finding in difference(source, agent)


def test_reset_undoes_a_test(source):
    state = "SELECT @@binlog_format, @@time_zone, @@max_connections, COUNT(*) FROM mysql.user"
    before = source.sql(state)
    source.create_database("left_over")
    source.sql(
        "CREATE USER stranger",
        "CREATE TABLE app.t (id INT PRIMARY KEY)",
        "SET GLOBAL binlog_format = 'MIXED', GLOBAL time_zone = '+01:00'",
        "SET GLOBAL max_connections = 99",
        "XA START 'a', 'b'",
        "INSERT INTO app.t VALUES (1)",
        "XA END 'a', 'b'",
        "XA PREPARE 'a', 'b'",
    )
    source.reset()
    assert source.sql(state) == before
    assert source.databases() == ["app"]
    assert source.sql("SHOW TABLES FROM app") == ()
