"""`forget` leaves no trace of a row, and leaves every other row right."""

from contextlib import closing

import pymysql
import pytest

from lab import require_equal, until
from lab.copying import grant_table_locks


def traces(agent, text):
    """The warehouse's tables, tailrace's own included, that hold the text, also in bytes."""
    tables = agent.sql(
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND oid >= 16384 ORDER BY 1"
    )
    pattern = f"{text}|{text.encode().hex()}"
    query = " UNION ".join(
        f"SELECT '{t}' FROM {t} AS t WHERE t::text ~ '{pattern}'" for (t,) in tables
    )
    return sorted(table for (table,) in agent.sql(query))


def forget(agent, table, *keys, expect=0):
    """What was removed, by place."""
    options = [word for key in keys for word in ("--key", key)]
    result = agent.result("forget", table, *options, expect=expect)
    assert result["live"] == (expect == 3)
    return {place: count for place, count in result["removed"].items() if count}


def test_history_soft_deletes_and_a_hashed_key_beside_a_running_agent(source, new_agent, tmp_path):
    (key := tmp_path / "mask.key").write_text("0123456789abcdef" * 4)
    key.chmod(0o600)
    source.sql(
        "CREATE TABLE app.h (email VARCHAR(50) PRIMARY KEY, v TEXT)",
        "INSERT INTO app.h VALUES ('ann@x', 'secret 1'), ('bob@x', 'other')",
        "CREATE TABLE app.s (Shop DECIMAL(5,2), day DATE, id BINARY(2), v TEXT, "
        "PRIMARY KEY (Shop, day, id))",
        "INSERT INTO app.s VALUES (0.5, '2024-01-31', x'00ff', 'secret'), "
        "(0.5, '2024-01-31', x'00fe', 'other')",
    )
    agent = new_agent(
        "app.*",
        f'mask_key_file = "{key}"; rules = ({{ table = "app.s"; mode = "soft_delete"; }}, '
        '{ table = "app.h"; mode = "history"; mask = { email = "hash"; }; });',
        warehouse_settings='names = "lower";',
    )
    agent.start()
    agent.wait()
    source.sql("UPDATE app.h SET v = CONCAT(v, '+')", "DELETE FROM app.s")
    agent.wait()
    said = agent.call("forget", "app.h", "--key", "email=ann@x", expect=3)
    assert 'Removed 1 past state from "app"."h".' in said
    assert "the source still has it" in said
    assert agent.sql("SELECT v FROM app.h WHERE v ~ 'secret'") == [("secret 1+",)]

    source.sql("DELETE FROM app.h WHERE email = 'ann@x'")
    agent.wait()
    assert forget(agent, "app.h", "email=ann@x") == {"history": 1}
    assert forget(agent, "app.h", "email=ann@x") == {}
    keys = ["id=0x00FF", "shop=0.5", "day=2024-01-31"]
    assert forget(agent, "app.s", *keys) == {"soft_deletes": 1}
    assert traces(agent, "secret") == traces(agent, "ann@x") == []
    assert agent.value("SELECT (SELECT count(*) FROM app.h) + (SELECT count(*) FROM app.s)") == 3
    assert agent.sql(
        "SELECT detail FROM _tailrace.audit WHERE source_table = 's' AND event = 'forget'"
    ) == [("removed 1 from soft_deletes",)]
    source.sql("INSERT INTO app.h VALUES ('ann@x', 'back')")
    agent.wait()
    agent.call("verify")

    partial = agent.run("forget", "app.s", "--key", "id=0x00fe", expect=2)
    assert "--key Shop=VALUE --key day=VALUE --key id=VALUE" in partial.stderr
    agent.run("forget", "app.s", *(f"--key={k}" for k in keys[:2]), "--key=day=private", expect=2)
    key.write_text("fedcba9876543210" * 4)
    assert "mask key" in agent.run("forget", "app.h", "--key=email=ann@x", expect=2).stderr
    assert "private" not in agent.output()
    assert "ann@x" not in agent.output() + said


