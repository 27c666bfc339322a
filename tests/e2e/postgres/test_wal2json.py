"""The wal2json format against the plugin itself, on one WAL. doc/wal2json.md has each difference
that is allowed here."""

import json
from datetime import datetime
from decimal import Decimal

import pytest

from lab.journal import JournalAgent
from lab.webhook import Receiver

from .samples import TABLES, TYPES, changes, fill

PLUGIN = (
    "SELECT data FROM pg_logical_slot_get_changes('plugin', NULL, NULL, 'add-tables', 'app.*',"
    " 'include-xids', '1', 'include-lsn', '1', 'include-timestamp', '1')"
)


def each_change(documents):
    return [
        {**document, "timestamp": datetime.fromisoformat(document["timestamp"]), "change": change}
        for document in documents
        for change in document["change"]
    ]


def split_key_change(one):
    """The plugin's update of a key, as a delete and an insert."""
    change = one["change"]
    if change["kind"] != "update" or change["table"] != "pair":
        return [one]
    inserted = {name: value for name, value in change.items() if name != "oldkeys"}
    deleted = {name: value for name, value in change.items() if not name.startswith("column")}
    halves = [deleted | {"kind": "delete"}, inserted | {"kind": "insert"}]
    return [one | {"change": half} for half in halves]


def test_each_change_is_as_the_plugin_writes_it(lab, source):
    if not list(source.bin.parent.glob("lib/wal2json.so")):
        pytest.skip("this server has no wal2json")
    slot = "SELECT pg_create_logical_replication_slot('plugin', 'wal2json')"
    source.sql(*TABLES, slot, *fill(1))

    def plugin():
        rows = source.sql("SET search_path = public; SET lc_monetary = 'C'", PLUGIN)
        return each_change(json.loads(text, parse_float=Decimal) for (text,) in rows)

    agent = JournalAgent(lab, source, with_warehouse=False)
    agent.catch_up()
    copied = agent.events("--format", "wal2json")
    first = sorted((one["change"] for one in plugin()), key=lambda change: change["table"])
    assert sorted((one["change"][0] for one in copied), key=lambda c: c["table"]) == first
    assert first[-1]["columnnames"] == ["id", *TYPES]

    source.sql(*changes(), "TRUNCATE app.pair")
    agent.catch_up()
    documents = agent.events("--format", "wal2json")[len(copied) :]
    assert documents[-1]["truncate"] == {"schema": "app", "table": "pair"}
    theirs = [half for one in plugin() for half in split_key_change(one)]
    for ours, right in zip(each_change(documents), theirs, strict=True):
        assert ours == right
        assert list(ours["change"]) == list(right["change"])


def test_an_output_sends_it_with_its_own_masks(lab, source):
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, pin numeric)", "INSERT INTO app.t VALUES (1, 1234)"
    )
    with Receiver() as hook:
        output = hook.output("hook", 'format = "wal2json"; mask = { pin = "redact"; };')
        settings = f"outputs = ({output});"
        JournalAgent(
            lab, source, settings=settings, with_warehouse=False, env={"no_proxy": "*"}
        ).catch_up()
    [[change]] = [document["change"] for document in hook.events]
    assert change["columntypes"] == ["integer", "text"]
    assert change["columnvalues"] == [1, "[redacted]"]
