"""A few fixed seeds of the generator. `./dev soak` runs many more."""

import pytest

from generator import TABLES, Trial, Workload
from lab import Failure, require_equal
from lab.workload import Repeat


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.long) for n in (2, 3))])
def test_seed(lab, source, seed):
    trial = Trial(lab, source, seed)
    trial.run()
    assert trial.session.accepted > 4 * trial.session.refusals.total()


def test_a_seed_fixes_the_statements(source):
    def script():
        source.reset()
        workload = Workload(source, 4)
        for _ in range(40):
            workload.step()
        workload.close()
        return workload.session.script

    assert script() == script()


def test_a_wrong_warehouse_fails_with_the_seed(lab, source):
    trial = Trial(lab, source, 5)
    trial.agent.catch_up()
    tables = "SELECT format('app.%I', tablename) FROM pg_tables WHERE schemaname = 'app'"
    trial.agent.sql(f"DELETE FROM {trial.agent.value(tables)}")
    with pytest.raises(Failure, match=r"seed 5 failed: (?s:.*)rows missing(?s:.*)soak --seed 5 "):
        trial.run()


def test_first_copy_under_a_background_workload(source, new_agent):
    workload, agent = Workload(source, 6), new_agent(TABLES)
    with Repeat(workload.step) as work:
        agent.start()
        work.wait_for_steps(100)
    workload.close()
    agent.wait()
    require_equal(source, agent)
