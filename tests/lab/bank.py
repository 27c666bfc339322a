"""Money moves between tables while the agent and both servers are killed."""

import random
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

import psycopg2
import pymysql

from .agent import Agent
from .mysql import MySQL
from .oracle import require_equal
from .pgsource import PgSource
from .support import until
from .workload import Repeat, numbers

ACCOUNTS = 20
OPENING_BALANCE = 1000
RESTARTING = (
    pymysql.OperationalError,
    pymysql.InterfaceError,
    psycopg2.OperationalError,
    psycopg2.InterfaceError,
)


def open_bank(source: MySQL | PgSource) -> None:
    for table in ("checking", "savings"):
        source.sql(
            f"CREATE TABLE app.{table} (id INT PRIMARY KEY, balance BIGINT NOT NULL)",
            f"INSERT INTO app.{table} SELECT n, {OPENING_BALANCE} FROM {numbers(ACCOUNTS)}",
        )
    serial = "BIGINT AUTO_INCREMENT" if isinstance(source, MySQL) else "BIGSERIAL"
    source.sql(f"CREATE TABLE app.ledger (id {serial} PRIMARY KEY, amount INT)")


def transfer(source: MySQL | PgSource, dice: random.Random) -> None:
    """Inserts, updates, deletes and key changes, in one transaction that keeps the totals."""
    amount, payer, payee = dice.randint(1, 99), dice.randint(1, ACCOUNTS), dice.randint(1, ACCOUNTS)
    with suppress(*RESTARTING):
        balance = source.value(f"SELECT balance FROM app.savings WHERE id = {payee}")
        source.sql(
            "BEGIN",
            f"UPDATE app.checking SET id = -id, balance = balance - {amount} "
            f"WHERE id IN ({payer}, -{payer})",
            f"INSERT INTO app.ledger (amount) VALUES ({amount})",
            f"DELETE FROM app.savings WHERE id = {payee}",
            f"INSERT INTO app.savings VALUES ({payee}, {balance + amount})",
            "COMMIT" if dice.random() < 0.9 else "ROLLBACK",
        )


class Auditor:
    """Reads all three tables in one snapshot, and compares that with the last one."""

    QUERY = """
        SELECT 'checking', id, balance, _cdc_version FROM app.checking UNION ALL
        SELECT 'savings', id, balance, _cdc_version FROM app.savings UNION ALL
        SELECT 'ledger', count(*), coalesce(sum(amount), 0), coalesce(max(_cdc_version), 0)
        FROM app.ledger"""

    def __init__(self, agent: Agent) -> None:
        self.agent = agent
        self.seen = {"checking": set(), "savings": set(), "ledger": set()}
        self.transfers = 0

    def audit(self) -> None:
        try:
            rows = self.agent.sql(self.QUERY)
        except RESTARTING:
            return
        now = {table: {row[1:] for row in rows if row[0] == table} for table in self.seen}
        ((transfers, moved, _),) = now["ledger"]
        for table, sign in (("checking", -1), ("savings", 1)):
            total = sum(balance for _, balance, _ in now[table])
            wanted = (ACCOUNTS, ACCOUNTS * OPENING_BALANCE + sign * moved)
            assert (len(now[table]), total) == wanted, f"{table} shows part of a transaction"
        for table, before in self.seen.items():
            highest = max((version for *_, version in before), default=-1)
            assert all(version > highest for *_, version in now[table] - before), table
        assert transfers >= self.transfers
        self.seen, self.transfers = now, transfers


def survive(
    source: MySQL | PgSource, agent: Agent, kills: int, outages: Mapping[int, Callable[[], None]]
) -> None:
    """`outages` gives what else to do before some of the kills, by their number."""
    open_bank(source)
    agent.catch_up()
    auditor, dice, timing = Auditor(agent), random.Random(1), random.Random(2)

    with Repeat(lambda: transfer(source, dice)), Repeat(auditor.audit, 0.02) as reader:

        def wait_for_progress() -> None:
            goal = source.value("SELECT COUNT(*) FROM app.ledger") + 1

            def behind() -> object:
                reader.check()
                agent.require_alive()
                return auditor.transfers < goal and f"{auditor.transfers} of {goal} transfers"

            until(behind)

        for kill in range(kills):
            agent.start()
            if kill % 4:  # The other kills come while it starts.
                wait_for_progress()
            if kill in outages:
                outages[kill]()
                wait_for_progress()
            time.sleep(timing.uniform(0, 0.1))  # Spreads the kills over a batch's steps.
            agent.require_alive()
            agent.kill()

    agent.catch_up()
    auditor.audit()
    require_equal(source, agent)
    assert [(t["state"], t["copies"]) for t in agent.tables()] == [("streaming", 1)] * 3
    assert agent.value("SELECT count(*) FROM app.ledger WHERE _cdc_op <> 'c'") == 0
