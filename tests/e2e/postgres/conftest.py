"""Makes `source` a PostgreSQL server, and so the source of `agent` and `new_agent`."""

from collections.abc import Callable, Iterator

import pytest

from lab import Lab, PgSource

SMALL = ["-c fsync=off", "-c shared_buffers=32MB"]


@pytest.fixture(scope="session")
def pgsource(session_lab: Lab, pytestconfig: pytest.Config) -> PgSource:
    """The session's server, as the last test left it."""
    return session_lab.pgsource(pytestconfig.option.source_postgres, *SMALL)


@pytest.fixture
def source(pgsource: PgSource) -> PgSource:
    """The session's server, with its first settings and roles, and an empty schema `app`."""
    pgsource.reset()
    return pgsource


@pytest.fixture
def new_source(lab: Lab, pytestconfig: pytest.Config) -> Iterator[Callable[..., PgSource]]:
    """new_source("-c wal_level=replica", ...) starts a server for this test alone."""
    servers: list[PgSource] = []

    def start(*options: str) -> PgSource:
        servers.append(lab.pgsource(pytestconfig.option.source_postgres, *SMALL, *options))
        return servers[-1]

    yield start
    for server in servers:
        lab.discard(server)
