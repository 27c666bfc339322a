"""The generator's connection to the source, and the record of what it sent."""

from collections import Counter

import pymysql

from lab import MySQL
from lab.support import Row

# A lax mode stores the odd values that a strict one refuses.
SETTINGS = (
    "SET sql_mode = 'ALLOW_INVALID_DATES', time_zone = '+00:00', "
    "innodb_lock_wait_timeout = 1, lock_wait_timeout = 10"
)
SYNTAX_ERROR = 1064
CLIENT_ERRORS = range(2000, 3000)


class Session:
    """`script` holds the lines of an SQL case, in which a refused statement is a comment."""

    def __init__(self, server: MySQL) -> None:
        self.server = server
        self.script: list[str] = []
        self.accepted = 0
        self.refusals: Counter[int] = Counter()
        self._connection = server.connect("app")
        self.run(SETTINGS)

    def close(self) -> None:
        self._connection.close()

    def reconnect(self) -> None:
        self._connection = self.server.reconnect(self._connection)
        self.note("@reconnect")
        self.run(SETTINGS)

    def resume(self) -> None:
        """Go on after the server has restarted."""
        self._connection.close()
        self._connection = self.server.connect("app")
        self.note("@restart-mysql")
        self.run(SETTINGS)

    def note(self, text: str) -> None:
        self.script += [f"-- {line}" for line in text.split("\n")]

    def run(self, statement: str) -> bool:
        """False if the server refuses. A lost connection or bad syntax is raised instead."""
        try:
            self._connection.cursor().execute(statement)
        except pymysql.DatabaseError as error:
            code = error.args[0]
            self.note(f"refused ({code}, {error.args[1]}): {statement}")
            if code == SYNTAX_ERROR or code in CLIENT_ERRORS:
                raise
            self.refusals[code] += 1
            return False
        self.accepted += 1
        self.script.append(f"{statement};")
        return True

    def read(self, query: str) -> tuple[Row, ...]:
        with self._connection.cursor() as cursor:
            cursor.execute(query)
            return tuple(
                tuple(v.decode(errors="replace") if isinstance(v, bytes) else v for v in row)
                for row in cursor.fetchall()
            )
