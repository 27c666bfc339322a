"""A commit that is in the binlog, but that no read sees until a replica acknowledges it."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from lab import require_equal, until
from lab.copying import counter, grant_table_locks, lock_setting

TABLES = ["app.keyed", "app.keyless"]
HAS_TRIED = r"waits|keyed is streaming"


def plugin(server):
    return "rpl_semi_sync_source" if server.version >= (8, 0, 26) else "rpl_semi_sync_master"


@pytest.fixture(params=[True, False], ids=["gtids", "offsets"])
def server(request, source, new_mysql):
    if source.mariadb:
        if not request.param:
            pytest.skip("MariaDB always has GTIDs")
        yield source
        return
    server = source if source.gtid == request.param else new_mysql(gtid=request.param)
    name = plugin(server)
    server.sql(f"INSTALL PLUGIN {name} SONAME 'semisync_{name.split('_')[-1]}.so'")
    yield server
    server.reset()
    server.sql(f"UNINSTALL PLUGIN {name}")


@contextmanager
def unacknowledged(server, *statements):
    """Inside, the statements' transaction is logged and not committed."""
    name = plugin(server)
    server.sql(
        f"SET GLOBAL {name}_wait_point = AFTER_SYNC, GLOBAL {name}_timeout = 600000",
        f"SET GLOBAL {name}_enabled = ON",
    )
    with ThreadPoolExecutor() as pool:
        written = pool.submit(server.sql, *statements)
        try:
            until(lambda: not counter(server, f"{name}_wait_sessions") and "no commit waits")
            yield
            assert not written.done()
            assert counter(server, f"{name}_clients") == 0
        finally:
            server.sql(f"SET GLOBAL {name}_enabled = OFF")
        written.result()


@pytest.mark.long
def test_an_unacknowledged_commit_is_not_lost(server, new_agent):
    grant_table_locks(server)
    server.sql(
        "CREATE TABLE app.keyed (id INT PRIMARY KEY, v INT)",
        "CREATE TABLE app.keyless (id INT, v INT)",
        "CREATE TABLE app.other (id INT PRIMARY KEY)",
        *(f"INSERT INTO {table} VALUES (1, 0), (2, 0)" for table in TABLES),
    )
    changes = ["INSERT INTO {} VALUES (3, 0)", "UPDATE {} SET v = 1", "DELETE FROM {} WHERE id = 1"]
    locks = ["auto", "tables", "global", *["none"] * server.gtid]
    first = [new_agent("app.other", lock_setting(lock), source=server) for lock in locks]
    again = [new_agent("app.*", lock_setting(lock), source=server) for lock in locks]
    new, verified = new_agent(source=server), new_agent(source=server)
    for agent in first:
        agent.catch_up()
        agent.configure("app.*")
    for agent in (*again, verified):
        agent.start()
        agent.wait()
        agent.log.write_text("")

    writes = [change.format(table) for table in TABLES for change in changes]
    with ThreadPoolExecutor() as pool, unacknowledged(server, "BEGIN", *writes, "COMMIT"):
        until(lambda: not verified.sql("SELECT 1 FROM app.keyed WHERE id = 3") and "not applied")
        verdicts = [pool.submit(verified.call, "verify", table) for table in TABLES]
        for agent in again:
            agent.call("resnapshot", *TABLES)
        for agent in (*first, new):
            agent.start()
        for agent in (*first, *again, new):
            agent.wait_for_output(HAS_TRIED)
    assert all("no difference" in verdict.result() for verdict in verdicts)
    for agent in (*first, *again, new):
        agent.wait()
        require_equal(server, agent)

    late = new_agent(source=server)
    with unacknowledged(server, "CREATE TABLE app.late (id INT PRIMARY KEY)"):
        late.start()
        late.wait_for_output("waits|reading the binlog")
    server.sql("INSERT INTO app.late VALUES (1)")
    until(lambda: len(late.tables()) < 4 and "a table is missed", 20)
    late.wait()
    require_equal(server, late)
