"""The first copy, into an empty warehouse."""

import shlex
from collections.abc import Mapping
from functools import partial

from lab import Lab, MySQL
from lab.mysql import PASSWORD

from .measure import Measurement, catch_up, measure, psql
from .sysbench import COLUMNS, TABLES, Sysbench
from .workload import BASELINE, TAILRACE, Contender

AT_ONCE = 2


class Snapshot:
    baseline = "mysql --quick | psql COPY, then the primary key; two tables at a time"

    def __init__(self, lab: Lab, source: MySQL, scale: float) -> None:
        self.lab, self.source = lab, source
        self.sysbench = Sysbench(lab, source, scale)
        self.digests = self.sysbench.source_digests()
        self.rows = len(TABLES) * self.sysbench.table_rows
        self.title = f"Snapshot of {len(TABLES)} tables of {self.sysbench.table_rows:,} rows"
        self.contenders: Mapping[str, Contender] = {
            BASELINE: self.pipe,
            TAILRACE: partial(catch_up, lab, source),
        }

    def new_warehouse(self) -> str:
        return self.lab.postgres.new_database()

    def check(self, database: str) -> None:
        self.sysbench.check(database, self.digests)

    def pipe(self, database: str) -> Measurement:
        self.lab.postgres.sql(database, "CREATE SCHEMA app AUTHORIZATION loader")
        jobs = self.lab.home / "snapshot.jobs"
        jobs.write_text("".join(self._pipeline(database, table) + "\n" for table in TABLES))
        xargs = ["xargs", f"--arg-file={jobs}", r"--delimiter=\n", "-n1", f"-P{AT_ONCE}"]
        return measure(*xargs, "bash", "-o", "pipefail", "-c")

    def _pipeline(self, database: str, table: str) -> str:
        read = [
            self.source.client,
            "--no-defaults",
            "--host=127.0.0.1",
            f"--port={self.source.port}",
            "--user=cdc",
            f"--password={PASSWORD}",
            "--quick",
            "--batch",
            "--skip-column-names",
            f"--execute=SELECT {COLUMNS} FROM {table}",
        ]
        write = [
            *psql(self.lab, database),
            f"--command=CREATE TABLE {table} (id integer, k integer, c text, pad text)",
            f"--command=COPY {table} FROM STDIN",
            f"--command=ALTER TABLE {table} ADD PRIMARY KEY (id)",
        ]
        return f"{shlex.join(read)} | {shlex.join(write)}"
