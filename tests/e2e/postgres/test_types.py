"""Each of PostgreSQL's types arrives as it is, by a copy and by the log, in any kind of table."""

import json

import pytest

from lab import require_equal, until
from lab.journal import JournalAgent

OWN_TYPES = [
    "CREATE TYPE app.mood AS ENUM ('sad', 'so, so', 'NULL')",
    "CREATE TYPE app.pair AS (n int, t text)",
    "CREATE TYPE app.span AS RANGE (subtype = float8)",
    "CREATE DOMAIN app.price AS numeric(6,2)",
    "CREATE DOMAIN app.list AS int[]",
]
ODD = "t\tn\nr\rv\vf\fb\\ \\N \\. \"q\" 'a' {,} \x01 é😀␀"
# Types with a btree, and so fit for a key. No two values of one are equal.
ORDERED = {
    "boolean": ["t", "f"],
    "smallint": ["-32768", "32767"],
    "integer": ["-2147483648", "2147483647"],
    "bigint": ["-9223372036854775808", "9223372036854775807"],
    "real": ["NaN", "-Infinity", "Infinity", "-0", "1e-45", "3.4028235e38", "0.1"],
    "float8": ["NaN", "-Infinity", "Infinity", "-0", "5e-324", "1.7976931348623157e308", "0.1"],
    "numeric": ["NaN", "-Infinity", "Infinity", "0.000", "100", "-1.10", "1e400", "1e-400"],
    "numeric(5,2)": ["NaN", "-999.99", "0"],
    "numeric(3,-2)": ["12345"],
    "numeric(2,4)": ["0.0012"],
    "money": ["-92233720368547758.08", "1234.5"],
    "text": ["", ODD, "\\u0000"],
    "varchar(3)": ["a ", "é😀x"],
    "char(3)": ["", "é", "abc"],
    "bpchar": ["a  ", "b"],
    '"char"': ["a", "\\", ""],
    "name": ["Name", ""],
    "bytea": ["\\x", "\\x005c0aff"],
    "date": ["infinity", "-infinity", "4714-11-24 BC", "0001-02-29 BC", "5874897-12-31"],
    "timestamp": ["infinity", "-infinity", "4714-11-24 BC", "294276-12-31 23:59:59.999999"],
    "timestamptz(3)": ["infinity", "-infinity", "0044-03-15 12:00:00.5+01 BC", "12024-01-01"],
    "time(3)": ["24:00", "00:00:00.12"],
    "timetz": ["23:59:59.999999-15:59", "12:00+05:45:10"],
    "interval": ["-1 year +2 days -3:00:00.000001", "178000000 years", "-1 day", "30 hours"],
    "interval day to second(1)": ["1 day 1.25 s"],
    "uuid": ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11"],
    "bit(3)": ["101"],
    "varbit": ["", "1" * 70],
    "inet": ["10.0.0.1", "10.0.0.1/8", "::1"],
    "cidr": ["10.0.0.0/8", "10.0.0.1"],
    "macaddr": ["08:00:2b:01:02:03"],
    "macaddr8": ["08:00:2b:01:02:03:04:05"],
    "jsonb": ["null", '{"b": 1.50, "a": ["\\\\u0000", "\\n"]}'],
    "tsvector": ["a:1A 'b c':2", ""],
    "tsquery": ["a & !b <-> c:*"],
    "oid": ["4294967295"],
    "tid": ["(1,2)"],
    "xid8": ["18446744073709551615"],
    "pg_lsn": ["FFFFFFFF/0"],
    "regclass": ["pg_class"],
    "int4range": ["empty", "(,5]"],
    "numrange": ["(1.50,Infinity]"],
    "tstzrange": ["[-infinity,2024-01-01 12:00+03)"],
    "daterange": ["[0044-03-15 BC,)"],
    "int8multirange": ["{}", "{[1,2),[5,)}"],
    "app.mood": ["so, so", "NULL"],
    "app.pair": ['(1,"a ""b""")', "(,)"],
    "app.span": ["[0.1,NaN)"],
    "app.price": ["1.5"],
    "app.list": ["{}", "{{1,2},{3,NULL}}", "[-1:0]={1,2}"],
}
UNORDERED = {
    "json": ['{"a":1,  "a":1e2}', '"\\u0000"', "null"],
    "xml": ["<a b='1'>é</a>", "text <b/>", '<?xml version="1.1"?><a/>'],
    "jsonpath": ["$.a[*] ? (@ > 1.50)"],
    "point": ["(0.1,-0)", "(NaN,Infinity)"],
    "line": ["{1,0.30000000000000004,3}"],
    "lseg": ["[(0,0),(1,1)]"],
    "box": ["(1,1),(0,0)", "(2,2),(1,1)"],
    "path": ["[(0,0),(1,1)]", "((0,0),(1,1))"],
    "polygon": ["((0,0),(1,1),(1,0))"],
    "circle": ["<(0,0),0.1>"],
    "xid": ["7"],
    "cid": ["7"],
    "pg_snapshot": ["10:20:10,14"],
    "txid_snapshot": ["10:20:"],
}
VALUES = ORDERED | UNORDERED
# A role's defaults, none of which may change how the warehouse reads a value.
HOSTILE = {
    "datestyle": "German",
    "intervalstyle": "sql_standard",
    "extra_float_digits": "0",
    "xmloption": "document",
    "array_nulls": "off",
}
MODES = (
    'rules = ({ table = "app.history*"; mode = "history"; }, '
    '{ table = "app.soft*"; mode = "soft_delete"; });'
)


