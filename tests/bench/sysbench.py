"""sysbench's oltp_write_only tables: uniform writes, and no secondary index."""

from lab import Failure, Lab, MySQL

from .measure import measure

TABLES = [f"app.sbtest{number}" for number in range(1, 5)]
COLUMNS = "id, k, c, pad"
TABLE_ROWS = 250_000
CHANGES_PER_TRANSACTION = 4  # two updates, a delete and an insert


class Sysbench:
    def __init__(self, lab: Lab, source: MySQL, scale: float) -> None:
        """Load the tables."""
        self.lab, self.source = lab, source
        self.table_rows = max(1, round(TABLE_ROWS * scale))
        self._run("prepare", "--threads=2")

    def _run(self, *words: str) -> None:
        measure(
            "sysbench",
            "oltp_write_only",
            f"--mysql-socket={self.source.socket}",
            "--mysql-user=root",
            "--mysql-db=app",
            f"--tables={len(TABLES)}",
            f"--table-size={self.table_rows}",
            "--create_secondary=off",
            "--rand-type=uniform",
            *words,
        )

    def write(self, transactions: int) -> None:
        self._run("run", "--threads=4", "--time=0", f"--events={transactions}")

    def source_digests(self) -> list[tuple[int, int]]:
        """For each table, the count of its rows and the sum of 60 bits of each row's SHA-256."""
        digest = f"CONV(LEFT(SHA2(CONCAT_WS('|', {COLUMNS}), 256), 15), 16, 10)"
        query = f"SELECT COUNT(*), SUM(CAST({digest} AS UNSIGNED)) FROM "
        return [self.source.sql(query + table)[0] for table in TABLES]

    def check(self, database: str, wanted: list[tuple[int, int]]) -> None:
        digest = f"left(encode(sha256(concat_ws('|', {COLUMNS})::bytea), 'hex'), 15)"
        query = f"SELECT count(*), sum(('x' || {digest})::bit(60)::bigint) FROM "
        for table, right in zip(TABLES, wanted, strict=True):
            if (got := self.lab.postgres.sql(database, query + table)[0]) != right:
                raise Failure(f"{table} differs: its count and digest are {got}, not {right}")
