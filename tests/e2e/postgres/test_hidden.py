"""Ways in which a PostgreSQL table's hidden values could come out under another name."""

from collections.abc import Callable

import pytest

from lab import Agent, Lab, PgSource
from lab.journal import JournalAgent
from lab.modes import rule, rules
from lab.webhook import Receiver

from .test_tables import LIVE_AND_LAGGING, states

pytestmark = pytest.mark.long

HIDE = 'mask = { ssn = "redact"; };'
PARTED = """CREATE TABLE app.t (id int PRIMARY KEY, ssn text) PARTITION BY RANGE (id);
    CREATE TABLE app.t_0 PARTITION OF app.t FOR VALUES FROM (0) TO (10);
    INSERT INTO app.t VALUES (1, 'secret');
    CREATE TABLE app.twin (id int PRIMARY KEY, ssn text)"""
DETACH = "ALTER TABLE app.t DETACH PARTITION app.t_0"


def advance(agent: Agent) -> None:
    """Catches up, though tables fail."""
    words = ("wait", "--timeout", "60s") if agent.process else ("run", "--until-caught-up")
    assert agent.run(*words).returncode in (0, 3)


@LIVE_AND_LAGGING
def test_a_partition_on_its_own_needs_a_rule(
    source: PgSource, new_agent: Callable[..., Agent], live: bool
) -> None:
    source.sql(PARTED)
    agent = new_agent(settings=rules(rule("t", "mirror", HIDE)))
    if live:
        agent.start()
    advance(agent)
    source.sql(
        DETACH,
        "CREATE TABLE app.t_1 (LIKE app.t INCLUDING ALL)",
        "INSERT INTO app.t_1 VALUES (11, 'secret')",
        "CREATE TABLE app.other (id int PRIMARY KEY, v text)",
    )
    advance(agent)
    failed = [name for name, (state, _) in states(agent).items() if state != "streaming"]
    assert sorted(failed) == ["app.t_0", "app.t_1"]
    assert "a partition of it" in agent.table("app.t_0")["error"]

    agent.kill()
    source.sql("ALTER TABLE app.t ATTACH PARTITION app.t_1 FOR VALUES FROM (10) TO (20)")
    agent.configure(settings=rules(rule("t", "mirror", HIDE), rule("t_0", "mirror", HIDE)))
    agent.catch_up()
    shown = agent.sql("SELECT id, ssn FROM app.t_0 UNION SELECT id, ssn FROM app.t ORDER BY 1")
    assert shown == [(1, "[redacted]"), (11, "[redacted]")]


def test_a_partition_on_its_own_needs_a_rule_in_an_output(lab: Lab, source: PgSource) -> None:
    source.sql(PARTED)
    with Receiver() as hook:
        output = hook.output("hook", f'rules = ({{ table = "app.t"; {HIDE} }});')
        settings = f"outputs = ({output});"
        agent = JournalAgent(lab, source, settings=settings, env={"no_proxy": "*"})
        agent.catch_up()
        source.sql(DETACH)
        assert "a partition of it" in agent.run("run", "--until-caught-up", expect=1).stderr
    assert "[redacted]" in str(hook.events)
    assert "secret" not in str(hook.events)


@LIVE_AND_LAGGING
def test_a_column_that_is_generated_from_a_hidden_one_fails_its_table(
    lab: Lab, source: PgSource, live: bool
) -> None:
    names = {"plain": "ssn", "quoted": '"S é""n"'}
    for table in names:
        source.sql(f"CREATE TABLE app.{table} (id int PRIMARY KEY, ssn text)")
    agent = JournalAgent(lab, source, settings=rules(rule("*", "mirror", HIDE)))
    if live:
        agent.start()
    advance(agent)
    source.sql(f"ALTER TABLE app.quoted RENAME ssn TO {names['quoted']}")
    advance(agent)
    for table, column in names.items():
        source.sql(
            f"ALTER TABLE app.{table} ADD g text GENERATED ALWAYS AS (lower({column})) STORED",
            f"INSERT INTO app.{table} VALUES (1, 'secret')",
        )
    advance(agent)
    assert all("is generated from" in table["error"] for table in agent.tables())
    assert "secret" not in str(agent.events("--from", "start"))