def literal(kind, text):
    return f"$v${text}$v$::{kind}"


def sample(number):
    """Expressions for a value and for an array of each type."""
    row = {}
    for kind, texts in VALUES.items():
        value = literal(kind, texts[number]) if number < len(texts) else f"NULL::{kind}"
        row[kind] = value
        if kind != "app.list":
            row[f"{kind}[]"] = f"ARRAY[{value}, NULL]::{kind}[]"
    return row


COLUMNS = ", ".join(f"c{i} {kind}" for i, kind in enumerate(sample(0)))
NAMES = ", ".join(f"c{i}" for i in range(len(sample(0))))
COUNT = max(map(len, VALUES.values())) + 1


def insert(table, first):
    rows = ", ".join(f"({first + n}, {', '.join(sample(n).values())})" for n in range(COUNT))
    return f"INSERT INTO app.{table} VALUES {rows}"


def make_hostile(agent):
    for name, value in HOSTILE.items():
        agent.sql(f"ALTER DATABASE {agent.database} SET {name} = '{value}'")


def copies(agent):
    return {table["name"]: table["copies"] for table in agent.tables() if table["copies"] != 1}


def test_every_type_is_copied_and_streamed_alike(source, new_agent):
    tables = ["mirror", "history", "soft", "keyless"]
    source.sql(
        *OWN_TYPES,
        *(f"CREATE TABLE app.{t} (id int PRIMARY KEY, {COLUMNS})" for t in tables[:3]),
        f"CREATE TABLE app.keyless (id int, {COLUMNS})",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        *(insert(table, 0) for table in tables),
    )
    agent = new_agent("app.*", MODES)
    make_hostile(agent)
    agent.start()
    agent.wait()
    require_equal(source, agent)
    source.sql(*(insert(table, 100) for table in tables))
    agent.wait()
    for table in tables:
        source.sql(
            f"UPDATE app.{table} t SET ({NAMES}) = (SELECT {NAMES} FROM app.{table} "
            f"WHERE id = t.id + 101) WHERE id < 3",
            f"UPDATE app.{table} SET id = id + 1000 WHERE id % 2 = 0",
            f"DELETE FROM app.{table} WHERE id IN (3, 101)",
        )
    agent.wait()
    require_equal(source, agent)
    assert copies(agent) == {}

    versions = "SELECT " + ", ".join(f"(SELECT max(_cdc_version) FROM app.{t})" for t in tables)
    before = agent.sql(versions)
    agent.call("resnapshot", "--all")
    agent.wait()
    assert agent.sql(versions) == before


