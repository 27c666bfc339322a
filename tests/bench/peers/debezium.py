"""Debezium's embedded engine (see Pipeline.java): alone, and into PostgreSQL by its JDBC sink.

There is no Kafka and no serialisation between the two, which spares Debezium much of its work.
"""

import hashlib
import shlex
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from lab import Failure, Lab, MySQL, installs
from lab.mysql import PASSWORD

from ..measure import Measurement, measure, psql
from ..sysbench import CHANGES_PER_TRANSACTION, COLUMNS, TABLES, Sysbench
from . import peer

VERSION = "3.5.0.Final"
POM = Path(__file__).with_name("pom.xml")
PROGRAM = Path(__file__).with_name("Pipeline.java")

# About 60 MB of the heap stays live. With less room than this, collections slow the snapshot.
JVM = ["-Xmx384m", "-XX:+UseParallelGC"]
SOURCE_TUNING = {
    "max.batch.size": 8192,
    "max.queue.size": 16384,
    "poll.interval.ms": 100,
    "snapshot.max.threads": 2,
    "snapshot.max.threads.multiplier": 10,  # Smaller chunks, to spare the heap.
    "tombstones.on.delete": "false",
    "include.schema.changes": "false",
    "extended.headers.enabled": "false",
    "offset.flush.interval.ms": 0,
}
SINK_TUNING = {
    "tasks.max": 2,
    "insert.mode": "upsert",
    "primary.key.mode": "record_key",
    "delete.enabled": "true",
    "batch.size": 8192,
    "use.reduction.buffer": "true",
    "dialect.postgres.unnest.insert.enabled": "true",
}

Settings = Mapping[str, object]


def install() -> str:
    """Fetch the jars, compile the program, and return the class path."""
    key = hashlib.sha256(POM.read_bytes() + PROGRAM.read_bytes()).hexdigest()[:12]
    with installs.cache_entry(f"debezium-{VERSION}-{key}") as folder:
        if not (folder / "Pipeline.class").exists():
            print(f"Fetching Debezium {VERSION} into {folder}", file=sys.stderr)
            installs.maven_jars(POM, folder, f"debezium={VERSION}")
            measure("javac", "-proc:none", "-cp", f"{folder}/*", "-d", folder, PROGRAM)
        return f"{folder}:{folder}/*"


def last_transaction(source: MySQL) -> int:
    """The source's GTIDs are one range, from 1."""
    return int(peer.executed(source).rpartition("-")[2])


