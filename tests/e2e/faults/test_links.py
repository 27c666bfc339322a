"""Connections that are cut or silent, and replies that are lost."""

import pytest
from steps import fill, require_unharmed, settle, started, write

from lab import require_equal
from lab.sample import copies

# Which server, which way, after how many bytes, counted from which.
FIRST_RUN = [
    ("to_source", "to_client", 10, None),
    ("to_source", "to_server", 40, None),
    ("to_source", "to_client", 300, b"SHOW GLOBAL VARIABLES"),
    ("to_source", "to_client", 1000, b"SELECT column_name, data_type"),
    ("to_source", "to_client", 100, b"SHOW INDEX FROM"),
    ("to_source", "to_client", 50_000, b"SELECT HIGH_PRIORITY `id`"),
    ("to_source", "to_client", 120, b"@master_heartbeat_period"),
    ("to_warehouse", "to_server", 20, None),
    ("to_warehouse", "to_client", 5, b"server_version"),
    ("to_warehouse", "to_client", 30, b"SELECT pg_catalog.set_config"),
    ("to_warehouse", "to_server", 300, b"CREATE TABLE _tailrace.streams"),
    ("to_warehouse", "to_client", 3, b"FROM STDIN"),
    ("to_warehouse", "to_server", 50_000, b"PGCOPY"),
    ("to_warehouse", "to_server", 5, b"RENAME TO"),
]


@pytest.mark.parametrize(
    ("fault", "stages"),
    [("cut_after", FIRST_RUN[::3]), ("silence_after", FIRST_RUN)],
    ids=["cut", "silence"],
)
def test_a_first_run_rides_out_a_fault_at_each_stage(source, proxied, fault, stages):
    fill(source, "t", 1)
    fill(source, "bag", 1)
    runs = []
    for server, direction, size, following in stages:
        agent = proxied(settings="snapshot = { workers = 1; };")
        runs.append((agent, getattr(getattr(agent, server), fault)(size, direction, following)))
        agent.start()
        runs[-1][1].wait()
    write(source)
    for agent, _ in runs:
        agent.wait()
        require_equal(source, agent)
        assert "every table needs a new copy" not in agent.output()


def test_a_stream_rides_out_a_cut_anywhere_in_a_transaction(source, proxied):
    agent = started(proxied())
    for proxy, direction, following, sizes in [
        (agent.to_source, "to_client", None, range(1, 500, 47)),
        (agent.to_warehouse, "to_server", b"MERGE INTO", range(0, 2400, 343)),
        (agent.to_warehouse, "to_client", b"MERGE INTO", range(0, 300, 75)),
    ]:
        for size in sizes:
            if following:  # A new session prepares its statements again.
                proxy.cut()
            fault = proxy.cut_after(size, direction, following)
            write(source)
            fault.wait()
            settle(source, agent)
    require_unharmed(source, agent)


def test_a_stream_notices_silence_in_a_transaction(source, proxied):
    agents = [started(proxied()) for _ in range(4)]
    faults = [
        agents[0].to_source.silence_after(10, "to_client", b"swallowed"),
        agents[1].to_warehouse.silence_after(3, "to_server", b"swallowed"),
        agents[2].to_warehouse.silence_after(0, "to_client", b"swallowed"),
        agents[3].to_warehouse.lose_commit_reply("batch", silently=True),
    ]
    write(source, "swallowed")
    for fault in faults:
        fault.wait()
    write(source)
    for agent in agents:
        settle(source, agent)
        assert set(copies(agent).values()) == {1}
    assert "PostgreSQL has gone silent" in agents[3].output()


@pytest.mark.parametrize("blind", [False, True])
def test_a_long_statement_is_not_taken_for_silence(source, quick, blind):
    """The statements behind it fill the socket, too."""
    if blind:
        quick.sql("REVOKE SELECT ON pg_stat_activity FROM PUBLIC")
    quick.sql(
        "CREATE FUNCTION app.slow() RETURNS trigger LANGUAGE plpgsql AS"
        " 'BEGIN PERFORM pg_sleep(5); RETURN NULL; END';"
        "CREATE TRIGGER slow AFTER INSERT ON app.t FOR EACH ROW WHEN (NEW.id % 1000 = 1)"
        " EXECUTE FUNCTION app.slow()"
    )
    fill(source, "t", 16)
    quick.wait()
    assert quick.value("SELECT count(*) FROM app.t") == 805
    assert "the stream waits" not in quick.output()


def test_a_commit_whose_reply_is_lost_is_not_repeated(source, proxied):
    for kind in ("range", "publication"):
        agent = proxied("app.bag")
        fault = agent.to_warehouse.lose_commit_reply(kind)
        agent.catch_up()
        assert fault.fired
        require_equal(source, agent)
    assert copies(agent) == {"app.bag": 1}
    started(agent)
    for kind in ("batch", "range", "publication"):
        fault = agent.to_warehouse.lose_commit_reply(kind)
        if kind != "batch":
            agent.sql("DELETE FROM app.bag WHERE id = 1")
            agent.call("resnapshot", "app.bag")
        write(source)
        fault.wait()
        agent.wait()
        require_equal(source, agent)


def test_a_loaded_range_whose_reply_is_lost_is_kept(source, proxied):
    fill(source, "t", 6)
    source.sql("ANALYZE TABLE app.t")
    agent = proxied("app.t")
    fault = agent.to_warehouse.lose_commit_reply("range")
    agent.catch_up()
    assert fault.fired
    require_equal(source, agent)
    assert copies(agent) == {"app.t": 1}
