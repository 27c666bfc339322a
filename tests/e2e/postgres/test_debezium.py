"""The debezium format against Debezium's PostgreSQL connector, on one WAL. doc/debezium.md has each
difference that is allowed here."""

import pytest

from lab.debezium import by_table, needs_java, require_alike, running_debezium
from lab.journal import JournalAgent

from .samples import TABLES, changes, fill

# Debezium's snapshot gives these otherwise than its own log reader does.
COPIED_AMISS = [
    ("date", -2147472691),
    ("date", -2147472692),
    ("timestamp(3)", -63517824000000),
    ("money", "f/////////8="),
]


def is_known_difference(path, ours, theirs, op):
    name = path.rpartition(".")[2]
    if path.startswith(".event.ts_") or (op == "r" and path.startswith(".event.source.ts_")):
        return abs(ours / theirs - 1) < 1e-6
    if path.startswith(".event.source."):
        return {
            "version": ours == "tailrace",
            "sequence": isinstance(ours, str),
            "snapshot": op == "r" and ours == "true",
            "txId": op == "r" and ours is None,
            "lsn": isinstance(ours, int) and ours > 0,
        }.get(name, False)
    if op == "r":
        return (name, ours) in COPIED_AMISS
    return (path, ours, theirs, op) == (".event.before.n", None, 0, "d")


@pytest.mark.long
@needs_java
def test_each_field_is_as_debezium_writes_it(lab, source, tmp_path):
    source.sql(*TABLES, *fill(1))
    agent = JournalAgent(lab, source, with_warehouse=False)
    connector = {
        "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
        "plugin.name": "pgoutput",
        "database.port": source.port,
        "database.user": "app",
        "database.dbname": source.database,
        "schema.include.list": "app",
    }
    with running_debezium(tmp_path, agent.stream, connector) as printed:
        agent.catch_up()
        printed('"snapshot":"last"')
        source.sql(*changes(), "TRUNCATE app.pair", "INSERT INTO app.pair VALUES (999, '', 0)")
        agent.catch_up()
        theirs = by_table(printed('"a":999'))
    ours = by_table(agent.call("tail", "--no-follow", "--format", "debezium", "--keys"))
    require_alike(ours, theirs, is_known_difference)
