"""Catching up with transactions that were committed while the agent was stopped.

psql and tailrace start from a clone of one database, which tailrace filled before the writes. So
both have the same tables, page for page, and tailrace has the same checkpoint in each run.
"""

from collections.abc import Callable
from functools import partial

from . import sysbench
from .contents import Contents
from .journal import CAPTURE, JOURNALED, Journaled
from .measure import catch_up
from .merge import Merge
from .reader import NOTE, READER, Reader
from .scripts import Scaled, Script
from .workload import BASELINE, TAILRACE, Bench, Contender, Result, figures

COPY_ALONE = "psql, COPY alone"
FLUSH = "innodb_flush_log_at_trx_commit"


class Backlog:
    def __init__(self, bench: Bench, tables: list[str], write: Callable[[], object]) -> None:
        """Copies the loaded tables into the template, and then writes."""
        self.bench, lab = bench, bench.lab
        self.template = lab.postgres.new_database()
        self.catch_up = partial(catch_up, lab, bench.source)
        self.catch_up(self.template)
        lab.postgres.sql(self.template, "VACUUM ANALYZE")
        bench.source.sql(f"SET GLOBAL {FLUSH} = 0")  # only to write sooner
        write()
        bench.source.sql(f"SET GLOBAL {FLUSH} = 2")
        self.contents = Contents(lab, bench.source, tables)
        self.psql = Merge(bench, self.template, tables)
        self.psql.choose_plan(self.template)
        self.jobs = {BASELINE: self.psql.merge, TAILRACE: self.catch_up}

    @classmethod
    def of(cls, bench: Bench, script: Script) -> "Backlog":
        script.load(bench.source)
        backlog = cls(bench, script.tables, lambda: bench.source.sql(*script.writes))
        if script.only_inserts:
            backlog.jobs[COPY_ALONE] = backlog.psql.copy
        return backlog

    def contenders(self) -> dict[str, Contender]:
        return {
            name: partial(self.bench.time, self.template, job, self.contents.check)
            for name, job in self.jobs.items()
        }

    def profile(self) -> str:
        return self.bench.profile(self.template, self.catch_up)


def scripted(describe: Callable[[Scaled], Script], bench: Bench) -> Result:
    script = describe(bench.scaled)
    backlog = Backlog.of(bench, script)
    runs = bench.race(backlog.contenders())
    return Result(script.title, script.changes, runs, [backlog.psql.note()], backlog.profile())


def run(bench: Bench) -> Result:
    """sysbench's own, which the peers take too."""
    tables = sysbench.Sysbench(bench.lab, bench.source, bench.scale)
    count = bench.scaled(sysbench.TRANSACTIONS)
    changes = count * sysbench.CHANGES_PER_TRANSACTION
    events = len(sysbench.TABLES) * tables.table_rows + changes
    notes: list[str] = []
    with bench.open_peers(tables, bench.peers, notes) as peers:
        # MySQL scans a file from its top for a client that asks by GTID, but not for the reader.
        bench.source.sql("FLUSH BINARY LOGS")
        for peer in peers.values():
            peer.mark()
        journals = {
            JOURNALED: Journaled(bench, with_warehouse=True),
            CAPTURE: Journaled(bench, with_warehouse=False),
        }
        for journal in journals.values():
            journal.mark()
        reader = Reader(bench)
        backlog = Backlog(bench, sysbench.TABLES, partial(tables.write, count))
        notes += [backlog.psql.note(), NOTE]
        check = backlog.contents.check
        others = {name: partial(each.time, events, check) for name, each in journals.items()}
        others |= {name: lambda p=peer: figures(p.backlog()) for name, peer in peers.items()}
        runs = bench.race(backlog.contenders() | {READER: partial(reader.read, count)} | others)
    title = f"{count:,} sysbench transactions ({changes:,} changes)"
    return Result(title, changes, runs, notes, backlog.profile())
