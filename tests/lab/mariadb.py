"""A throwaway MariaDB server, which stands wherever a MySQL does."""

import os

from .mysql import MySQL
from .support import Failure, last_lines, quote, spawn

SMALL_REDO_LOG = "--innodb-log-file-size=32M"


class MariaDB(MySQL):
    """It always has GTIDs. Its `version` is that of the last MySQL whose SQL it understands."""

    mariadb = True
    name = "MariaDB"
    own_options = ("--binlog-format=ROW", SMALL_REDO_LOG)

    def _describe(self) -> tuple[tuple[int, ...], bool]:
        return (5, 7, 0), True

    def _initialise(self, options: list[str]) -> None:
        command = [
            "mariadb-install-db",
            "--no-defaults",
            f"--datadir={self.home}",
            "--auth-root-authentication-method=normal",
            "--skip-test-db",
            "--skip-name-resolve",
            *(["--user=root"] if os.geteuid() == 0 else []),
            SMALL_REDO_LOG,
            *options,
        ]
        with self.log.open("a") as log:
            if spawn(command, stdout=log, stderr=log).wait():
                raise Failure(f"cannot initialise MariaDB:\n{last_lines(self.log)}")

    @property
    def client(self) -> str:
        return "mariadb"

    def _accounts(self) -> set[str]:
        return {
            f"USER {quote(user, '`')}@{quote(host, '`')}" if host else f"ROLE {quote(user, '`')}"
            for user, host in self.sql("SELECT user, host FROM mysql.global_priv")
        }

    def _roll_back_prepared(self) -> None:
        for *_, xid in self.sql("XA RECOVER FORMAT = 'SQL'"):
            self.sql(f"XA ROLLBACK {xid.decode() if isinstance(xid, bytes) else xid}")
