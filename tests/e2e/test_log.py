"""XA transactions, lost events, and engines whose rows the binlog does not describe."""

import pymysql
import pytest

from lab import require_equal, until
from lab.sample import copies
from lab.workload import numbers


@pytest.fixture
def source(source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.t VALUES (0, 'first')",
        "CREATE TABLE app.bystander (id INT PRIMARY KEY)",
    )
    return source


def prepare(source, xid, *statements):
    source.sql(f"XA START {xid}", *statements, f"XA END {xid}", f"XA PREPARE {xid}")


def decide(source, statement):
    """The session that prepared it may take a moment to let go."""

    def refusal():
        try:
            source.sql(statement)
        except pymysql.MySQLError as error:
            return error
        return None

    until(refusal)


def test_prepared_transactions_outlast_the_agent_and_their_binlog(source, agent):
    agent.catch_up()
    big = f"INSERT INTO app.t SELECT n + 10, REPEAT('x', 1000) FROM {numbers(6000)}"
    prepare(source, "'big', 'branch', 7", big)
    prepare(source, "x'00ff'", "UPDATE app.t SET v = 'second' WHERE id = 0")
    prepare(source, "'undone'", "INSERT INTO app.t VALUES (1, 'never')")
    source.sql("FLUSH BINARY LOGS", "INSERT INTO app.bystander VALUES (1)")
    agent.catch_up()
    require_equal(source, agent)
    if not source.mariadb:  # which keeps the binlog of a prepared transaction
        source.purge()

    decide(source, "XA COMMIT x'00ff'")
    decide(source, "XA ROLLBACK 'undone'")
    agent.catch_up()
    require_equal(source, agent)
    decide(source, "XA COMMIT 'big', 'branch', 7")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.value("SELECT count(*) FROM app.t") == 6001
    assert copies(agent) == {"app.t": 1, "app.bystander": 1}
    assert agent.value("SELECT count(*) FROM _tailrace.parked") == 0


@pytest.mark.parametrize("outcome", ["COMMIT", "ROLLBACK"])
def test_a_transaction_prepared_before_the_first_start(source, agent, outcome):
    prepare(source, "'early'", "INSERT INTO app.t VALUES (1, 'early')")
    agent.start()
    agent.wait()
    require_equal(source, agent)
    decide(source, f"XA {outcome} 'early'")
    agent.wait()
    require_equal(source, agent)


def test_a_copy_between_prepare_and_commit(source, agent):
    agent.start()
    agent.wait()
    prepare(source, "'spans'", "INSERT INTO app.t VALUES (1, 'spans')")
    agent.wait()
    agent.call("resnapshot", "app.t")
    agent.wait()
    decide(source, "XA COMMIT 'spans'")
    agent.wait()
    require_equal(source, agent)
    assert copies(agent)["app.bystander"] == 1


def test_an_incident_leads_to_a_copy(source, agent):
    source.sql("CREATE TABLE app.flat (id INT PRIMARY KEY, v TEXT) ENGINE = MyISAM")
    agent.catch_up()
    source.sql("SET GLOBAL max_binlog_stmt_cache_size = 32768")
    with pytest.raises(pymysql.MySQLError):
        source.sql(f"INSERT INTO app.flat SELECT n, REPEAT('x', 1000) FROM {numbers(200)}")
    assert source.sql("SELECT count(*) FROM app.flat")[0][0] > 0
    agent.catch_up()
    require_equal(source, agent)
    assert "incident" in agent.output()


def test_an_engine_that_the_binlog_does_not_describe_fails_alone(source, agent):
    source.sql(
        "CREATE TABLE app.part (id INT PRIMARY KEY) ENGINE = MyISAM",
        "CREATE TABLE app.whole (id INT PRIMARY KEY) ENGINE = MERGE UNION = (app.part)",
    )
    agent.call("run", "--until-caught-up", expect=3)
    whole = agent.table("app.whole")
    assert whole["state"] == "failed"
    assert "exclude_tables" in whole["error"]
    require_equal(source, agent, "app.t, app.part")
