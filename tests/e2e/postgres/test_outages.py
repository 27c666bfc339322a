"""Refusals by the source that an agent outlasts. Chaos has the faults that pass by themselves."""

from contextlib import closing

import psycopg2.extras
import pytest

from lab import require_equal, until

END_SESSIONS = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'cdc'"

pytestmark = pytest.mark.long


def start(source, agent):
    source.sql("CREATE TABLE app.t (id int PRIMARY KEY)", "INSERT INTO app.t VALUES (1)")
    agent.start()
    agent.wait()


def require_recovery(source, agent, copies=1):
    agent.wait()
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == copies


def test_the_role_loses_replication_for_a_while(source, agent):
    start(source, agent)
    source.sql("ALTER ROLE cdc NOREPLICATION", END_SESSIONS, "INSERT INTO app.t VALUES (2)")
    agent.wait_for_output("needs the REPLICATION attribute", 20)
    source.sql("ALTER ROLE cdc REPLICATION")
    require_recovery(source, agent)


def test_every_sender_is_taken_for_a_while(new_source, new_agent):
    source = new_source("-c max_wal_senders=1")
    agent = new_agent(source=source)
    start(source, agent)
    source.sql("ALTER ROLE cdc NOLOGIN", END_SESSIONS, "INSERT INTO app.t VALUES (2)")
    until(lambda: source.sql("SELECT pid FROM pg_stat_replication"))
    kind = psycopg2.extras.LogicalReplicationConnection
    with closing(psycopg2.connect(source.owner_url, connection_factory=kind)):
        source.sql("ALTER ROLE cdc LOGIN")
        agent.wait_for_output("max_wal_senders", 20)
    require_recovery(source, agent)


def test_select_is_needed_only_for_a_copy(source, agent):
    start(source, agent)
    source.sql("REVOKE SELECT ON app.t FROM app", END_SESSIONS, "INSERT INTO app.t VALUES (2)")
    require_recovery(source, agent)
    agent.call("resnapshot", "app.t")
    agent.wait_for_output("app.t has failed.*GRANT SELECT", 20)
    source.sql("GRANT SELECT ON app.t TO app", "INSERT INTO app.t VALUES (3)")
    until(lambda: agent.table("app.t")["state"] != "streaming")
    require_recovery(source, agent, copies=2)
