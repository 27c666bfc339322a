"""check-my-server on a source. Each fix that is SQL is run, and must mend what it is for."""

import socket
import struct
import threading
from contextlib import contextmanager, suppress
from urllib.parse import quote

import pytest

from lab.findings import Findings, apply_fix
from lab.support import free_port

TABLE = "CREATE TABLE app.t (id INT PRIMARY KEY, secret INT)"
NO_SELECT = "REVOKE SELECT ON app.* FROM cdc"
LOCK = 'snapshot = {{ lock = "{}"; }};'.format


@pytest.fixture
def check(lab, source):
    source.sql(TABLE)
    yield lambda *more, url=source.url, **named: Findings(lab, url, *more, **named)
    if source.version >= (8,):
        source.sql("RESET PERSIST")


@pytest.fixture
def mend(check, source):
    """Finds the problem, applies its fix, and sees it gone. Returns the finding."""

    def run(name, status, *words, tables="app.*", settings=""):
        finding = check(tables, settings).one(name, status, *words)
        apply_fix(source, finding)
        after = check(tables, settings)
        assert name not in after.problems(), (finding, after.all)
        return finding

    return run


def needs(server, *version):
    if server.version < version:
        pytest.skip(f"needs MySQL {version}")


def test_a_stock_server_passes_and_is_not_written_to(check, source):
    logs = source.sql("SHOW BINARY LOGS")
    found = check()
    assert found.problems() == (set() if source.gtid else {"gtid_mode", "snapshot_lock"})
    for name in ("connection", "version", "log_bin", "binlog_format", "grant_select", "tables"):
        found.one(name, "pass")
    assert source.sql("SHOW BINARY LOGS") == logs


def test_a_locked_table_does_not_hold_the_checks_up(check, source):
    source.sql("GRANT LOCK TABLES ON app.* TO cdc")
    with source.connect() as writer:
        writer.query("LOCK TABLES app.t WRITE")
        check().one("snapshot_lock", "pass", "LOCK TABLES")


def test_connection(check, source):
    away = f"127.0.0.1:{free_port()}"
    check(url=f"mysql://cdc@{away}").one("connection", "fail", away)
    refused = check(url=source.url.replace("secret-pw", "wrong-pw"))
    refused.one("connection", "fail", "error 1045")
    assert "wrong-pw" not in str(refused.all)
    for url in (source.url.replace("@", f"@{away},"), f"{source.url},{away}"):
        found = check(url=url)
        found.one("connection", "warn", away)
        found.one("log_bin", "pass")
        assert found.ok


def test_run_waits_for_a_server_but_not_for_a_password(new_agent, source):
    new_agent(source=source.url.replace("secret-pw", "wrong")).run("run", expect=3)
    agent = new_agent(source=f"mysql://cdc@127.0.0.1:{free_port()}")
    agent.start()
    agent.wait_for_output("cannot connect")
    agent.stop()


@contextmanager
def look_alike(version, comment):
    """Takes any login, and refuses every statement but the one for its comment."""

    def serve(listener):
        with suppress(OSError), listener.accept()[0] as peer, peer.makefile("rb") as reader:

            def send(number, *packets):
                for i, body in enumerate(packets, number):
                    peer.sendall(struct.pack("<I", len(body) | i << 24) + body)

            def receive():
                return reader.read(int.from_bytes(reader.read(4)[:3], "little"))

            flags = struct.pack("<HBHHB10x", 0x8201, 45, 2, 0x8, 21)
            salt = b"\1\0\0\0" + b"s" * 8 + b"\0" + flags + b"s" * 12 + b"\0"
            send(0, b"\n" + version.encode() + b"\0" + salt + b"mysql_native_password\0")
            receive()
            send(2, b"\0\0\0\2\0\0\0")
            column = b"\3def\0\0\0\1c\0\x0c" + struct.pack("<HIBHB2x", 45, 255, 253, 0, 0)
            end, row = b"\xfe\0\0\2\0", bytes([len(comment)]) + comment.encode()
            while query := receive():
                if comment and b"@@version_comment" in query:
                    send(1, b"\1", column, end, row, end)
                else:
                    send(1, b"\xff\x28\x04#42000not understood")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        yield f"mysql://cdc@127.0.0.1:{listener.getsockname()[1]}"


