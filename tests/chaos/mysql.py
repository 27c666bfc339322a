"""MySQL or MariaDB as the source of a storm."""

from collections.abc import Iterator
from contextlib import contextmanager

import pymysql

from generator import TABLES, Workload
from lab import MySQL
from lab.mysql import PASSWORD

from .source import Source

SESSIONS = "SELECT id FROM information_schema.processlist WHERE user = 'cdc'"
NO_SUCH_SESSION = 1094


class MySQLSource(Source):
    generated_tables = TABLES
    first_password = PASSWORD
    bad_password = "error 1045"

    def __init__(self, server: MySQL, seed: int) -> None:
        # A crash damages MyISAM tables, and a statement-format write has every table copied.
        super().__init__(server, Workload(server, seed, without=["myisam", "statements"]))
        self.url = f"mysql://cdc@127.0.0.1:{server.port}"

    def _resolve_generated(self) -> None:
        """The commit of a transaction whose preparation fell in a gap costs more copies."""
        self._workload.resolve_all()

    def _resume_generating(self) -> None:
        self._workload.session.resume()

    def finish(self) -> None:
        self._workload.close()

    @property
    def script(self) -> list[str]:
        return self._workload.session.script

    def settings(self, tls: bool) -> str:
        return f'tls = {{ mode = "{"preferred" if tls else "disabled"}"; }};'

    def create_schema(self, name: str) -> None:
        """Its copies take table locks, while the generator's take the global lock or none."""
        self.server.create_database(name)
        self.sql(f"GRANT LOCK TABLES ON {name}.* TO cdc")

    def create_keyless(self, table: str) -> None:
        self.sql(f"CREATE TABLE {table} (n INT)")

    def prepare(self, xid: str, statement: str) -> None:
        with self.up:
            session = self.server.connect()
            for sql in (f"XA START '{xid}'", statement, f"XA END '{xid}'", f"XA PREPARE '{xid}'"):
                session.cursor().execute(sql)
            self.server.reconnect(session).close()

    def resolve(self, xid: str, commit: bool) -> None:
        self.sql(f"XA {'COMMIT' if commit else 'ROLLBACK'} '{xid}'")

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Just after a KILL, a new connection has been seen to get a packet out of sequence."""
        with self.up:
            try:
                yield
            except (
                pymysql.OperationalError,
                pymysql.InterfaceError,
                pymysql.InternalError,
            ) as error:
                if error.args[0] in range(1000, 2000):  # The server's own refusal.
                    raise

    def sessions(self) -> list[int]:
        return [session for (session,) in self.sql(SESSIONS)]

    def end_session(self, session: int) -> bool:
        try:
            self.sql(f"KILL {session}")
        except pymysql.OperationalError as error:
            if error.args[0] != NO_SUCH_SESSION:
                raise
            return False
        return True

    def set_password(self, password: str) -> None:
        self.sql(f"ALTER USER cdc IDENTIFIED BY '{password}'")

    @contextmanager
    def unreadable(self, schema: str) -> Iterator[None]:
        self.sql(f"REVOKE SELECT ON {schema}.* FROM cdc")
        yield
        self.sql(f"GRANT SELECT ON {schema}.* TO cdc")

    def purge(self) -> None:
        self.sql("FLUSH BINARY LOGS")
        self.server.purge()
