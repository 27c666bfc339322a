"""What the faults need of a source. The rest of the package speaks standard SQL."""

import signal
import threading
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from generator import Workload, postgres
from lab import MySQL, PgSource


class Source(ABC):
    """A server just reset, and the generator's work on it."""

    generated_tables: str
    first_password: str
    bad_password: str  # in the agent's log
    url: str  # with no password
    fair_reasons: tuple[str, ...] = ()  # for a copy that no fault asked for
    fewer_hits: Mapping[str, int] = {}  # by fault point, where this source makes fewer

    def __init__(self, server: MySQL | PgSource, workload: Workload | postgres.Workload) -> None:
        self.server, self.port, self.sql = server, server.port, server.sql
        self.up = threading.RLock()  # Whoever holds it keeps the server from restarting.
        self._generating = threading.Lock()
        self._workload = workload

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
        """The generator has no transaction prepared inside."""
        with self._generating:
            self._resolve_generated()
            yield

    def restart(self, crash: bool) -> None:
        with self._generating:
            # A crash comes in mid-transfer. A shutdown would wait for one that a lock holds up.
            if crash:
                self.server.stop(signal.SIGKILL)
            with self.up:
                self.server.restart()
            self._resume_generating()

    def end_sessions(self) -> None:
        for session in self.sessions():
            self.end_session(session)

    # For a generator that keeps sessions open.

    def _resolve_generated(self) -> None:
        return

    def _resume_generating(self) -> None:
        return

    def finish(self) -> None:
        return

    @property
    @abstractmethod
    def script(self) -> list[str]:
        """The generator's statements so far."""

    @abstractmethod
    def settings(self, tls: bool) -> str:
        """For the agent's group `source`."""

    @abstractmethod
    def create_schema(self, name: str) -> None: ...

    @abstractmethod
    def create_keyless(self, table: str) -> None:
        """With one integer column, `n`."""

    @abstractmethod
    def prepare(self, xid: str, statement: str) -> None:
        """Leave a transaction prepared, in no session."""

    @abstractmethod
    def resolve(self, xid: str, commit: bool) -> None: ...

    @abstractmethod
    def writing(self) -> AbstractContextManager[None]:
        """For a transaction that a crash may cut short."""

    @abstractmethod
    def sessions(self) -> list[int]:
        """The agent's."""

    @abstractmethod
    def end_session(self, session: int) -> bool: ...

    @abstractmethod
    def set_password(self, password: str) -> None: ...

    @abstractmethod
    def unreadable(self, schema: str) -> AbstractContextManager[None]: ...

    @abstractmethod
    def purge(self) -> None:
        """Lose the log that the agent has not read."""
