"""A throwaway PostgreSQL server to capture from."""

import signal
import subprocess
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import psycopg2.errors
import psycopg2.extensions

from .postgres import Postgres
from .support import Row, quote, until

DATABASE = "src"
PASSWORD = "secret-pw"
# In files, not on the command line, so that ALTER SYSTEM can override them.
FILES = {
    "postgresql.conf": "wal_level = logical\nmax_prepared_transactions = 10\n",
    "pg_hba.conf": "host all cdc 127.0.0.1/32 scram-sha-256\n",
}
ROLES = [
    "CREATE ROLE app LOGIN SUPERUSER",
    f"CREATE ROLE cdc LOGIN REPLICATION PASSWORD '{PASSWORD}' IN ROLE app",
    # The agent must not depend on how a role likes its values spelled.
    "ALTER ROLE cdc SET timezone = 'Asia/Kathmandu'",
    "ALTER ROLE cdc SET datestyle = 'German'",
    "ALTER ROLE cdc SET intervalstyle = 'sql_standard'",
    "ALTER ROLE cdc SET extra_float_digits = 0",
    "ALTER ROLE cdc SET bytea_output = 'escape'",
]


class PgSource:
    """A database `src` with a schema `app`.

    Tests work as the superuser `app`. The agent's role `cdc` has REPLICATION, CREATE on the
    database, and by membership what `app` owns; it does not inherit being a superuser.
    """

    name = "PostgreSQL"

    def __init__(self, home: Path, version: str | None, options: Sequence[str]) -> None:
        """Each option is a setting, such as "-c wal_level=replica"."""
        self.server = Postgres(home, options, version, FILES)
        self.bin, self.home, self.port = self.server.bin, home, self.server.port
        self.log, self.database = self.server.log, DATABASE
        self.url = self.server.url(DATABASE, f"cdc:{PASSWORD}")
        self.owner_url = self.server.url(DATABASE, "app")
        self.version = divmod(int(self._admin("SHOW server_version_num")[0][0]), 10000)
        self._create()

    def _admin(self, statement: str, database: str = "postgres") -> list[Row]:
        return self.server.sql(database, statement)

    def _create(self) -> None:
        self._admin("; ".join(ROLES))
        self._admin(f"CREATE DATABASE {DATABASE}")
        self.sql(f"GRANT CREATE ON DATABASE {DATABASE} TO cdc", "CREATE SCHEMA app")

    @property
    def process(self) -> subprocess.Popen[bytes]:
        return self.server.process

    @property
    def running(self) -> bool:
        return self.server.running

    def start(self) -> None:
        self.server.start()

    def stop(self, how: int = signal.SIGTERM) -> None:
        """SIGKILL is a crash, and any other signal a clean shutdown."""
        self.server.stop(signal.SIGQUIT if how == signal.SIGKILL else signal.SIGINT)

    def restart(self, how: int = signal.SIGTERM) -> None:
        self.stop(how)
        self.start()

    def crash(self) -> None:
        self.restart(signal.SIGKILL)

    def connect(self, database: str = DATABASE) -> psycopg2.extensions.connection:
        """A session of `app`'s, in autocommit mode: execute BEGIN for a transaction."""
        return self.server.connect(database, "app")

    def sql(self, *statements: str) -> list[Row]:
        """Run statements in one new session; return the last one's rows."""
        with closing(self.connect()) as connection, connection.cursor() as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if cursor.description else []

    def value(self, query: str) -> Any:
        return self.sql(query)[0][0]

    def other_collation(self) -> str:
        """Not the database's own: ICU's, unless the server was built without it."""
        icu = self.sql("SELECT 1 FROM pg_collation WHERE collname = 'und-x-icu'")
        return '"und-x-icu"' if icu else '"POSIX"'

    def slots(self) -> list[str]:
        return [
            name for (name,) in self._admin("SELECT slot_name FROM pg_replication_slots ORDER BY 1")
        ]

    def drop_slot(self, name: str) -> None:
        """Drop a slot, even from under its reader."""
        slot = f"FROM pg_replication_slots WHERE slot_name = '{name}'"

        def in_use() -> object:
            try:
                self._admin(f"SELECT pg_terminate_backend(active_pid) {slot}")
                self._admin(f"SELECT pg_drop_replication_slot(slot_name) {slot}")
            except (psycopg2.errors.ObjectInUse, psycopg2.errors.UndefinedObject) as error:
                return error
            return None

        until(in_use)

    def reset(self) -> None:
        """Back to the first settings and roles, no slots, and an empty schema `app`."""
        if not self.running:
            self.start()
        others = "backend_type IN ('client backend', 'walsender') AND pid <> pg_backend_pid()"
        ending = f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}"
        until(lambda: self._admin(ending))
        for database, gid in self._admin(
            "SELECT database, quote_literal(gid) FROM pg_prepared_xacts"
        ):
            self._admin(f"ROLLBACK PREPARED {gid}", database)
        for slot in self.slots():
            self.drop_slot(slot)
        made = "SELECT datname FROM pg_database WHERE datname !~ '^(postgres|template[01])$'"
        for (name,) in self._admin(made):
            self._admin("DROP DATABASE " + quote(name, '"') + " WITH (FORCE)")
        made = "SELECT oid::regrole::text FROM pg_roles WHERE rolname !~ '^(postgres$|loader$|pg_)'"
        if roles := ", ".join(role for (role,) in self._admin(made)):
            self._admin(f"DROP OWNED BY {roles}; DROP ROLE {roles}")
        if "=" in (self.home / "postgresql.auto.conf").read_text():
            self._admin("ALTER SYSTEM RESET ALL")
            self.restart()
        self._create()
