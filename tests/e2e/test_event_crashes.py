"""A counter is stepped while two streams are killed: one with a warehouse, and one with none."""

import random
import time
from contextlib import ExitStack

import pytest

from lab import installs, until
from lab.aws import FakeAws
from lab.journal import JournalAgent
from lab.kafka import Kafka
from lab.support import free_port
from lab.webhook import Receiver
from lab.workload import Repeat

KILLS = 20


@pytest.fixture
def kafka(tmp_path):
    try:
        broker = Kafka(tmp_path / "kafka")
    except installs.Unavailable as reason:
        pytest.skip(str(reason))
    with broker:
        yield broker


class Stream:
    def __init__(self, lab, source, kafka, stack, with_warehouse):
        servers = (Receiver(), FakeAws("sns"), FakeAws("sqs"))
        self.hook, self.topic, self.queue = map(stack.enter_context, servers)
        self.kafka = kafka
        outputs = [
            self.hook.output("hook"),
            self.topic.output("topic"),
            self.queue.output("queue", resource="changes.fifo"),
            f'{{ name = "bus"; url = "{kafka.url}"; }}',
            f'{{ name = "dead"; url = "http://127.0.0.1:{free_port()}/"; }}',
        ]
        settings = f"outputs = ( {', '.join(outputs)} );"
        self.agent = JournalAgent(
            lab, source, settings=settings, with_warehouse=with_warehouse, env=self.topic.env
        )

    def received(self):
        bus = [record.json() for record in self.kafka.read(f"{self.agent.stream}.app.counter")]
        return [self.hook.events[:], self.topic.events, self.queue.events, bus]


def steps(events):
    return [event["after"]["n"] for event in events]


def test_each_step_is_in_the_journal_once_and_at_each_output_in_order(lab, source, kafka):
    source.sql(
        "CREATE TABLE app.counter (id INT PRIMARY KEY, n INT NOT NULL)",
        "INSERT INTO app.counter VALUES (1, 0)",
    )
    timing = random.Random(1)
    with ExitStack() as stack:
        streams = [Stream(lab, source, kafka, stack, has) for has in (True, False)]
        for stream in streams:
            stream.agent.start()
            stream.agent.wait()
        with Repeat(lambda: source.sql("UPDATE app.counter SET n = n + 1"), 0.02):
            for kill in range(KILLS):
                for stream in streams:
                    if kill % 4:  # The other kills come while it starts.
                        stream.agent.wait()
                    time.sleep(timing.uniform(0, 0.05))  # Spreads the kills over a batch's steps.
                    stream.agent.require_alive()
                    stream.agent.kill()
                    stream.agent.start()
        last = source.value("SELECT n FROM app.counter")
        assert last > KILLS

        for stream in streams:
            stream.agent.wait()
            journal = stream.agent.events()
            assert steps(journal) == list(range(last + 1))
            assert steps({"after": event["before"]} for event in journal[1:]) == list(range(last))
            until(lambda s=stream: [e[-1:] for e in s.received() if last not in steps(e)])
            for events in stream.received():
                assert list(dict.fromkeys(steps(events))) == list(range(last + 1))
                assert {(e["id"], e["version"], e["after"]["n"]) for e in events} == {
                    (e["id"], e["version"], e["after"]["n"]) for e in journal
                }
        assert streams[0].agent.value("SELECT n FROM app.counter") == last