class DebeziumCapture:
    title = f"Debezium {VERSION.removesuffix('.Final')}, capture alone"
    tuning = f"{' '.join(JVM)}, {peer.listed(SOURCE_TUNING)}"

    def __init__(self, lab: Lab, source: MySQL, sysbench: Sysbench) -> None:
        self.lab, self.source, self.sysbench = lab, source, sysbench
        self.class_path = install()
        self.home = Path(tempfile.mkdtemp(prefix="debezium", dir=lab.home))
        self.state, self.marked_state = self.home / "state", self.home / "marked"
        self.marked_transaction = 0
        self.start_ups: list[float] = []
        peer.create_account(source)

    @property
    def note(self) -> str:
        if not self.start_ups:
            return ""
        return (
            f"Its times include {median(self.start_ups):.1f} s of start-up, from the JVM's launch "
            "to the first batch. No Kafka and no serialisation are timed."
        )

    def snapshot(self) -> Measurement:
        return self._snapshot(None)

    def mark(self) -> None:
        """A snapshot of the definitions alone, whose one event is a heartbeat with the offset."""
        self.marked_transaction = last_transaction(self.source)
        self.state.mkdir()
        self._run(1, {"snapshot.mode": "no_data", "heartbeat.interval.ms": 3_600_000}, None)
        self.state.rename(self.marked_state)

    def backlog(self) -> Measurement:
        return self._backlog(None)

    def close(self) -> None:
        shutil.rmtree(self.home)

    def _snapshot(self, sink: Settings | None) -> Measurement:
        self.state.mkdir()
        return self._time(len(TABLES) * self.sysbench.table_rows, "snapshot=last,", sink)

    def _backlog(self, sink: Settings | None) -> Measurement:
        shutil.copytree(self.marked_state, self.state)
        last = last_transaction(self.source)
        changes = (last - self.marked_transaction) * CHANGES_PER_TRANSACTION
        return self._time(
            changes, f"gtid={self.source.value('SELECT @@server_uuid')}:{last},", sink
        )

    def _time(self, events: int, last_has: str, sink: Settings | None) -> Measurement:
        """There must be just this many events, up to the one that holds `last_has`."""
        taken = self._run(events, {}, sink)
        count, start_up_ms, last = (self.state / "report").read_text().splitlines()
        if int(count) != events or last_has not in last:
            raise Failure(
                f"Debezium gave {count} events up to {last}, not {events} up to {last_has}"
            )
        self.start_ups.append(int(start_up_ms) / 1000)
        shutil.rmtree(self.state)
        return taken

    def _run(self, events: int, more: Settings, sink: Settings | None) -> Measurement:
        source = {
            "name": "bench",
            "connector.class": "io.debezium.connector.mysql.MySqlConnector",
            "topic.prefix": "bench",
            "database.hostname": "127.0.0.1",
            "database.port": self.source.port,
            "database.user": peer.USER,
            "database.password": PASSWORD,
            "database.server.id": 101,
            "database.include.list": "app",
            "errors.max.retries": 0,
            "offset.storage.file.filename": self.state / "offsets",
            "schema.history.internal": "io.debezium.storage.file.history.FileSchemaHistory",
            "schema.history.internal.file.filename": self.state / "history",
        }
        files = [self._properties("source", {**source, **SOURCE_TUNING, **more})]
        files += [self._properties("sink", sink)] if sink else []
        java = ["java", *JVM, "-cp", self.class_path, "Pipeline"]
        return measure(*java, str(events), self.state / "report", *files)

    def _properties(self, name: str, settings: Settings) -> Path:
        file = self.home / f"{name}.properties"
        file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
        return file


class DebeziumSink(DebeziumCapture):
    title = f"Debezium {VERSION.removesuffix('.Final')} into PostgreSQL (JDBC sink)"
    tuning = f"{DebeziumCapture.tuning}; sink: {peer.listed(SINK_TUNING)}"
    marked: str | None = None

    def snapshot(self) -> Measurement:
        with peer.checked_warehouse(self.sysbench) as database:
            self._create_tables(database)
            return self._snapshot(self._sink(database))

    def mark(self) -> None:
        """The tables are filled by COPY, which is much quicker than the sink."""
        super().mark()
        self.marked = self.lab.postgres.new_database()
        self._create_tables(self.marked)
        read = [self.source.client, "--no-defaults", f"--socket={self.source.socket}", "-uroot"]
        for table in TABLES:
            select = shlex.join([*read, "-qBNe", f"SELECT {COLUMNS} FROM {table}"])
            copy = shlex.join([*psql(self.lab, self.marked), "-c", f"COPY {table} FROM STDIN"])
            measure("bash", "-o", "pipefail", "-c", f"{select} | {copy}")
        self.lab.postgres.sql(self.marked, "VACUUM ANALYZE")

    def backlog(self) -> Measurement:
        with peer.checked_warehouse(self.sysbench, self.marked) as database:
            return self._backlog(self._sink(database))

    def close(self) -> None:
        peer.drop(self.lab, self.marked)
        super().close()

    def _create_tables(self, database: str) -> None:
        """By default the sink creates none. They get the same free space as tailrace's."""
        columns = "id integer PRIMARY KEY, k integer, c text, pad text"
        tables = "".join(f"CREATE TABLE {t} ({columns}) WITH (fillfactor = 90);" for t in TABLES)
        self.lab.postgres.sql(database, f"SET ROLE loader; CREATE SCHEMA app; {tables}")

    def _sink(self, database: str) -> Settings:
        return {
            "name": "sink",
            "connection.url": f"jdbc:postgresql://127.0.0.1:{self.lab.postgres.port}/{database}",
            "connection.username": "loader",
            "connection.password": PASSWORD,
            "collection.name.format": "${source.db}.${source.table}",
            **SINK_TUNING,
        }
