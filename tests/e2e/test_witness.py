"""The journal gets the rows that only the warehouse can name: a cascade's, and a copy's deletes."""

import pytest

from lab import require_equal
from lab.copying import grant_table_locks
from lab.journal import JournalAgent, require_same

VALUES = {
    "SMALLINT": "-32768",
    "BIGINT UNSIGNED": "18446744073709551615",
    "DECIMAL(30,4)": "-0.5",
    "FLOAT": "0.1",
    "DOUBLE": "-1.5e300",
    "BIT(3)": "b'101'",
    "TEXT": r"'a\0é'",
    "VARBINARY(4)": "x'00ff'",
    "DATE": "'1000-01-01'",
    "DATE NOT NULL": "'0000-00-00'",
    "DATETIME(6)": "'9999-12-31 23:59:59.999999'",
    "TIMESTAMP(3) NULL": "'2001-02-03 04:05:06.789'",
    "TIME(6)": "'-838:59:58.5'",
    "JSON": r"""'{"a": [1, "\\u0000"]}'""",
    "POINT": "POINT(1, 2)",
    "ENUM('x', 'y')": "'y'",
    "INT": "NULL",
}


def changes(events, table):
    return [
        (event["op"], event["before"], event["after"])
        for event in events
        if event["table"] == table and event["op"] in "cud"
    ]


def unlogged(source, *statements):
    source.sql("SET sql_log_bin = 0", *statements, "SET sql_log_bin = 1")


def test_each_step_of_a_cascade_is_an_event(lab, source):
    if source.version >= (9, 6) and not source.mariadb:
        pytest.skip("this server logs the rows of a cascade")
    grant_table_locks(source)
    columns = ", ".join(f"c{n} {kind}" for n, kind in enumerate(VALUES))
    source.sql(
        "SET sql_mode = ''",
        "CREATE TABLE app.p (id INT PRIMARY KEY)",
        "CREATE TABLE app.c (p INT, n INT, v TEXT, PRIMARY KEY (p, n), "
        "FOREIGN KEY (p) REFERENCES app.p (id) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE app.bag (p INT, n INT, "
        "FOREIGN KEY (p, n) REFERENCES app.c (p, n) ON DELETE CASCADE ON UPDATE CASCADE)",
        "CREATE TABLE app.two (id INT PRIMARY KEY, a INT, b INT, "
        "FOREIGN KEY (a) REFERENCES app.p (id) ON DELETE SET NULL, "
        "FOREIGN KEY (b) REFERENCES app.p (id) ON DELETE SET NULL)",
        f"CREATE TABLE app.types (id INT PRIMARY KEY, {columns}, "
        "FOREIGN KEY (id) REFERENCES app.p (id) ON DELETE CASCADE) CHARSET utf8mb4",
        "INSERT INTO app.p VALUES (1), (2), (3), (4), (5)",
        "INSERT INTO app.c VALUES (1, 1, 'a'), (1, 2, 'b'), (3, 1, 'c'), (4, 1, 'd'), (5, 1, 'e')",
        "INSERT INTO app.bag VALUES (1, 1), (1, 1), (3, 1), (5, 1)",
        "INSERT INTO app.two VALUES (1, 1, 2), (2, 4, NULL)",
        f"INSERT INTO app.types VALUES (2, {', '.join(VALUES.values())})",
        "SET sql_mode = DEFAULT",
    )
    agent = JournalAgent(lab, source)
    agent.catch_up()
    source.sql(
        "DELETE FROM app.p WHERE id <= 2",
        "UPDATE app.p SET id = 30 WHERE id = 3",
        "DELETE FROM app.p WHERE id = 4",
        "UPDATE app.two SET b = 5 WHERE id = 2",
        "INSERT INTO app.p VALUES (4)",
        "INSERT INTO app.c VALUES (4, 1, 'again')",
    )
    agent.catch_up()
    events = agent.events()
    require_same(source, events)
    assert [(after["a"], after["b"]) for _, _, after in changes(events, "app.two")] == [
        (None, 2),
        (None, None),
        (None, None),
        (None, 5),
    ]
    copied, deleted = (event for event in events if event["table"] == "app.types")
    assert deleted["before"] == copied["after"]
    (cause,) = (e for e in events if e["table"] == "app.p" and e["before"] == {"id": 2})
    assert (deleted["position"], deleted["transaction"]) == (
        cause["position"],
        cause["transaction"],
    )
    assert {table["copies"] for table in agent.tables()} == {1}

    agent.configure(settings='rules = ({ table = "app.c"; mode = "history"; });')
    agent.catch_up()
    source.sql("UPDATE app.p SET id = 31 WHERE id = 30", "DELETE FROM app.p WHERE id = 5")
    agent.catch_up()
    events = agent.events()
    require_same(source, events)
    assert [(op, (before or after)["p"]) for op, before, after in changes(events, "app.c")][
        -3:
    ] == [
        ("d", 30),
        ("c", 31),
        ("d", 5),
    ]


