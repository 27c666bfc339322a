"""Time tailrace beside a baseline, on throwaway servers. The results go to standard output."""

import argparse
import sys
from pathlib import Path

from lab import Failure, Lab, installs

from . import outages, report, stalls
from .backlog import Backlog
from .cascades import Cascades
from .snapshot import Snapshot
from .workload import Workload, race

WORKLOADS: dict[str, type[Workload]] = {
    "snapshot": Snapshot,
    "backlog": Backlog,
    "cascades": Cascades,
}

# These have no baseline, run only when asked for, and return their own report.
TRIALS = {
    "outages": outages.trial,
    "stalls": stalls.run,
}

# Both servers hold all the data in memory, and no checkpoint or vacuum falls inside a timing.
# PostgreSQL's durability settings are its defaults.
POSTGRES = [
    "-c shared_buffers=1GB",
    "-c max_wal_size=8GB",
    "-c checkpoint_timeout=1h",
    "-c autovacuum=off",
]
MYSQL = ["--innodb-buffer-pool-size=1G", "--loose-innodb-redo-log-capacity=1G"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=[*WORKLOADS, *TRIALS], help="run just this workload")
    add("--runs", type=int, default=3, help="how many runs to take the median of (3)")
    add("--scale", type=float, default=1.0, help="the share of the full size, such as 0.05 (1)")
    add("--mysql", choices=installs.MYSQL_PACKAGES, help="the source's version")
    add("--postgres", help="the warehouse's major version, or the folder of its programs")
    add("--binary", default=Path(__file__).parents[2] / "build/tailrace", help="what to time")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not arguments.scale > 0:
        parser.error("--runs and --scale must be above 0")
    return arguments


def say(text: str) -> None:
    print(text, file=sys.stderr)


def main() -> None:
    arguments = parse_arguments()
    tables = []
    with Lab(arguments.binary, *POSTGRES, postgres_version=arguments.postgres) as lab:
        source = lab.mysql(arguments.mysql, *MYSQL)
        names = arguments.only or WORKLOADS
        for name in names:
            say(f"preparing the {name}")
            source.reset()
            lab.postgres.reset()
            if name in TRIALS:
                tables.append(TRIALS[name](lab, source, say))
                continue
            workload = WORKLOADS[name](lab, source, arguments.scale)
            tables.append(report.table(race(lab, workload, arguments.runs, say)))
        print(*tables, report.servers(lab, source), sep="\n\n")
        if WORKLOADS.keys() & names:
            print(report.method(arguments.runs))


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"bench: {failure}")
