"""`check-my-server` on a PostgreSQL source. Each fix is run exactly as it is printed."""

import json
import socket
import struct
import subprocess
import threading
from contextlib import closing, suppress

import psycopg2
import psycopg2.extras
import pytest

from lab import PgSource, require_equal, until
from lab.findings import Finding, Findings

TABLE = "CREATE TABLE app.t (id int PRIMARY KEY, v int); INSERT INTO app.t VALUES (1, 1)"
UNLIMITED = {"max_slot_wal_keep_size"}


def apply_fix(source: PgSource, finding: Finding) -> None:
    """Paste it into a superuser's psql."""
    psql = [source.bin / "psql", "-qX", "-v", "ON_ERROR_STOP=1", source.owner_url]
    subprocess.run(psql, input=finding["fix"], text=True, check=True, stdout=subprocess.DEVNULL)


def hold_a_sender(source: PgSource):
    factory = psycopg2.extras.LogicalReplicationConnection
    return closing(psycopg2.connect(source.owner_url, connection_factory=factory))


def test_a_ready_server_passes_and_is_left_as_it_was(lab, source):
    source.sql(TABLE, "CREATE VIEW app.v AS SELECT 1", 'CREATE TABLE app."Up" (i int PRIMARY KEY)')
    found = Findings(lab, source.url)
    assert found.ok
    assert found.problems() == UNLIMITED
    assert {f["name"] for f in found.named(status="pass")} >= {
        "version",
        "wal_level",
        "replication",
        "max_replication_slots",
        "max_wal_senders",
        "replica_identity",
        "row_security",
        "publication",
    }
    assert (source.slots(), source.sql("SELECT 1 FROM pg_publication")) == ([], [])

    misses = Findings(lab, source.url, "app.up, app.v, src.*, app.t", 'exclude_tables = "app.t";')
    details = [finding["detail"] for finding in misses.named("tables", "warn")]
    words = ["app.Up", "is a view", "schema.table", "exclude_tables"]
    assert all(word in detail for word, detail in zip(words, details, strict=True))

    refused = Findings(lab, source.url.replace("secret-pw", "wrong-pw"))
    assert "password" in refused.one("connection", "fail")["fix"]
    assert "wrong-pw" not in str(refused.all)


def test_one_round_of_fixes_is_enough_for_tables_in_public(source, new_agent):
    source.sql(
        "CREATE TABLE public.t (id int PRIMARY KEY); INSERT INTO public.t VALUES (1)",
        "ALTER TABLE public.t ENABLE ROW LEVEL SECURITY",
        "REVOKE app FROM cdc",
    )
    agent = new_agent("public.*")
    checks = json.loads(agent.call("check-my-server", "--json", expect=3))["checks"]
    found = {check["name"]: check for check in checks if check["status"] != "pass"}
    del found["max_slot_wal_keep_size"]
    assert set(found) == {"grant_select", "row_security", "publication", "warehouse_schema"}
    agent.sql(found.pop("warehouse_schema")["fix"])
    for finding in found.values():
        apply_fix(source, finding)
    assert " 1 warning," in agent.call("check-my-server")
    agent.catch_up()
    assert agent.sql("SELECT id FROM public.t") == [(1,)]


def test_a_locked_table_does_not_hold_the_checks_up(lab, source):
    source.sql(
        TABLE, "CREATE TABLE app.g (i int, g int GENERATED ALWAYS AS (i) STORED PRIMARY KEY)"
    )
    with closing(source.connect()) as holder:
        holder.cursor().execute("BEGIN; LOCK app.t, app.g")
        Findings(lab, source.url).one("publication", "pass")


