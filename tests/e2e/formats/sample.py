"""The stream that each sample holds. Run as a module, it records the samples of a new format:

PYTHONPATH=tests python3 -m e2e.formats.sample 2
"""

import json
import subprocess
import sys
import tarfile
from contextlib import closing
from itertools import product
from pathlib import Path
from sqlite3 import connect

from lab import Lab, MySQL, PgSource
from lab.journal import JournalAgent

HERE = Path(__file__).parent
TABLES = [
    "CREATE TABLE app.orders (id INT PRIMARY KEY, total DECIMAL(8,2), day DATE, note TEXT)",
    "CREATE TABLE app.people (id INT PRIMARY KEY, email VARCHAR(40), facts JSON)",
    "CREATE TABLE app.old (id INT PRIMARY KEY)",
    "INSERT INTO app.orders VALUES (1, 9.50, '2024-02-29', 'ß'), (2, NULL, NULL, NULL)",
    """INSERT INTO app.people VALUES (1, 'a@example.com', '{"a": 1}')""",
]
CHANGES = [
    "UPDATE app.orders SET id = 3 WHERE id = 2",
    "ALTER TABLE app.orders ADD rank_in_day INT DEFAULT 7",
    "DELETE FROM app.orders WHERE id = 1",
    "ALTER TABLE app.people RENAME COLUMN email TO address",
    "UPDATE app.people SET facts = '[]'",
    "DROP TABLE app.old",
]
SETTINGS = 'rules = ({{ table = "app.people"; exclude = ["email"]; {mode} }});'


def sample_agent(lab: Lab, source: MySQL | PgSource, with_warehouse: bool) -> JournalAgent:
    return JournalAgent(
        lab,
        source,
        settings=SETTINGS.format(mode='mode = "history";' * with_warehouse),
        with_warehouse=with_warehouse,
        stream="sample",
        source_settings='failover_wait = "1s";',
    )


def shown(agent: JournalAgent) -> dict[str, list[dict[str, object]]]:
    """What the commands make of the stored state."""
    kept = ("name", "state", "copies")
    events = agent.call("tail", "--no-follow", "--from", "start")
    return {
        "tables": [{key: table[key] for key in kept} for table in agent.tables()],
        "events": [json.loads(line) for line in events.splitlines()],
    }


def record(agent: JournalAgent, source: MySQL | PgSource, archive: Path) -> None:
    for statements in (TABLES, CHANGES):
        source.sql(*statements)
        agent.catch_up()
    folder = agent.journal.with_suffix(".sample")
    folder.mkdir()
    (folder / "shown.json").write_text(json.dumps(shown(agent)))
    if agent.with_warehouse:
        agent.sql("UPDATE _tailrace.streams SET agent_host = 'sample'")
        agent.sql("UPDATE _tailrace.audit SET host = 'sample'")
        dump = [agent.lab.postgres.bin / "pg_dump", "-Fc", "-Z0", "-f", folder / "warehouse.dump"]
        subprocess.run([*dump, agent.warehouse], check=True)
    else:
        with closing(connect(agent.journal / "local.db", isolation_level=None)) as state:
            state.executescript(
                "UPDATE stream SET agent_host = 'sample'; UPDATE audit SET host = 'sample'; VACUUM"
            )
    agent.journal.rename(folder / "journal")
    with tarfile.open(archive, "x:xz") as tar:
        tar.add(folder, ".")


def main(version: str, binary: str = "build/tailrace") -> None:
    with Lab(binary) as lab:
        sources = {"mysql": lab.mysql(), "postgres": lab.pgsource()}
        for (kind, source), sink in product(sources.items(), ("warehouse", "local")):
            source.reset()
            agent = sample_agent(lab, source, sink == "warehouse")
            record(agent, source, HERE / f"{version}-{kind}-{sink}.tar.xz")


if __name__ == "__main__":
    main(*sys.argv[1:])
