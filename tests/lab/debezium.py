"""Real Debezium, and the comparing of its records with those of the debezium format."""

import json
import shutil
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pytest

from bench.peers import debezium

from .support import last_lines, spawn, until

PROGRAM = Path(__file__).with_name("Debezium.java")
JVM = ["-Xmx256m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"]

Tables = dict[str, list[dict[str, Any]]]

needs_java = pytest.mark.skipif(
    not all(map(shutil.which, ["javac", "mvn"])), reason="Debezium needs Java and Maven"
)


@contextmanager
def running_debezium(
    folder: Path, name: str, connector: Mapping[str, object]
) -> Iterator[Callable[[str], str]]:
    """Yields a function that waits for a text, and returns all that is printed."""
    settings = {
        "name": name,
        "topic.prefix": name,
        "database.hostname": "127.0.0.1",
        "errors.max.retries": 0,
        "poll.interval.ms": 50,
        "offset.storage.file.filename": folder / "offsets",
        "converter.schemas.enable": "false",
        "skipped.operations": "none",
        **connector,
    }
    file, out, log = folder / "source.properties", folder / "out", folder / "log"
    file.write_text("".join(f"{key}={value}\n" for key, value in settings.items()))
    command = ["java", *JVM, "-cp", debezium.install(), PROGRAM, file]
    with out.open("w") as stdout, log.open("w") as stderr:
        process = spawn(command, stdout=stdout, stderr=stderr)

    def printed(text: str) -> str:
        until(lambda: process.poll() is None and text not in out.read_text(), 100)
        assert process.poll() is None, last_lines(log)
        return out.read_text()

    try:
        yield printed
    finally:
        process.kill()
        process.wait()


def by_table(text: str) -> Tables:
    """Each table's keys and events, in order. A tombstone is of the table before it."""
    tables, table = {}, None
    for line in text.split("\n")[:-1]:
        key, event = (json.loads(part) if part else None for part in line.split("\t"))
        table = event["source"]["table"] if event else table
        tables.setdefault(table, []).append({"key": key, "event": event})
    return tables


def flatten(value: object, path: str = "") -> dict[str, object]:
    if not isinstance(value, dict):
        return {path: value}
    fields = {path: list(value)}
    for name, member in value.items():
        fields |= flatten(member, f"{path}.{name}")
    return fields


def require_alike(ours: Tables, theirs: Tables, is_known: Callable[..., bool]) -> None:
    """is_known(path, our value, theirs, op) allows a difference."""
    # A tombstone with no key could compact nothing.
    theirs["keyless"].remove({"key": None, "event": None})
    assert {t: len(ours[t]) for t in ours} == {t: len(theirs[t]) for t in theirs}
    differences = []
    for table in theirs:
        for our_record, their_record in zip(ours[table], theirs[table], strict=True):
            op = (their_record["event"] or {}).get("op")
            our_fields = flatten(our_record)
            for path, right in flatten(their_record).items():
                got = our_fields.get(path, "(missing)")
                same = type(got) is type(right) and got == right
                if not same and not is_known(path, got, right, op):
                    differences.append(f"{table} {op} {path}: {got!r:.300}, not {right!r:.300}")
    assert not differences, "\n".join(differences)