def test_each_setting_has_a_fix_that_works(lab, new_source, new_agent):
    source = new_source()
    source.sql(
        TABLE,
        "ALTER ROLE cdc NOREPLICATION",
        "REVOKE CREATE ON DATABASE src FROM cdc",
        "ALTER SYSTEM SET wal_level = replica",
        "ALTER SYSTEM SET max_replication_slots = 1",
        "ALTER SYSTEM SET max_wal_senders = 1",
        "SELECT pg_create_physical_replication_slot('other')",
    )
    wrong = {"wal_level", "replication", "publication", "max_replication_slots", "max_wal_senders"}
    if source.version >= (18, 0):
        source.sql("ALTER SYSTEM SET idle_replication_slot_timeout = '1h'")
        wrong.add("idle_replication_slot_timeout")
    source.restart()
    agent = new_agent(source=source)
    with hold_a_sender(source):
        found = Findings(lab, source.url)
        assert "ALTER SYSTEM SET wal_level" in agent.run("run", expect=3).stderr
    assert found.problems() == wrong | UNLIMITED
    assert source.slots() == ["other"]
    for name in found.problems():
        apply_fix(source, found.named(name)[0])
    source.restart()
    with hold_a_sender(source):
        assert Findings(lab, source.url).problems() == set()
        agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_stream_may_use_the_last_slot_and_sender(new_source, new_agent):
    source = new_source("-c max_replication_slots=1", "-c max_wal_senders=1")
    source.sql(TABLE)
    agent = new_agent(source=source)
    agent.start()
    agent.wait()
    agent.call("check-my-server")
    agent.stop()
    until(lambda: source.sql("SELECT 1 FROM pg_stat_replication"))
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_rare_settings_are_warned_of(lab, source):
    source.sql("CREATE DATABASE raw ENCODING SQL_ASCII LOCALE 'C' TEMPLATE template0")
    Findings(lab, source.url.replace("/src", "/raw")).one("encoding", "warn")
    for names, warned in [("ANY 1 (a, b)", False), ("FIRST 1 (a,*)", True), ('"Tailrace"', True)]:
        source.sql(f"ALTER SYSTEM SET synchronous_standby_names = '{names}'")
        source.restart()
        assert bool(Findings(lab, source.url).named("synchronous_standby_names")) == warned
    source.sql("ALTER SYSTEM RESET ALL")
    source.restart()


