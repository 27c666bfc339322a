"""All that depends on the kind of source. The rest of the package speaks standard SQL."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pymysql

from generator import TABLES, Workload
from lab import Agent, MySQL, require_equal
from lab.mysql import PASSWORD

SESSIONS = "SELECT id FROM information_schema.processlist WHERE user = 'cdc'"
NO_SUCH_SESSION = 1094


class Source:
    """A MySQL or MariaDB server just reset, and the generator's work on it."""

    generated_tables = TABLES
    first_password = PASSWORD
    bad_password = "error 1045"  # in the agent's log

    def __init__(self, server: MySQL, seed: int) -> None:
        self.server, self.port, self.sql = server, server.port, server.sql
        self.url = f"mysql://cdc@127.0.0.1:{server.port}"
        self.up = threading.RLock()  # Whoever holds it keeps the server from restarting.
        self._generating = threading.Lock()
        # A crash damages MyISAM tables, and a statement-format write has every table copied.
        self._workload = Workload(server, seed, without=["myisam", "statements"])
        self.script = self._workload.session.script

    def generate(self, copying: bool) -> None:
        with self._generating:
            self._workload.step(copying)

    @contextmanager
    def still(self) -> Iterator[None]:
        """No work is done inside, except by the caller."""
        with self._generating, self.up:
            yield

    @contextmanager
    def nothing_prepared(self) -> Iterator[None]:
        """The commit of a transaction whose preparation fell in a gap costs more copies."""
        with self._generating:
            self._workload.resolve_all()
            yield

    def finish(self) -> None:
        self._workload.close()

    def create_schema(self, name: str) -> None:
        """Its copies take table locks, while the generator's take the global lock or none."""
        self.server.create_database(name)
        self.sql(f"GRANT LOCK TABLES ON {name}.* TO cdc")

    def require_equal(self, agent: Agent) -> None:
        require_equal(self.server, agent)

    def prepare(self, xid: str, statement: str) -> None:
        """Leave a transaction prepared, in no session."""
        with self.up:
            session = self.server.connect()
            for sql in (f"XA START '{xid}'", statement, f"XA END '{xid}'", f"XA PREPARE '{xid}'"):
                session.cursor().execute(sql)
            self.server.reconnect(session).close()

    def resolve(self, xid: str, commit: bool) -> None:
        self.sql(f"XA {'COMMIT' if commit else 'ROLLBACK'} '{xid}'")

    def restart(self, crash: bool) -> None:
        with self._generating:
            # A crash comes in mid-transfer. A shutdown would wait for one that a lock holds up.
            if crash:
                self.server.stop(signal.SIGKILL)
            with self.up:
                self.server.restart()
            self._workload.session.resume()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """For a transaction that a crash may cut short. Just after a KILL, a new connection
        has also been seen to get a packet out of sequence."""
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
        """The agent's."""
        return [session for (session,) in self.sql(SESSIONS)]

    def end_session(self, session: int) -> bool:
        try:
            self.sql(f"KILL {session}")
        except pymysql.OperationalError as error:
            if error.args[0] != NO_SUCH_SESSION:
                raise
            return False
        return True

    def end_sessions(self) -> None:
        for session in self.sessions():
            self.end_session(session)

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
