"""DDL on tables that hold rows: the warehouse equals the source, with no copy where promised."""

from typing import NamedTuple

import pymysql
import pytest

from lab import difference, require_equal, until
from lab.sample import copies


class Change(NamedTuple):
    """Statements on a table `{t}` of a key and `columns`; any other text is an ALTER's clauses."""

    columns: str
    values: str
    statements: tuple[str, ...]
    only: str  # "8" is MySQL 8.0 and later, "mysql" any MySQL, and "new" all but MySQL 5.7


def change(columns, values, *statements, only=""):
    return Change(columns, values, statements, only)


def add(*definitions, before=(), only=""):
    clauses = ", ".join(f"ADD c{n} {text}" for n, text in enumerate(definitions))
    return change("v INT", "1", *before, clauses, only=only)


def retype(*triples, before=(), only=""):
    """Each triple is an old type, a value and a new type."""
    columns = ", ".join(f"c{n} {old}" for n, (old, _, _) in enumerate(triples))
    clauses = ", ".join(f"MODIFY c{n} {new}" for n, (_, _, new) in enumerate(triples))
    return change(columns, ", ".join(t[1] for t in triples), *before, clauses, only=only)


LAX = "SET sql_mode = ''"
TYPES = [
    "BOOL", "INT1 UNSIGNED", "SMALLINT(3) ZEROFILL", "MIDDLEINT", "INTEGER SIGNED",
    "INT8 UNSIGNED", "DEC", "NUMERIC(7)", "FIXED(9,3) UNSIGNED", "FLOAT", "FLOAT(25)",
    "FLOAT(7,2)", "REAL", "DOUBLE PRECISION", "BIT", "BIT(64)", "YEAR", "DATE", "TIME(2)",
    "DATETIME(6)", "CHAR", "NCHAR(3)", "NATIONAL CHAR VARYING(4)", "VARCHAR(9) BINARY",
    "CHAR(2) ASCII", "CHAR(2) UNICODE", "CHAR(3) BYTE", "BINARY(4)", "VARBINARY(300)",
    "VARCHAR(5) CHARACTER SET binary", "TEXT CHARSET binary", "TINYTEXT", "TEXT(63)", "TEXT(64)",
    "LONG", "LONG VARBINARY", "BLOB(70000)", "LONGTEXT COLLATE latin1_bin",
    "VARCHAR(3) CHARSET 'utf8'", "ENUM('b ', 'é', 'it''s')", "SET('x', 'y')",
    "ENUM('a') CHARSET binary", "JSON",
]  # fmt: skip

