"""What every workload is given, how it times its contenders, and what it returns."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field

from lab import Lab, MySQL, PgSource

from . import usage
from .measure import Measurement
from .peers import Peer
from .profile import profile
from .sysbench import Sysbench
from .warehouse import warehouse

TAILRACE = "tailrace"
BASELINE = "psql"

Figures = dict[str, float]  # of one contender in one run
Contender = Callable[[], Figures]
Job = Callable[[str], Measurement]  # does the work into the warehouse database of this name
Check = Callable[[str], None]  # raises Failure unless that database equals the source


@dataclass
class Result:
    title: str
    changes: int  # rows copied or changed at the source, in each run
    runs: dict[str, list[Figures]]  # by contender
    notes: list[str] = field(default_factory=list)
    profile: str = ""  # of tailrace, as Markdown


def say(text: str) -> None:
    print(text, file=sys.stderr)


def figures(measurement: Measurement) -> Figures:
    return {name: getattr(measurement, name) for name in ("seconds", "cpu_seconds", "peak_bytes")}


@dataclass
class Bench:
    """A workload finds both servers empty."""

    lab: Lab
    source: MySQL | PgSource
    scale: float  # 1 for the full size
    runs: int
    peers: Mapping[str, type[Peer]]
    profiling: bool

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def time(self, template: str | None, job: Job, check: Check) -> Figures:
        with warehouse(self.lab, template) as database:
            written = usage.written(self.lab, database)
            used = usage.servers(self.lab, self.source)
            found = figures(job(database))
            found |= usage.since(used, usage.servers(self.lab, self.source))
            found |= usage.since(written, usage.written(self.lab, database))
            check(database)
        return found

    def profile(self, template: str | None, job: Job) -> str:
        """Of one more run, which is not timed, if profiles were asked for."""
        if not self.profiling:
            return ""
        with warehouse(self.lab, template) as database:
            return profile(self.lab, self.source, lambda: job(database))

    def race(self, contenders: Mapping[str, Contender]) -> dict[str, list[Figures]]:
        """Each run times every contender once. They take turns at going first."""
        names = list(contenders)
        runs: dict[str, list[Figures]] = {name: [] for name in names}
        for run in range(self.runs):
            first = run % len(names)
            for name in names[first:] + names[:first]:
                runs[name].append(contenders[name]())
                say(f"run {run + 1} of {self.runs}: {name} took {runs[name][-1]['seconds']:.2f} s")
        return runs

    @contextmanager
    def open_peers(
        self, sysbench: Sysbench, kinds: Mapping[str, type[Peer]], notes: list[str]
    ) -> Iterator[dict[str, Peer]]:
        """Installs the peers, and adds a note on each."""
        with ExitStack() as stack:
            peers = {
                name: stack.enter_context(closing(kind(self.lab, self.source, sysbench)))
                for name, kind in kinds.items()
            }
            yield peers
            for name, peer in peers.items():
                notes.append(f"{name}: {peer.title}, with {peer.tuning}. {peer.note}".strip())