@pytest.mark.long
def test_every_type_can_be_a_key_and_is_verified(source, new_agent):
    source.sql(*OWN_TYPES)
    tables = {}
    for i, (kind, texts) in enumerate(ORDERED.items()):
        values = [literal(kind, text) for text in texts]
        tables[f"app.{['mirror', 'history', 'soft'][i % 3]}{i}"] = (kind, values)
        if kind != "app.list":
            arrays = [f"ARRAY[{value}, NULL]" for value in values]
            tables[f"app.{['soft', 'mirror', 'history'][i % 3]}{i}a"] = (f"{kind}[]", arrays)

    def fill():
        return [f"INSERT INTO {t} VALUES ({'), ('.join(v)})" for t, (_, v) in tables.items()]

    source.sql(
        *(f"CREATE TABLE {t} (k {kind} PRIMARY KEY, n int)" for t, (kind, _) in tables.items()),
        *fill(),
        f"CREATE TABLE app.keyless (id int, {COLUMNS})",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        insert("keyless", 0),
    )
    agent = new_agent("app.*", MODES)
    make_hostile(agent)
    agent.start()
    agent.wait()
    source.sql(*(f"DELETE FROM {table}" for table in tables))
    agent.wait()
    live = " UNION ALL ".join(
        f"SELECT '{table}' FROM {table} t WHERE to_jsonb(t) ->> '_cdc_valid_to' IS NULL "
        "AND _cdc_op <> 'd'"
        for table in tables
    )
    assert agent.sql(live) == []
    source.sql(*fill())
    agent.wait()
    source.sql(*(f"UPDATE {table} SET n = 1" for table in tables))
    agent.wait()
    assert copies(agent) == {}
    agent.call("verify")
    hard = ("numeric", "real", "date", "timestamptz(3)", "bpchar", "interval[]", "inet")
    damaged = [table for table, (kind, _) in tables.items() if kind in hard]
    agent.sql(";".join(f"UPDATE {table} SET n = 2" for table in damaged))
    agent.sql("DELETE FROM app.keyless WHERE id < 3")
    agent.call("verify", "--repair", "app.keyless", *damaged)
    require_equal(source, agent)


@pytest.mark.long
def test_a_key_that_becomes_an_equal_one_and_takes_a_large_array_along(source, new_agent):
    twins = {
        "numeric": ("1.0", "1.00"),
        "float8": ("0", "-0"),
        "interval": ("1 day", "24 hours"),
        "jsonb": ("[1.0]", "[1.00]"),
    }
    tables = {
        f"app.{mode}_{kind}": kind for kind in twins for mode in ("mirror", "history", "soft")
    }
    large = "ARRAY(SELECT md5(n::text)::uuid FROM generate_series(1, 500) n)"
    for table, kind in tables.items():
        source.sql(
            f"CREATE TABLE {table} (k {kind} PRIMARY KEY, c char(3), i inet, large uuid[])",
            f"INSERT INTO {table} VALUES ('{twins[kind][0]}', 'a', '::1', {large})",
        )
    agent = new_agent("app.*", MODES)
    agent.start()
    agent.wait()
    for change in (
        "UPDATE {0} SET k = '{2}'",
        "DELETE FROM {0}; INSERT INTO {0} VALUES ('{1}')",
    ):
        source.sql(*(change.format(table, *twins[kind]) for table, kind in tables.items()))
        agent.wait()
        require_equal(source, agent)
    assert copies(agent) == {}
    assert agent.value(
        "SELECT indisprimary FROM pg_index WHERE indrelid = 'app.mirror_numeric'::regclass"
    )


def test_added_and_widened_columns(source, agent):
    source.sql(
        *OWN_TYPES,
        "CREATE TABLE app.t (id int PRIMARY KEY, n numeric(5,2))",
        "CREATE TABLE app.keyless (p point)",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        "CREATE TABLE app.retyped (id int PRIMARY KEY, a int[], u text, j json, n numeric)",
        "INSERT INTO app.t VALUES (1, 1.5); INSERT INTO app.keyless VALUES ('(1,2)'), ('(1,2)')",
        "INSERT INTO app.retyped VALUES (1, '{1}', md5(''), '[ 1 ]', 1.25)",
    )
    make_hostile(agent)
    agent.start()
    agent.wait()
    added = ", ".join(
        f"ADD c{i} {kind} DEFAULT {value}"
        for i, (kind, value) in enumerate(sample(0).items())
        if not kind.startswith("app.pair")  # A new composite column costs a copy.
    )
    source.sql(
        f"ALTER TABLE app.t {added}, ALTER n TYPE numeric",
        f"ALTER TABLE app.keyless {added}",
        "ALTER TABLE app.retyped ALTER a TYPE bigint[], ALTER u TYPE uuid USING u::uuid, "
        "ALTER j TYPE jsonb, ALTER n TYPE numeric(3,1)",
        "INSERT INTO app.t (id, n) VALUES (2, 'Infinity')",
        "DELETE FROM app.keyless WHERE ctid = '(0,1)'",
    )
    agent.wait()
    require_equal(source, agent)
    assert "app.keyless" not in copies(agent)