def test_each_table_has_a_fix_that_works(lab, source, agent):
    partitions = "; ".join(
        f"CREATE TABLE app.many_{i} PARTITION OF app.many FOR VALUES IN ({i})" for i in range(5)
    )
    source.sql(
        TABLE,
        'CREATE TABLE app."No ""key"". é" (v int)',
        'CREATE TABLE app.uniq (v int NOT NULL); CREATE UNIQUE INDEX "U q" ON app.uniq (v)',
        "CREATE TABLE app.nothing (v int PRIMARY KEY)",
        "ALTER TABLE app.nothing REPLICA IDENTITY NOTHING",
        "CREATE TABLE app.deferred (v int PRIMARY KEY DEFERRABLE)",
        "CREATE TABLE app.gone (v int NOT NULL); CREATE UNIQUE INDEX i ON app.gone (v)",
        "ALTER TABLE app.gone REPLICA IDENTITY USING INDEX i; DROP INDEX app.i",
        f"CREATE TABLE app.many (v int) PARTITION BY LIST (v); {partitions}",
        "CREATE TABLE app.local (v int, id int) PARTITION BY LIST (v)",
        "CREATE TABLE app.local_1 PARTITION OF app.local (PRIMARY KEY (id)) DEFAULT",
        "CREATE UNLOGGED TABLE app.unlogged (v int PRIMARY KEY)",
        "CREATE TABLE app.secure (v int PRIMARY KEY)",
        "ALTER TABLE app.secure ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "INSERT INTO app.local VALUES (1, 1)",
    )
    names = ['"No ""key"". é"', "uniq", "nothing", "deferred", "gone", "many", "unlogged", "secure"]
    source.sql(*(f"INSERT INTO app.{name} VALUES (1)" for name in names))
    updates = [f"UPDATE app.{name} SET v = v + 1" for name in [*names, "local"]]

    found = Findings(lab, source.url)
    identity = found.one("replica_identity", "fail", "app.uniq", "app.many", "app.deferred")
    assert 'app.uniq REPLICA IDENTITY USING INDEX "U q";' in identity["fix"]
    assert "app.nothing REPLICA IDENTITY DEFAULT;" in identity["fix"]
    found.one("table_keys", "fail", "app.local")
    found.one("table_storage", "fail", "app.unlogged")
    found.one("row_security", "fail", "app.secure")

    agent.run("run", "--until-caught-up", expect=3)
    assert [t["name"] for t in agent.tables() if t["state"] != "failed"] == ["app.t"]
    assert "ALTER TABLE app.gone REPLICA IDENTITY FULL;" in agent.table("app.gone")["error"]
    assert source.sql("SELECT tablename FROM pg_publication_tables") == [("t",)]
    source.sql(*updates)

    for finding in found.named(status="fail"):
        apply_fix(source, finding)
    assert Findings(lab, source.url).problems() == UNLIMITED
    agent.catch_up()
    source.sql(*updates)
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_generated_columns_in_an_identity(lab, source, agent):
    """Version 18 refuses updates where it cannot publish one; the others leave it out."""
    twice = "g int GENERATED ALWAYS AS (v * 2)"
    source.sql(
        f"CREATE TABLE app.keyed (v int, {twice} STORED PRIMARY KEY)",
        "INSERT INTO app.keyed VALUES (1)",
    )
    if source.version >= (18, 0):
        source.sql(
            f"CREATE TABLE app.virtual (v int, {twice} VIRTUAL)",
            "ALTER TABLE app.virtual REPLICA IDENTITY FULL; INSERT INTO app.virtual VALUES (1)",
        )
        finding = Findings(lab, source.url).one("replica_identity", "fail", "app.virtual")
        agent.run("run", "--until-caught-up", expect=3)
        source.sql("UPDATE app.virtual SET v = 2")
        finding["fix"] = finding["fix"].replace("...", "v")
    else:
        finding = Findings(lab, source.url).one("table_keys", "fail", "app.keyed")
    apply_fix(source, finding)
    agent.catch_up()
    source.sql("UPDATE app.keyed SET v = 5")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_the_least_privileges(lab, source, new_agent):
    """REPLICATION and SELECT, with a publication that a superuser has made as the fix says."""
    source.sql(
        TABLE,
        "CREATE TABLE app.keyless (v int); INSERT INTO app.keyless VALUES (1)",
        "REVOKE app FROM cdc",
        "REVOKE CREATE ON DATABASE src FROM cdc",
    )
    agent = new_agent(stream="default")
    agent.run("run", expect=3)
    assert source.slots() == []
    found = Findings(lab, source.url)
    assert "keyless" not in found.one("publication", "fail", "app.t")["fix"]
    for name in ["grant_select", "replica_identity", "publication"]:
        apply_fix(source, found.one(name, "fail"))
    agent.run("run", "--until-caught-up", expect=3)
    assert "ADD TABLE" in agent.table("app.keyless")["error"]

    apply_fix(source, Findings(lab, source.url).one("publication", "fail", "app.keyless"))
    agent.catch_up()
    source.sql("UPDATE app.t SET v = 2; UPDATE app.keyless SET v = 2")
    agent.call("resnapshot", "--all")
    agent.catch_up()
    require_equal(source, agent)
    agent.call("drop-stream", "--yes")
    assert (source.slots(), source.sql("SELECT 1 FROM pg_publication")) == ([], [])


