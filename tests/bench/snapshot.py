"""The first copy, into an empty warehouse."""

import shlex
from functools import partial

from lab.mysql import PASSWORD

from .journal import JOURNALED, Journaled
from .measure import Measurement, catch_up, measure, psql
from .peers import SNAPSHOT_PEERS
from .sysbench import COLUMNS, TABLES, Sysbench
from .workload import BASELINE, TAILRACE, Bench, Result, figures

AT_ONCE = 2


def pipeline(bench: Bench, database: str, table: str) -> str:
    read = [
        bench.source.client,
        "--no-defaults",
        "--host=127.0.0.1",
        f"--port={bench.source.port}",
        "--user=cdc",
        f"--password={PASSWORD}",
        "--quick",
        "--batch",
        "--skip-column-names",
        f"--execute=SELECT {COLUMNS} FROM {table}",
    ]
    write = [
        *psql(bench.lab, database),
        f"--command=CREATE TABLE {table} (id integer, k integer, c text, pad text)",
        f"--command=COPY {table} FROM STDIN",
        f"--command=ALTER TABLE {table} ADD PRIMARY KEY (id)",
    ]
    return f"{shlex.join(read)} | {shlex.join(write)}"


def pipe(bench: Bench, database: str) -> Measurement:
    bench.lab.postgres.sql(database, "CREATE SCHEMA app AUTHORIZATION loader")
    jobs = bench.lab.home / "snapshot.jobs"
    jobs.write_text("".join(pipeline(bench, database, table) + "\n" for table in TABLES))
    xargs = ["xargs", f"--arg-file={jobs}", r"--delimiter=\n", "-n1", f"-P{AT_ONCE}"]
    return measure(*xargs, "bash", "-o", "pipefail", "-c")


def run(bench: Bench) -> Result:
    sysbench = Sysbench(bench.lab, bench.source, bench.scale)
    check = partial(sysbench.check, wanted=sysbench.source_digests())
    jobs = {BASELINE: partial(pipe, bench), TAILRACE: partial(catch_up, bench.lab, bench.source)}
    contenders = {name: partial(bench.time, None, job, check) for name, job in jobs.items()}
    rows = len(TABLES) * sysbench.table_rows
    contenders[JOURNALED] = partial(Journaled(bench, with_warehouse=True).time, rows, check)
    notes = ["psql: `mysql --quick | psql COPY`, then the primary key; two tables at a time."]
    able = {name: kind for name, kind in bench.peers.items() if name in SNAPSHOT_PEERS}
    with bench.open_peers(sysbench, able, notes) as peers:
        contenders |= {name: lambda p=peer: figures(p.snapshot()) for name, peer in peers.items()}
        runs = bench.race(contenders)
    title = f"{len(TABLES)} tables of {sysbench.table_rows:,} rows"
    return Result(title, rows, runs, notes, bench.profile(None, jobs[TAILRACE]))
