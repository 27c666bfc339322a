"""Catching up with transactions that were committed while the agent was stopped.

Every contender starts from a clone of one database, which tailrace filled before the writes. So
all have the same tables, page for page, and tailrace has the same checkpoint in each run.
"""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from lab import Lab, MySQL

from .measure import Measurement, catch_up, measure, psql
from .sysbench import CHANGES_PER_TRANSACTION, COLUMNS, TABLES, Sysbench
from .workload import BASELINE, TAILRACE, Contender

TRANSACTIONS = 100_000

TUNING = "SET work_mem = '256MB'; SET temp_buffers = '256MB'; SET jit = off;"

# The workload inserts each row that it deletes again, so no delete is left to apply.
MERGE = r"""
CREATE TEMP TABLE stage (LIKE {table});
\copy stage FROM '{file}' (FORMAT binary)
ANALYZE stage (id);
MERGE INTO {table} t USING stage s ON t.id = s.id
WHEN MATCHED AND s._cdc_version > t._cdc_version THEN
    UPDATE SET k = s.k, c = s.c, pad = s.pad, _cdc_op = s._cdc_op, _cdc_version = s._cdc_version
WHEN NOT MATCHED THEN
    INSERT ({columns}, _cdc_op, _cdc_version) VALUES ({columns}, _cdc_op, _cdc_version);
DROP TABLE stage;
"""


class Backlog:
    baseline = "psql alone: binary COPY and MERGE of the deduplicated rows, in key order"

    def __init__(self, lab: Lab, source: MySQL, scale: float) -> None:
        self.lab, self.source = lab, source
        self.sysbench = Sysbench(lab, source, scale)
        self.before = lab.postgres.new_database()
        catch_up(lab, source, self.before)
        lab.postgres.sql(self.before, "VACUUM ANALYZE")

        transactions = max(1, round(TRANSACTIONS * scale))
        self.sysbench.write(transactions)
        self.digests = self.sysbench.source_digests()
        self.script = lab.home / "backlog.sql"
        merged = self._write_script()

        self.rows = transactions * CHANGES_PER_TRANSACTION
        self.title = (
            f"Backlog of {transactions:,} transactions: {self.rows:,} changes to {merged:,} rows"
        )
        self.contenders: Mapping[str, Contender] = {
            BASELINE: self.merge,
            TAILRACE: partial(catch_up, lab, source),
        }

    def new_warehouse(self) -> str:
        return self.lab.postgres.new_database(f"TEMPLATE {self.before}")

    def check(self, database: str) -> None:
        self.sysbench.check(database, self.digests)

    def merge(self, database: str) -> Measurement:
        return measure(*psql(self.lab, database), "--single-transaction", f"--file={self.script}")

    def _write_script(self) -> int:
        """Take the baseline's rows from a rehearsal of tailrace's, and count them."""
        rehearsal = self.new_warehouse()
        catch_up(self.lab, self.source, rehearsal)
        self.check(rehearsal)
        files = {table: self.lab.home / f"{table}.rows" for table in TABLES}
        count = sum(self._export(rehearsal, table, file) for table, file in files.items())
        self.lab.postgres.sql("postgres", f"DROP DATABASE {rehearsal} WITH (FORCE)")
        merges = (MERGE.format(table=t, file=file, columns=COLUMNS) for t, file in files.items())
        self.script.write_text(TUNING + "".join(merges))
        return count

    def _export(self, database: str, table: str, file: Path) -> int:
        changed = f"FROM {table} WHERE _cdc_op <> 'r'"
        copy = rf"\copy (SELECT * {changed} ORDER BY id) TO '{file}' (FORMAT binary)"
        measure(*psql(self.lab, database), f"--command={copy}")
        return int(self.lab.postgres.sql(database, f"SELECT count(*) {changed}")[0][0])