IN_PLACE = {
    "types": add(*TYPES, "POINT", "GEOMETRYCOLLECTION", "TIMESTAMP(3) NULL"),
    "implicit": add(*(f"{t} NOT NULL" for t in TYPES[:-1]), before=[LAX]),
    "implicit_json": add("JSON NOT NULL", only="mysql"),
    "numbers": add(
        "INT DEFAULT -7",
        "INT DEFAULT ' +12 '",
        "INT DEFAULT 2.5",
        "INT DEFAULT '-2.5'",
        "INT DEFAULT 1e3",
        "INT DEFAULT 0x1f",
        "INT DEFAULT b'101'",
        "TINYINT DEFAULT -128",
        "BOOLEAN NOT NULL DEFAULT TRUE",
        "BIGINT DEFAULT -9223372036854775808",
        "BIGINT UNSIGNED DEFAULT 18446744073709551615",
        "DECIMAL(6,2) DEFAULT 99.995",
        "DECIMAL(6,2) DEFAULT -0.001",
        "DECIMAL(3,3) DEFAULT '.5'",
        "DECIMAL(65,30) DEFAULT -1.5e-3",
        "FLOAT DEFAULT 0.1",
        "FLOAT(5,2) DEFAULT 1.126",
        "DOUBLE DEFAULT '-1.7e308'",
        "DOUBLE(9,3) DEFAULT -2.0004",
        "BIT(9) DEFAULT b'100000001'",
        "BIT(8) DEFAULT 'a'",
        "BIT(64) DEFAULT 0xffffffffffffffff",
        "BIT DEFAULT FALSE",
        "YEAR DEFAULT 69",
        "YEAR DEFAULT '0'",
        "YEAR DEFAULT '0000'",
        "YEAR DEFAULT 2155",
    ),
    "strings": add(
        r"""VARCHAR(20) DEFAULT 'a''b' "c\n\%\\" '\0'""",
        "CHAR(5) DEFAULT ' a  '",
        "VARCHAR(5) DEFAULT 'é😀 '",
        "VARCHAR(5) CHARSET latin1 DEFAULT 'é€'",
        "VARCHAR(5) CHARSET utf16 DEFAULT 'é'",
        "VARCHAR(5) CHARSET sjis DEFAULT 'ab'",
        "VARCHAR(5) DEFAULT _utf8mb4'é'",
        "VARCHAR(5) DEFAULT N'é'",
        "VARCHAR(5) DEFAULT x'c3a9'",
        "VARCHAR(5) DEFAULT -1.50",
        "BINARY(4) DEFAULT 'é'",
        "VARBINARY(4) DEFAULT 0x0ff",
        "ENUM('a', 'B', '😀') DEFAULT 'b'",
        "ENUM('1', '0') NOT NULL DEFAULT '0'",
        "SET('a', 'b', 'c') DEFAULT 'c,a,c'",
        "SET('a') DEFAULT ''",
    ),
    "latin1_client": add(
        "VARCHAR(5) DEFAULT 'é'", "ENUM('é') NOT NULL", before=["SET NAMES latin1"]
    ),
    "no_escapes": add(
        r"CHAR(3) DEFAULT 'a\'",
        "REAL DEFAULT 0.1",
        before=["SET sql_mode = 'NO_BACKSLASH_ESCAPES,REAL_AS_FLOAT'"],
    ),
    "times": add(
        "DATE DEFAULT '2024-2-29'",
        "DATE DEFAULT 20240229",
        "DATE DEFAULT '0000-00-00'",
        "DATETIME DEFAULT '1970-01-01'",
        "DATETIME(3) DEFAULT '2024-01-02T03:04:05.60'",
        "DATETIME NULL ON UPDATE CURRENT_TIMESTAMP",
        "TIME(1) DEFAULT '-837:59:59.5'",
        "TIME DEFAULT '12:30'",
        "TIME DEFAULT 0",
        "TIMESTAMP NOT NULL DEFAULT 0",
        "TIMESTAMP(2) NULL DEFAULT '2024-06-01 00:00:00.25'",
        before=[LAX, "SET time_zone = '-03:30'"],
    ),
    "explicit_timestamps": add(
        "TIMESTAMP",
        "TIMESTAMP NOT NULL",
        before=[LAX, "SET explicit_defaults_for_timestamp = 1"],
        only="new",
    ),
    "implicit_timestamps": add(
        "TIMESTAMP DEFAULT '2020-01-01'",
        before=["SET explicit_defaults_for_timestamp = 0, time_zone = '+01:00'"],
        only="new",
    ),
    "parentheses": add(
        "INT DEFAULT (-1)",
        "TEXT DEFAULT ('a b')",
        "BLOB NOT NULL DEFAULT ('')",
        "JSON DEFAULT (JSON_ARRAY())",
        "JSON NOT NULL DEFAULT ('{}')",
        "DATE DEFAULT (DATE '2020-01-01')",
        "INT DEFAULT (NULL)",
        only="new",
    ),
    "attributes": add(
        "INT COMMENT 'NOT NULL' UNIQUE KEY COLUMN_FORMAT FIXED STORAGE DISK NULL",
        "CHAR(2) DEFAULT 'a' INVISIBLE COLLATE utf8mb4_bin NOT NULL CHECK (c1 <> ',') NOT ENFORCED",
        "POINT SRID 4326",
        only="8",
    ),
    "places": change(
        "a INT, b INT, c INT, Été INT",
        "1, 2, 3, 4",
        "ADD x INT DEFAULT 5 AFTER z, CHANGE A z INT, MODIFY b INT FIRST, ADD y INT AFTER b",
        "CHANGE b c INT AFTER id, CHANGE c b INT, DROP éTÉ, ADD (Été CHAR(1) DEFAULT 'e', KEY (y))",
        "DROP x, ADD x INT DEFAULT 6 FIRST",
    ),
    "swap": change("a INT, b INT", "1, 2", "CHANGE a b INT AFTER a, CHANGE b a INT"),
    "rename_column": change("a INT", "1", "RENAME COLUMN A TO b", only="new"),
    "conditions": change(
        "a INT",
        "1",
        "ADD IF NOT EXISTS a INT DEFAULT 2, ADD COLUMN IF NOT EXISTS b UUID, DROP IF EXISTS c",
        "ADD d TEXT DEFAULT 'x', ADD UNIQUE (b), ADD e BLOB UNIQUE",
        only="mariadb",
    ),
    "wider_numbers": retype(
        ("TINYINT UNSIGNED", "255", "SMALLINT"),
        ("INT UNSIGNED", "4294967295", "BIGINT UNSIGNED"),
        ("INT", "-2147483648", "DECIMAL(12,2)"),
        ("BIGINT UNSIGNED", "18446744073709551615", "DECIMAL(20)"),
        ("DECIMAL(4,2)", "-99.99", "DECIMAL(9,4)"),
        ("FLOAT", "0.1", "DOUBLE"),
        ("FLOAT(5,2)", "0.1", "FLOAT(5,2) COMMENT 'x'"),
        ("BIT(3)", "5", "BIT(12)"),
        ("INT NOT NULL", "1", "INT"),
        ("INT", "1", "INT NOT NULL"),
    ),
    "wider_strings": retype(
        ("CHAR(3)", "'a '", "VARCHAR(3)"),
        ("CHAR(3)", "'é'", "CHAR(200)"),
        ("VARCHAR(3)", "'a '", "TINYTEXT"),
        ("TEXT", "'😀'", "LONGTEXT"),
        ("BINARY(3)", "'a'", "VARBINARY(3)"),
        ("VARBINARY(3)", "0xff00", "BLOB"),
        ("VARCHAR(3) CHARSET latin1", "x'80e981'", "VARCHAR(3)"),
        ("TINYTEXT CHARSET utf8", "'é'", "TINYTEXT COLLATE utf8mb4_bin"),
        ("ENUM('a', 'é')", "'é'", "ENUM('é', 'new', 'a')"),
        ("SET('a', 'c')", "'a,c'", "SET('a', 'b', 'c')"),
        ("ENUM('abc')", "'abc'", "VARCHAR(3)"),
    ),
    "wider_times": retype(
        ("DATE", "'2024-02-29'", "DATETIME"),
        ("DATETIME(1)", "'2024-02-29 01:02:03.4'", "DATETIME(6)"),
        ("TIME", "'-01:02:03'", "TIME(3)"),
        ("TIMESTAMP NULL", "'2024-02-29 01:02:03'", "TIMESTAMP(3) NULL"),
        before=["SET time_zone = '+02:00'"],
    ),
    "lax_labels": retype(("ENUM('a', 'b')", "'b'", "ENUM('a', 'b', 'c')"), before=[LAX]),
    "auto_increment": change(
        "n INT NOT NULL AUTO_INCREMENT UNIQUE", "NULL", "MODIFY n BIGINT AUTO_INCREMENT"
    ),
    "key": change("v INT", "1", "MODIFY id BIGINT AFTER v"),
    "convert": change(
        "a TEXT CHARSET latin1, b TINYTEXT CHARSET utf8, c TEXT, d CHAR(2) CHARSET greek,"
        "e ENUM('x') CHARSET latin1, f BLOB",
        "'é', 'é', '😀', 'λ', 'x', 0xff",
        "ADD g VARCHAR(2) DEFAULT 'é', CONVERT TO CHARACTER SET utf8mb4 COLLATE utf8mb4_bin",
    ),
    "default_charset": change(
        "v INT", "1", "ADD a CHAR(2) DEFAULT 'é', DEFAULT CHARSET = latin1", "ADD b TEXT(255)"
    ),
    "generated": change(
        "a INT, b DECIMAL(3,1), g BIGINT AS (a * 2) STORED, h INT AS (a) VIRTUAL",
        "1, 2, DEFAULT, DEFAULT",
        "MODIFY a BIGINT, MODIFY b DECIMAL(5,2)",
        "DROP h",
    ),
    "indexes": change(
        "a INT NOT NULL, b VARCHAR(9)",
        "id, 'x'",
        "CREATE UNIQUE INDEX u USING BTREE ON {t} (a DESC, b(3)) COMMENT 'x'",
        "ADD FULLTEXT f (b), ADD CONSTRAINT k UNIQUE (a), RENAME INDEX u TO w",
        "DROP INDEX w ON {t}",
        "DROP KEY f, ADD CHECK (a > 0), ALTER a SET DEFAULT 1, ALTER COLUMN b DROP DEFAULT",
    ),
    "functional_index": change(
        "a INT",
        "1",
        "ADD INDEX f ((a + 1), a), ADD CONSTRAINT {t}_c CHECK (a > 0)",
        "ADD b INT DEFAULT 2, ALTER INDEX f INVISIBLE, ALTER a SET INVISIBLE, DROP CHECK {t}_c",
        only="8",
    ),
    "foreign_keys": change(
        "a INT, b INT",
        "NULL, NULL",
        "ADD FOREIGN KEY (a) REFERENCES {t} (id), ADD CONSTRAINT {t}_b FOREIGN KEY (b) "
        "REFERENCES {t} (id)",
        "CHANGE a c INT",
        "DROP FOREIGN KEY {t}_ibfk_1, DROP FOREIGN KEY {t}_b",
    ),
    "options": change(
        "v INT",
        "1",
        "ENGINE = MyISAM COMMENT 'x' ROW_FORMAT = DYNAMIC, AUTO_INCREMENT 9",
        "DISABLE KEYS",
        "ORDER BY v DESC, id",
        "ENGINE 'innodb', FORCE, ALGORITHM = COPY, LOCK = SHARED",
    ),
    "partitions": change(
        "v INT",
        "1",
        "PARTITION BY RANGE (id) (PARTITION a VALUES LESS THAN (500))",
        "ADD PARTITION (PARTITION b VALUES LESS THAN (900))",
        "REORGANIZE PARTITION a, b INTO (PARTITION c VALUES LESS THAN MAXVALUE)",
        "REMOVE PARTITIONING",
    ),
}

