"""What running processes and servers have used so far."""

import os
import time
from pathlib import Path

from lab import Lab, MySQL, PgSource, until

CATALOG_INSERTS = "SELECT sum(n_tup_ins) FROM pg_stat_sys_tables WHERE schemaname = 'pg_catalog'"


def cpu_seconds(pid: int) -> float:
    """Of all a process's threads, to the nanosecond. The clock is clock_getcpuclockid(3)'s."""
    return time.clock_gettime(~pid << 3 | 2)


def family_cpu_seconds(pid: int) -> float:
    """Of a process and its children, living or ended."""
    listing = Path(f"/proc/{pid}/task/{pid}/children")
    while True:
        children = listing.read_text()
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        ended = (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
        try:
            living = sum(cpu_seconds(int(each)) for each in [pid, *children.split()])
        except OSError:  # One has just ended.
            continue
        if listing.read_text() == children:
            return ended + living


def wal_bytes(lab: Lab) -> int:
    return int(lab.postgres.sql("postgres", "SELECT pg_current_wal_insert_lsn() - '0/0'")[0][0])


def sessions(lab: Lab, database: str) -> list[int]:
    """The backends of the agent's role."""
    query = f"SELECT pid FROM pg_stat_activity WHERE datname = '{database}' AND usename = 'loader'"
    return [pid for (pid,) in lab.postgres.sql("postgres", query)]


def servers(lab: Lab, source: MySQL | PgSource) -> dict[str, float]:
    of_source = family_cpu_seconds if isinstance(source, PgSource) else cpu_seconds
    return {
        "postgres_cpu_seconds": family_cpu_seconds(lab.postgres.process.pid),
        "source_cpu_seconds": of_source(source.process.pid),
    }


def written(lab: Lab, database: str) -> dict[str, float]:
    """Waits for the agent's sessions to end, since they report their counts late."""
    until(lambda: sessions(lab, database))
    inserts = int(lab.postgres.sql(database, CATALOG_INSERTS)[0][0])
    return {"wal_bytes": wal_bytes(lab), "catalog_inserts": inserts}


def since(before: dict[str, float], now: dict[str, float]) -> dict[str, float]:
    return {name: now[name] - before[name] for name in now}