@pytest.mark.parametrize(
    ("version", "comment", "name", "word"),
    [
        ("8.0.11-TiDB-v7.5.0", "", "flavour", "TiDB"),
        ("8.0.30-Vitess", "Version: 19.0.4", "flavour", "Vitess"),
        ("5.7.32", "SingleStoreDB source distribution", "flavour", "SingleStore"),
        ("5.5.30", "(ProxySQL Admin Module)", "flavour", "ProxySQL"),
        ("5.5.5-10.4.6-MariaDB", "Debian 10", "version", "MariaDB 10.4.6"),
        ("5.6.51-log", "MySQL Community Server (GPL)", "version", "5.6.51"),
        ("8.0.33", "", "connection", "not understood"),
    ],
)
def test_other_servers_are_refused_by_name(lab, version, comment, name, word):
    with look_alike(version, comment) as url:
        Findings(lab, url).one(name, "fail", word)


@pytest.mark.parametrize(
    ("variable", "value", "name", "status"),
    [
        ("binlog_format", "MIXED", "binlog_format", "fail"),
        ("binlog_row_image", "MINIMAL", "binlog_row_image", "fail"),
        ("binlog_expire_logs_seconds", 86399, "binlog_retention", "warn"),
    ],
)
def test_settings(mend, source, variable, value, name, status):
    if not source.sql(f"SHOW VARIABLES LIKE '{variable}'"):
        pytest.skip(f"this version has no {variable}")
    source.sql(f"SET GLOBAL {variable} = {value}")
    mend(name, status, variable, str(value))


def test_retention_that_is_long_enough(check, source):
    needs(source, 8, 0, 29)
    for seconds, purge in ((86400, "ON"), (0, "ON"), (60, "OFF")):
        source.sql(
            f"SET GLOBAL binlog_expire_logs_seconds = {seconds}",
            f"SET GLOBAL binlog_expire_logs_auto_purge = {purge}",
        )
        check().one("binlog_retention", "pass")


@pytest.mark.parametrize(
    "grant",
    ["SELECT ON mysql.rds_configuration", "EXECUTE ON PROCEDURE mysql.rds_show_configuration"],
)
def test_retention_on_a_stand_in_for_rds(check, mend, source, grant):
    source.sql(
        "CREATE TABLE mysql.rds_configuration (name VARCHAR(100), value VARCHAR(100))",
        "INSERT mysql.rds_configuration VALUES ('other', 0), ('binlog retention hours', NULL)",
        "CREATE PROCEDURE mysql.rds_show_configuration() SELECT * FROM rds_configuration",
        "CREATE PROCEDURE mysql.rds_set_configuration(n VARCHAR(100), v INT)"
        " UPDATE rds_configuration SET value = v WHERE name = n",
        f"GRANT {grant} TO cdc",
    )
    try:
        mend("binlog_retention", "warn", "binlog retention hours", "NULL")
        check().one("tables", "pass")
        source.sql("CALL mysql.rds_set_configuration('binlog retention hours', 23)")
        mend("binlog_retention", "warn", "23 hours")
    finally:
        source.sql(
            "DROP TABLE mysql.rds_configuration",
            "DROP PROCEDURE mysql.rds_show_configuration",
            "DROP PROCEDURE mysql.rds_set_configuration",
        )


@pytest.mark.parametrize(
    ("privilege", "scope"),
    [("REPLICATION SLAVE", "*.*"), ("REPLICATION CLIENT", "*.*"), ("SELECT", "app.*")],
)
def test_each_grant(mend, source, privilege, scope):
    source.sql(f"REVOKE {privilege} ON {scope} FROM cdc")
    named = (
        privilege.replace("REPLICATION CLIENT", "BINLOG MONITOR") if source.mariadb else privilege
    )
    finding = mend("grant_" + privilege.lower().replace(" ", "_"), "fail", named)
    assert finding["fix"].endswith(" TO 'cdc'@'%';")