COPIED = {
    "computed": add("DATETIME DEFAULT CURRENT_TIMESTAMP"),
    "serial": add("SERIAL"),
    "rounded_time": add("TIME DEFAULT '01:02:03.9'"),
    "lossy_connection": add(
        "CHAR(1) DEFAULT 'λ'", before=["SET character_set_connection = latin1"]
    ),
    "nulls": retype(("INT", "NULL", "INT NOT NULL"), before=[LAX]),
    "zeros": change("n INT NOT NULL, KEY (n)", "id - 2", "MODIFY n INT AUTO_INCREMENT"),
    "padding": retype(("BINARY(2)", "'a'", "BINARY(3)")),
    "trimming": retype(("VARCHAR(3)", "'a '", "CHAR(3)")),
    "set_order": retype(("SET('a', 'b')", "'a,b'", "SET('b', 'a')")),
    "equal_labels": retype(("ENUM('a')", "'a'", "ENUM('A', 'a')"), before=[LAX]),
    "rounding": retype(("DOUBLE", "1.255", "DOUBLE(9,1)")),
    "generated_input": change(
        "a DECIMAL(3,1), g VARCHAR(9) AS (CONCAT(a)) STORED", "1, DEFAULT", "MODIFY a DECIMAL(5,3)"
    ),
    "ignore": change("v INT", "1", "ALTER IGNORE TABLE {t} ADD UNIQUE (v)", only="mariadb"),
    "lists": change(
        "v INT",
        "1",
        "PARTITION BY LIST (id) (PARTITION a VALUES IN (1, 2, 101))",
        "REORGANIZE PARTITION a INTO (PARTITION b VALUES IN (1, 101))",
    ),
}


