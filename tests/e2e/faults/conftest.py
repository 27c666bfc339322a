"""Two small tables, and agents that are quick to notice a fault."""

from contextlib import ExitStack

import pytest
from steps import QUICK, started

from lab.proxy import Proxy
from lab.workload import numbers


@pytest.fixture
def source(source):
    """`t` has a key, and `bag` has none, so that a repeated change shows there."""
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, note TEXT)",
        "CREATE TABLE app.bag (id INT, note TEXT)",
        f"INSERT INTO app.t SELECT n, 'first' FROM {numbers(5)}",
        "INSERT INTO app.bag SELECT * FROM app.t",
    )
    return source


@pytest.fixture
def quick(new_agent):
    """A running agent with short time-outs."""
    return started(new_agent(warehouse_settings=QUICK))


@pytest.fixture
def proxied(source, postgres, new_agent):
    """Makes an agent that reaches its servers, in clear, by its `to_source` and `to_warehouse`."""
    with ExitStack() as proxies:

        def make(tables="app.*", settings=""):
            to_source = proxies.enter_context(Proxy(source.port))
            to_warehouse = proxies.enter_context(Proxy(postgres.port))
            database = postgres.new_database()
            agent = new_agent(
                tables,
                settings,
                source=to_source.reroute(source.url),
                source_settings=QUICK + 'tls = { mode = "disabled"; };',
                database=database,
                warehouse=to_warehouse.reroute(postgres.url(database)),
                warehouse_settings=QUICK,
            )
            agent.to_source, agent.to_warehouse = to_source, to_warehouse
            return agent

        yield make
