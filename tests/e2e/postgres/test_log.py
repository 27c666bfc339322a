"""Reading the slot, and what the slot is told."""

from lab import Agent, PgSource


def test_rows_flow(source: PgSource, agent: Agent) -> None:
    source.sql(
        "CREATE TABLE app.t (id int PRIMARY KEY, v text)", "INSERT INTO app.t VALUES (1, 'a')"
    )
    agent.catch_up()
    source.sql("INSERT INTO app.t VALUES (2, 'b')")
    agent.start()
    agent.wait()
    source.sql("UPDATE app.t SET v = 'c'")
    agent.wait()
    assert agent.sql("SELECT id, v FROM app.t ORDER BY 1") == [(1, "c"), (2, "c")]
    assert agent.table("app.t")["copies"] == 1
    print(agent.output())
