"""One table, app.t, and a copy of it that is slow enough to interrupt."""

from .agent import Agent
from .mysql import MySQL
from .support import Row, until
from .workload import numbers

TABLE = "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)"
SLOW = 'snapshot = { max_rate = "200kB/s"; };'


def write(server: MySQL, *ids: int) -> None:
    server.sql(*(f"INSERT INTO app.t VALUES ({n}, '{server.port}')" for n in ids))


def fill(server: MySQL) -> None:
    server.sql(f"INSERT INTO app.t SELECT n, REPEAT('x', 1000) FROM {numbers(3000)}")
    server.sql("ANALYZE TABLE app.t")


def copies(agent: Agent) -> dict[str, int]:
    return {table["name"]: table["copies"] for table in agent.tables()}


def loaded_ranges(agent: Agent) -> set[Row]:
    if not agent.value("SELECT to_regclass('_tailrace.ranges')"):
        return set()
    return set(agent.sql("SELECT number, xmin::text FROM _tailrace.ranges"))


def wait_for_ranges(agent: Agent) -> None:
    until(lambda: len(loaded_ranges(agent)) < 2 and "few ranges are loaded")
