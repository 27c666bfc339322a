"""A short run of `./dev chaos`, and proof that its checks can fail."""

import re
from contextlib import closing

import pytest

from chaos import KINDS, Rig, Storm, points, resources
from chaos.ledger import Auditor
from lab import Failure
from lab.modes import advance, marks, states, twin_rules, twins
from lab.workload import numbers

pytestmark = pytest.mark.fault_points


def test_a_seed(lab, source):
    quick = [name for name in KINDS if not re.search("silent|restart|crash|purged", name)]
    with Rig(lab, source, seed=1) as rig:
        storm = Storm(rig, 1, quick)
        while storm.fired.total() < 20:
            storm.step()
        rig.finish()
    assert any(" at " in name for name in +storm.fired)


def test_the_checks_can_fail(lab, source):
    damage = [
        "INSERT INTO steady.entries SELECT * FROM steady.entries LIMIT 1",
        "DELETE FROM steady.journal WHERE n = (SELECT max(n) - 9 FROM steady.journal)",
        "UPDATE steady.accounts SET balance = balance + 1 WHERE id IN (1, -1)",
    ]
    with Rig(lab, source, seed=2) as rig:
        rig.control.call("resnapshot", "steady.accounts")
        with pytest.raises(Failure, match=r"steady\.accounts was copied again"):
            rig.settle()
        rig.agent.stop()
        for statement in damage:
            with closing(Auditor(rig.control)) as auditor:
                auditor.session.cursor().execute(f"BEGIN; {statement}")
                with pytest.raises(Failure, match="does not balance"):
                    auditor.audit(rig.steady)


def test_a_leak_is_seen():
    def growth(*last):
        return resources.growth(
            [resources.Period([resources.Sample(0, *row)]) for row in [(100, 9, 7)] * 2 + [last]]
        )

    assert growth(105, 9, 7) is None
    assert "memory" in growth(130, 9, 7)
    assert "descriptors" in growth(100, 10, 7)
    assert "threads" in growth(100, 9, 8)


def test_an_unknown_point_is_refused_with_all_that_chaos_uses(lab, agent):
    agent.env = {"TAILRACE_FAULTS": "nowhere:kill:1"}
    named = re.search(r'"nowhere"\s+The points are (.*)\.', agent.run("run", expect=2).stderr)
    assert named[1].split(", ") == list(points.POINTS)


def test_a_malformed_fault_is_refused(agent):
    for tail in ["", ":kill", ":maim:1", ":kill:0", ":fail:-1", ":fail:*", ":kill:1,alter:fail:2"]:
        agent.env = {"TAILRACE_FAULTS": f"alter{tail}"}
        assert "TAILRACE_FAULTS: alter " in agent.run("run", expect=2).stderr


def test_a_large_transaction_is_one_state_also_after_a_kill(source, new_agent):
    twins(
        source,
        "CREATE TABLE @t (id INT PRIMARY KEY, v INT, pad TEXT)",
        f"INSERT INTO @t SELECT n, 0, repeat('x', 1000) FROM {numbers(1500)}",
    )
    agent = new_agent(settings=twin_rules() + 'batch = { max_size = "1MB"; };')
    agent.catch_up()
    bump = "UPDATE @t SET v = v + 1"
    twins(source, ("BEGIN", bump, bump, "DELETE FROM @t WHERE id > 1000", "COMMIT"), bump)
    agent.env["TAILRACE_FAULTS"] = "between-merges:kill:2"
    assert agent.run("run", "--until-caught-up").returncode == -9
    agent.env.clear()
    advance(agent)
    keys = range(1, 1501)
    assert states(agent) == {key: [0, 2, 3] if key <= 1000 else [0, None] for key in keys}
    assert marks(agent) == (dict.fromkeys(keys[:1000], 3), dict.fromkeys(keys[1000:], 2))
