"""Cascades as the warehouse performs them, against the server's own answers."""

import random
from contextlib import closing, suppress

import pymysql
import pytest

from lab import require_equal
from lab.sample import copies
from lab.workload import numbers

BOTH = "ON DELETE CASCADE ON UPDATE CASCADE"
NULLS = "ON DELETE SET NULL ON UPDATE SET NULL"


def refer(columns, parent, actions=BOTH):
    return f"FOREIGN KEY ({columns}) REFERENCES {parent} {actions}"


# Every column is an integer, but for `code`. The first table of each is the one at the top.
SHAPES = {
    "diamond": {
        "p": "id INT PRIMARY KEY, v INT",
        "a": f"id INT PRIMARY KEY, p INT, u INT UNIQUE, {refer('p', 'p (id)')}",
        "b": f"id INT PRIMARY KEY, p INT, {refer('p', 'p (id)')}",
        "g": f"id INT PRIMARY KEY, a INT, b INT, {refer('a', 'a (u)')}, {refer('b', 'b (id)')}",
        "n": f"id INT PRIMARY KEY, g INT, p INT, {refer('g', 'g (id)', NULLS)},"
        + refer("p", "p (id)", NULLS),
        "keyless": f"g INT, p INT, {refer('g', 'g (id)')}, {refer('p', 'p (id)', NULLS)}",
    },
    "rings": {
        "p": "id INT PRIMARY KEY",
        "tree": f"id INT PRIMARY KEY, p INT, up INT, ring INT, {refer('p', 'p (id)')},"
        f"{refer('up', 'tree (id)')}, {refer('ring', 'ring (id)')}",
        "ring": f"id INT PRIMARY KEY, tree INT, boss INT, {refer('tree', 'tree (id)')},"
        + refer("boss", "ring (id)", NULLS),
    },
    "moving keys": {
        "p": "code VARCHAR(9) PRIMARY KEY",
        "c": f"code VARCHAR(9), n INT, PRIMARY KEY (code, n), {refer('code', 'p (code)')}",
        "g": "id INT, code VARCHAR(9), n INT, PRIMARY KEY (id, code),"
        + refer("code, n", "c (code, n)"),
        "one": f"id INT PRIMARY KEY, code VARCHAR(9) UNIQUE, {refer('code', 'p (code)', NULLS)}",
        "two": f"id INT PRIMARY KEY, code VARCHAR(9), {refer('code', 'one (code)')}",
    },
}


def create(source, tables):
    made = (f"CREATE TABLE {name} ({body})" for name, body in tables.items())
    source.sql("USE app", "SET foreign_key_checks = 0", *made)


def require_no_copy(source, agent):
    agent.catch_up()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}, agent.output()


def statement(rng, columns, updates_keys):
    def value(column):
        if rng.random() < 0.1:
            return "NULL"
        if column == "code":
            return repr(rng.choice("abcdeABCDE") + rng.choice(["", "", " "]))
        return str(rng.randint(1, 8))

    table = rng.choice(list(columns))
    names = columns[table]
    where = f"WHERE {names[0]} = {value(names[0])}"
    kind = rng.random()
    if kind < 0.65:
        verb = "REPLACE" if kind < 0.05 else "INSERT"
        return f"{verb} INTO {table} VALUES ({', '.join(map(value, names))})"
    if kind < 0.85:
        column = rng.choice(names if updates_keys else names[-1:])
        return f"UPDATE {table} SET {column} = {value(column)} {where}"
    return f"DELETE FROM {table} {where}"


@pytest.mark.parametrize("shape", SHAPES)
def test_random_changes(source, agent, shape):
    create(source, SHAPES[shape])
    agent.catch_up()
    columns = {t: [row[0] for row in source.sql(f"DESCRIBE app.{t}")] for t in SHAPES[shape]}
    with closing(source.connect("app")) as session, session.cursor() as cursor:
        for seed in range(6):
            print("seed", seed)
            rng = random.Random(seed)
            session.begin()
            for _ in range(800):
                cursor.execute(f"SET foreign_key_checks = {int(rng.random() > 0.1)}")
                with suppress(pymysql.IntegrityError, pymysql.OperationalError):
                    cursor.execute(statement(rng, columns, updates_keys=seed % 2))
            session.commit()
            require_no_copy(source, agent)


