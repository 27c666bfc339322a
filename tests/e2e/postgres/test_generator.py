"""Random work, beside a live agent and ahead of a stopped one."""

from functools import partial

import pytest

from generator.postgres import Workload
from lab import difference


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
