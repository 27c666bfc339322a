"""The Kafka output, against a real broker. One test has it, as its start is costly."""

import json
from collections import defaultdict

import pytest

from lab import installs, until
from lab.journal import JournalAgent
from lab.kafka import PARTITIONS, PASSWORD, USER, Kafka
from lab.workload import Repeat, numbers

COUNTERS = 20


@pytest.fixture
def kafka(lab):
    try:
        broker = Kafka(lab.home / "kafka", secure=True)
    except installs.Unavailable as reason:
        pytest.skip(str(reason))
    with broker:
        yield broker


def outputs(kafka, password_file, more=""):
    """`bus` is plain JSON. `secure` is Debezium's format, over TLS and SASL."""
    return f"""outputs = (
        {{ name = "bus"; url = "{kafka.url}"; timeout = "2s"; {more} }},
        {{ name = "secure"; url = "{kafka.secure_url}"; format = "debezium";
           tables = "app.people"; topic = "compacted-{{table}}";
           properties = [ "security.protocol=SASL_SSL", "ssl.ca.location={kafka.certificate}",
                          "sasl.mechanism=PLAIN", "sasl.username={USER}" ];
           property_files = [ "sasl.password={password_file}" ]; }} );"""


def output(agent, name):
    return next(output for output in agent.status()["outputs"] if output["name"] == name)


def wait_for_error(agent, name, part):
    until(lambda: part not in ((state := output(agent, name))["error"] or "") and state)


def wait_for_delivery(agent, name):
    agent.wait()
    until(lambda: ((state := output(agent, name))["pending_events"] or state["error"]) and state)


def require_journal_in_order(records, events):
    """Each key has one partition, and there its events first appear in the journal's order."""
    partitions, got, wanted = defaultdict(set), defaultdict(dict), defaultdict(list)
    for record in records:
        event = record.json()
        assert json.loads(record.key) == event["key"]
        assert record.headers == {name: str(event[name]) for name in record.headers}
        partitions[record.key].add(record.partition)
        got[event["key"]["id"]][event["id"]] = event
    for event in events:
        wanted[event["key"]["id"]].append(event)
    assert {key: list(by_id.values()) for key, by_id in got.items()} == wanted
    assert sorted(set(map(tuple, partitions.values()))) == [(n,) for n in range(PARTITIONS)]


def survives_a_kill(source, agent, kafka):
    with Repeat(lambda: source.sql("UPDATE app.counters SET n = n + 1"), 0.05) as writer:
        writer.wait_for_steps(10)
        kafka.kill()
        wait_for_error(agent, "bus", "Kafka")
        kafka.start()
        writer.wait_for_steps(5)
    wait_for_delivery(agent, "bus")
    events = agent.events("--table", "app.counters")
    assert len(events) == COUNTERS * (writer.count + 1)
    require_journal_in_order(kafka.read(f"{agent.stream}.app.counters"), events)


def fits_a_compacted_topic(source, agent, kafka):
    source.sql("DELETE FROM app.people", "TRUNCATE app.people")
    wait_for_delivery(agent, "secure")
    records = kafka.read("compacted-people")
    rows = [record for record in records if record.headers["op"] != "t"]
    assert [json.loads(record.key) for record in rows] == [{"id": 7}] * 3
    assert [record.value and record.json()["op"] for record in rows] == ["r", "d", None]
    truncations = [record for record in records if record.headers["op"] == "t"]
    assert sorted(record.partition for record in truncations) == list(range(PARTITIONS))
    assert json.loads(truncations[0].key) == {"event": truncations[0].headers["id"]}


def waits_at_a_rejected_event(source, agent, kafka, password_file):
    source.sql("INSERT INTO app.notes VALUES ('a'), (REPEAT('x', 60000)), ('c')")
    wait_for_error(agent, "bus", "max.message.bytes")
    topic = f"{agent.stream}.app.notes"
    assert {record.json()["after"]["v"] for record in kafka.read(topic)} <= {"a"}
    agent.stop()
    more = 'max_event_size = "20kB"; oversize = "key_only";'
    agent.configure(settings=outputs(kafka, password_file, more))
    agent.catch_up()
    records = kafka.read(topic)
    assert len({(record.partition, record.key) for record in records}) == 1
    ids = list(dict.fromkeys(record.headers["id"] for record in records))
    assert ids == [event["id"] for event in agent.events("--table", "app.notes")]


def test_kafka(lab, source, kafka, tmp_path):
    source.sql(
        "CREATE TABLE app.counters (id INT PRIMARY KEY, n INT)",
        f"INSERT INTO app.counters SELECT n, 0 FROM {numbers(COUNTERS)}",
        "CREATE TABLE app.people (id INT PRIMARY KEY)",
        "INSERT INTO app.people VALUES (7)",
        "CREATE TABLE app.notes (v TEXT)",
    )
    password_file = tmp_path / "password"
    password_file.touch(0o600)
    password_file.write_text(f"wrong-{PASSWORD}\n")
    agent = JournalAgent(lab, source, settings=outputs(kafka, password_file))
    report = agent.run("check-my-server", "--json").stdout
    checks = {check["name"]: check for check in json.loads(report)["checks"]}
    assert checks["output bus"]["status"] == "pass"
    assert "Invalid username or password" in checks["output secure"]["detail"]

    password_file.write_text(f"{PASSWORD}\n")
    kafka.create("compacted-people", {"cleanup.policy": "compact"})
    kafka.create(f"{agent.stream}.app.notes", {"max.message.bytes": "50000"})
    agent.start()
    wait_for_delivery(agent, "bus")
    fits_a_compacted_topic(source, agent, kafka)
    survives_a_kill(source, agent, kafka)
    waits_at_a_rejected_event(source, agent, kafka, password_file)
    assert PASSWORD not in report + agent.output() + agent.call("check-config")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('properties = [ "acks=1" ];', "lost or reordered"),
        ('properties = [ "ssl.keystore.secret=hunter2" ];', 'no property "ssl.keystore.secret"'),
        ('topic = "a/b";', "not a name that Kafka takes"),
    ],
)
def test_bad_settings_are_refused(lab, setting, message):
    settings = f'outputs = ( {{ name = "bus"; url = "kafka://127.0.0.1:1"; {setting} }} );'
    agent = JournalAgent(lab, "mysql://cdc@127.0.0.1:1", settings=settings)
    refusal = agent.run("check-config", expect=2).stderr
    assert message in refusal
    assert "hunter2" not in refusal
