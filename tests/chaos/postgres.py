"""PostgreSQL as the source of a storm."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import psycopg2

from generator.postgres import Workload
from lab import PgSource
from lab.pgsource import PASSWORD

from .source import Source

SESSIONS = "SELECT pid FROM pg_stat_activity WHERE usename = 'cdc'"


class PostgresSource(Source):
    generated_tables = "app.*"
    first_password = PASSWORD
    bad_password = "password authentication failed"
    fair_reasons = ("the connection broke in the transaction that altered it",)
    fewer_hits: Mapping[str, int] = {"source-locked": 1}  # Only a keyless table is locked.

    def __init__(self, server: PgSource, seed: int) -> None:
        super().__init__(server, Workload(server, seed))
        self.url = server.url.replace(f":{PASSWORD}", "")

    @property
    def script(self) -> list[str]:
        return self._workload.script

    def settings(self, tls: bool) -> str:
        """The lab's server has no certificate."""
        return ""

    def create_schema(self, name: str) -> None:
        self.sql(f"CREATE SCHEMA {name}")

    def create_keyless(self, table: str) -> None:
        self.sql(f"CREATE TABLE {table} (n INT)", f"ALTER TABLE {table} REPLICA IDENTITY FULL")

    def prepare(self, xid: str, statement: str) -> None:
        with self.up:
            self.sql("BEGIN", statement, f"PREPARE TRANSACTION '{xid}'")

    def resolve(self, xid: str, commit: bool) -> None:
        self.sql(f"{'COMMIT' if commit else 'ROLLBACK'} PREPARED '{xid}'")

    @contextmanager
    def writing(self) -> Iterator[None]:
        with self.up:
            try:
                yield
            except psycopg2.Error as error:
                if error.pgcode and not error.pgcode.startswith("57P"):  # The server's own refusal.
                    raise

    def sessions(self) -> list[int]:
        return [pid for (pid,) in self.sql(SESSIONS)]

    def end_session(self, session: int) -> bool:
        return self.server.value(f"SELECT pg_terminate_backend({session})")

    def set_password(self, password: str) -> None:
        self.sql(f"ALTER ROLE cdc PASSWORD '{password}'")

    @contextmanager
    def unreadable(self, schema: str) -> Iterator[None]:
        """The agent reads as a member of the owner, who as a superuser needs no grant."""
        self.sql(f"REVOKE SELECT ON ALL TABLES IN SCHEMA {schema} FROM app")
        yield
        self.sql(f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO app")

    def purge(self) -> None:
        for slot in self.server.slots():
            self.server.drop_slot(slot)