def suits(only, server):
    modern = server.version >= (8,)
    return {
        "": True,
        "8": modern and not server.mariadb,
        "new": modern,
        "mysql": not server.mariadb,
        "mariadb": server.mariadb,
    }[only]


def statement(text, table):
    whole = text.startswith(("SET ", "CREATE ", "ALTER IGNORE")) or " ON {t}" in text
    return (text if whole else "ALTER TABLE {t} " + text).replace("{t}", table)


@pytest.mark.parametrize(
    ("changes", "expected"), [(IN_PLACE, 1), (COPIED, 2)], ids=["kept", "copied"]
)
def test_alter(source, agent, changes, expected):
    if source.version >= (8,):
        source.sql("SET GLOBAL binlog_row_metadata = FULL")  # Then the log checks more of a schema.
    changes = {f"t_{name}": c for name, c in changes.items() if suits(c.only, source)}
    for table, c in changes.items():
        source.sql(
            f"CREATE TABLE app.{table} (id INT PRIMARY KEY, {c.columns})",
            f"INSERT INTO app.{table} VALUES (1, {c.values}), (2, {c.values})",
        )
    agent.start()
    agent.wait()
    faults = []
    for table, c in changes.items():
        try:
            source.sql("USE app", *(statement(text, table) for text in c.statements))
            source.sql(LAX, f"UPDATE app.{table} SET id = 101 WHERE id = 1")
        except pymysql.Error as error:
            faults.append(f"{table}: {error}")
    agent.wait()
    faults += filter(None, (difference(source, agent, f"app.{table}") for table in changes))
    faults += [f"{t}" for t in agent.tables() if min(t["copies"], 2) != expected]
    assert not faults, "\n".join(faults)


