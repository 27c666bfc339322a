"""Tables in which a lost, repeated or half-applied transaction cannot hide.

A transfer moves money between two `accounts` and takes the next number. It adds that number to
`journal`, which has a key, and to `entries`, which has none, and removes the oldest from both. So
one that is lost leaves its oldest number behind for good, and one that is repeated leaves its own.
"""

import random
import threading
from typing import NamedTuple

import psycopg2

from lab import Agent, Failure

from .source import Source

ACCOUNTS, OPENING_BALANCE = 20, 1000
ROWS = 600
TABLES = ("accounts", "journal", "entries")


class Ledger:
    """Creates and writes one schema of the source."""

    def __init__(self, source: Source, name: str, seed: int, padding_bytes: int) -> None:
        self.source, self.name, self._dice = source, name, random.Random(f"{name} {seed}")
        self.tables = [f"{name}.{table}" for table in TABLES]
        self._widened = False
        accounts = ", ".join(
            f"({n}, {OPENING_BALANCE}, {ROWS // ACCOUNTS})" for n in range(1, ACCOUNTS + 1)
        )
        numbers = ", ".join(f"({n})" for n in range(1, ROWS + 1))
        source.create_schema(name)
        source.create_keyless(f"{name}.entries")
        source.sql(
            f"CREATE TABLE {name}.accounts (id INT PRIMARY KEY, balance BIGINT, moves BIGINT)",
            f"CREATE TABLE {name}.journal (n INT PRIMARY KEY, stamp INT, padding VARCHAR(8000))",
            f"CREATE INDEX by_n ON {name}.entries (n)",
            f"INSERT INTO {name}.accounts VALUES {accounts}",
            f"INSERT INTO {name}.entries VALUES {numbers}",
            f"INSERT INTO {name}.journal SELECT n, 0, REPEAT('x', {padding_bytes}) "
            f"FROM {name}.entries",
        )

    def head(self) -> int:
        """The last transfer's number."""
        return int(self.source.sql(f"SELECT SUM(moves) FROM {self.name}.accounts")[0][0])

    def transfer(self, large: bool = False) -> None:
        name = self.name
        with self.source.writing():
            n = self.head() + 1
            payer, payee = self._dice.sample(range(1, ACCOUNTS + 1), 2)
            amount = self._dice.randint(1, 99)
            self.source.sql(
                "BEGIN",
                f"UPDATE {name}.accounts SET id = -id, balance = balance - {amount}, "
                f"moves = moves + 1 WHERE id IN ({payer}, -{payer})",
                *[f"UPDATE {name}.journal SET stamp = stamp + 1"] * large,
                f"INSERT INTO {name}.journal SELECT {n}, stamp, padding FROM {name}.journal "
                f"WHERE n = {n - 1}",
                f"INSERT INTO {name}.entries VALUES ({n})",
                f"DELETE FROM {name}.journal WHERE n = {n - ROWS}",
                f"DELETE FROM {name}.entries WHERE n = {n - ROWS}",
                f"UPDATE {name}.accounts SET balance = balance + {amount} "
                f"WHERE id IN ({payee}, -{payee})",
                "COMMIT",
            )

    def alter(self) -> None:
        """A schema change that needs no copy."""
        change = "DROP COLUMN spare" if self._widened else "ADD COLUMN spare INT DEFAULT 7"
        with self.source.up:
            self.source.sql(f"ALTER TABLE {self.name}.accounts {change}")
        self._widened = not self._widened


class Books(NamedTuple):
    """A ledger in one snapshot of the warehouse."""

    streaming_tables: int
    head: int
    accounts: int
    money: int
    stamps: int
    journal: list[int]
    entries: list[int]

    @property
    def balance(self) -> bool:
        window = [ROWS, ROWS, self.head - ROWS + 1, self.head]
        wanted = (ACCOUNTS, ACCOUNTS * OPENING_BALANCE, 1, window, window)
        return (self.accounts, self.money, self.stamps, self.journal, self.entries) == wanted


BOOKS = """
    SELECT (SELECT count(*) FROM _tailrace.tables
            WHERE source_db = '{0}' AND source_table IN {1} AND state = 'streaming'
            AND table_id NOT IN (SELECT table_id FROM _tailrace.requests)),
        coalesce(sum(moves), 0)::int8, count(*), sum(balance),
        (SELECT count(DISTINCT stamp) FROM {0}.journal),
        (SELECT ARRAY[count(*), count(DISTINCT n), min(n), max(n)] FROM {0}.journal),
        (SELECT ARRAY[count(*), count(DISTINCT n), min(n), max(n)] FROM {0}.entries)
    FROM {0}.accounts"""


class Auditor:
    """A reader of the warehouse, for any thread."""

    def __init__(self, agent: Agent) -> None:
        self.audits = 0
        self._agent, self.session, self._lock = agent, agent.connect(), threading.Lock()

    def audit(self, ledger: Ledger) -> int | None:
        """The ledger's head, or None if it is not all streaming or cannot be read just now."""
        with self._lock:
            try:
                if self.session.closed:
                    self.session = self._agent.connect()
                with self.session.cursor() as cursor:
                    cursor.execute(BOOKS.format(ledger.name, TABLES))
                    books = Books(*cursor.fetchone())
            except psycopg2.Error as error:
                if error.pgcode and not isinstance(error, psycopg2.OperationalError):
                    raise
                self.session.close()
                return None
        if books.streaming_tables < len(TABLES):
            return None
        if not books.balance:
            raise Failure(f"the ledger {ledger.name} does not balance: {books}")
        self.audits += 1
        return books.head

    def close(self) -> None:
        self.session.close()
