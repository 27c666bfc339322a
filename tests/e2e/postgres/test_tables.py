"""Tables of a PostgreSQL source that come, go, and change their names."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import pytest

from lab import Agent, Lab, PgSource, require_equal, until
from lab.journal import JournalAgent, require_same
from lab.modes import rule, rules
from lab.proxy import Proxy
from lab.workload import Repeat

LIVE_AND_LAGGING = pytest.mark.parametrize(
    "live", [pytest.param(True, id="live"), pytest.param(False, id="lagging")]
)


@contextmanager
def meanwhile(agent: Agent, live: bool) -> Iterator[None]:
    """The agent is caught up before and after, and runs in between only if `live`."""
    if live and not agent.process:
        agent.start()
    advance = agent.wait if live else agent.catch_up
    advance()
    yield
    advance()


def create(source: PgSource, *names: str) -> None:
    for name in names:
        source.sql(
            f"CREATE TABLE {name} (id int PRIMARY KEY, v int); INSERT INTO {name} VALUES (1, 1)"
        )


def states(agent: Agent) -> dict[str, tuple[str, int]]:
    return {table["name"]: (table["state"], table["copies"]) for table in agent.tables()}


@LIVE_AND_LAGGING
def test_tables_come_and_go(source: PgSource, new_agent: Callable[..., Agent], live: bool) -> None:
    source.sql("CREATE SCHEMA more", "CREATE SCHEMA other")
    create(source, "app.a", "app.b", "app.c", "app.d", "app.e", "app.f", "other.g")
    agent = new_agent("app.*, more.*")
    with meanwhile(agent, live):
        agent.sql("CREATE VIEW public.on_a AS SELECT id FROM app.a")
        create(source, "app.new", "app.brief")
        source.sql(
            "UPDATE app.a SET v = 2; ALTER TABLE app.a RENAME TO a1; UPDATE app.a1 SET v = 3",
            "ALTER TABLE app.a1 RENAME TO a2; INSERT INTO app.a2 VALUES (2)",
            "ALTER TABLE app.b SET SCHEMA more",
            "UPDATE app.c SET v = 2",
            "DROP TABLE app.c, app.brief",
            "ALTER TABLE app.d SET SCHEMA other; UPDATE other.d SET v = 2",
            "ALTER TABLE app.e RENAME TO x; ALTER TABLE app.f RENAME TO e; "
            "ALTER TABLE app.x RENAME TO f; UPDATE app.e SET v = 5",
            "ALTER TABLE other.g SET SCHEMA app; UPDATE app.g SET v = 2",
        )
    require_equal(source, agent)
    assert {name: state for name, state in states(agent).items() if name != "app.brief"} == {
        "app.a2": ("streaming", 1),
        "more.b": ("streaming", 1),
        "app.c": ("dropped", 1),
        "app.d": ("dropped", 1),
        "app.e": ("streaming", 2),
        "app.f": ("streaming", 2),
        "app.g": ("streaming", 1),
        "app.new": ("streaming", 1),
    }
    assert agent.sql("SELECT id FROM public.on_a ORDER BY 1") == [(1,), (2,)]
    assert agent.sql("SELECT c.v, d.v FROM app.c, app.d") == [(2, 1)]
    assert not source.sql("SELECT FROM pg_publication_tables WHERE schemaname = 'other'")


@pytest.mark.long
@LIVE_AND_LAGGING
def test_a_schema_is_renamed(source: PgSource, new_agent: Callable[..., Agent], live: bool) -> None:
    create(source, "app.t")
    agent = new_agent("app.*, more.*")
    with meanwhile(agent, live):
        source.sql("UPDATE app.t SET v = 2", "ALTER SCHEMA app RENAME TO more")
        source.sql("UPDATE more.t SET v = 3")
    require_equal(source, agent)
    assert states(agent) == {"more.t": ("streaming", 1)}


@pytest.mark.long
def test_a_table_is_added_to_the_settings(
    source: PgSource, new_agent: Callable[..., Agent]
) -> None:
    create(source, "app.t", "app.u")
    agent = new_agent("app.t")
    for tables in ["app.*", "app.t", "app.*"]:
        with meanwhile(agent, live=False):
            source.sql("UPDATE app.t SET v = v + 1; UPDATE app.u SET v = v + 1")
            agent.configure(tables)
        require_equal(source, agent)
    assert states(agent) == {"app.t": ("streaming", 1), "app.u": ("streaming", 2)}


@pytest.mark.long
def test_a_table_that_loses_its_identity_fails_until_it_has_one(
    source: PgSource, agent: Agent
) -> None:
    create(source, "app.t", "app.u")
    with meanwhile(agent, live=True):
        source.sql("ALTER TABLE app.t REPLICA IDENTITY NOTHING", "CREATE TABLE app.bare (v int)")
        source.sql("ALTER TABLE app.u DROP CONSTRAINT u_pkey")
        until(lambda: [name for name, (state, _) in states(agent).items() if state != "failed"])
        until(lambda: len(states(agent)) < 3 or agent.table("app.bare")["state"] != "failed")
        source.sql("UPDATE app.t SET v = 2", "DELETE FROM app.u", "UPDATE app.bare SET v = 1")
        for table in agent.tables():
            source.sql(table["error"].split("Run at the source: ")[1])
    require_equal(source, agent)
    assert {state for state, _ in states(agent).values()} == {"streaming"}


@pytest.mark.long
@LIVE_AND_LAGGING
def test_a_table_that_was_out_of_the_publication_is_copied(
    source: PgSource, agent: Agent, live: bool
) -> None:
    create(source, "app.t")
    with meanwhile(agent, live):
        publication = source.value("SELECT pubname FROM pg_publication")
        source.sql(
            f"ALTER PUBLICATION {publication} DROP TABLE app.t; UPDATE app.t SET v = 2; "
            f"ALTER PUBLICATION {publication} ADD TABLE app.t"
        )
    require_equal(source, agent)


@pytest.mark.long
def test_a_paused_agent_takes_out_a_table_that_loses_its_identity(
    source: PgSource, agent: Agent
) -> None:
    create(source, "app.t", "app.other")
    agent.start()
    agent.wait()
    agent.call("pause")
    source.sql("ALTER TABLE app.t DROP CONSTRAINT t_pkey")
    until(lambda: source.value("SELECT count(*) FROM pg_publication_rel") != 1)
    source.sql("UPDATE app.t SET v = 2", "ALTER TABLE app.t ADD PRIMARY KEY (id)")
    agent.call("resume")
    agent.wait()
    require_equal(source, agent)
    assert states(agent)["app.other"] == ("streaming", 1)


def test_failed_tables_that_are_mended_or_dropped_during_a_pause(
    source: PgSource, agent: Agent
) -> None:
    source.sql(*(f"CREATE TABLE app.{name} AS SELECT 1 AS v" for name in ("t", "gone", "left")))
    agent.start()
    agent.run("wait", expect=3)
    agent.call("pause")
    source.sql("ALTER TABLE app.t REPLICA IDENTITY FULL", "DROP TABLE app.gone")
    agent.call("resume")
    source.sql("INSERT INTO app.t VALUES (2)")
    agent.run("wait", expect=3)
    assert states(agent) == {"app.t": ("streaming", 1), "app.left": ("failed", 0)}
    require_equal(source, agent, "app.t")


@pytest.mark.long
def test_a_failed_table_becomes_a_partition_while_the_agent_is_down(
    source: PgSource, agent: Agent
) -> None:
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY) PARTITION BY LIST (id)",
        "CREATE TABLE app.t_0 (LIKE app.t); INSERT INTO app.t_0 VALUES (1)",
    )
    agent.call("run", "--until-caught-up", expect=3)
    source.sql("ALTER TABLE app.t ATTACH PARTITION app.t_0 DEFAULT")
    agent.catch_up()
    require_equal(source, agent)
    assert agent.value("SELECT to_regclass('app.t_0')") is None


@pytest.mark.long
@LIVE_AND_LAGGING
def test_on_schema_change(source: PgSource, new_agent: Callable[..., Agent], live: bool) -> None:
    create(source, "app.held", "app.grown", "app.kept")
    holding = new_agent("app.held, app.grown", 'on_schema_change = "hold";')
    adding = new_agent("app.kept", 'on_schema_change = "additive";')
    with meanwhile(holding, live), meanwhile(adding, live):
        source.sql("ALTER TABLE app.held DROP v", "ALTER TABLE app.kept DROP v")
        source.sql("ALTER TABLE app.grown ADD w int DEFAULT 1", "TRUNCATE app.grown")
        if not live:
            holding.call("run", "--until-caught-up", expect=3)
        until(lambda: holding.table("app.held")["state"] != "failed")
        assert '"v"' in holding.table("app.held")["error"]
        assert holding.sql("SELECT v FROM app.held") == [(1,)]
        holding.call("resnapshot", "app.held")
    require_equal(source, holding)
    assert adding.sql("SELECT id, v FROM app.kept") == [(1, 1)]


@pytest.mark.long
@LIVE_AND_LAGGING
@pytest.mark.parametrize("rewrite", ["", ", ALTER v TYPE bigint"], ids=["in_place", "copied"])
def test_a_rule_follows_a_renamed_column(
    source: PgSource, new_agent: Callable[..., Agent], live: bool, rewrite: str
) -> None:
    source.sql("CREATE TABLE app.t (id int PRIMARY KEY, v int, secret text)")
    agent = new_agent(settings=rules(rule("t", "mirror", 'exclude = ["secret"];')))
    with meanwhile(agent, live):
        source.sql(
            "INSERT INTO app.t VALUES (1, 1, 'hush')",
            f"ALTER TABLE app.t RENAME secret TO open; ALTER TABLE app.t ADD w int{rewrite}",
            "INSERT INTO app.t VALUES (2, 2, 'hush')",
            "ALTER TABLE app.t RENAME TO u",
        )
    assert agent.sql("SELECT id, w, u::text ~ 'hush' FROM app.u ORDER BY 1") == [
        (1, None, False),
        (2, None, False),
    ]


@pytest.mark.long
def test_a_hidden_column_cannot_pass_for_another(lab: Lab, source: PgSource) -> None:
    source.sql("CREATE TABLE app.t (id int PRIMARY KEY, open text, secret text)")
    agent = JournalAgent(lab, source, settings=rules(rule("t", "mirror", 'exclude = ["secret"];')))
    with meanwhile(agent, live=False):
        source.sql(
            "ALTER TABLE app.t RENAME open TO x; ALTER TABLE app.t RENAME secret TO open; "
            "ALTER TABLE app.t RENAME x TO secret; INSERT INTO app.t VALUES (1, 'hi', 'hush')",
            "DROP TABLE app.t",
        )
    assert "hush" not in str([agent.events("--from", "start"), agent.sql("TABLE app.t")])


@pytest.mark.long
def test_ddl_that_alters_no_column_is_no_event(lab: Lab, source: PgSource) -> None:
    create(source, "app.t")
    source.sql("ALTER TABLE app.t ADD w text")
    agent = JournalAgent(lab, source)
    with meanwhile(agent, live=True), closing(agent.connect()) as reader:
        reader.cursor().execute("BEGIN; SELECT FROM app.t")
        source.sql("VACUUM FULL app.t", "ALTER TABLE app.t ALTER v SET DEFAULT 2")
        agent.wait()
        source.sql("TRUNCATE app.t", "INSERT INTO app.t VALUES (5)")
        agent.wait()
    events = agent.events("--from", "start")
    assert [event["op"] for event in events if event["op"] != "n"] == ["r", "t", "c"]
    require_same(source, events)


@pytest.mark.long
def test_the_connection_breaks_in_a_transaction_with_ddl(
    source: PgSource, new_agent: Callable[..., Agent]
) -> None:
    create(source, "app.t")
    source.sql(
        "CREATE TABLE app.p (id int PRIMARY KEY) PARTITION BY RANGE (id)",
        "CREATE TABLE app.p0 PARTITION OF app.p FOR VALUES FROM (0) TO (1)",
    )
    with Proxy(source.port) as proxy:
        agent = new_agent(source=proxy.reroute(source.url))
        with meanwhile(agent, live=True):
            cut = proxy.cut_after(500_000, "to_client")
            source.sql(
                "ALTER TABLE app.t ADD w int DEFAULT 7; INSERT INTO app.t VALUES (2); "
                "CREATE TABLE app.p1 PARTITION OF app.p DEFAULT; "
                "INSERT INTO app.p SELECT generate_series(1, 20000)"
            )
            cut.wait()
        require_equal(source, agent)
        assert agent.table("app.p")["copies"] == 1
        agent.kill()
        source.sql("DROP TABLE app.p1")
        agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_ddl_whose_commit_waits_for_a_standby(source: PgSource, agent: Agent) -> None:
    """Such a commit is in the log, though no other session sees it."""
    create(source, "app.t", "app.u")

    def set_standbys(names: str) -> None:
        source.sql(
            f"ALTER SYSTEM SET synchronous_standby_names = '{names}'", "SELECT pg_reload_conf()"
        )
        until(lambda: source.value("SHOW synchronous_standby_names") != names)

    with meanwhile(agent, live=True), ThreadPoolExecutor() as pool:
        set_standbys("absent")
        try:
            rows = pool.submit(source.sql, "UPDATE app.u SET v = 2")
            until(lambda: agent.value("SELECT v FROM app.u") != 2)
            ddl = pool.submit(
                source.sql, "ALTER TABLE app.t DROP v, ADD v int; INSERT INTO app.t VALUES (2, 2)"
            )
            agent.wait_for_output("cannot see yet")
        finally:
            set_standbys("")
        rows.result()
        ddl.result()
    require_equal(source, agent)
    assert agent.table("app.u")["copies"] == 1


@pytest.mark.long
def test_migrations_under_writes_and_kills(source: PgSource, agent: Agent) -> None:
    create(source, "app.t")
    write = "INSERT INTO app.t (id) SELECT max(id) + 1 FROM app.t; UPDATE app.t SET v = v + 1"
    with meanwhile(agent, live=True), Repeat(lambda: source.sql(write)) as writer:
        for n in range(12):
            source.sql(f"ALTER TABLE app.t ADD c{n} int DEFAULT {n}")
            writer.wait_for_steps(3)
            source.sql(f"ALTER TABLE app.t RENAME c{n} TO d{n}")
            if n % 3 == 1:
                source.sql(f"ALTER TABLE app.t DROP d{n - 1}")
            if n % 4 == 3:
                agent.kill()
                writer.wait_for_steps(3)
                agent.start()
    require_equal(source, agent)