def test_tables_that_are_dropped_failed_or_no_longer_captured(source, agent):
    for name, key in [("dropped", "PRIMARY KEY"), ("failed", "PRIMARY KEY"), ("bag", "")]:
        source.sql(
            f"CREATE TABLE app.{name} (id INT {key}, v TEXT)",
            f"INSERT INTO app.{name} VALUES (1, 'secret'), (2, 'other')",
        )
    source.sql("INSERT INTO app.bag VALUES (1, 'secret')")
    agent.catch_up()
    assert forget(agent, "app.bag", "id=1", expect=3) == {}
    require_equal(source, agent)

    agent.sql("ALTER TABLE app.failed ADD CONSTRAINT small CHECK (id < 3)")
    source.sql("DROP TABLE app.dropped", "INSERT INTO app.failed VALUES (3, 'refused')")
    agent.configure(settings='exclude_tables = "app.bag";')
    agent.call("run", "--until-caught-up", expect=3)
    assert forget(agent, "app.dropped", "id=1") == {"table": 1}
    assert forget(agent, "app.bag", "id=1") == {"table": 2}
    agent.sql(
        "CREATE FUNCTION public.no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';"
        "CREATE TRIGGER no BEFORE DELETE ON app.failed FOR EACH ROW EXECUTE FUNCTION public.no()"
    )
    assert "trigger" in agent.run("forget", "app.failed", "--key", "id=1", expect=1).stderr
    agent.sql("DROP TRIGGER no ON app.failed")
    assert "a new copy brings it back" in agent.call("forget", "app.failed", "--key", "id=1")
    assert traces(agent, "secret") == []
    assert traces(agent, "other") == ["app.bag", "app.dropped", "app.failed"]

    agent.sql("ALTER TABLE app.dropped RENAME TO aside")
    said = agent.call("forget", "app.dropped", "--key", "id=2", expect=3)
    assert said.startswith("app.aside may have the row")
    agent.call("drop-stream", "--yes")
    assert "was dropped" in agent.run("forget", "app.bag", "--key", "id=2", expect=2).stderr
    agent.warehouse_settings = 'schema = "new";'
    agent.configure("app.bag", 'rules = ({ table = "app.bag"; mask = { v = "last4"; }; });')
    agent.catch_up()
    left = agent.result("forget", "app.bag", "--key", "id=9", expect=3)
    assert (left["ok"], left["live"], left["unsearched"]) == (False, False, "app.bag")
    merged = agent.run("forget", "app.bag", "--key", "v=another", expect=2)
    assert "makes different values equal" in merged.stderr


