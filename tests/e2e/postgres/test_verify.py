"""`verify` with a PostgreSQL source. Differences are made in the warehouse."""

import pytest

from lab import require_equal

from .test_copy import KEYED, KEYLESS, fill, writing

# Each type with two values that are close together.
TYPES = {
    "bool": ("t", "f"),
    "float4": ("NaN", "Infinity"),
    "float8": ("-0", "0"),
    "numeric": ("1.0", "1.00"),
    "numeric(5,2)": ("NaN", "0"),
    "text": ("a\t\n\\N😀", "a\t\n\\N😀 "),
    "char(3)": ("a", "A"),
    "bytea": ("\\x", "\\x00"),
    "date": ("0044-03-15 BC", "0044-03-15"),
    "timestamp": ("infinity", "-infinity"),
    "timestamptz": ("12345-01-01 00:00:00.000001+00", "12345-01-01 00:00:00+00"),
    "timetz": ("12:00+01", "11:00+00"),
    "interval": ("1 day", "24 hours"),
    "json": ('{"a": 1}', '{"a":1}'),
    "jsonb": ('["\\\\u0000"]', '["u0000"]'),
    "int[]": ("[0:1]={1,NULL}", "{1,NULL}"),
    "int4range": ("empty", "[1,2)"),
    "point": ("(1,2)", "(1,2.0000001)"),
    "app.mood": ("sad", "glad"),
}

# Each key with three values. The source need not be able to hold the last.
KEYS = {
    "text": ("it's", "a\\\t␀", "😀"),
    "char(4)": ("a", "b c", ""),
    "bool": ("t", "f", None),
    "bytea": ("\\x", "\\x00", "\\xff27"),
    "numeric": ("NaN", "1.50", "-Infinity"),
    "float4": ("0.1", "NaN", "-3"),
    "uuid": ("0" * 32, "f" * 32, "a" * 32),
    "date": ("infinity", "0001-01-01 BC", "2024-02-29"),
    "timestamptz": ("-infinity", "2020-01-01 00:00:00.5+03", "0100-01-01 00:00+00 BC"),
    "interval": ("1 mon -1 day", "-00:00:00.5", "0"),
    "inet": ("10.0.0.1", "10.0.0.1/8", "::1"),
    "bit(3)": ("000", "101", "111"),
    "text[]": ('{"a,b",NULL}', "{}", '{""}'),
    "app.mood": ("sad", "glad", "no such label"),
}
MOOD = "CREATE TYPE app.mood AS ENUM ('sad', 'glad')"


def verify(agent, *words, expect=0):
    report = agent.result("verify", *words, expect=expect)
    return {table["name"].removeprefix("app."): table for table in report["tables"]}


def counts(table):
    return table["missing"], table["extra"], table["changed"]


def test_every_type_is_compared_and_repaired_with_the_agent_down(source, agent):
    columns = ", ".join(f"c{i} {kind}" for i, kind in enumerate(TYPES))
    firsts = ", ".join(f"$${first}$$" for first, _ in TYPES.values())
    rows = f"SELECT i, {firsts} FROM generate_series(0, {len(TYPES)}) i"
    source.sql(
        MOOD,
        f"CREATE TABLE app.keyed (id int PRIMARY KEY, {columns})",
        f"CREATE TABLE app.keyless (id int, {columns})",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        f"INSERT INTO app.keyed {rows}; INSERT INTO app.keyless {rows}",
        "CREATE TABLE public.other (id int)",
    )
    agent.catch_up()
    source.sql("INSERT INTO public.other VALUES (1)")
    agent.sql(
        ";".join(
            f"UPDATE app.{table} SET c{i} = $${second}$$ WHERE id = {i}"
            for i, (_, second) in enumerate(TYPES.values())
            for table in ("keyed", "keyless")
        )
    )
    tables = verify(agent, "--repair")
    found = [(row["key"], row["columns"]) for row in tables["keyed"]["differences"]]
    assert found == [({"id": str(i)}, [f"c{i}"]) for i in range(len(TYPES))]
    assert counts(tables["keyless"]) == (len(TYPES), len(TYPES), 0)
    require_equal(source, agent)

    source.sql("DELETE FROM app.keyed WHERE id < 9", "DELETE FROM app.keyless WHERE id < 9")
    agent.catch_up()
    require_equal(source, agent)


@pytest.mark.long
def test_a_change_that_is_yet_to_be_applied_is_no_difference(source, agent):
    source.sql(KEYED, fill("keyed", 3))
    agent.catch_up()
    source.sql("SET synchronous_commit = off", "UPDATE app.keyed SET n = 1")
    table = verify(agent, "--repair", expect=3)["keyed"]
    assert "no agent is running" in table["error"]
    assert agent.value("SELECT max(n) FROM app.keyed") == 0
    agent.catch_up()
    require_equal(source, agent)
    agent.call("pause")
    agent.sql("DELETE FROM app.keyed")
    assert counts(verify(agent, "--repair")["keyed"]) == (3, 0, 0)


