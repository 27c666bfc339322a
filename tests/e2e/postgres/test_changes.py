"""The hard cases of changes.py, side by side in one stream."""

from collections.abc import Iterator, Mapping
from itertools import zip_longest

import pytest

from lab import Agent, Lab, PgSource, difference
from lab.journal import JournalAgent, require_same

from .changes import CASES, COLUMNS, PARTITIONS, ROWS, TABLES, Case, Copied


def run(source: PgSource, name: str, sql: str) -> None:
    source.sql(sql.replace("@", f"app.{name}").replace("%", name))


def set_up(source: PgSource, cases: Mapping[str, Case]) -> None:
    for name, case in cases.items():
        run(source, name, case.setup)


def rounds(source: PgSource, cases: Mapping[str, Case]) -> Iterator[int]:
    """Runs each case's next step, and yields."""
    for number, steps in enumerate(zip_longest(*(case.steps for case in cases.values()))):
        for name, step in zip(cases, steps, strict=True):
            if step:
                run(source, name, step)
        yield number


def misjudged(agent: Agent, cases: Mapping[str, Case], lagging: bool) -> list[str]:
    """The cases that were copied again and should not have been, or the reverse."""
    again = {table["name"]: table["copies"] > 1 for table in agent.tables()}
    return [
        name
        for name, case in cases.items()
        if again[f"app.{name}"] != (case.copied == Copied.ALWAYS)
        and not (lagging and case.copied == Copied.IF_LAGGING)
    ]


def test_follows_each_case_from_a_backlog(source: PgSource, agent: Agent) -> None:
    set_up(source, CASES)
    agent.catch_up()
    list(rounds(source, CASES))
    agent.catch_up()
    assert (difference(source, agent), misjudged(agent, CASES, lagging=True)) == (None, [])


@pytest.mark.long
@pytest.mark.parametrize("live", [True, False], ids=["live", "restarted"])
def test_follows_each_case_step_by_step(source: PgSource, agent: Agent, live: bool) -> None:
    set_up(source, CASES)
    if live:
        agent.start()
    advance = agent.wait if live else agent.catch_up
    advance()
    for number in rounds(source, CASES):
        advance()
        assert difference(source, agent) is None, f"after step {number}"
    assert misjudged(agent, CASES, lagging=False) == []


@pytest.mark.long
def test_follows_each_case_as_it_happens(source: PgSource, agent: Agent) -> None:
    set_up(source, CASES)
    agent.start()
    agent.wait()
    list(rounds(source, CASES))
    agent.wait()
    assert (difference(source, agent), misjudged(agent, CASES, lagging=True)) == (None, [])


@pytest.mark.long
@pytest.mark.parametrize("lagging", [False, True], ids=["live", "lagging"])
def test_events_add_up_in_each_case(lab: Lab, source: PgSource, lagging: bool) -> None:
    cases = ROWS | COLUMNS | PARTITIONS | TABLES
    del cases["key_away"]  # Its events truly have one key twice.
    agent = JournalAgent(lab, source)
    set_up(source, cases)
    agent.catch_up()
    if not lagging:
        agent.start()
    for _ in rounds(source, cases):
        if not lagging:
            agent.wait()
    if lagging:
        agent.catch_up()
    assert difference(source, agent) is None
    require_same(source, agent.events("--from", "start"))
