"""What the tests of faults share. Nothing may be lost, repeated or needlessly copied."""

import itertools
from contextlib import closing, contextmanager

from lab import difference, require_equal, until
from lab.sample import copies
from lab.workload import numbers

QUICK = 'timeout = "3s";'
IDS = itertools.count(1_000_000)


def started(agent):
    agent.start()
    agent.wait()
    return agent


def write(source, note="later"):
    """One transaction on both tables."""
    row = f"VALUES ({next(IDS)}, '{note}')"
    source.sql("BEGIN", f"INSERT INTO app.t {row}", f"INSERT INTO app.bag {row}", "COMMIT")


def fill(source, table, megabytes):
    """One transaction of about this size."""
    first = next(IDS) * 1000
    rows = numbers(megabytes * 50)
    source.sql(f"INSERT INTO app.{table} SELECT {first} + n, REPEAT('x', 20000) FROM {rows}")


def settle(source, agent, tables=None):
    """Wait for equal rows, by no connection of the agent's own, which could draw a fault."""

    def problem():
        agent.require_alive()
        return difference(source, agent, tables)

    until(problem)


def require_unharmed(source, agent):
    write(source)
    agent.wait()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}


def failure(agent, name, text):
    """Wait until the table has failed, with this text in its error."""

    def problem():
        table = agent.table(name)
        return (table["state"] != "failed" or text not in table["error"]) and table

    until(problem)


def drop_connections(source):
    for (session,) in source.sql(
        "SELECT id FROM information_schema.processlist WHERE command LIKE 'Binlog%'"
    ):
        source.sql(f"KILL {session}")


def end_sessions(agent):
    agent.sql("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'loader'")


@contextmanager
def holding(agent, statement):
    with closing(agent.connect()) as holder, holder.cursor() as cursor:
        cursor.execute(f"BEGIN; {statement}")
        yield