def test_a_row_that_refers_to_one_already_gone_is_spared(source, agent):
    create(source, SHAPES["diamond"])
    source.sql(
        "USE app",
        "INSERT INTO p VALUES (1, 0), (2, 0)",
        "INSERT INTO a VALUES (1, 1, 1)",
        "INSERT INTO b VALUES (1, 2)",
        "INSERT INTO g VALUES (1, 1, 1)",
    )
    agent.catch_up()
    source.sql(
        "USE app",
        "BEGIN",
        "DELETE FROM p WHERE id = 1",
        "SET foreign_key_checks = 0",
        "INSERT INTO n VALUES (1, 1, NULL)",
        "SET foreign_key_checks = 1",
        "DELETE FROM p WHERE id = 2",
        "COMMIT",
    )
    require_no_copy(source, agent)
    assert agent.sql("SELECT g FROM app.n") == [(1,)]


def test_chains_of_updates_and_their_versions(source, agent):
    create(
        source,
        {
            "p": "id INT PRIMARY KEY",
            "c": f"p INT, n INT, PRIMARY KEY (p, n), {refer('p', 'p (id)')}",
            "g": f"id INT PRIMARY KEY, p INT, n INT, {refer('p, n', 'c (p, n)')}",
        },
    )
    source.sql(
        "USE app",
        f"INSERT INTO p SELECT n FROM {numbers(2000)}",
        "INSERT INTO c SELECT id, 1 FROM p",
        "INSERT INTO g SELECT id, id, 1 FROM p",
    )
    agent.catch_up()
    version = agent.value("SELECT max(_cdc_version) FROM app.g")
    source.sql(
        "USE app",
        "UPDATE p SET id = id + 5000 WHERE id > 1",
        "UPDATE p SET id = 2 WHERE id = 5002",
        "UPDATE p SET id = 3 WHERE id = 2",
        "UPDATE p SET id = id + 1 WHERE id > 6990 ORDER BY id DESC",
    )
    require_no_copy(source, agent)
    stamps = f"SELECT _cdc_op, _cdc_version > {version}, count(*) FROM app.g GROUP BY 1, 2"
    assert sorted(agent.sql(stamps)) == [("r", False, 1), ("u", True, 1999)]


# Type, the parent's key, the child's, a bystander's, and whether only the source can tell.
KEYS = [
    ("VARCHAR(9) COLLATE utf8mb4_general_ci", "'abc'", "'ABC '", "'abd'", False),
    ("VARCHAR(9) COLLATE utf8mb4_general_ci", "'José'", "'josé'", "'Müller'", False),
    ("VARCHAR(9) COLLATE utf8mb4_general_ci", "'jose'", "'José'", "'x'", True),
    ("VARCHAR(9) COLLATE utf8mb4_general_ci", "'José'", "'jose'", "'x'", True),
    ("VARCHAR(9) COLLATE utf8mb4_unicode_ci", "'ss'", "'ß'", "'x'", True),
    ("VARCHAR(9) COLLATE utf8mb4_bin", "'é'", "'é  '", "'É'", False),
    ("VARCHAR(9) COLLATE utf8mb4_turkish_ci", "'a'", "'a'", "'b'", False),
    ("VARCHAR(9) COLLATE utf8mb4_turkish_ci", "'i'", "'i'", "'I'", True),
    ("VARCHAR(9) COLLATE utf8mb4_roman_ci", "'i'", "'j'", "'x'", True),
    ("CHAR(9) COLLATE latin1_swedish_ci", "'abc'", "'ABC'", "'é'", True),
    ("VARCHAR(760)", "REPEAT('a', 760)", "REPEAT('A', 760)", "REPEAT('a', 759)", False),
    ("VARBINARY(3000)", "REPEAT('a', 3000)", "REPEAT('a', 3000)", "REPEAT('a', 2999)", False),
    ("TIME(3)", "'-1:00:00.5'", "'-1:00:00.5'", "'1:00'", False),
    ("ENUM('a', 'b', '9')", "'a'", "'a'", "'b'", False),
    ("BIT(9)", "1", "1", "2", False),
    ("DECIMAL(9, 2)", "1.5", "1.5", "2", False),
    ("BIGINT UNSIGNED", "~0", "~0", "2", False),
    ("DATE", "'2020-01-01'", "'2020-01-01'", "'2020-01-02'", False),
    ("DATE", "'0000-00-00'", "'0000-00-00'", "'2020-01-02'", True),
]