def test_parked_changes_an_unpublished_copy_and_a_prepared_transaction(source, agent):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.t VALUES (1, 'secret'), (2, 'moves'), (3, 'lives')",
        "CREATE TABLE app.waits (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.waits VALUES (1, 'secret'), (2, 'other')",
        "CREATE TABLE app.xa (id INT PRIMARY KEY, v TEXT)",
    )
    agent.catch_up()
    source.sql("ALTER TABLE app.t ADD u DOUBLE DEFAULT 0, DROP PRIMARY KEY, ADD PRIMARY KEY (id)")
    agent.call("resnapshot", "app.t")
    with closing(agent.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM app.t, app.waits")
        source.sql(
            "ALTER TABLE app.waits CHANGE id no BIGINT NOT NULL AFTER v",
            "UPDATE app.waits SET v = CONCAT(v, ' 2')",
            "DELETE FROM app.waits WHERE no = 1",
        )
        agent.start()
        agent.wait_for_output("the publication of app.t waits")
        source.sql(
            "UPDATE app.t SET id = 4, v = 'moved' WHERE id = 1",
            "UPDATE app.t SET id = 1, v = 'secret 2' WHERE id = 2",
            "DELETE FROM app.t WHERE id = 1",
            "UPDATE app.t SET v = 'lives on' WHERE id = 3",
            "XA START 'x'",
            "INSERT INTO app.xa VALUES (1, 'secret'), (2, 'pending')",
            "DELETE FROM app.xa WHERE id = 1",
            "XA END 'x'",
            "XA PREPARE 'x'",
        )
        until(lambda: not traces(agent, "pending") and "the changes are not parked")
        assert forget(agent, "app.t", "id=3", expect=3) == {}
        assert forget(agent, "app.xa", "id=2", expect=3) == {}
        assert forget(agent, "app.t", "id=1") == {"table": 1, "copy": 1, "parked": 3}
        assert forget(agent, "app.waits", "no=1") == {"table": 1, "parked": 2}
        assert forget(agent, "app.xa", "id=1") == {"prepared": 2}
        assert traces(agent, "secret") == []

    def refusal():
        try:
            return source.sql("XA COMMIT 'x'")
        except pymysql.MySQLError as error:
            return error

    until(refusal)
    agent.wait()
    require_equal(source, agent)


def test_a_first_copy_that_is_still_being_read_keeps_only_the_deletion(source, new_agent):
    source.sql(
        "CREATE TABLE app.first (id INT PRIMARY KEY)",
        "CREATE TABLE app.t (id INT PRIMARY KEY, v TEXT)",
        "INSERT INTO app.t VALUES (1, 'secret'), (2, 'other')",
    )
    grant_table_locks(source)
    agent = new_agent("app.first", 'rules = ({ table = "app.*"; mode = "history"; });')
    agent.catch_up()
    agent.configure("app.*")
    with closing(agent.connect()) as holder, holder.cursor() as cursor:
        cursor.execute("BEGIN; LOCK _tailrace.ranges IN SHARE MODE")
        agent.start()
        blocked = (
            "SELECT 1 FROM pg_locks WHERE relation = '_tailrace.ranges'::regclass AND NOT granted"
        )
        until(lambda: not agent.sql(blocked) and "no range is read")
        source.sql(
            "UPDATE app.t SET v = 'secret 2' WHERE id = 1",
            "DELETE FROM app.t WHERE id = 1",
            "INSERT INTO app.t VALUES (3, 'last')",
        )
        until(lambda: "_tailrace.parked" not in traces(agent, "last") and "nothing is parked")
        agent.kill()
    said = agent.call("forget", "app.t", "--key", "id=1")
    assert "Removed 1 change from the table's parked changes." in said
    assert "The key alone stays" in said
    assert traces(agent, "secret") == []
    agent.catch_up()
    assert agent.sql("SELECT id FROM app.t ORDER BY id") == [(2,), (3,)]


def test_a_row_that_a_parked_cascade_needs_is_left_until_the_table_streams(source, agent):
    source.sql(
        "CREATE TABLE app.p (id INT PRIMARY KEY)",
        "CREATE TABLE app.c (id INT PRIMARY KEY, p INT, v TEXT, "
        "FOREIGN KEY (p) REFERENCES app.p (id) ON DELETE CASCADE)",
        "INSERT INTO app.p VALUES (1)",
        "INSERT INTO app.c VALUES (1, 1, 'secret')",
    )
    agent.catch_up()
    if source.version >= (9, 6) and not source.mariadb:
        pytest.skip("this server logs the rows of a cascade")
    with closing(agent.connect()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN; SELECT FROM app.c")
        source.sql("ALTER TABLE app.c ADD n INT", "DELETE FROM app.p")
        agent.start()
        until(lambda: agent.sql("SELECT id FROM app.p"))
        refused = agent.run("forget", "app.c", "--key", "id=1", "--timeout", "0s", expect=1)
        assert "Nothing was removed" in refused.stderr
    agent.wait()
    assert forget(agent, "app.c", "id=1") == {}
    assert traces(agent, "secret") == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["app.t"], "a --key for each column"),
        (["id=private", "--key", "id=1"], "one table"),
        (["app.t", "--key", "private"], '"=" and a value'),
        (["app.t", "--key", "id=private", "--key", "id=2"], "twice"),
        (["app.t", "--key", "id=private"], "has never run"),
    ],
)
def test_bad_usage_is_refused_without_the_value(agent, words, said):
    refused = agent.run("forget", *words, expect=2).stderr
    assert said in refused
    assert "private" not in refused