@pytest.mark.long
def test_rows_are_found_by_every_kind_of_key(source, agent):
    source.sql(MOOD)
    for i, (kind, (first, second, _)) in enumerate(KEYS.items()):
        source.sql(
            f'CREATE TABLE app.t{i} (k {kind}, "j%" int, v int, PRIMARY KEY (k, "j%"))',
            f"INSERT INTO app.t{i} VALUES ($${first}$$, 1), ($${second}$$, 1), ($${second}$$, 2)",
        )
    agent.catch_up()
    for i, (first, _, third) in enumerate(KEYS.values()):
        agent.sql(
            f"UPDATE app.t{i} SET v = 1;"
            f'UPDATE app.t{i} SET k = $${first if third is None else third}$$ WHERE "j%" = 2'
        )
    tables = verify(agent, "--repair")
    found = {kind: counts(tables[f"t{i}"]) for i, kind in enumerate(KEYS)}
    assert found == dict.fromkeys(KEYS, (1, 1, 2))
    require_equal(source, agent)


@pytest.mark.long
def test_live_writes_neither_raise_nor_hide_a_difference(source, agent):
    source.sql(
        KEYED + " PARTITION BY HASH (id)",
        "CREATE TABLE app.h0 PARTITION OF app.keyed FOR VALUES WITH (MODULUS 2, REMAINDER 0)",
        "CREATE TABLE app.h1 PARTITION OF app.keyed FOR VALUES WITH (MODULUS 2, REMAINDER 1)",
        KEYLESS,
        fill("keyed", 50000, 1),
        fill("keyless", 5000, 1),
    )
    agent.start()
    agent.wait()
    with writing(source, "keyed", "keyless"):
        assert {table["status"] for table in verify(agent).values()} == {"equal"}
        assert 0 < verify(agent, "app.keyed", "--sample", "5%")["keyed"]["rows"] < 25000
        for name in ("keyed", "keyless"):
            agent.sql(
                f"UPDATE app.{name} SET n = 7 WHERE id = 4900;"
                f"UPDATE app.{name} SET id = 60000 WHERE id = 4901"
            )
        tables = verify(agent, "--repair")
        assert (counts(tables["keyed"]), counts(tables["keyless"])) == ((1, 1, 1), (2, 2, 0))
    agent.wait()
    require_equal(source, agent)
    assert [table["copies"] for table in agent.tables()] == [1, 1]


def test_rules_apply_to_the_sources_side(source, new_agent, tmp_path):
    key = tmp_path / "mask.key"
    key.write_text("0123456789abcdef" * 4)
    key.chmod(0o600)
    columns = "secret text, mail text, shown bool, at timestamptz"
    rows = (
        "SELECT i, 's', 'm' || i, i % 2 = 0, '2024-01-01'::timestamptz + i * interval '1 day' "
        "FROM generate_series(1, 20) i"
    )
    source.sql(
        f"CREATE TABLE app.keyed (id int PRIMARY KEY, {columns})",
        f"CREATE TABLE app.keyless (id int, {columns})",
        "ALTER TABLE app.keyed REPLICA IDENTITY FULL",
        "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        f"INSERT INTO app.keyed {rows}; INSERT INTO app.keyless {rows}",
    )
    agent = new_agent(
        settings=f"""mask_key_file = "{key}";
        rules = ( {{ table = "app.*"; exclude = [ "secret" ]; mask = {{ mail = "hash"; }};
                     where = "shown = true AND at > '2024-01-10'"; }} );"""
    )
    agent.catch_up()
    both = "SELECT id, mail FROM app.keyed UNION ALL SELECT id, mail FROM app.keyless ORDER BY 1"
    before = agent.sql(both)
    assert len(before) == 12
    agent.sql("UPDATE app.keyed SET mail = '' WHERE id = 12; DELETE FROM app.keyless WHERE id = 12")
    tables = verify(agent, "--repair")
    assert (counts(tables["keyed"]), counts(tables["keyless"])) == ((0, 0, 1), (1, 0, 0))
    assert agent.sql(both) == before


@pytest.mark.long
def test_what_cannot_be_read_is_said(source, agent):
    names = ("equal", "guarded", "locked")
    source.sql(*(f"CREATE TABLE app.{name} AS SELECT 1 AS id" for name in names))
    source.sql(*(f"ALTER TABLE app.{name} ADD PRIMARY KEY (id)" for name in names))
    agent.catch_up()
    source.sql(
        "ALTER TABLE app.guarded ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
        "BEGIN; LOCK app.locked; PREPARE TRANSACTION 'p'",
    )
    tables = verify(agent, "--repair", expect=3)
    assert tables["equal"]["status"] == "equal"
    assert "BYPASSRLS" in tables["guarded"]["error"]
    assert "lock" in tables["locked"]["error"]
    assert agent.value("SELECT count(*) FROM app.guarded") == 1


@pytest.mark.long
@pytest.mark.parametrize("settings", ["", 'rules = ( { table = "app.*"; mode = "history"; } );'])
def test_no_repair_gets_ahead_of_ddl(source, new_agent, settings):
    """The table has the same columns as before, and the log has no row to show otherwise."""
    for name in "tu":
        source.sql(
            f"CREATE TABLE app.{name} (id int PRIMARY KEY, a int, b int)",
            f"INSERT INTO app.{name} VALUES (1, 2, 3)",
        )
    agent = new_agent("app.*", settings)
    agent.catch_up()
    agent.sql("UPDATE app.u SET a = 0")
    source.sql(*(f"ALTER TABLE app.t {step}" for step in ("DROP a", "RENAME b TO a", "ADD b int")))
    report = agent.run("verify", "--repair")
    assert "no agent is running" in report.stdout + report.stderr
    assert "1 repaired" in report.stdout
    agent.catch_up()
    agent.call("verify")