def test_fixes_quote_awkward_names(check, source):
    source.sql(
        "CREATE USER `o'b\\@``%s`@`127.0.0.%` IDENTIFIED BY 'pw'",
        "CREATE DATABASE `a_``%'b`",
        "CREATE DATABASE `ax``y'b`",
        "CREATE TABLE `a_``%'b`.`k``%n` (n INT)",
        "CREATE TABLE `ax``y'b`.t (n INT)",
    )
    user = quote("o'b\\@`%s", safe="")
    url = source.url.replace("cdc:secret-pw", f"{user}:pw")
    for _ in range(2):  # The table is only seen once it is granted.
        for finding in check("`a_``%'b`.*", url=url).all:
            if finding["status"] != "pass" and finding["name"] != "gtid_mode":
                apply_fix(source, finding)
    assert check("`a_``%'b`.*", url=url).problems() <= {"gtid_mode"}
    check("`ax``y'b`.*", url=url).one("grant_select", "fail")


@pytest.mark.parametrize("mandatory", [False, True])
def test_grants_through_a_role(check, mend, source, mandatory):
    needs(source, 8)
    if source.sql("SHOW VARIABLES LIKE 'activate_mandatory_roles'"):
        source.sql("SET GLOBAL activate_mandatory_roles = OFF")
    source.sql(
        "REVOKE ALL, GRANT OPTION FROM cdc",
        "CREATE ROLE reader, inner_role",
        "GRANT SELECT ON app.* TO reader",
        "GRANT REPLICATION SLAVE, REPLICATION CLIENT, FLUSH_TABLES ON *.* TO inner_role",
        "GRANT inner_role TO reader",
        "SET GLOBAL mandatory_roles = 'reader'" if mandatory else "GRANT reader TO cdc",
    )
    failed = check("app.*", LOCK("global")).named(status="fail")
    assert len(failed) == 4
    assert {f["fix"] for f in failed} == {"SET DEFAULT ROLE `reader`@`%` TO 'cdc'@'%';"}
    mend("grant_select", "fail")
    assert check("app.*", LOCK("global")).ok


def test_grants_through_wildcards(check, mend, source):
    source.sql(NO_SELECT, "GRANT SELECT ON `a\\_p`.* TO cdc")
    check().one("grant_select", "fail")
    source.sql("GRANT SELECT ON `a_p%`.* TO cdc")
    check().one("grant_select", "pass")
    mend("snapshot_lock", "fail", "LOCK TABLES", settings=LOCK("tables"))
    check().one("grant_select", "pass")


def test_all_privileges_and_a_partial_revoke(check, mend, source):
    source.sql("REVOKE ALL, GRANT OPTION FROM cdc", "GRANT ALL ON *.* TO cdc")
    assert check("app.*", LOCK("global")).ok
    check().one("snapshot_lock", "pass", "LOCK TABLES")
    needs(source, 8, 0, 16)
    source.sql("SET GLOBAL partial_revokes = ON", "REVOKE SELECT, LOCK TABLES ON app.* FROM cdc")
    try:
        mend("grant_select", "fail", "app.t")
        mend("snapshot_lock", "fail", settings=LOCK("tables"))
    finally:
        source.sql("DROP USER cdc")


def test_table_level_select(check, mend, source):
    source.sql(NO_SELECT, "CREATE TABLE app.u LIKE app.t", "GRANT SELECT ON app.t TO cdc")
    check("app.t").one("grant_select", "pass")
    assert "GRANT SELECT ON `app`.`u`" in check("app.t,app.u").one("tables", "warn")["fix"]
    source.sql("GRANT INSERT ON app.u TO cdc")
    check("app.t,app.u").one("grant_select", "fail", "app.u")
    source.sql("REVOKE INSERT ON app.u FROM cdc")
    mend("grant_select", "warn", "app.*", "invisible")


