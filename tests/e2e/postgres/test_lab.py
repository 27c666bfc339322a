"""The source's reset and its oracle, which every other test here relies on."""

from lab import difference


def test_reset_leaves_nothing_behind(source):
    source.sql(
        "CREATE TABLE app.t (id int)",
        "CREATE ROLE other",
        "SELECT pg_create_logical_replication_slot('left', 'pgoutput')",
        "ALTER SYSTEM SET max_wal_senders = 3",
        "BEGIN; INSERT INTO app.t VALUES (1); PREPARE TRANSACTION 'left'",
    )
    source.restart()
    source.reset()
    assert source.slots() == []
    assert source.sql(
        "SELECT to_regclass('app.t'), to_regrole('other'), current_setting('max_wal_senders')"
    ) == [(None, None, "10")]


def test_the_oracle_sees_a_value_a_repeat_and_a_type(source, agent):
    row = "INSERT INTO app.t VALUES (1.50, 'sad', '{1,NULL}')"
    source.sql(
        "CREATE TYPE app.mood AS ENUM ('sad')",
        "CREATE DOMAIN app.list AS int[]",
        "CREATE TABLE app.t (n numeric, m app.mood, a app.list)",
        row,
    )
    agent.sql(f"CREATE SCHEMA app; CREATE TABLE app.t (n numeric, m text, a int[]); {row}")
    assert difference(source, agent) is None
    agent.sql(row)
    assert "0 rows missing [], 1 extra" in difference(source, agent)
    agent.sql("UPDATE app.t SET n = 1.5")
    assert "1 rows missing" in difference(source, agent)
    agent.sql("ALTER TABLE app.t ALTER a TYPE bigint[]")
    assert "columns wanted [('a', 'integer[]')]" in difference(source, agent)
