"""A backlog of pgbench's transactions at a PostgreSQL source, drained by tailrace and by a
subscription.

Each has a slot from before the writes, and each run reads a fresh copy of that slot.
"""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial

from lab import Agent, Failure, Lab, PgSource, require_equal, until

from .measure import STREAM, Measurement, catch_up, measure
from .workload import TAILRACE, Bench, Figures, Result

SUBSCRIPTION = "subscription"
BRANCHES, TRANSACTIONS, CHANGES_PER_TRANSACTION = 10, 100_000, 4
CLIENTS = 4
SOURCE = [
    "-c shared_buffers=1GB",
    "-c max_wal_size=8GB",
    "-c checkpoint_timeout=1h",
    "-c autovacuum=off",
]
TABLES = [f"app.pgbench_{name}" for name in ("accounts", "branches", "history", "tellers")]
SLOTS = {TAILRACE: f"tailrace_{STREAM}", SUBSCRIPTION: "subscription"}
END = "UPDATE app.pgbench_branches SET filler = 'end' WHERE bid = 1"
ENDED = "SELECT FROM app.pgbench_branches WHERE bid = 1 AND filler = 'end'"
WORKER_AGE = """
    SELECT extract(epoch FROM clock_timestamp() - backend_start)::float8
    FROM pg_stat_subscription JOIN pg_stat_activity USING (pid)"""
POLL_SECONDS, GIVE_UP_SECONDS = 0.01, 600
NOTE = (
    f"{SUBSCRIPTION}: with binary = true, and its default of synchronous_commit = off. It is timed "
    "from the start of its worker, whose CPU counts as PostgreSQL's."
)


def pgbench(source: PgSource, url: str, *arguments: str) -> None:
    measure(
        "env",
        "PGOPTIONS=-c search_path=app -c synchronous_commit=off",
        source.bin / "pgbench",
        *arguments,
        url,
    )


def copy_slot(source: PgSource, old: str, new: str) -> None:
    source.drop_slot(new)
    source.sql(f"SELECT pg_copy_logical_replication_slot('{old}', '{new}')")


def subscribe(lab: Lab, source: PgSource, database: str) -> Measurement:
    with closing(lab.postgres.connect(database)) as session, session.cursor() as cursor:
        cursor.execute(
            f"CREATE SUBSCRIPTION native CONNECTION '{source.url}' PUBLICATION native "
            f"WITH (create_slot = false, slot_name = '{SLOTS[SUBSCRIPTION]}', copy_data = false, "
            "binary = true)"
        )
        deadline = time.monotonic() + GIVE_UP_SECONDS
        while cursor.execute(ENDED) or not cursor.rowcount:
            if time.monotonic() > deadline:
                raise Failure("the subscription does not catch up")
            time.sleep(POLL_SECONDS)
        cursor.execute(WORKER_AGE)
        ((seconds,),) = cursor.fetchall()
        cursor.execute("ALTER SUBSCRIPTION native DISABLE")
        until(lambda: lab.postgres.sql(database, WORKER_AGE))
        cursor.execute("ALTER SUBSCRIPTION native SET (slot_name = NONE)")
        cursor.execute("DROP SUBSCRIPTION native")
    return Measurement(seconds, 0, 0)


def prepare(lab: Lab, source: PgSource, branches: int) -> dict[str, str]:
    """Fills the tables, and returns each contender's template. pgbench's first rows are fixed."""
    templates = {name: lab.postgres.new_database() for name in SLOTS}
    lab.postgres.sql(templates[SUBSCRIPTION], "CREATE SCHEMA app")
    for url in (source.owner_url, lab.postgres.url(templates[SUBSCRIPTION], "postgres")):
        pgbench(source, url, "--initialize", "--quiet", f"--scale={branches}")
    source.sql(
        "ALTER TABLE app.pgbench_history REPLICA IDENTITY FULL",
        f"CREATE PUBLICATION native FOR TABLE {', '.join(TABLES)}",
    )
    catch_up(lab, source, templates[TAILRACE])
    source.sql(f"SELECT pg_create_logical_replication_slot('{SLOTS[SUBSCRIPTION]}', 'pgoutput')")
    for name, slot in SLOTS.items():
        lab.postgres.sql(templates[name], "VACUUM ANALYZE")
        copy_slot(source, slot, f"kept_{slot}")
    return templates


def race(bench: Bench) -> Result:
    lab, source = bench.lab, bench.source
    templates = prepare(lab, source, bench.scaled(BRANCHES))
    each = bench.scaled(TRANSACTIONS // CLIENTS)
    pgbench(source, source.owner_url, "-n", "-M", "prepared", f"-c{CLIENTS}", f"-t{each}")
    source.sql(END, "CHECKPOINT")

    def rewind(name: str) -> None:
        copy_slot(source, f"kept_{SLOTS[name]}", SLOTS[name])

    def check(name: str, database: str) -> None:
        agent = Agent(lab, source.url, database=database, stream=STREAM)
        require_equal(source, agent)
        if name == TAILRACE and any(table["copies"] > 1 for table in agent.tables()):
            raise Failure(f"the backlog was copied, not drained: {agent.tables()}")

    def drain(name: str, job: Callable[[Lab, PgSource, str], Measurement]) -> Figures:
        rewind(name)
        found = bench.time(templates[name], partial(job, lab, source), partial(check, name))
        if name == SUBSCRIPTION:  # It has no client.
            del found["cpu_seconds"], found["peak_bytes"]
        return found

    jobs = {SUBSCRIPTION: subscribe, TAILRACE: catch_up}
    runs = bench.race({name: partial(drain, name, job) for name, job in jobs.items()})
    rewind(TAILRACE)
    profile = bench.profile(templates[TAILRACE], partial(catch_up, lab, source))
    count = each * CLIENTS
    changes = count * CHANGES_PER_TRANSACTION
    title = f"{count:,} pgbench transactions ({changes:,} changes) from PostgreSQL"
    return Result(title, changes, runs, [NOTE], profile)


def run(bench: Bench) -> Result:
    """The source has the warehouse's version."""
    source = bench.lab.pgsource(str(bench.lab.postgres.bin), *SOURCE)
    try:
        return race(replace(bench, source=source))
    finally:
        bench.lab.discard(source)