@pytest.mark.long
def test_a_publication_that_was_tampered_with(lab, source, new_agent):
    source.sql(TABLE)
    agent = new_agent(stream="default")
    agent.catch_up()
    alter = "ALTER PUBLICATION tailrace_default_pub"
    source.sql(f"{alter} SET TABLE app.t WHERE (id > 1)", f"{alter} OWNER TO postgres")
    source.sql("UPDATE app.t SET v = 2")
    agent.run("run", "--until-caught-up", expect=3)
    found = Findings(lab, source.url)
    apply_fix(source, found.one("publication_filter", "fail", "app.t"))
    apply_fix(source, found.one("publication", "warn", "does not own"))
    assert Findings(lab, source.url).problems() == UNLIMITED
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_what_can_only_be_left_out(lab, source, agent):
    source.sql(
        TABLE,
        "CREATE FOREIGN DATA WRAPPER none; CREATE SERVER away FOREIGN DATA WRAPPER none",
        "CREATE TABLE app.p (i int) PARTITION BY LIST (i)",
        "CREATE FOREIGN TABLE app.far PARTITION OF app.p DEFAULT SERVER away",
        "CREATE TABLE app.bare (); ALTER TABLE app.bare REPLICA IDENTITY FULL",
    )
    finding = Findings(lab, source.url).one("table_storage", "fail", "app.far", "app.bare")
    assert '"app.p" to exclude_tables' in finding["fix"]
    agent.run("run", "--until-caught-up", expect=3)
    states = {table["name"]: table["state"] for table in agent.tables()}
    assert states == {"app.t": "streaming", "app.p": "failed", "app.bare": "failed"}


def test_streams_whose_names_fold_alike_are_refused(lab, source, new_agent):
    source.sql(TABLE, "CREATE DATABASE other", "GRANT CREATE ON DATABASE other TO cdc")
    first = new_agent(stream="My-shop")
    first.catch_up()
    second = new_agent(stream="my_shop")
    assert "My-shop" in second.run("run", expect=3).stderr
    second.run("drop-stream", "--yes")
    elsewhere = Findings(lab, source.url.replace("/src", "/other"), settings='stream = "MY_SHOP";')
    elsewhere.one("stream_name", "fail", "tailrace_my_shop", "database src")

    source.sql("UPDATE app.t SET v = 2")
    first.catch_up()
    require_equal(source, first)
    assert first.table("app.t")["copies"] == 1


def message(kind: bytes, body: bytes) -> bytes:
    return kind + struct.pack("!i", len(body) + 4) + body


def pose(listener: socket.socket, parameters: dict[str, str], version: str) -> None:
    """Let one client in, and answer its one query."""
    ready = message(b"Z", b"I")
    with suppress(OSError), listener.accept()[0] as client:
        client.recv(4096)
        told = {"in_hot_standby": "off", "default_transaction_read_only": "off", **parameters}
        greeting = b"".join(message(b"S", f"{k}\0{v}\0".encode()) for k, v in told.items())
        client.sendall(message(b"R", bytes(4)) + greeting + ready)
        client.recv(4096)
        client.sendall(
            message(b"T", b"\0\1version\0" + struct.pack("!ihihih", 0, 0, 25, -1, -1, 0))
            + message(b"D", struct.pack("!hi", 1, len(version)) + version.encode())
            + message(b"C", b"SELECT 1\0")
            + ready
        )
        client.recv(4096)


@pytest.mark.parametrize(
    ("parameters", "version", "check", "words"),
    [
        ({"server_version": "13.0.0"}, "CockroachDB CCL v24.1.0", "flavour", "CockroachDB"),
        ({"server_version": "18.0.0", "crdb_version": "v26"}, "", "flavour", "CockroachDB"),
        ({"server_version": "15.2"}, "PostgreSQL 15.2-YB-2.25.0.0-b0", "flavour", "YugabyteDB"),
        ({"server_version": "11.2-YB-2.20.1.0-b0"}, "", "flavour", "YugabyteDB"),
        ({"server_version": "14.9"}, "PostgreSQL 14.9", "version", "14.9 is too old"),
    ],
)
def test_other_products_are_refused_by_name(lab, parameters, version, check, words):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=pose, args=(listener, parameters, version), daemon=True).start()
        port = listener.getsockname()[1]
        url = f"postgresql://cdc@127.0.0.1:{port}/src?sslmode=disable&gssencmode=disable"
        Findings(lab, url).one(check, "fail", words)
