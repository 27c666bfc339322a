"""Fixtures for the end-to-end tests. doc/development.md shows how to use them."""

import subprocess
from collections.abc import Callable, Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pytest

from lab import Agent, Lab, MySQL, PgSource, Postgres, installs
from lab.support import last_lines

SMALL_POSTGRES = ["-c fsync=off", "-c shared_buffers=64MB"]
SMALL_PGSOURCE = ["-c fsync=off", "-c shared_buffers=32MB"]
SMALL_MYSQL = [
    "--event-scheduler=OFF",
    "--innodb-buffer-pool-size=64M",
    "--innodb-doublewrite=0",
    "--innodb-flush-method=nosync",
    "--innodb-use-native-aio=OFF",
    "--performance-schema=OFF",
]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: pytest.Function) -> Generator[None, Any, None]:
    """Fail a test in which a sanitizer spoke, and show the program's output with any failure."""
    report = (yield).get_result()
    if report.when != "call" or not (lab := item.funcargs.get("lab")):
        return
    if report.passed and (found := lab.sanitizer_reports()):
        report.outcome, report.longrepr = "failed", "\n".join(found)
    if report.failed:
        report.sections += [(log.name, text) for log in lab.logs if (text := last_lines(log, 80))]


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "not_mariadb(reason): skipped with --mysql mariadb")
    config.addinivalue_line("markers", "long: run by ./dev test --long, and not by CI")
    config.addinivalue_line("markers", "fault_points: skipped unless the build has them")


def pytest_runtest_setup(item: pytest.Item) -> None:
    binary = Path(item.config.option.binary)
    if item.get_closest_marker("fault_points") and b"TAILRACE_FAULTS" not in binary.read_bytes():
        pytest.skip("the build was not given --enable-fault-points")
    if item.config.option.mysql == installs.MARIADB:
        for mark in item.iter_markers("not_mariadb"):
            pytest.skip(f"not on MariaDB: {mark.args[0]}")


@pytest.fixture(scope="session")
def session_lab(pytestconfig: pytest.Config) -> Iterator[Lab]:
    given = pytestconfig.option
    with Lab(given.binary, *SMALL_POSTGRES, postgres_version=given.postgres) as lab:
        yield lab


@pytest.fixture(scope="session")
def start_pgsource(session_lab: Lab, pytestconfig: pytest.Config) -> Callable[..., PgSource]:
    """Starts a PostgreSQL source that lasts until session_lab.discard()."""
    return partial(session_lab.pgsource, pytestconfig.option.source_postgres, *SMALL_PGSOURCE)


@pytest.fixture(scope="session")
def pgsource(start_pgsource: Callable[..., PgSource]) -> PgSource:
    """The session's PostgreSQL source, as the last test left it."""
    return start_pgsource()


@pytest.fixture(scope="session")
def start_mysql(session_lab: Lab, pytestconfig: pytest.Config) -> Callable[..., MySQL]:
    """Starts a server that lasts until session_lab.discard(), for fixtures of a wider scope."""
    given = pytestconfig.option

    def start(*options: str, version: str | None = None, gtid: bool | None = None) -> MySQL:
        metadata = [f"--loose-binlog-row-metadata={given.row_metadata}"] * bool(given.row_metadata)
        settings = [*SMALL_MYSQL, *metadata, *options]
        gtid = given.gtid == "on" if gtid is None else gtid
        try:
            server = session_lab.mysql(version or given.mysql, *settings, gtid=gtid)
        except installs.Unavailable as reason:
            if version is None:
                raise
            pytest.skip(str(reason))
        server.sql("CREATE DATABASE app CHARSET utf8mb4")
        return server

    return start


@pytest.fixture(scope="session")
def mysql(start_mysql: Callable[..., MySQL]) -> MySQL:
    """The session's server, as the last test left it."""
    return start_mysql()


@pytest.fixture
def lab(session_lab: Lab) -> Iterator[Lab]:
    """The lab. A test's agents and warehouse databases go when it ends."""
    yield session_lab
    session_lab.forget_agents()
    session_lab.postgres.reset()


@pytest.fixture
def postgres(lab: Lab) -> Postgres:
    return lab.postgres


@pytest.fixture
def source(mysql: MySQL) -> MySQL:
    """The session's server, with its first settings and accounts and an empty database `app`."""
    mysql.reset()
    return mysql


@pytest.fixture
def new_mysql(lab: Lab, start_mysql: Callable[..., MySQL]) -> Iterator[Callable[..., MySQL]]:
    """new_mysql(*options, version=, gtid=) starts a server for this test alone."""
    servers: list[MySQL] = []

    def start(*options: str, **choices: Any) -> MySQL:
        servers.append(start_mysql(*options, **choices))
        return servers[-1]

    yield start
    for server in servers:
        lab.discard(server)


@pytest.fixture
def new_agent(lab: Lab, source: MySQL) -> Callable[..., Agent]:
    """new_agent(tables, settings, source=a server or URL, ...) takes the keywords of Agent."""

    def make(
        tables: str = "app.*", settings: str = "", *, source: MySQL | str = source, **more: Any
    ) -> Agent:
        url = source if isinstance(source, str) else source.url
        return Agent(lab, url, tables, settings, **more)

    return make


@pytest.fixture
def agent(new_agent: Callable[..., Agent]) -> Agent:
    """A stream of `app.*` from `source`, not yet started."""
    return new_agent()


@pytest.fixture
def copied(agent: Agent) -> Agent:
    """The same once it has caught up. It is not running."""
    agent.catch_up()
    return agent


@pytest.fixture(scope="session")
def certs(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Two authorities, and the first one's certificates for `localhost` and for a client.

    The stranger has the client's name from the other authority.
    """
    home = tmp_path_factory.mktemp("certs")

    def make(name: str, subject: str, *more: str) -> None:
        command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2"]
        command += ["-subj", f"/CN={subject}", "-keyout", f"{name}.key", "-out", f"{name}.pem"]
        subprocess.run([*command, *more], cwd=home, check=True, capture_output=True)

    signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "basicConstraints=CA:FALSE"]
    make("ca", "Right authority")
    make("other", "Wrong authority")
    make("server", "localhost", *signed, "-addext", "subjectAltName=DNS:localhost")
    make("client", "cdc", *signed)
    make("stranger", "cdc", *(word.replace("ca.", "other.") for word in signed))
    return home
