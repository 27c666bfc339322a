"""Single-row deletes whose cascades the warehouse performs, beside as many ordinary changes.

Each contender is tailrace on a stream of its own database, and the two databases have the same
tables and rows. The streams are filled first, so each run is one drain of a backlog. A drain also
passes over the other database's transactions, which is why those are few and large.
"""

from collections.abc import Mapping
from functools import partial

from lab import Agent, Failure, Lab, MySQL
from lab.workload import numbers

from .measure import Measurement, measure
from .workload import BASELINE, TAILRACE, Contender

CHANGES = 100_000
CHANGES_PER_TRANSACTION = 100
DATABASES = {BASELINE: "ordinary", TAILRACE: "cascading"}
TABLES = ["parent", "child", "grandchild"]

# A tenth of the rows are not touched.
FILL = """
CREATE TABLE parent (id INT PRIMARY KEY, v INT, note VARCHAR(40));
CREATE TABLE child (id INT PRIMARY KEY, v INT, note VARCHAR(40),
    FOREIGN KEY (v) REFERENCES parent (id) ON DELETE CASCADE);
CREATE TABLE grandchild (id INT PRIMARY KEY, v INT, note VARCHAR(40),
    FOREIGN KEY (v) REFERENCES child (id) ON DELETE CASCADE);
INSERT INTO parent SELECT n, n, REPEAT('x', 32) FROM {numbers} ORDER BY n;
INSERT INTO child SELECT * FROM parent;
INSERT INTO grandchild SELECT * FROM parent
"""

CHANGE = {
    BASELINE: "UPDATE parent SET v = -v WHERE id = {}",
    TAILRACE: "DELETE FROM parent WHERE id = {}",
}


class Cascades:
    baseline = "tailrace on as many single-row updates of the same table"

    def __init__(self, lab: Lab, source: MySQL, scale: float) -> None:
        self.lab, self.source = lab, source
        self.rows = max(1, round(CHANGES * scale))
        self.title = f"{self.rows:,} single-row deletes, each with a child and a grandchild"
        self.before = lab.postgres.new_database()
        self.drained: dict[str, str] = {}
        fill = FILL.format(numbers=numbers(self.rows + self.rows // 10 + 1)).split(";")
        for database in DATABASES.values():
            source.create_database(database)
            source.sql(f"USE {database}", *fill)
        for name in DATABASES:
            self.drain(name, self.before)
        lab.postgres.sql(self.before, "VACUUM ANALYZE")
        for name in DATABASES:
            self._write(name)
        self.contenders: Mapping[str, Contender] = {
            name: partial(self.drain, name) for name in DATABASES
        }

    def _write(self, name: str) -> None:
        statements = [f"USE {DATABASES[name]}", "BEGIN"]
        for row in range(1, self.rows + 1):
            statements.append(CHANGE[name].format(row))
            if row % CHANGES_PER_TRANSACTION == 0:
                statements.append("COMMIT AND CHAIN")
        self.source.sql(*statements, "COMMIT")

    def new_warehouse(self) -> str:
        return self.lab.postgres.new_database(f"TEMPLATE {self.before}")

    def drain(self, name: str, database: str) -> Measurement:
        stream = self.drained[database] = DATABASES[name]
        agent = Agent(self.lab, self.source.url, f"{stream}.*", database=database, stream=stream)
        return measure(self.lab.binary, "run", "--until-caught-up", "-c", agent.config)

    def check(self, database: str) -> None:
        stream = self.drained[database]
        for table in TABLES:
            totals = f"SELECT count(*), sum(id), sum(v) FROM {stream}.{table}"
            if tuple(self.lab.postgres.sql(database, totals)) != self.source.sql(totals):
                raise Failure(f"{stream}.{table} differs from the source")
        agent = Agent(self.lab, self.source.url, f"{stream}.*", database=database, stream=stream)
        if any(table["copies"] > 1 for table in agent.tables()):
            raise Failure(f"a table of {stream} was copied again")