def make_tables(source, *names):
    for number, name in enumerate(names):
        source.sql(
            f"CREATE TABLE app.{name} (id INT PRIMARY KEY, v VARCHAR(5), w INT)",
            f"INSERT INTO app.{name} VALUES ({number}, '{name[:5]}', 1)",
        )


def test_renames(source, new_agent):
    source.create_database("other")
    make_tables(source, "a", "b", "left_", "right_", "live", "gone", "osc")
    agent = new_agent("app.*, other.*")
    agent.catch_up()
    agent.sql("CREATE VIEW public.moved AS SELECT v FROM app.a")
    agent.sql("CREATE VIEW public.report AS SELECT v FROM app.live")
    source.sql(
        "USE app",
        "RENAME TABLE a TO passing, passing TO other.a2",
        "ALTER TABLE b ADD n INT DEFAULT 3, RENAME TO b2",
        "RENAME TABLE left_ TO spare, right_ TO left_, spare TO right_",
        "CREATE TABLE fresh LIKE live",
        "INSERT INTO fresh VALUES (9, 'new', 9)",
        "RENAME TABLE live TO retired, fresh TO live",
        "RENAME TABLE gone TO _gone_del",
        "CREATE TABLE __osc_new LIKE osc",
        "RENAME TABLE osc TO __osc_old, __osc_new TO osc",
        "DROP TABLE __osc_old, _gone_del",
        "CREATE TABLE a (id INT PRIMARY KEY)",
        "INSERT INTO other.a2 VALUES (7, 'later', 7)",
        "TRUNCATE b2",
        "INSERT INTO b2 (id) VALUES (8)",
    )
    agent.catch_up()
    require_equal(source, agent)
    counts = copies(agent)
    assert (counts["other.a2"], counts["app.b2"], counts["app.live"]) == (1, 1, 2)
    assert agent.table("app.gone")["state"] == "dropped"
    assert sorted(agent.sql("TABLE public.moved")) == [("a",), ("later",)]
    assert agent.sql("TABLE public.report") == [("new",)]


