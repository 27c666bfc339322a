"""`tail`, and the values of its own formats."""

import base64
import json
import os
import pty
import struct
import subprocess
from contextlib import contextmanager
from decimal import Decimal

import msgpack
import pytest

from lab.journal import JournalAgent
from lab.support import free_port, until

FIELDS = "op table version position committed_at key before after id transaction deleted"

# A type, a value in SQL, and that value in an event.
VALUES = [
    ("BIGINT", "-9223372036854775808", -(2**63)),
    ("BIGINT UNSIGNED", "18446744073709551615", 2**64 - 1),
    ("DECIMAL(65,30)", f"-{'9' * 35}.1", f"-{'9' * 35}.1{'0' * 29}"),
    ("FLOAT", "0.25", Decimal("0.25")),
    ("DOUBLE", "1e300", 1e300),
    ("BIT(12)", "258", 258),
    ("TEXT", "'🌊\\0\\n\"\u2028'", '🌊\0\n"\u2028'),
    ("SET('a','b')", "'b,a'", "a,b"),
    ("BINARY(3)", "x'ff'", b"\xff\0\0"),
    ("LONGBLOB", "REPEAT(x'fe', 3200000)", b"\xfe" * 3200000),
    ("POINT", "POINT(1, 2)", struct.pack("<BIdd", 1, 1, 1, 2)),
    ("DATE", "'2025-00-31'", "2025-00-31"),
    ("DATETIME(3)", "'1969-12-31 23:59:59.5'", "1969-12-31T23:59:59.500"),
    ("TIMESTAMP", "'2025-01-31 10:30:00'", "2025-01-31T09:30:00Z"),
    ("TIME(1)", "'-800:00:00.5'", "-800:00:00.5"),
    ("JSON", "'null'", "null"),
    ("INT", "NULL", None),
]


@pytest.fixture
def agent(lab, source):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)", "CREATE TABLE app.u LIKE app.t")
    return JournalAgent(lab, source, with_warehouse=False)


@contextmanager
def tail(agent, *words, stdout=subprocess.PIPE):
    with agent.log.open("a") as log:
        arguments = ["tail", "--journal", agent.journal, *words]
        process = agent.lab.spawn(*arguments, stdout=stdout, stderr=log)
    with process:
        try:
            yield process
        finally:
            process.kill()


def test_copied_and_logged_values_are_exact_in_both_formats(source, agent):
    def in_base64(value):
        return base64.b64encode(value).decode() if isinstance(value, bytes) else value

    columns = ", ".join(f"c{n} {kind} NULL" for n, (kind, _, _) in enumerate(VALUES))
    source.sql(f"CREATE TABLE app.v (id INT PRIMARY KEY, {columns})")
    for key in (1, 2):
        values = ", ".join(sql for _, sql, _ in VALUES)
        source.sql(
            "SET time_zone = '+01:00', sql_mode = ''", f"INSERT INTO app.v VALUES ({key}, {values})"
        )
        agent.catch_up()

    with tail(agent, "--no-follow", "--format", "msgpack") as process:
        packed = list(msgpack.Unpacker(process.stdout))
    assert [(e["op"], e["key"]) for e in packed] == [("r", {"id": 1}), ("c", {"id": 2})]
    for event in packed:
        assert list(event) == FIELDS.split()
        assert list(event["after"].values())[1:] == [value for _, _, value in VALUES]
    lines = agent.call("tail", "--no-follow").splitlines()
    assert list(map(json.loads, lines)) == json.loads(json.dumps(packed, default=in_base64))


def test_it_starts_where_it_is_told_and_chooses_tables(lab, source, agent):
    agent.catch_up()
    source.sql(*(f"INSERT INTO app.{table} VALUES ({n})" for n, table in enumerate("tutu")))
    agent.catch_up()
    events = agent.events()
    assert [event["key"]["id"] for event in events] == [0, 1, 2, 3]

    assert agent.events("--from", str(events[2]["version"])) == events[2:]
    time = events[2]["committed_at"]
    assert agent.events("--from", time) == [e for e in events if e["committed_at"] >= time]
    assert agent.events("--from", "end") == []
    assert agent.events("--table", "app.u") == events[1::2]
    assert agent.events("--table", "*.u", "--table", "app.t") == events
    assert "no event is of" in agent.run("tail", "--no-follow", "--table", "app.x").stderr

    for words in (["--from", "soon"], ["--format", "xml"], ["--format", "msgpack", "--keys"]):
        assert words[0] in agent.run("tail", *words, expect=2).stderr
    bare = ["tail", "--no-follow", "--journal", agent.journal, "--format", "debezium"]
    assert f'"name":"{agent.stream}"' in lab.run(*bare, expect=0).stdout
    assert agent.stream in lab.run(*bare, "--stream", "other", expect=1).stderr
    assert "--journal" in lab.run("tail", expect=2).stderr
    terminal = pty.openpty()
    with tail(agent, "--format", "msgpack", stdout=terminal[1]) as process:
        assert process.wait() == 2
    for end in terminal:
        os.close(end)
    with open("/dev/full", "w") as full, tail(agent, stdout=full) as process:
        assert process.wait() == 1
    assert "No space left" in agent.output()


def test_it_waits_for_a_journal_and_follows_until_nobody_reads(source, agent):
    agent.call("tail", "--no-follow", expect=1)
    with tail(agent) as abandoned, tail(agent, "--from", "end") as stopped:
        until(lambda: agent.output().count("waiting for a journal") < 2)
        agent.start()
        agent.wait()
        for key in (1, 2):
            source.sql(f"INSERT INTO app.t VALUES ({key})")
            for process in (abandoned, stopped):
                assert json.loads(process.stdout.readline())["key"] == {"id": key}
        abandoned.stdout.close()
        stopped.terminate()
        assert (abandoned.wait(), stopped.wait()) == (0, 0)


@pytest.mark.parametrize("with_warehouse", [False, True])
def test_it_shows_what_is_committed_and_not_yet_confirmed(lab, source, with_warehouse):
    source.sql("CREATE TABLE app.t (id INT PRIMARY KEY)", "INSERT INTO app.t VALUES (1)")
    agent = JournalAgent(lab, source, with_warehouse=with_warehouse)
    agent.catch_up()
    head = (agent.journal / "head").read_bytes()
    source.sql("INSERT INTO app.t VALUES (2)")
    agent.catch_up()
    (agent.journal / "head").write_bytes(head)  # as after a kill just past the commit

    assert [event["key"]["id"] for event in agent.events()] == [1, 2]
    if with_warehouse:
        alone = lab.run("tail", "--no-follow", "--journal", agent.journal, expect=0)
        assert (alone.stdout.count("\n"), alone.stderr) == (1, "")
        agent.warehouse = f"postgresql://loader@127.0.0.1:{free_port()}/away"
        agent.configure()
        assert len(agent.events()) == 1
        assert "once the agent confirms" in agent.output()


def test_it_prints_all_before_the_damage_and_names_the_file(source, agent):
    agent.catch_up()
    for key in (1, 2):
        source.sql(f"INSERT INTO app.t VALUES ({key})")
        agent.catch_up()
    segment = max(path for path in agent.journal.iterdir() if path.name[0].isdigit())
    stored = segment.read_bytes()
    segment.write_bytes(stored[:-1] + bytes([stored[-1] ^ 1]))

    result = agent.run("tail", "--no-follow", expect=1)
    assert json.loads(result.stdout)["key"] == {"id": 1}
    assert segment.name in result.stderr