def test_a_later_copy_deletes_what_it_lacks_and_shows_no_newly_masked_value(lab, source):
    names = ["plain", "soft", "past", "wider", "masked", "bag", "hidden_key"]
    for name in names:
        key = "" if name == "bag" else ", PRIMARY KEY (id)"
        source.sql(
            f"CREATE TABLE app.{name} (id VARCHAR(9) NOT NULL, v VARCHAR(9){key})",
            f"INSERT INTO app.{name} VALUES ('a', 'one'), ('b', 'two'), ('c', 'three')",
        )
    source.sql("INSERT INTO app.bag VALUES ('b', 'two'), ('b', 'two')")
    modes = (
        '{ table = "app.soft"; mode = "soft_delete"; }, { table = "app.past"; mode = "history"; }'
    )
    agent = JournalAgent(lab, source, settings=f"rules = ({modes});")
    agent.catch_up()
    source.sql(*(f"DELETE FROM app.{name} WHERE id = 'c'" for name in names))
    agent.catch_up()
    known = len(agent.events())
    unlogged(
        source,
        *(f"DELETE FROM app.{name} WHERE id = 'b' LIMIT 2" for name in names),
        "UPDATE app.past SET v = 'changed'",
        "ALTER TABLE app.wider ADD n INT NOT NULL DEFAULT 7",
        "ALTER TABLE app.bag ADD n INT NOT NULL DEFAULT 7",
    )
    (key := agent.config.with_suffix(".key")).write_text("0123456789abcdef" * 4)
    key.chmod(0o600)
    agent.configure(
        settings=f'mask_key_file = "{key}"; rules = ({modes}, '
        '{ table = "app.masked"; mask = { v = "redact"; }; }, '
        '{ table = "app.hidden_key"; mask = { id = "hash"; }; });'
    )
    agent.call("resnapshot", "--all")
    agent.catch_up()
    events = agent.events()
    gone = ("d", {"id": "b", "v": "two"}, None)
    assert {name: changes(events[known:], f"app.{name}") for name in names} == {
        "plain": [gone],
        "soft": [gone],
        "past": [gone],
        "wider": [gone],
        "masked": [("d", {"id": "b"}, None)],
        "bag": [gone, gone],
        "hidden_key": [],
    }
    require_same(source, events, "app.plain,app.soft,app.past,app.wider,app.bag")


def test_a_repair_reaches_the_journal(lab, source):
    source.sql(
        "CREATE TABLE app.t (id INT PRIMARY KEY, v INT)",
        "INSERT INTO app.t VALUES (1, 1), (2, 2)",
        "CREATE TABLE app.fine (id INT PRIMARY KEY)",
    )
    agent = JournalAgent(lab, source)
    agent.start()
    agent.wait()
    unlogged(source, "DELETE FROM app.t WHERE id = 1", "UPDATE app.t SET v = 9")
    tables = agent.result("verify", "--repair")["tables"]
    assert sorted((t["name"], t["status"], t["repaired"]) for t in tables) == [
        ("app.fine", "equal", 0),
        ("app.t", "repaired", 2),
    ]
    require_equal(source, agent)
    events = agent.events()
    require_same(source, events)
    assert changes(events, "app.t") == [("d", {"id": 1, "v": 1}, None)]
    assert agent.table("app.fine")["copies"] == 1

    agent.stop()
    unlogged(source, "DELETE FROM app.t")
    assert 'Start "tailrace run"' in agent.call("verify", "--repair", "app.t", expect=3)
    agent.catch_up()
    require_same(source, agent.events())
