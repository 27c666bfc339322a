"""TLS to the source, in each mode, and to the warehouse, with certificates made here."""

import re
import shutil

import pytest

from lab import Agent, Lab, require_equal
from lab.findings import Findings
from lab.postgres import OWNER


@pytest.fixture(scope="module")
def secure_server(session_lab, start_mysql, certs):
    server = start_mysql()
    if server.sql("SHOW VARIABLES WHERE variable_name = 'have_ssl' AND value <> 'YES'"):
        session_lab.discard(server)
        pytest.skip("this build of MySQL does not set up TLS by itself")
    server.stop()
    # AppArmor may let mysqld read nothing but its data directory, where it looks for these.
    copies = {"ca.pem": "ca.pem", "server.pem": "server-cert.pem", "server.key": "server-key.pem"}
    for ours, theirs in copies.items():
        (server.home / theirs).write_bytes((certs / ours).read_bytes())
    server.start()
    server.sql("CREATE TABLE app.t (id INT PRIMARY KEY, b BLOB)")
    yield server
    session_lab.discard(server)


@pytest.fixture
def server(secure_server):
    """Its account can only log in over TLS."""
    secure_server.sql("ALTER USER cdc REQUIRE SSL", "DELETE FROM app.t")
    return secure_server


def tls(mode, **files):
    settings = "".join(f' {name}_file = "{path}";' for name, path in files.items())
    return f'tls = {{ mode = "{mode}";{settings} }};'


def test_the_default_encrypts(lab, server):
    Findings(lab, server.url).one("connection", "pass", "with TLS")


def test_disabled_does_not(lab, server):
    Findings(lab, server.url, source=tls("disabled")).one("connection", "fail", "error 1045")
    server.sql("ALTER USER cdc REQUIRE NONE", "FLUSH PRIVILEGES")  # Forgets the cached password.
    Findings(lab, server.url, source=tls("disabled")).one("connection", "pass", "without TLS")


@pytest.mark.parametrize(
    ("mode", "ca", "host", "accepted"),
    [
        ("required", None, "127.0.0.1", True),
        ("verify_ca", "ca.pem", "127.0.0.1", True),
        ("verify_ca", "other.pem", "localhost", False),
        ("verify_identity", "ca.pem", "localhost", True),
        ("verify_identity", "ca.pem", "127.0.0.1", False),
        ("verify_identity", "other.pem", "localhost", False),
        ("verify_identity", "ca.key", "localhost", False),
        ("verify_identity", None, "localhost", False),
    ],
)
def test_verification(lab, server, certs, mode, ca, host, accepted):
    url = server.url.replace("127.0.0.1", host)
    found = Findings(lab, url, source=tls(mode, **({"ca": certs / ca} if ca else {})))
    if accepted:
        found.one("connection", "pass", "with TLS")
    else:
        assert "source.tls" in found.one("connection", "fail")["fix"]


def test_a_client_certificate(lab, server, certs):
    server.sql("ALTER USER cdc REQUIRE SUBJECT '/CN=cdc'")
    Findings(lab, server.url).one("connection", "fail", "error 1045")
    settings = tls("required", cert=certs / "client.pem", key=certs / "client.key")
    assert Findings(lab, server.url, source=settings).ok
    settings = tls("required", cert=certs / "stranger.pem", key=certs / "stranger.key")
    assert (
        "source.tls" in Findings(lab, server.url, source=settings).one("connection", "fail")["fix"]
    )


def test_a_server_without_tls(lab, new_mysql):
    server = new_mysql("--loose-ssl=0", "--tls-version=")
    for mode in ("required", "verify_ca", "verify_identity"):
        found = Findings(lab, server.url, source=tls(mode))
        assert "source.tls" in found.one("connection", "fail")["fix"]
    Findings(lab, server.url).one("connection", "pass", "without TLS")


def test_run_refuses_a_wrong_authority(new_agent, server, certs):
    agent = new_agent(source=server, source_settings=tls("verify_ca", ca=certs / "other.pem"))
    assert "certificate" in agent.run("run", expect=3).stderr


def test_copying_and_streaming(new_agent, server, certs):
    server.sql("INSERT app.t VALUES (1, 'copied')")
    url = server.url.replace("127.0.0.1", "localhost")
    agent = new_agent(source=url, source_settings=tls("verify_identity", ca=certs / "ca.pem"))
    agent.start()
    agent.wait()
    server.sql("INSERT app.t VALUES (2, REPEAT('x', 60000))")  # Several TLS records.
    agent.wait()
    rows = agent.sql("SELECT id, length(b), _cdc_op FROM app.t ORDER BY id")
    assert rows == [(1, 6, "r"), (2, 60000, "c")]


def test_the_warehouse_is_verified_and_asks_for_a_certificate(lab, source, certs):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)", "INSERT app.t VALUES (1)")
    with Lab(lab.binary) as own:
        home = own.postgres.home
        for ours, theirs in ("ca.pem", "ca.pem"), ("server.pem", "server.crt"), ("server.key",) * 2:
            shutil.copy(certs / ours, home / theirs)
            if OWNER:
                shutil.chown(home / theirs, OWNER)
        (home / "postgresql.auto.conf").write_text("ssl = on\nssl_ca_file = 'ca.pem'\n")
        (home / "pg_hba.conf").write_text(
            "local all all trust\nhostssl all all 127.0.0.1/32 cert\n"
        )
        own.postgres.restart()
        own.postgres.sql("postgres", "CREATE ROLE cdc LOGIN IN ROLE loader")
        database = own.postgres.new_database()

        def agent(host="localhost", ca="ca", client="client"):
            url = f"host={host} hostaddr=127.0.0.1 port={own.postgres.port} dbname={database}"
            url += f" user=cdc sslmode=verify-full sslrootcert={certs / ca}.pem"
            url += f" sslcert={certs / client}.pem sslkey={certs / client}.key"
            return Agent(own, source.url, database=database, warehouse=url)

        for wrong in agent(host="elsewhere"), agent(ca="other"), agent(client="stranger"):
            assert re.search("FAIL .*(certificate|SSL)", wrong.call("check-my-server", expect=3))
        right = agent()
        right.catch_up()
        require_equal(source, right)
        assert not own.sanitizer_reports()
