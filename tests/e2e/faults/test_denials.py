"""Changed passwords and revoked rights."""

import pytest
from steps import (
    drop_connections,
    end_sessions,
    failure,
    fill,
    require_unharmed,
    settle,
    started,
    write,
)

from lab import require_equal
from lab.sample import copies
from lab.workload import numbers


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
    quick.wait_for_output("(?s)app.t has failed.*app.t has failed")
    end_sessions(quick)
    source.sql("GRANT SELECT ON app.t TO cdc")
    settle(source, quick)
    assert copies(quick) == {"app.t": 2, "app.bag": 1}
    assert "gone from the source" not in quick.output()
    assert quick.value("SELECT count(*) FROM _tailrace.audit WHERE event = 'table_failed'") == 1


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


def add_audit_trigger(agent, condition, timing="IMMEDIATE"):
    """A user's trigger, which writes where the role may not whenever the condition holds."""
    agent.sql(
        f"""CREATE TABLE app.audit (id int);
        CREATE SEQUENCE app.calls;
        GRANT USAGE ON app.calls TO loader;
        CREATE FUNCTION app.note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF {condition} THEN INSERT INTO app.audit VALUES (NEW.id); END IF;
            RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER note AFTER INSERT ON app.t INITIALLY {timing}
            FOR EACH ROW EXECUTE FUNCTION app.note()"""
    )


def test_a_denial_that_is_over_before_the_agent_looks_heals(source, quick):
    add_audit_trigger(quick, "nextval('app.calls') = 1")
    for expected in (2, 3):
        quick.sql("SELECT setval('app.calls', 1, false)")
        write(source)
        quick.wait()
        assert copies(quick) == {"app.t": expected, "app.bag": 1}
        require_equal(source, quick)


def test_catching_up_outlasts_a_passing_denial_of_its_last_copy(source, agent):
    agent.catch_up()
    add_audit_trigger(agent, "nextval('app.calls') = 1")
    agent.sql("DELETE FROM app.t")
    agent.call("resnapshot", "app.t")
    agent.catch_up()
    assert copies(agent) == {"app.t": 3, "app.bag": 1}
    require_equal(source, agent)


def test_a_second_try_that_starts_again_is_still_the_last(source, proxied):
    fill(source, "t", 8)
    source.sql("FLUSH BINARY LOGS")
    agent = started(proxied("app.t"))
    add_audit_trigger(agent, "true")
    agent.to_source.stall_after(500_000)
    write(source)
    agent.to_source.wait_for_stall()
    agent.call("resnapshot", "app.t")
    agent.wait_for_output("needs a new copy: resnapshot")
    agent.to_source.resume()
    agent.run("wait", expect=3)
    assert copies(agent) == {"app.t": 3}


@pytest.mark.parametrize("timing", ["IMMEDIATE", "DEFERRED"])
def test_a_lasting_denial_elsewhere_costs_one_copy(source, quick, timing):
    add_audit_trigger(quick, "true", timing)
    write(source)
    quick.wait_for_output("(?s)app.t has failed.*app.t has failed")
    # The agent starts over from its checkpoint, and looks at each failed table's rights twice.
    quick.sql("REVOKE INSERT ON app.bag FROM loader")
    write(source)
    failure(quick, "app.bag", "Run GRANT INSERT")
    quick.sql("GRANT INSERT ON app.bag TO loader")
    settle(source, quick, "app.bag")
    failure(quick, "app.t", "run `tailrace resnapshot`")
    assert copies(quick) == {"app.t": 2, "app.bag": 2}
    quick.sql("GRANT INSERT ON app.audit TO loader")
    quick.call("resnapshot", "app.t")
    settle(source, quick)


def test_a_schema_that_refuses_a_new_table_is_asked_twice(source, quick):
    quick.sql("REVOKE CREATE ON SCHEMA app FROM loader")
    source.sql("CREATE TABLE app.fresh (id INT PRIMARY KEY)", "INSERT INTO app.fresh VALUES (1)")
    quick.run("wait", expect=3)
    failure(quick, "app.fresh", "Run GRANT USAGE, CREATE ON SCHEMA")
    assert copies(quick)["app.fresh"] == 2
    quick.sql("GRANT CREATE ON SCHEMA app TO loader")
    quick.call("resnapshot", "app.fresh")
    settle(source, quick)
