"""The longest that a copy holds up one of the application's writes."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from lab import Agent, Lab, MySQL, until
from lab.copying import grant_table_locks
from lab.workload import Repeat, numbers

from . import report

LOCKS = ["tables", "none", "global"]
TABLES = {"keyed": "PRIMARY KEY", "one view": ""}
OBSTACLE_SECONDS = 2
READING_SECONDS = 0.5

# What is under way when the copy begins, and what comes while it reads.
CASES = {
    "Alone": ([], []),
    "Long SELECT": (["SELECT SLEEP(600) FROM app.t LIMIT 1"], []),
    "Long write transaction": (["BEGIN", "INSERT INTO app.t VALUES (0, '')", "DO SLEEP(600)"], []),
    "Waiting ALTER": ([], ["ALTER TABLE app.t COMMENT 'altered'"]),
}


def fill(source: MySQL, key: str) -> None:
    """40 MB, which no socket's buffers hold."""
    source.sql(
        "DROP TABLE IF EXISTS app.t",
        f"CREATE TABLE app.t (id BIGINT {key}, pad TEXT)",
        f"INSERT INTO app.t SELECT n, REPEAT('x', 4000) FROM {numbers(10_000)}",
    )


def is_reading(agent: Agent) -> bool:
    exists = agent.value("SELECT to_regclass('_tailrace.copies')")
    return bool(exists and agent.sql("TABLE _tailrace.copies"))


def longest_write(
    lab: Lab, source: MySQL, lock: str, before: list[str], during: list[str]
) -> float:
    agent = Agent(
        lab, source.url, settings=f'snapshot = {{ lock = "{lock}"; max_rate = "4MB/s"; }};'
    )
    sleeping = "SELECT id FROM information_schema.processlist WHERE state = 'User sleep'"
    seconds = []
    with source.connect() as writer, ThreadPoolExecutor() as pool:

        def write() -> None:
            start = time.monotonic()
            writer.query("INSERT INTO app.t VALUES (UUID_SHORT() % (1 << 62), '')")
            seconds.append(time.monotonic() - start)

        obstacle = pool.submit(source.sql, "DO 0", *before)
        until(lambda: not obstacle.done() and not source.sql(sleeping) and "no obstacle yet")
        with Repeat(write):
            agent.start()
            try:
                until(lambda: not (is_reading(agent) or "t waits" in agent.output()) and "no copy")
                time.sleep(OBSTACLE_SECONDS if before else 0)
            finally:
                for (session,) in source.sql(sleeping):
                    source.sql(f"KILL {session}")
            until(lambda: not is_reading(agent) and "the copy has not begun")
            time.sleep(READING_SECONDS)
            source.sql("DO 0", *during)
    agent.stop()
    lab.postgres.reset()
    return max(seconds)


def run(lab: Lab, source: MySQL, say: Callable[[str], None]) -> str:
    grant_table_locks(source)
    rows = []
    for table, key in TABLES.items():
        fill(source, key)
        for lock in LOCKS:
            stalls = [f"{longest_write(lab, source, lock, *case):.2f} s" for case in CASES.values()]
            rows.append([table, f'`"{lock}"`', *stalls])
            say(" ".join(rows[-1]))
    title = (
        "The slowest of a stream of single-row inserts into a table that is being copied.\n"
        f"The SELECT and the transaction end {OBSTACLE_SECONDS} s after the copy's first try."
    )
    return f"{title}\n\n{report.markdown(['Table', 'Lock', *CASES], rows)}"
