"""A throwaway PostgreSQL server."""

import os
import shutil
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path

import psycopg2
import psycopg2.extensions

from . import installs
from .support import Failure, Row, free_port, last_lines, spawn, until

# PostgreSQL refuses to run as root.
OWNER = "postgres" if os.geteuid() == 0 else None


class Postgres:
    """Trusts every local connection. The agent's role `loader` has only CREATE and TEMP."""

    def __init__(
        self,
        home: Path,
        options: Sequence[str],
        version: str | None = None,
        files: Mapping[str, str] | None = None,
    ) -> None:
        """Each option is a setting, such as "-c fsync=off". `files` gives lines for the top of
        the data directory's files."""
        self.bin = installs.postgres_bin(version)
        self.home, self.port, self.databases = home, free_port(), 0
        self.log = Path(f"{home}.log")
        self.options = ["-p", str(self.port), "-k", str(home), "-h", "127.0.0.1"]
        self.options += [word for option in options for word in option.split(maxsplit=1)]
        home.mkdir()
        if OWNER:
            shutil.chown(home, OWNER)
        initdb = ["-U", "postgres", "-A", "trust", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        if self._spawn("initdb", *initdb).wait():
            raise Failure(f"cannot initialise PostgreSQL:\n{last_lines(self.log)}")
        for name, lines in (files or {}).items():
            (home / name).write_text(lines + (home / name).read_text())
        self.start()
        self.sql("postgres", "CREATE ROLE loader LOGIN")

    def _spawn(self, program: str, *arguments: str) -> subprocess.Popen[bytes]:
        with self.log.open("a") as log:
            command = [self.bin / program, "-D", self.home, *arguments]
            return spawn(command, user=OWNER, orphan_signal="QUIT", cwd="/", stdout=log, stderr=log)

    def start(self) -> None:
        """Start, and wait until it has recovered and takes connections."""
        self.process = self._spawn("postgres", *self.options)

        def down() -> object:
            if not self.running:
                raise Failure(f"PostgreSQL did not start:\n{last_lines(self.log)}")
            try:
                return self.connect("postgres").close()
            except psycopg2.OperationalError as error:
                return error

        until(down, 180)

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def stop(self, how: int = signal.SIGQUIT) -> None:
        """Stop at once, as in a crash. SIGINT asks for a clean shutdown instead."""
        self.process.send_signal(how)
        self.process.wait()

    def crash(self) -> None:
        """Stop with no checkpoint, and come back through recovery."""
        self.stop()
        self.start()

    def restart(self) -> None:
        self.stop(signal.SIGINT)
        self.start()

    def url(self, database: str, role: str = "loader") -> str:
        return f"postgresql://{role}@127.0.0.1:{self.port}/{database}"

    def connect(self, database: str, superuser: str = "postgres") -> psycopg2.extensions.connection:
        """A superuser's session, in autocommit mode."""
        connection = psycopg2.connect(
            host=str(self.home),
            port=self.port,
            user=superuser,
            dbname=database,
            options="-c timezone=UTC -c statement_timeout=120s",
        )
        connection.autocommit = True
        return connection

    def sql(self, database: str, statement: str) -> list[Row]:
        with closing(self.connect(database)) as connection, connection.cursor() as cursor:
            cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, options: str = "") -> str:
        """Make a database for the agent. The options are those of CREATE DATABASE."""
        self.databases += 1
        name = f"dw{self.databases}"
        self.sql("postgres", f"CREATE DATABASE {name} {options}")
        self.sql("postgres", f"GRANT CREATE, TEMP ON DATABASE {name} TO loader")
        return name

    def reset(self) -> None:
        """Drop the databases that new_database() made."""
        if not self.running:
            self.start()
        made = "SELECT datname FROM pg_database WHERE datname ~ '^dw[0-9]+$'"
        for (name,) in self.sql("postgres", made):
            self.sql("postgres", f"DROP DATABASE {name} WITH (FORCE)")
