"""Random work, beside a live agent and ahead of a stopped one."""

from collections import Counter
from functools import partial

import pytest

from generator.postgres import SHAPES, Workload
from lab import difference
from lab.journal import JournalAgent, fold
from lab.modes import rule, rules
from lab.workload import Repeat

KEYED = [shape for shape in SHAPES if shape != "keyless"]


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(n, marks=pytest.mark.long) for n in range(2, 9))]
)
def test_seed(source, agent, seed):
    workload = Workload(source, seed)
    agent.catch_up()

    def play(step, live):
        done = len(workload.script)
        if live:
            agent.start()
        for _ in range(30):
            step()
        if live:
            agent.wait()
            agent.kill()
        else:
            agent.catch_up()
        ddl = [line for line in workload.script[done:] if line.startswith(("ALTER", "DROP", "VAC"))]
        assert difference(source, agent) is None, "\n".join(ddl)
        assert {table["state"] for table in agent.tables()} == {"streaming"}

    for live in (True, False):
        play(workload.transact, live)
    assert {table["copies"] for table in agent.tables()} == {1}  # A copy would hide a wrong row.
    for copying in (False, True):
        for live in (True, False):
            play(partial(workload.step, copying), live)
    agent.call("verify")


def since_last_copy(events):
    return events[max(i for i, e in enumerate(events) if e.get("notice") == "copy_begin") :]


@pytest.mark.long
@pytest.mark.parametrize("journal", [False, True])
@pytest.mark.parametrize("mode", ["mirror", "soft_delete", "history", "where"])
def test_copies_beside_the_work(lab, source, mode, journal):
    """Keys change, and large values are left out of the log, while their rows are being read."""
    workload = Workload(source, seed=f"{mode} {journal}")
    where = "n < 2" if mode == "where" else ""
    each = ("mirror", f'where = "{where}";') if where else (mode,)
    agent = JournalAgent(lab, source)
    agent.with_journal = journal
    agent.configure(settings=rules(*(rule(shape, *each) for shape in KEYED)))
    agent.start()
    for step in [workload.transact] * 3 + [workload.step] * 2:
        with Repeat(step, 0.02) as work:
            work.wait_for_steps(3)
            agent.wait()
            agent.call("resnapshot", "--all")
            work.wait_for_steps(25)
        agent.wait()
        agent.call("verify")
        assert where or difference(source, agent) is None  # The oracle knows no rules.
        for name in [f"app.{shape}" for shape in SHAPES] * journal:
            events = agent.events("--table", name)
            if step == workload.step:  # Rows show an enum's new labels just before its copy.
                events = since_last_copy(events)
            rows = fold(events, keys_alone=True)[name]
            kept = "true" if name == "app.keyless" else where or "true"
            right = source.sql(f"SELECT id, n, body FROM {name} WHERE {kept}")
            assert Counter((r["id"], r["n"], r["body"]) for r in rows) == Counter(right), name
