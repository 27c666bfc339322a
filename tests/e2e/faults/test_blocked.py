"""A warehouse that is locked or full, and a full spill disk."""

import resource
import shutil
import subprocess
from contextlib import closing

import pytest
from steps import (
    QUICK,
    end_sessions,
    fill,
    holding,
    require_unharmed,
    settle,
    started,
    write,
)

from lab import require_equal, until
from lab.postgres import OWNER
from lab.sample import copies


def test_a_locked_warehouse_outlasts_the_sources_patience(source, new_agent):
    """The feed fills up, so the source can send no more of its binlog."""
    source.sql("SET GLOBAL net_write_timeout = 1")
    agent = started(new_agent("app.*", 'batch = { max_size = "64kB"; };', warehouse_settings=QUICK))
    with holding(agent, "LOCK _tailrace.streams"):
        for _ in range(8):
            fill(source, "bag", 2)
        agent.wait_for_output("the stream waits.*lock timeout")
    require_unharmed(source, agent)
    assert "reading the source waits" not in agent.output()


def test_a_copy_outlasts_a_locked_warehouse(source, new_agent):
    source.sql("SET GLOBAL net_write_timeout = 1")
    fill(source, "t", 6)
    agent = new_agent("app.bag", warehouse_settings=QUICK)
    agent.catch_up()
    agent.configure("app.*")
    with holding(agent, "LOCK _tailrace.ranges IN SHARE MODE"):
        agent.start()
        agent.wait_for_output("waits.*lock timeout")
        write(source)
    require_unharmed(source, agent)


@pytest.mark.long
def test_a_read_that_the_source_gives_up_on_is_not_taken_for_the_end(source, proxied):
    """The warehouse takes nothing until the copy's own net_write_timeout has run out."""
    fill(source, "bag", 48)
    agent = proxied("app.bag")
    agent.warehouse_settings = 'timeout = "10m";'
    agent.configure()
    agent.to_warehouse.stall_after(1 << 20)
    agent.start()
    agent.to_warehouse.wait_for_stall()
    reading = (
        "SELECT id FROM information_schema.processlist WHERE user = 'cdc' AND info LIKE '%bag%'"
    )
    until(lambda: not source.sql(reading))
    until(lambda: source.sql(reading), 150)
    agent.to_warehouse.resume()
    agent.wait()
    require_equal(source, agent, "app.bag")
    assert "copying waits" in agent.output()


@pytest.mark.parametrize("lock", ["LOCK app.t", "SELECT FROM app.t WHERE id = 1 FOR UPDATE"])
def test_a_table_that_stays_locked_parks_while_the_others_flow(source, quick, lock):
    with holding(quick, lock):
        source.sql("UPDATE app.t SET note = 'changed'")
        write(source)
        settle(source, quick, "app.bag")
        assert quick.table("app.t")["state"] == "copying"
        sessions = quick.output().count("reading the binlog")
        for _ in range(3):
            write(source)
            settle(source, quick, "app.bag")
    require_unharmed(source, quick)
    assert quick.output().count("reading the binlog") == sessions


def test_a_rename_waits_for_its_lock_and_takes_the_views_along(source, quick):
    quick.sql("CREATE VIEW app.v AS SELECT id FROM app.t")
    with holding(quick, "SELECT FROM app.v"):
        source.sql("RENAME TABLE app.t TO app.u", "INSERT INTO app.u VALUES (6, 'new')")
        source.sql("DELETE FROM app.bag")
        settle(source, quick, "app.bag")
        quick.stop()
        quick.start()
    quick.wait()
    require_equal(source, quick)
    assert quick.value("SELECT max(id) FROM app.v") == 6
    assert copies(quick) == {"app.u": 1, "app.bag": 1}


@pytest.mark.parametrize(
    "sequel",
    [
        "CREATE TABLE app.t (id INT PRIMARY KEY)",
        "RENAME TABLE app.other TO app.t, app.u TO app.other",
        "RENAME TABLE app.u TO app.t",
        "RENAME TABLE app.u TO app.w",
        "ALTER TABLE app.u DROP PRIMARY KEY",
        "DROP TABLE app.u",
    ],
)
def test_what_follows_a_waiting_rename_ends_right(source, agent, sequel):
    source.sql("CREATE TABLE app.other (n INT PRIMARY KEY)", "INSERT INTO app.other VALUES (7)")
    started(agent)
    with holding(agent, "SELECT FROM app.t"):
        source.sql("RENAME TABLE app.t TO app.u", "DELETE FROM app.u WHERE id = 1", sequel)
        source.sql("DELETE FROM app.bag")
        settle(source, agent, "app.bag")
    agent.wait()
    require_equal(source, agent)


def test_a_full_spill_disk_holds_up_nothing_before_it(source, quick):
    pid, limit = quick.process.pid, resource.RLIMIT_FSIZE
    before = resource.prlimit(pid, limit)
    resource.prlimit(pid, limit, (1 << 20, before[1]))
    write(source)
    fill(source, "bag", 6)
    quick.wait_for_output("spill file.*Set spill_dir")
    settle(source, quick, "app.t")
    resource.prlimit(pid, limit, before)
    require_unharmed(source, quick)


def test_a_full_warehouse_is_waited_for(source, quick, lab):
    disk = lab.home / "small"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-osize=512k", "tmpfs", disk], check=False
    ).returncode:
        pytest.skip("cannot mount a small disk")
    try:
        shutil.chown(disk, OWNER)
        quick.sql(f"CREATE TABLESPACE small LOCATION '{disk}'")
        quick.sql("ALTER TABLE app.bag SET TABLESPACE small, ALTER note SET STORAGE EXTERNAL")
        fill(source, "bag", 1)
        quick.wait_for_output("Make room on the warehouse's disk")
        quick.sql("ALTER TABLE app.bag SET TABLESPACE pg_default")
        require_unharmed(source, quick)
        quick.sql("DROP TABLESPACE small")
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_warehouse_that_refuses_every_write_is_waited_for(source, quick):
    database = f"DATABASE {quick.database}"
    for refuse, message, allow in [
        (
            f"ALTER {database} SET default_transaction_read_only = on",
            "Point warehouse.url at the primary",
            f"ALTER {database} RESET ALL",
        ),
        (
            f"REVOKE CONNECT ON {database} FROM PUBLIC",
            "Run GRANT CONNECT",
            f"GRANT CONNECT ON {database} TO PUBLIC",
        ),
    ]:
        with closing(quick.connect()) as admin, admin.cursor() as cursor:
            cursor.execute(refuse)
            end_sessions(quick)
            write(source)
            quick.wait_for_output(message)
            cursor.execute(allow)
        require_unharmed(source, quick)
