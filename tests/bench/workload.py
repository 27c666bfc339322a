"""What the benchmark needs of a workload, and how it times one."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

from lab import Lab, MySQL

from .measure import Measurement

TAILRACE = "tailrace"
BASELINE = "baseline"

# Does the job into the warehouse database of this name.
Contender = Callable[[str], Measurement]


class Workload(Protocol):
    """Its constructor fills an empty source. `scale` is 1 for the full size."""

    title: str
    baseline: str
    rows: int  # copied or changed at the source
    contenders: Mapping[str, Contender]

    def __init__(self, lab: Lab, source: MySQL, scale: float) -> None: ...

    def new_warehouse(self) -> str:
        """A database as every contender finds it."""

    def check(self, database: str) -> None:
        """Raise Failure unless the database equals the source."""


@dataclass
class Result:
    workload: Workload
    runs: dict[str, list[Measurement]] = field(default_factory=dict)


def race(lab: Lab, workload: Workload, runs: int, say: Callable[[str], None]) -> Result:
    """Each run times every contender once. They take turns at going first."""
    result = Result(workload, {name: [] for name in workload.contenders})
    names = list(workload.contenders)
    for run in range(runs):
        first = run % len(names)
        for name in names[first:] + names[:first]:
            database = workload.new_warehouse()
            lab.postgres.sql(database, "CHECKPOINT")
            measurement = workload.contenders[name](database)
            workload.check(database)
            lab.postgres.sql("postgres", f"DROP DATABASE {database} WITH (FORCE)")
            result.runs[name].append(measurement)
            say(f"run {run + 1} of {runs}: {name} took {measurement.seconds:.2f} s")
    return result