def test_column_level_select(check, mend, source):
    source.sql(NO_SELECT, "GRANT SELECT (id) ON app.t TO cdc")
    check().one("grant_select_columns", "fail", "app.t")
    source.sql("GRANT SELECT (secret) ON app.t TO cdc")
    mend("grant_select_columns", "fail", "app.t", tables="app.t")


def test_run_goes_on_past_a_failure_of_one_table(new_agent, source):
    source.sql(TABLE, "CREATE TABLE app.u LIKE app.t", NO_SELECT)
    source.sql("GRANT SELECT (id, secret) ON app.t TO cdc", "GRANT SELECT ON app.u TO cdc")
    agent = new_agent()
    agent.run("run", "--until-caught-up", expect=3)
    assert [agent.table(name)["state"] for name in ("app.t", "app.u")] == ["failed", "streaming"]


def test_patterns_that_match_nothing(check, source):
    source.sql("CREATE VIEW app.v AS SELECT 1", "CREATE TABLE app.x LIKE app.t")
    found = check("app.t,app.T,APP.*,app.v,app.x,app.later,other.*", 'exclude_tables = "app.x";')
    assert found.ok
    fixes = [f["fix"] for f in found.named("tables", "warn")]
    wanted = ['"app.t"', '"app.*"', "view", "exclude_tables", "create", "GRANT SELECT ON `other`.*"]
    assert [word in fix for word, fix in zip(wanted, fixes, strict=True)] == [True] * 6, fixes


def test_a_suggested_name_can_be_pasted(check, source):
    source.sql("CREATE TABLE app.`Order items` LIKE app.t")
    suggestion = check("app.`order items`").one("tables", "warn")["fix"].split('"')[1]
    check(suggestion).one("tables", "pass", "1 table")


def test_keys(check, mend, source):
    source.sql(
        "CREATE TABLE app.by_unique (a INT NOT NULL, b INT, UNIQUE (a), UNIQUE (b))",
        "CREATE TABLE app.nullable (a INT NOT NULL, b INT, UNIQUE (a, b), KEY (a))",
        "CREATE TABLE app.T (a INT)",
        "CREATE TABLE app.prefix (a VARCHAR(9) NOT NULL, UNIQUE (a(3)))",
        "CREATE TABLE app.primary_prefix (a VARCHAR(9), PRIMARY KEY (a(3)))",
    )
    finding = mend("table_keys", "warn", "app.nullable", "app.T", "app.prefix")
    assert finding["fix"].count("ALTER TABLE") == 3


def test_a_hidden_generated_key_is_a_key(check, source):
    needs(source, 8, 0, 30)
    source.sql(
        "SET GLOBAL show_gipk_in_create_table_and_information_schema = OFF",
        "SET sql_generate_invisible_primary_key = ON",
        "CREATE TABLE app.generated (a INT)",
    )
    check().one("table_keys", "pass")


def test_many_tables_share_one_finding(check, source):
    source.sql(*(f"CREATE TABLE app.keyless{n} (a INT)" for n in range(12)))
    assert check().one("table_keys", "warn", "and 2 more")["fix"].count("ALTER TABLE") == 12


def test_cascades(check, source):
    child = "CREATE TABLE app.{} (id INT PRIMARY KEY, p INT, FOREIGN KEY (p) REFERENCES t (id) {})"
    source.sql(child.format("plain", ""), child.format("nulled", "ON UPDATE SET NULL"))
    source.sql(child.format("deleted", "ON DELETE CASCADE"))
    check().one("foreign_key_cascades", "pass", "app.nulled", "app.deleted")
    assert "cascade_lock" not in check("app.t,app.plain").problems()
    if source.gtid:
        assert "LOCK TABLES" in check().one("cascade_lock", "warn", "app.nulled")["fix"]
    if source.version[0] == 9:  # which logs its cascades
        return
    source.sql("CREATE DATABASE other", "CREATE TABLE other.t (id INT PRIMARY KEY)")
    source.sql(child.format("far", "ON DELETE CASCADE").replace(" t ", " other.t "))
    source.sql(child.format("leaf", "ON DELETE CASCADE").replace(" t ", " deleted "))
    check("app.leaf").one("foreign_key_cascades", "warn", "not captured: app.deleted")
    source.sql(check("app.far").one("foreign_key_cascades", "warn", "other.t")["fix"])
    check("app.far").one("foreign_key_cascades", "pass", "app.far")