@pytest.mark.long
def test_folds_names_as_the_server_does(new_mysql, new_agent):
    server = new_mysql("--lower-case-table-names=1")
    make_tables(server, "Été")
    agent = new_agent(source=server)
    agent.catch_up()
    server.sql("TRUNCATE APP.ÉTÉ", "RENAME TABLE App.ÉTé TO APP.ЯR")
    agent.catch_up()
    require_equal(server, agent)
    assert copies(agent) == {"app.яr": 1}


def test_savepoint_names_ignore_case_and_accents(new_mysql, new_agent):
    source = new_mysql(version="mariadb")  # MySQL 8 cuts the undone rows out of the binlog.
    agent = new_agent(source=source)
    make_tables(source, "t", "quiet")
    source.sql("CREATE TABLE app.m (id INT) ENGINE = MyISAM")
    agent.catch_up()
    for first, second, target, count in [("É", "later", "é", 1), ("e", "é", "e", 2)]:
        source.sql(
            "BEGIN",
            "UPDATE app.t SET w = w + 1",
            f"SAVEPOINT {first}",
            "UPDATE app.t SET w = w + 10",
            f"SAVEPOINT {second}",
            "UPDATE app.t SET w = w + 100",
            "INSERT INTO app.m VALUES (1)",  # has the rollback logged
            f"ROLLBACK TO {target}",
            "COMMIT",
        )
        agent.catch_up()
        require_equal(source, agent)
        assert copies(agent) == {"app.t": count, "app.quiet": 1, "app.m": 1}


def test_additive_keeps_a_dropped_column(source, new_agent):
    make_tables(source, "t")
    agent = new_agent(settings='on_schema_change = "additive";')
    agent.catch_up()
    source.sql("ALTER TABLE app.t DROP v, ADD n INT DEFAULT 4", "INSERT INTO app.t (id) VALUES (5)")
    agent.catch_up()
    assert agent.sql("SELECT id, v, n FROM app.t ORDER BY id") == [(0, "t", 4), (5, None, 4)]
    assert copies(agent) == {"app.t": 1}


def test_hold_fails_a_table_until_resnapshot(source, new_agent):
    clauses = {
        "dropped": "DROP v",
        "renamed": "CHANGE v x VARCHAR(5)",
        "narrowed": "MODIFY w TINYINT",
        "widened": "MODIFY w BIGINT, ADD n INT",
        "computed": "ADD g INT AS (w) STORED",
    }
    make_tables(source, *clauses)
    agent = new_agent(settings='on_schema_change = "hold";')
    agent.catch_up()
    for table, text in clauses.items():
        source.sql(f"ALTER TABLE app.{table} {text}", f"UPDATE app.{table} SET w = 2")
    agent.call("run", "--until-caught-up", expect=3)
    failed = {t["name"]: t["error"] for t in agent.tables() if t["state"] == "failed"}
    assert set(failed) == {"app.dropped", "app.renamed", "app.narrowed"}
    for name, error in failed.items():
        assert f"resnapshot {name}" in error
        assert agent.sql(f"SELECT length(v), w FROM {name}") == [(5, 1)]
    require_equal(source, agent, "app.widened, app.computed")
    agent.call("resnapshot", *failed)
    agent.catch_up()
    require_equal(source, agent)


def test_a_long_query_delays_only_its_table(source, agent):
    make_tables(source, "read_", "free")
    agent.start()
    agent.wait()
    reader = agent.connect()
    reader.cursor().execute("BEGIN; SELECT * FROM app.read_")
    source.sql(
        "ALTER TABLE app.read_ ADD n INT DEFAULT 1",
        "UPDATE app.read_ SET n = 2",
        "ALTER TABLE app.free ADD n INT DEFAULT 1",
        "UPDATE app.free SET n = 2",
    )
    until(lambda: difference(source, agent, "app.free"), 60)
    assert difference(source, agent, "app.read_")
    reader.close()
    agent.wait()
    require_equal(source, agent)
    assert set(copies(agent).values()) == {1}
