"""An agent behind two proxies, the work that it follows, and the checks on the result."""

from __future__ import annotations

import itertools
import math
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

import psycopg2.errors

from lab import Agent, Failure, Lab, MySQL, PgSource, require_equal, until
from lab.agent import literal
from lab.proxy import Proxy
from lab.workload import Repeat

from .ledger import Auditor, Ledger
from .mysql import MySQLSource
from .postgres import PostgresSource

# Short waits make faults quick, and small batches and ranges make many of them.
TIMEOUT = 'timeout = "3s";'
SOURCE_SETTINGS = f'{TIMEOUT} failover_wait = "1s";'
SETTINGS = """takeover_after = "2s"; batch = { max_size = "512kB"; };
snapshot = { max_rate = "2MB/s"; };"""
# The padding of a journal's rows, with which an update of them all spills, or a copy is split.
SPILLING_BYTES, SEVERAL_RANGES_BYTES = 7200, 400
PATIENCE_SECONDS = 120
COPYING_SHARE = 0.3  # of the generator's steps, which may be ones that cause a copy


class Rig:
    """Use it in a `with`.

    A copy would hide a lost change, so the ledger `steady` is copied only after a gap. The ledger
    `shaken` is what faults copy, and each of its copies is audited before the next is asked for.
    """

    def __init__(self, lab: Lab, server: MySQL | PgSource, seed: int, points: str = "") -> None:
        kind = PostgresSource if isinstance(server, PgSource) else MySQLSource
        self.lab, self.source = lab, kind(server, seed)
        self._dice = random.Random(f"work {seed}")
        self.steady = Ledger(self.source, "steady", seed, SPILLING_BYTES)
        self.shaken = Ledger(self.source, "shaken", seed, SEVERAL_RANGES_BYTES)
        self.source.create_keyless("steady.prepared")
        self.comparisons = 0
        self._first_points = points
        self._xids, self._configurations = itertools.count(1), itertools.count()
        self.copies: dict[str, int] = {}
        self._excused: Counter[str] = Counter()
        self._shaking = False

    def __enter__(self) -> Rig:
        with ExitStack() as stack:
            self.to_source = stack.enter_context(Proxy(self.source.port))
            self.to_warehouse = stack.enter_context(Proxy(self.lab.postgres.port))
            self._make_agents()
            stack.callback(lambda: (self.agent.kill(), self.standby.kill()))
            self.control.catch_up()
            self.copies = self._ledger_copies()
            self.auditor = Auditor(self.control)
            stack.callback(self.auditor.close)
            self.start(self._first_points)
            self._work = stack.enter_context(ExitStack())
            steps = [(self._generate, 0.15), (self._transfer, 0.1), (self._audit, 0.15)]
            self._threads = [self._work.enter_context(Repeat(*step)) for step in steps]
            self.recover()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _make_agents(self) -> None:
        """`control` runs commands, and reaches the servers directly."""
        database = self.lab.postgres.new_database()
        self.spill_dir = self.lab.home / f"{database}.spill"
        self.password_file = self.lab.home / f"{database}.password"
        self.spill_dir.mkdir()
        self.password_file.write_text(self.source.first_password)
        direct = (self.source.url, self.lab.postgres.url(database))
        proxied = (self.to_source.reroute(direct[0]), self.to_warehouse.reroute(direct[1]))
        self.control, self.agent, self.standby = (
            Agent(
                self.lab,
                source,
                f"steady.*, shaken.*, {self.source.generated_tables}",
                f"{SETTINGS} spill_dir = {literal(str(self.spill_dir))};",
                source_settings=self._source_settings(tls=False),
                warehouse=warehouse,
                warehouse_settings=TIMEOUT,
                database=database,
            )
            for source, warehouse in (direct, proxied, proxied)
        )

    def _source_settings(self, tls: bool) -> str:
        return (
            f"{SOURCE_SETTINGS} password_file = {literal(str(self.password_file))}; "
            f"{self.source.settings(tls)}"
        )

    def reconfigure(self) -> None:
        """TLS would keep a cut from falling inside a packet, so most agents go without."""
        self.agent.source_settings = self._source_settings(next(self._configurations) % 5 == 4)
        self.agent.configure()

    def _generate(self) -> None:
        self.source.generate(self._dice.random() < COPYING_SHARE)

    def _transfer(self) -> None:
        self.steady.transfer()
        self.shaken.transfer()

    def _audit(self) -> None:
        self.auditor.audit(self.steady)
        self.auditor.audit(self.shaken)

    def start(self, points: str = "") -> None:
        self.agent.env = {"TAILRACE_FAULTS": points}
        self.reconfigure()
        self.agent.start()

    def watch_log(self) -> Callable[[str], bool]:
        """Returns a test of whether a pattern has been logged since now."""
        log = self.agent.log
        start = log.stat().st_size

        def logged(pattern: str) -> bool:
            with log.open(errors="replace") as file:
                file.seek(start)
                return bool(re.search(pattern, file.read()))

        return logged

    def within(self, seconds: float, condition: Callable[[], object]) -> bool:
        """Whether the condition comes true in time. Raises what the background work has met."""
        deadline = time.monotonic() + seconds

        def waiting() -> bool:
            nonlocal met
            for thread in self._threads:
                thread.check()
            met = bool(condition())
            return not met and time.monotonic() < deadline

        met = False
        until(waiting, math.inf)
        return met

    def require(self, what: str, condition: Callable[[], object]) -> None:
        if not self.within(PATIENCE_SECONDS, condition):
            raise Failure(f"waited {PATIENCE_SECONDS} s for {what}")

    def recover(self, ledger: Ledger | None = None) -> None:
        """Wait until a transfer made from now on is in the warehouse, and audit the ledger."""
        ledger = ledger or self.steady
        ledger.transfer()
        goal = ledger.head()
        self.require(
            f"transfer {goal} of {ledger.name}",
            lambda: self.agent.require_alive() and (self.auditor.audit(ledger) or 0) >= goal,
        )

    def excuse(self, tables: list[str]) -> None:
        """Allow one more copy of each until settle(). A keyless table's starts over at a fault."""
        for table in tables:
            self._excused[table] += math.inf if table.endswith(("entries", "prepared")) else 1

    def await_copies(self) -> None:
        """Wait until the copies that were asked for are published and audited."""
        if self._shaking:
            self.recover(self.shaken)
            self._shaking = False

    def shake(self) -> None:
        """Have the ledger `shaken` copied again."""
        self.await_copies()
        self.resnapshot(self.shaken.tables)

    def resnapshot(self, tables: list[str]) -> None:
        self._shaking = True
        self.excuse(tables)
        self.control.call("resnapshot", *tables)

    def _ledger_copies(self) -> dict[str, int]:
        tables = self.control.tables()
        return {t["name"]: t["copies"] for t in tables if re.match("steady|shaken", t["name"])}

    def settle(self) -> None:
        """Audit both ledgers, and refuse copies that no fault called for."""
        self.recover(self.shaken)
        self._shaking = False
        self.recover()
        self._check_copies()

    def _check_copies(self) -> None:
        copies = self._ledger_copies()
        for name, before in self.copies.items():
            if copies[name] > before + self._excused[name]:
                reason = self.control.table(name)["reason"]
                if reason not in self.source.fair_reasons:
                    raise Failure(f"{name} was copied again, and no fault called for it: {reason}")
        self.copies, self._excused = copies, Counter()

    def alter_warehouse(self, statement: str) -> None:
        """As a user would, who tries again after losing a deadlock."""

        def altered() -> bool:
            try:
                self.control.sql(statement)
            except psycopg2.errors.DeadlockDetected:
                return False
            return True

        self.require(statement, altered)

    @contextmanager
    def prepared(self) -> Iterator[None]:
        """A transaction is prepared throughout, and then committed or rolled back."""
        number = next(self._xids)
        self.source.prepare(f"chaos{number}", f"INSERT INTO steady.prepared VALUES ({number})")
        yield
        self.source.resolve(f"chaos{number}", commit=number % 4 != 0)

    def compare(self) -> None:
        """Compare every value of every table."""
        self.settle()
        with self.source.still():
            self._compare()

    def finish(self) -> None:
        """End the work, compare once more, and require a clean exit."""
        self.settle()
        self._work.close()
        self.source.finish()
        self._compare()
        self.agent.stop()
        if reports := self.lab.sanitizer_reports():
            raise Failure(reports[0])

    def _compare(self) -> None:
        self.control.call("wait", "--timeout", f"{PATIENCE_SECONDS}s", seconds=2 * PATIENCE_SECONDS)
        require_equal(self.source.server, self.control)
        self._check_copies()
        self.comparisons += 1