@pytest.mark.not_mariadb("its GTIDs cannot be off")
def test_a_server_with_everything_wrong(lab, source, new_mysql):
    """One server serves for all the cases that need a restart or GTIDs off."""
    server = new_mysql("--binlog-ignore-db=app", "--log-slave-updates=OFF", gtid=False)
    server.create_database("crm")
    server.sql(TABLE, "CREATE TABLE crm.t LIKE app.t", "CREATE TABLE crm.u LIKE app.t")
    source.sql(TABLE)

    def check(tables="crm.*", settings=""):
        return Findings(lab, server.url, tables, settings)

    assert "binlog-ignore-db = app" in check("*.*").one("binlog_filters", "fail", "app.*")["fix"]
    check().one("binlog_filters", "warn", "DDL")
    spare = Findings(lab, f"{source.url},127.0.0.1:{server.port}")
    spare.one("binlog_filters", "warn", f"127.0.0.1:{server.port}", "app.*")
    assert spare.ok

    check().one("snapshot_lock", "warn", "FLUSH TABLES WITH READ LOCK")
    check(settings=LOCK("none")).one("snapshot_lock", "fail", "GTIDs")
    server.sql("REVOKE RELOAD ON *.* FROM cdc")
    apply_fix(server, check().one("snapshot_lock", "fail", "LOCK TABLES", "RELOAD"))
    check().one("snapshot_lock", "pass", "LOCK TABLES")
    apply_fix(server, check(settings=LOCK("global")).one("snapshot_lock", "fail", "RELOAD"))
    check(settings=LOCK("global")).one("snapshot_lock", "pass")
    apply_fix(server, check().one("gtid_mode", "warn"))
    check("app.*").one("snapshot_lock", "pass", "no lock")

    check().one("log_replica_updates", "pass")
    change = "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = {}"
    if server.version < (8, 0, 23):
        change = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = {}"
    server.sql(change.format(source.port))
    server.sql("CHANGE REPLICATION FILTER REPLICATE_WILD_IGNORE_TABLE = ('c%.u')")
    found = check()
    assert "_updates = ON" in found.one("log_replica_updates", "fail")["fix"]
    assert "crm.t" not in found.one("replication_filters", "fail", "crm.u")["detail"]

    server.stop()
    server.start("--log-slave-updates=ON", "--binlog-do-db=app", "--skip-slave-start")
    found = check()
    found.one("log_replica_updates", "pass", "is a replica")
    assert "binlog-do-db = crm" in found.one("binlog_filters", "fail")["fix"]

    server.stop()
    server.command = [w for w in server.command if not w.startswith(("--log-bin", "--binlog-"))]
    server.start("--skip-log-bin", "--skip-slave-start")
    assert "my.cnf" in check().one("log_bin", "fail")["fix"]


@pytest.mark.long
def test_fixes_for_mysql_5_7(lab, new_mysql):
    server = new_mysql("--server-id=0", "--binlog-format=STATEMENT", version="5.7", gtid=False)
    server.sql("CREATE TABLE app.keyless (a INT)")
    found = Findings(lab, server.url)
    assert "my.cnf" in found.one("binlog_format", "fail")["fix"]
    assert len(found.problems()) == 5
    for finding in found.named(status="fail") + found.named(status="warn"):
        apply_fix(server, finding)
    assert not Findings(lab, server.url).problems()
