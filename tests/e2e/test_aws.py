"""The SNS and SQS outputs."""

import itertools
import json
import random
import threading
from collections import defaultdict

import pytest

from lab import aws
from lab.aws import FakeAws, Moto
from lab.journal import JournalAgent

TABLE = "CREATE TABLE app.t (id INT PRIMARY KEY, n INT, note MEDIUMTEXT)"
AWKWARD = 'a+b &amp; <c>=%41 "\\\x01\r\n\uffff\ufffe\U0001f600'


def outputs(*members):
    return f"outputs = ({', '.join(members)});"


def by_key(events):
    lanes = defaultdict(list)
    for event in events:
        lanes[event["table"], str(event["key"])].append(event)
    return lanes


def insert(source, key, note):
    source.sql(f"INSERT INTO app.t VALUES ({key}, 0, _utf8mb4 X'{note.encode().hex()}')")


def findings(agent):
    checks = json.loads(agent.run("check-my-server", "--json").stdout)["checks"]
    return {check["name"]: check for check in checks}


def test_a_topic_fans_out_to_filtered_queues(lab, source):
    starting = Moto(lab.new_log("moto"))
    source.sql(TABLE, "CREATE TABLE app.other (id INT PRIMARY KEY)")
    insert(source, 1, AWKWARD)
    with starting as moto:
        filters = {"crm.fifo": {"table": ["app.t"]}, "deletes.fifo": {"op": ["d"]}}
        members = [
            aws.output("topic", moto.topic("changes.fifo", filters), moto.url),
            aws.output("queue", moto.queue("all"), moto.url, 'format = "msgpack";'),
        ]
        small = aws.output("small", moto.queue("small", MaximumMessageSize="2048"), moto.url)
        lost = aws.output("lost", aws.arn("sns", "lost"), moto.url)
        settings = outputs(*members, small, lost)
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False, env=moto.env)
        found = findings(agent)
        assert found["output topic"]["status"] == found["output queue"]["status"] == "pass"
        assert 'max_event_size = "2048B"' in found["output small"]["fix"]
        assert "Create topic lost" in found["output lost"]["fix"]

        agent.configure(settings=outputs(*members))
        agent.env = moto.user("sender", "sns:Publish*", "sqs:SendMessage*")
        moto.check_signatures(True)
        assert "Allow sns:GetTopicAttributes" in findings(agent)["output topic"]["fix"]
        agent.catch_up()
        source.sql("INSERT INTO app.other VALUES (1), (2)", "DELETE FROM app.other WHERE id = 2")
        source.sql(*["UPDATE app.t SET n = n + 1"] * 3, "DELETE FROM app.t")
        agent.catch_up()
        agent.env["AWS_SECRET_ACCESS_KEY"] = "wrong"
        assert "Check the keys from the environment" in findings(agent)["output topic"]["fix"]
        moto.check_signatures(False)
        crm, deletes, everything = map(moto.drain, [*filters, "all"])

    events = agent.events()
    assert [message.event for message in crm] == [e for e in events if e["table"] == "app.t"]
    assert crm[0].event["after"]["note"] == AWKWARD
    assert len({message.group for message in crm}) == 1
    assert [message.deduplication for message in crm] == [m.event["id"] for m in crm]
    assert by_key(m.event for m in deletes) == by_key(e for e in events if e["op"] == "d")
    assert len({message.group for message in deletes}) == 2
    assert sorted(m.event["id"] for m in everything) == sorted(event["id"] for event in events)
    for message in crm + everything:
        assert all(
            message.attributes[name] == message.event[name] for name in ("table", "op", "id")
        )


@pytest.mark.parametrize(("service", "resource"), [("sns", "changes"), ("sqs", "changes.fifo")])
def test_failures_lose_repeat_and_reorder_nothing(lab, source, service, resource):
    source.sql(TABLE, "INSERT INTO app.t (id) VALUES " + ",".join(f"({i})" for i in range(2, 82)))
    insert(source, 1, AWKWARD)
    chance, requests, overlap = random.Random(1), itertools.count(), threading.Barrier(3)

    def refuse(*_):
        number = next(requests)
        if number < overlap.parties:
            overlap.wait(20)
        return {3: (400, "ThrottlingException"), 9: (503, "ServiceUnavailable")}.get(number % 20)

    with FakeAws(service) as fake:
        fake.refuse = refuse
        fake.fail = lambda _: chance.choice(
            [("InternalError", False), ("Throttled", True)] + [None] * 18
        )
        fake.max_bytes = 12000
        settings = outputs(fake.output("bus", resource=resource))
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False, env=fake.env)
        agent.catch_up()
        assert not overlap.broken
        assert max(fake.batch_sizes) == 10
        source.sql(*(f"UPDATE app.t SET n = {n} WHERE id <= {1 + n % 5}" for n in range(1, 30)))
        source.sql("UPDATE app.t SET note = REPEAT('x', 4000) WHERE id > 70", "TRUNCATE app.t")
        insert(source, 1, "again")
        agent.catch_up()
    assert by_key(fake.events) == by_key(agent.events())
    assert [event["op"] for event in fake.events[-2:]] == ["t", "c"]
    assert all(bool(message.group) == resource.endswith(".fifo") for message in fake.messages)


def test_expired_keys_a_refusal_and_a_large_event(lab, source, tmp_path):
    printed, config = tmp_path / "printed", tmp_path / "config"
    config.write_text(f"[profile crm]\ncredential_process = cat {printed}\n")

    def issue(token):
        keys = {"AccessKeyId": "AKIDLAB", "SecretAccessKey": fake.secrets["AKIDLAB"]}
        printed.write_text(json.dumps({"Version": 1, "SessionToken": token, **keys}))

    def expire(_, token):
        issue("t0ken/new+=")
        return token != "t0ken/new+=" and (403, "ExpiredToken")

    source.sql(TABLE)
    insert(source, 1, "first")
    with FakeAws("sqs") as fake:
        issue("t0ken/old+=")
        fake.refuse = expire
        settings = 'profile = "crm"; format = "msgpack"; oversize = "key_only";'
        settings += ' max_event_size = "256kB";'
        env = {**aws.environment("OTHER", "other"), "AWS_CONFIG_FILE": str(config)}
        settings = outputs(fake.output("bus", settings))
        agent = JournalAgent(lab, source, settings=settings, with_warehouse=False, env=env)
        agent.catch_up()
        assert len(fake.events) == 1
        assert "ExpiredToken" not in agent.output()

        fake.fail = lambda _: ("KmsAccessDenied", True)
        insert(source, 2, "x" * 180_000)
        insert(source, 3, "x" * 200_000)  # too large only once it is base64
        agent.start()
        agent.wait_for_output(r"SQS answered KmsAccessDenied.* of app\.t.*kms:GenerateDataKey")
        agent.stop()
        fake.fail = lambda _: None

        asked, over = threading.Event(), threading.Event()
        fake.refuse = lambda *_: asked.set() or (over.wait() and (503, "ServiceUnavailable"))
        agent.start()
        assert asked.wait(60)
        agent.stop()  # long before the request's time-out
        over.set()
        fake.refuse = expire
        agent.catch_up()
    notes = {event["key"]["id"]: (event["after"] or {}).get("note") for event in fake.events}
    assert notes == {1: "first", 2: "x" * 180_000, 3: None}
    assert "t0ken" not in agent.output()
    assert fake.secrets["AKIDLAB"] not in agent.output()
