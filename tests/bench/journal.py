"""tailrace with a journal: beside the warehouse, and in place of it."""

import os
import shutil

from lab import Failure
from lab.journal import JournalAgent

from . import usage
from .measure import STREAM, Measurement, measure
from .workload import Bench, Check, Figures, figures

JOURNALED = "tailrace, with a journal"
CAPTURE = "tailrace, journal alone"
COUNT_EVENTS = '"$0" tail --no-follow -c "$1" | wc -l'


class Journaled:
    """Each timing starts from nothing, or from a clone of what `mark` left."""

    def __init__(self, bench: Bench, *, with_warehouse: bool) -> None:
        self.bench, self.with_warehouse = bench, with_warehouse
        self.marked: JournalAgent | None = None

    def mark(self) -> None:
        self.marked = self._agent(self.bench.lab.postgres.new_database())
        self._catch_up(self.marked)
        self.marked.sql("VACUUM ANALYZE")

    def time(self, events: int, check: Check) -> Figures:
        """The journal must then hold just this many events."""
        agent = self._agent("postgres")
        if self.marked:
            shutil.copytree(self.marked.journal, agent.journal)
        found = self._with_warehouse(agent, check) if self.with_warehouse else self._alone(agent)
        binary = self.bench.lab.binary
        counted = measure("bash", "-o", "pipefail", "-c", COUNT_EVENTS, binary, agent.config)
        if int(counted.output.split()[-1]) != events:
            raise Failure(f"the journal holds {counted.output.strip()} events, not {events}")
        shutil.rmtree(agent.journal)
        return found

    def _with_warehouse(self, agent: JournalAgent, check: Check) -> Figures:
        def job(database: str) -> Measurement:
            agent.warehouse = self.bench.lab.postgres.url(database)
            agent.configure()
            return self._catch_up(agent)

        return self.bench.time(self.marked and self.marked.database, job, check)

    def _alone(self, agent: JournalAgent) -> Figures:
        lab, source = self.bench.lab, self.bench.source
        os.sync()
        used = usage.servers(lab, source)
        return figures(self._catch_up(agent)) | usage.since(used, usage.servers(lab, source))

    def _agent(self, database: str) -> JournalAgent:
        lab, source = self.bench.lab, self.bench.source
        return JournalAgent(
            lab, source, with_warehouse=self.with_warehouse, database=database, stream=STREAM
        )

    def _catch_up(self, agent: JournalAgent) -> Measurement:
        return measure(self.bench.lab.binary, "run", "--until-caught-up", "-c", agent.config)
