"""Every SQL case: caught up with in steps, followed live, and copied afresh at its end."""

from pathlib import Path

import pytest

from lab.cases import Case

CASES = [Case(path) for path in sorted((Path(__file__).parents[1] / "cases").rglob("*.sql"))]


@pytest.fixture(params=CASES, ids=lambda case: case.name)
def case(request, mysql):
    if not request.param.suits(mysql):
        pytest.skip("for another MySQL version or GTID mode")
    return request.param


@pytest.mark.long
def test_lagging(lab, source, case):
    case.play(lab, source, live=False)


def test_live_then_snapshot(lab, source, case):
    case.play(lab, source, live=True)
    case.snapshot(lab, source)
