"""The targets, and whether the results meet them."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from statistics import median

from .backlog import COPY_ALONE
from .cascades import UPDATES
from .idle import FEW_TABLES, MANY_TABLES
from .journal import CAPTURE, JOURNALED
from .latency import RATE, SOURCE_FLOOR, WAREHOUSE_FLOOR
from .pgbench import SUBSCRIPTION
from .reader import READER
from .tenfold import LARGE_BASELINE, LARGE_TAILRACE
from .workload import BASELINE, TAILRACE, Figures, Result

Results = Mapping[str, Result]
Values = Callable[[Results], list[float]]  # one for each run; KeyError if it was not measured

AGENTS = {TAILRACE, JOURNALED, CAPTURE, LARGE_TAILRACE, UPDATES, FEW_TABLES, MANY_TABLES}
AGAINST_PSQL = 1.25


@dataclass(frozen=True)
class Measure:
    title: str
    values: Values
    form: str = "{:.2f}x"
    limit: float | None = None  # None for a figure that only explains another
    at_least: bool = False
    summary: Callable[[list[float]], float] = median
    bar: str = ""  # its name in the chart

    def met(self, value: float) -> bool:
        return value >= self.limit if self.at_least else value <= self.limit


def ratio(workload: str, over: str, under: str, figure: str = "seconds") -> Values:
    def values(results: Results) -> list[float]:
        runs = results[workload].runs
        pairs = zip(runs[over], runs[under], strict=True)
        # time(1) counts CPU in hundredths of a second.
        return [top[figure] / (bottom[figure] or 0.01) for top, bottom in pairs]

    return values


def each(workload: str, contender: str, figure: str) -> Values:
    return lambda results: [run[figure] for run in results[workload].runs[contender]]


def idle(value: Callable[[Figures], float], *contenders: str) -> Values:
    return lambda results: [value(run) for c in contenders for run in results["idle"].runs[c]]


def core_share(run: Figures) -> float:
    return 100 * run["cpu_seconds"] / run["seconds"]


def growth(run: Figures) -> float:
    return max(0, run["state_bytes"]) + max(0, run["catalog_bytes"])


def new_rows(run: Figures) -> float:
    """Bytes move by whole pages, and would hide a slow leak."""
    return run["state_inserts"] + run["catalog_inserts"]


def peaks(results: Results) -> list[float]:
    """The highest of each workload, in MB."""
    return [
        max(run["peak_bytes"] for name in AGENTS & result.runs.keys() for run in result.runs[name])
        / 2**20
        for result in results.values()
    ]


def against_psql(name: str, workload: str) -> Measure:
    values = ratio(workload, TAILRACE, BASELINE)
    return Measure(f"{name}: time against psql", values, limit=AGAINST_PSQL, bar=name)


def faster(title: str, peer: str, limit: float | None = None, workload: str = "backlog") -> Measure:
    return Measure(title, ratio(workload, peer, TAILRACE), "{:.1f}x", limit, at_least=True)


MS = "{:.1f} ms"
MEASURES = [
    against_psql("Snapshot", "snapshot"),
    against_psql("sysbench backlog", "backlog"),
    against_psql("Hot rows", "hot"),
    against_psql("Bulk inserts", "bulk"),
    Measure("Bulk inserts: time against COPY alone", ratio("bulk", TAILRACE, COPY_ALONE)),
    against_psql("Wide rows", "wide"),
    against_psql("Many tables", "tables"),
    Measure("Cascading deletes: time against updates", ratio("cascades", TAILRACE, UPDATES)),
    Measure(
        "pgbench backlog: speed against a subscription",
        ratio("pgbench", SUBSCRIPTION, TAILRACE),
        limit=1,
        at_least=True,
    ),
    faster("Backlog: speed against Debezium into PostgreSQL", "debezium", 5),
    faster("Backlog: speed against Debezium's capture alone", "debezium-capture"),
    faster("Backlog: speed against pg_chameleon", "pg_chameleon", 25),
    faster("Backlog: speed against a MySQL replica", "replica"),
    faster("Snapshot: speed against Debezium into PostgreSQL", "debezium", workload="snapshot"),
    faster("Snapshot: speed against pg_chameleon", "pg_chameleon", workload="snapshot"),
    Measure("Backlog: time with a journal", ratio("backlog", JOURNALED, TAILRACE), limit=1.15),
    Measure("Snapshot: time with a journal", ratio("snapshot", JOURNALED, TAILRACE), limit=1.15),
    Measure(
        "Journal alone: time against only reading the binlog",
        ratio("backlog", CAPTURE, READER),
        limit=2,
    ),
    Measure(
        "Journal alone: speed against Debezium's capture alone",
        ratio("backlog", "debezium-capture", CAPTURE),
        "{:.1f}x",
        5,
        at_least=True,
    ),
    Measure(
        "Agent CPU against only reading the binlog",
        ratio("backlog", TAILRACE, READER, "cpu_seconds"),
        limit=2,
    ),
    Measure("Commit to visible, p99", each("latency", TAILRACE, "p99_ms"), MS, 25),
    Measure("Commit to visible, p50", each("latency", TAILRACE, "p50_ms"), MS),
    Measure("One commit in MySQL, p99", each("latency", SOURCE_FLOOR, "p99_ms"), MS),
    Measure("One commit in PostgreSQL, p99", each("latency", WAREHOUSE_FLOOR, "p99_ms"), MS),
    Measure(
        f"Rate that the writers held, of {RATE} a second",
        each("latency", TAILRACE, "rate"),
        "{:.0f}",
        0.98 * RATE,
        at_least=True,
    ),
    Measure("Resident memory, highest of any workload", peaks, "{:.0f} MB", 128, summary=max),
    Measure(
        "Backlog: memory against Debezium's",
        ratio("backlog", TAILRACE, "debezium", "peak_bytes"),
        "{:.3f}x",
        0.1,
    ),
    Measure(
        "Tables ten times as large: time", ratio("tenfold", LARGE_TAILRACE, TAILRACE), limit=1.3
    ),
    Measure("Tables ten times as large: psql's own", ratio("tenfold", LARGE_BASELINE, BASELINE)),
    Measure("Idle, few tables: share of a core", idle(core_share, FEW_TABLES), "{:.2f}%", 0.5),
    Measure("Idle, many tables: share of a core", idle(core_share, MANY_TABLES), "{:.2f}%", 0.5),
    Measure(
        "Idle: growth of tables and catalogs",
        idle(growth, FEW_TABLES, MANY_TABLES),
        "{:,.0f} B",
        0,
        summary=max,
    ),
    Measure(
        "Idle: new rows in them", idle(new_rows, FEW_TABLES, MANY_TABLES), "{:,.0f}", 0, summary=max
    ),
]


def measured(results: Results) -> Iterator[tuple[Measure, list[float]]]:
    """Leaves out those whose workload or peer did not run."""
    for measure in MEASURES:
        try:
            values = measure.values(results)
        except KeyError:
            continue
        if values:
            yield measure, values
