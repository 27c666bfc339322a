"""Time tailrace beside baselines and peers, on throwaway servers. The report goes to standard
output, and progress to standard error."""

import argparse
import json
import os
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

from lab import Failure, Lab, installs

from . import (
    backlog,
    cascades,
    chart,
    idle,
    latency,
    outages,
    peers,
    pgbench,
    report,
    scripts,
    snapshot,
    stalls,
    tenfold,
)
from .workload import Bench, Result, say

WORKLOADS: dict[str, Callable[[Bench], Result]] = {
    "snapshot": snapshot.run,
    "backlog": backlog.run,
    "hot": partial(backlog.scripted, scripts.hot),
    "bulk": partial(backlog.scripted, scripts.bulk),
    "wide": partial(backlog.scripted, scripts.wide),
    "tables": partial(backlog.scripted, scripts.tables),
    "tenfold": tenfold.run,
    "cascades": cascades.run,
    "pgbench": pgbench.run,
    "latency": latency.run,
    "idle": idle.run,
}

# These have no target, run only when asked for, and return their own report.
TRIALS = {
    "outages": outages.trial,
    "stalls": stalls.run,
}

# Both servers hold all the data in memory, and no checkpoint or vacuum falls inside a timing. WAL
# files are reused, as on a server in service. PostgreSQL's durability settings are its defaults.
POSTGRES = [
    "-c shared_buffers=4GB",
    "-c min_wal_size=4GB",
    "-c max_wal_size=8GB",
    "-c checkpoint_timeout=1h",
    "-c autovacuum=off",
]
MYSQL = ["--innodb-buffer-pool-size=1G", "--loose-innodb-redo-log-capacity=1G"]


@dataclass
class Record:
    """All that the report and the chart are made from."""

    servers: str
    runs: int
    scale: float
    results: dict[str, Result] = field(default_factory=dict)
    sections: list[str] = field(default_factory=list)  # the trials' reports

    @classmethod
    def load(cls, path: Path) -> "Record":
        try:
            record = cls(**json.loads(path.read_text()))
            record.results = {name: Result(**saved) for name, saved in record.results.items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise Failure(f"{path} is not a file that --json saved: {error}") from None
        return record

    def save(self, path: Path | None) -> None:
        if path:
            path.write_text(json.dumps(asdict(self), indent=1) + "\n")

    def markdown(self) -> str:
        if not self.results:
            return "\n\n".join([*self.sections, self.servers])
        tables = [report.verdicts(self.results), report.details(self.results), *self.sections]
        return "\n\n".join([*tables, f"{self.servers}\n{report.method(self.runs, self.scale)}"])


def chosen_peers(names: str) -> dict[str, type[peers.Peer]]:
    try:
        return {name: peers.PEERS[name] for name in names.split(",")}
    except KeyError as name:
        raise argparse.ArgumentTypeError(f"{name} is not one of {', '.join(peers.PEERS)}") from None


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    add = parser.add_argument
    add("--only", action="append", choices=[*WORKLOADS, *TRIALS], help="run just this workload")
    add("--runs", type=int, default=3, help="how many runs to take the median of (3)")
    add("--scale", type=float, default=1.0, help="the share of the full size, such as 0.05 (1)")
    add(
        "--peers",
        nargs="?",
        const=",".join(peers.PEERS),
        default={},
        type=chosen_peers,
        metavar="NAME,...",
        help=f"install and time these too; by default all: {', '.join(peers.PEERS)}",
    )
    add("--profile", action="store_true", help="also run the snapshot and backlogs under perf")
    add("--chart", type=Path, metavar="FILE", help="draw the results here, as SVG")
    add("--json", type=Path, metavar="FILE", help="save every run here, after each workload")
    add(
        "--from", type=Path, metavar="FILE", dest="saved", help="report saved runs; measure nothing"
    )
    add(
        "--mysql",
        choices=installs.SOURCES,
        default=os.getenv("LAB_MYSQL"),
        help="the source's version",
    )
    add("--postgres", help="the warehouse's major version, or the folder of its programs")
    add("--binary", default=Path(__file__).parents[2] / "build/tailrace", help="what to time")
    arguments = parser.parse_args()
    if arguments.runs < 1 or not arguments.scale > 0:
        parser.error("--runs and --scale must be above 0")
    if arguments.peers:
        if arguments.mysql not in (None, peers.MYSQL_VERSION):
            parser.error(f"--peers needs --mysql {peers.MYSQL_VERSION}")
        arguments.mysql = peers.MYSQL_VERSION
    return arguments


def run(bench: Bench, names: Iterable[str], saved: Path | None) -> Record:
    lab, source = bench.lab, bench.source
    record = Record(report.servers(lab, source), bench.runs, bench.scale)
    record.save(saved)  # so that a bad path fails at once
    for name in names:
        say(f"preparing {name}")
        start = time.monotonic()
        lab.forget_agents()
        source.reset()
        lab.postgres.reset()
        if name in TRIALS:
            record.sections.append(TRIALS[name](lab, source, say))
        else:
            result = record.results[name] = WORKLOADS[name](bench)
            say(report.details({name: result}))
        record.save(saved)
        say(f"{name} took {time.monotonic() - start:.0f} s in all\n")
    return record


def measure(given: argparse.Namespace) -> Record:
    with Lab(given.binary, *POSTGRES, postgres_version=given.postgres) as lab:
        source = lab.mysql(given.mysql, *MYSQL, *(peers.MYSQL_OPTIONS if given.peers else []))
        bench = Bench(lab, source, given.scale, given.runs, given.peers, given.profile)
        return run(bench, given.only or WORKLOADS, given.json)


def main() -> None:
    arguments = parse_arguments()
    record = Record.load(arguments.saved) if arguments.saved else measure(arguments)
    print(record.markdown())
    if arguments.chart:
        arguments.chart.write_text(chart.svg(record.results))


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as failure:
        sys.exit(f"bench: {failure}")
