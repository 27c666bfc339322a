"""What the tests of the slot share."""

import pytest

from lab import Agent, PgSource, require_equal

TABLE = "CREATE TABLE app.t (id int PRIMARY KEY, v text)"
HOLD = 'on_gap = "hold";'
# With any rule, the log's records take another way.
either_way = pytest.mark.parametrize(
    "rules", ["", 'rules = ({ table = "app.t"; mode = "mirror"; });'], ids=["plain", "ruled"]
)


def write(source: PgSource, *ids: int) -> None:
    """One transaction for each row."""
    source.sql(*(f"INSERT INTO app.t VALUES ({n}, 'row {n}')" for n in ids))


def slot_of(agent: Agent) -> str:
    return f"tailrace_{agent.stream}"


def slot_value(source: PgSource, expression: str):
    """Of the server's only slot."""
    [(value,)] = source.sql(f"SELECT {expression} FROM pg_replication_slots")
    return value


def require_copies(source: PgSource, agent: Agent, copies: int) -> None:
    require_equal(source, agent)
    assert agent.table("app.t")["copies"] == copies