def test_events(source, lab):
    columns = {
        "b boolean": ("t", True),
        "f float8": ("-Infinity", "-Infinity"),
        "n numeric": ("NaN", "NaN"),
        "m numeric": ("1.10", "1.10"),
        "d date": ("0044-03-15 BC", "-0043-03-15"),
        "z timestamptz": ("-infinity", "-infinity"),
        "t timestamp(0)": ("294276-12-31 23:59:59", "+294276-12-31T23:59:59"),
        "c char(3)": ("a", "a  "),
        "i inet": ("10.0.0.1", "10.0.0.1"),
        "x xml": ("<a/>", "<a/>"),
        "a text[]": ('{"a b",NULL}', '{"a b",NULL}'),
        "v interval": ("P1DT2H", "1 day 02:00:00"),
    }
    values = ", ".join(f"'{given}'" for given, _ in columns.values())
    source.sql(
        f"CREATE TABLE app.t (id date PRIMARY KEY, {', '.join(columns)})",
        f"INSERT INTO app.t VALUES ('infinity', {values})",
    )
    agent = JournalAgent(lab, source)
    agent.call("run", "--until-caught-up")
    source.sql(f"INSERT INTO app.t VALUES ('2024-01-01', {values})")
    agent.call("run", "--until-caught-up")
    # A new copy tells of a row that only the warehouse has, from the warehouse's values.
    agent.sql(f"INSERT INTO app.t VALUES ('-infinity', {values})")
    agent.call("resnapshot", "--all")
    agent.call("run", "--until-caught-up")
    wanted = {name.split()[0]: shown for name, (_, shown) in columns.items()}
    rows = [e["after"] or e["before"] for e in agent.events() if e["key"]]
    assert {row.pop("id") for row in rows} == {"infinity", "2024-01-01", "-infinity"}
    assert rows == [wanted] * len(rows)


def use_encoding(source, encoding):
    source.server.sql("postgres", "DROP DATABASE src")
    source.server.sql(
        "postgres",
        f"CREATE DATABASE src OWNER cdc ENCODING {encoding} LOCALE 'C' TEMPLATE template0",
    )
    source.sql("CREATE SCHEMA app")


@pytest.mark.long
@pytest.mark.parametrize(
    ("encoding", "word"), [("LATIN1", "é"), ("EUC_JP", "語"), ("SQL_ASCII", "é")]
)
def test_a_database_in_another_encoding(source, agent, encoding, word):
    def run(statement):
        text = f"convert_from('\\x{statement.encode().hex()}', 'UTF8')"
        source.sql(f"DO $$ BEGIN EXECUTE {text}; END $$")

    use_encoding(source, encoding)
    run(f"CREATE TABLE app.{word} ({word} text PRIMARY KEY, a text[], j jsonb)")
    rest = f"""'{{{word}}}', '"{word}"'"""
    run(f"INSERT INTO app.{word} VALUES ('{word}1', {rest})")
    agent.start()
    agent.wait()
    run(f"INSERT INTO app.{word} VALUES ('{word}2', {rest})")
    agent.wait()
    assert agent.sql(f"SELECT {word}, a, j FROM app.{word} ORDER BY 1") == [
        (f"{word}{n}", [word], word) for n in (1, 2)
    ]
    agent.call("verify")


@pytest.mark.long
@pytest.mark.parametrize("encoding", ["SQL_ASCII", "WIN1252"])
def test_text_that_unicode_lacks_fails_its_table_alone(source, agent, encoding):
    use_encoding(source, encoding)
    source.sql(*(f"CREATE TABLE app.{t} (id int PRIMARY KEY, v text)" for t in ("bad", "good")))
    agent.start()
    agent.wait()
    source.sql(
        f"INSERT INTO app.bad VALUES (1, convert_from('\\x81', '{encoding}'))",
        "INSERT INTO app.good VALUES (1, 'a')",
    )
    until(lambda: agent.table("app.bad")["state"] != "failed" and agent.output())
    until(lambda: agent.sql("SELECT v FROM app.good") != [("a",)] and agent.output())
    assert "UTF-8" in json.dumps(agent.table("app.bad"))
    assert agent.table("app.good")["copies"] == (1 if encoding == "SQL_ASCII" else 2)
    source.sql("UPDATE app.bad SET v = 'b'")
    agent.call("resnapshot", "app.bad")
    agent.wait()
    require_equal(source, agent)
