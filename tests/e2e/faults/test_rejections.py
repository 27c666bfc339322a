"""Rows that the warehouse rejects or bends."""

import pytest
from steps import failure, write

from lab import require_equal
from lab.sample import copies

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
    failure(agent, "app.t", "A column at the source")
