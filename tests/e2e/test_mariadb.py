"""What is MariaDB's own: its GTIDs across servers, its checks, and the tables it alone has."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import require_equal, until
from lab.findings import Findings, apply_fix

TABLE = "CREATE TABLE app.t (id INT PRIMARY KEY, v INT)"


@pytest.fixture(scope="module")
def pair(session_lab, start_mysql):
    servers = [start_mysql("--log-slave-updates", version="mariadb") for _ in range(2)]
    yield servers
    for server in servers:
        session_lab.discard(server)


@pytest.fixture
def source(pair):
    pair[1].sql("STOP SLAVE")
    pair[0].reset()
    pair[0].sql(TABLE, "INSERT INTO app.t VALUES (0, 0)")
    return pair[0]


@pytest.fixture
def replica(pair, source):
    server = pair[1]
    server.sql("RESET SLAVE ALL")
    server.reset()
    server.sql(
        "DROP DATABASE app",
        "RESET MASTER",
        "SET GLOBAL gtid_slave_pos = ''",
        f"CHANGE MASTER TO master_host = '127.0.0.1', master_port = {source.port}, "
        "master_user = 'root', master_use_gtid = slave_pos",
    )
    replicate(source, server)
    return server


def replicate(source, replica):
    """Let the replica catch up, and stop it there."""
    position = source.value("SELECT @@gtid_binlog_pos")
    waited = replica.sql("START SLAVE", f"SELECT MASTER_GTID_WAIT('{position}', 60)")
    assert waited == ((0,),)
    replica.sql("STOP SLAVE")


def write(server, *ids, domain=0):
    inserts = (f"INSERT INTO app.t VALUES ({n}, {server.port})" for n in ids)
    server.sql(f"SET gtid_domain_id = {domain}", *inserts)


def copies(agent):
    return [table["copies"] for table in agent.tables()]


def move(agent, old, new):
    agent.config.write_text(agent.config.read_text().replace(old.url, new.url))


def test_goes_on_by_gtid_on_a_replica(source, replica, agent):
    write(source, 1, domain=3)
    agent.catch_up()
    write(source, 2, 3)
    write(source, 4, domain=5)
    agent.catch_up()
    write(source, 5, domain=3)
    replicate(source, replica)
    write(replica, 6)
    move(agent, source, replica)
    versions = agent.sql("SELECT id, _cdc_version FROM app.t ORDER BY id")
    agent.catch_up()
    write(replica, 7, domain=5)
    agent.catch_up()
    require_equal(replica, agent)
    assert agent.sql("SELECT id, _cdc_version FROM app.t WHERE id < 5 ORDER BY id") == versions
    assert copies(agent) == [1]
    ends = replica.value("SELECT @@gtid_binlog_pos")
    assert set(agent.status()["position"].split(",")) == set(ends.split(","))


def test_a_diverged_replica_is_copied_again(source, replica, agent):
    write(source, 1)
    agent.catch_up()
    write(replica, 2, 3)
    move(agent, source, replica)
    agent.catch_up()
    assert "lacks transaction" in agent.output()
    require_equal(replica, agent)
    assert copies(agent) == [2]


def test_a_purge_is_a_gap_only_if_it_takes_unread_transactions(source, agent):
    agent.catch_up()
    source.sql("FLUSH BINARY LOGS")
    source.purge()
    write(source, 1)
    agent.catch_up()
    assert copies(agent) == [1]
    write(source, 2, domain=9)
    source.sql("FLUSH BINARY LOGS")
    source.purge()
    agent.catch_up()
    assert "purged" in agent.output()
    require_equal(source, agent)
    assert copies(agent) == [2]


def test_a_reset_binlog_that_reaches_the_same_gtid_and_offset(source, agent):
    source.sql("RESET MASTER")
    agent.catch_up()
    write(source, 1)
    agent.catch_up()
    source.sql("RESET MASTER")
    write(source, 2, 3)
    agent.catch_up()
    assert "reset" in agent.output()
    require_equal(source, agent)


def test_a_copy_waits_for_a_logged_transaction_to_commit(source, agent):
    """Waiting for a semi-synchronous replica holds a transaction between the two."""
    source.sql(
        "SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC",
        "SET GLOBAL rpl_semi_sync_master_timeout = 2000, GLOBAL rpl_semi_sync_master_enabled = ON",
    )
    before = source.value("SELECT @@gtid_binlog_pos")
    with ThreadPoolExecutor() as pool:
        written = pool.submit(write, source, 1)
        until(lambda: source.value("SELECT @@gtid_binlog_pos") == before and "not logged")
        agent.catch_up()
        written.result()
    require_equal(source, agent)


def test_a_system_versioned_table_fails_with_its_remedy(source, agent):
    agent.catch_up()
    source.sql("ALTER TABLE app.t ADD SYSTEM VERSIONING", "UPDATE app.t SET v = 1")
    agent.run("run", "--until-caught-up", expect=3)
    assert "DROP SYSTEM VERSIONING" in agent.tables()[0]["error"]


def test_the_fixes_mend_a_stock_server(lab, source):
    source.sql(
        "SET GLOBAL binlog_format = MIXED, GLOBAL binlog_expire_logs_seconds = 60",
        "REVOKE BINLOG MONITOR, REPLICATION SLAVE ON *.* FROM cdc",
        "CREATE ROLE reader",
        "GRANT REPLICATION SLAVE ON *.* TO reader",
        "GRANT reader TO cdc",
    )
    found = Findings(lab, source.url)
    found.one("version", "pass", "MariaDB 1")
    assert "BINLOG MONITOR" in found.one("grant_replication_client", "fail")["fix"]
    assert "DEFAULT ROLE" in found.one("grant_replication_slave", "fail")["fix"]
    assert {"binlog_format", "binlog_retention"} < found.problems()
    for finding in filter(lambda finding: finding["status"] != "pass", found.all):
        apply_fix(source, finding)
    assert not Findings(lab, source.url).problems()


def test_a_replica_is_asked_for_its_filters(lab, replica):
    replica.sql("SET GLOBAL replicate_ignore_table = 'app.t'")
    apply_fix(replica, Findings(lab, replica.url).one("replication_filters", "warn"))
    Findings(lab, replica.url).one("replication_filters", "fail", "app.t")