def test_equality_is_the_sources(source, agent):
    def run(*statements):
        source.sql("USE app", "SET sql_mode = ''", *statements)

    for i, (kind, parent, child, other, _) in enumerate(KEYS):
        run(
            f"CREATE TABLE p{i} (id INT PRIMARY KEY, k {kind} UNIQUE)",
            f"CREATE TABLE c{i} (id INT PRIMARY KEY, k {kind}, {refer('k', f'p{i} (k)')})",
            f"INSERT INTO p{i} VALUES (1, {parent}), (2, {other})",
            f"INSERT INTO c{i} VALUES (1, {child}), (2, {other}), (3, NULL)",
        )
    agent.catch_up()
    for i, (kind, *_) in enumerate(KEYS):
        new = "'2021-01-01'" if kind == "DATE" else "9" if "BIT" in kind else "'9'"
        run(f"UPDATE p{i} SET k = {new} WHERE id = 1", f"DELETE FROM p{i} WHERE id = 2")
    agent.catch_up()
    require_equal(source, agent)
    copied = {name for name, count in copies(agent).items() if count > 1}
    assert copied == {f"app.c{i}" for i, key in enumerate(KEYS) if key[-1]}


def test_indexes_come_and_go_with_their_keys(source, agent):
    def indexes():
        ours = "SELECT indexname FROM pg_indexes WHERE tablename = 'c' AND indexname ~ '^_cdc_fk_'"
        return set(agent.sql(ours))

    def alter(*actions):
        source.sql("USE app", *(f"ALTER TABLE c {action}" for action in actions))
        agent.catch_up()
        require_equal(source, agent)

    create(
        source,
        {
            "p": "id INT PRIMARY KEY, code VARCHAR(9) UNIQUE",
            "c": "id INT PRIMARY KEY, p INT, code VARCHAR(9),"
            f"CONSTRAINT by_code {refer('code', 'p (code)')}, {refer('id', 'p (id)')}",
        },
    )
    agent.catch_up()
    of_code = indexes()
    assert len(of_code) == 2
    alter(f"ADD CONSTRAINT by_id {refer('p', 'p (id)')}", "CHANGE code label VARCHAR(9)")
    assert len(indexes()) == 3
    assert indexes() > of_code
    alter("DROP FOREIGN KEY by_code, MODIFY label INT")
    assert len(indexes()) == 1
    alter("DROP FOREIGN KEY by_id, DROP p")
    assert indexes() == set()
    assert agent.sql("SELECT attname FROM pg_attribute WHERE attname ~ '^_cdc_dropped'") == []


def test_a_users_unique_index_sees_the_sources_order(source, agent):
    create(
        source,
        {
            "p": "id INT PRIMARY KEY",
            "c": f"id INT PRIMARY KEY, p INT UNIQUE, {refer('p', 'p (id)')}",
        },
    )
    source.sql("INSERT INTO app.p VALUES (1)", "INSERT INTO app.c VALUES (1, 1)")
    agent.catch_up()
    agent.sql("CREATE UNIQUE INDEX ON app.c (p)")
    source.sql(
        "BEGIN", "REPLACE INTO app.p VALUES (1)", "INSERT INTO app.c VALUES (2, 1)", "COMMIT"
    )
    require_no_copy(source, agent)


def test_a_users_trigger_fails_its_own_table_alone(source, agent):
    create(
        source,
        {
            "p": "id INT PRIMARY KEY",
            "c": f"id INT PRIMARY KEY, {refer('id', 'p (id)')}",
            "g": f"id INT PRIMARY KEY, {refer('id', 'c (id)')}",
        },
    )
    source.sql(*(f"INSERT INTO app.{table} VALUES (1)" for table in "pcg"))
    agent.catch_up()
    agent.sql(
        "CREATE FUNCTION app.deny() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END';"
        "CREATE TRIGGER keep BEFORE DELETE ON app.g FOR EACH ROW EXECUTE FUNCTION app.deny()"
    )
    source.sql("DELETE FROM app.p")
    agent.call("run", "--until-caught-up", expect=3)
    assert [t["name"] for t in agent.tables() if t["state"] != "streaming"] == ["app.g"]
    require_equal(source, agent, "app.p, app.c")
