"""Makes `source` a PostgreSQL server, and so the source of `agent` and `new_agent`."""

from collections.abc import Callable, Iterator

import pytest

from lab import Lab, PgSource


@pytest.fixture
def source(pgsource: PgSource) -> PgSource:
    """The session's server, with its first settings and roles, and an empty schema `app`."""
    pgsource.reset()
    return pgsource


@pytest.fixture
def new_source(
    lab: Lab, start_pgsource: Callable[..., PgSource]
) -> Iterator[Callable[..., PgSource]]:
    """new_source("-c wal_level=replica", ...) starts a server for this test alone."""
    servers: list[PgSource] = []

    def start(*options: str) -> PgSource:
        servers.append(start_pgsource(*options))
        return servers[-1]

    yield start
    for server in servers:
        lab.discard(server)
