"""Filters, masks and `forget` on PostgreSQL's types and names."""

import hmac
import json

import pytest

from lab import require_equal
from lab.journal import JournalAgent

KEY = "0123456789abcdef" * 4
UUID = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"


@pytest.fixture
def keyed(tmp_path):
    """The setting that gives the mask key."""
    (key := tmp_path / "mask.key").write_text(KEY)
    key.chmod(0o600)
    return f'mask_key_file = "{key}";'


def hashed(text):
    return hmac.new(KEY.encode(), text.encode(), "sha256").hexdigest()


def test_filters_agree_with_the_server(source, new_agent):
    numbers = ["NaN", "Infinity", "-Infinity", "1.50", "-2"]
    moments = ["infinity", "-infinity", "0044-03-15 BC", "2024-01-01", "294276-01-01"]
    cases = [
        ("numeric", numbers, "v > 1.5"),
        ("numeric", numbers, "v IN ('NaN', 1.5, '-Infinity')"),
        ("float8", numbers, "v <= 1.5"),
        ("real", numbers, "v > 'Infinity'"),
        ("timestamptz", moments, "v > '2024-01-01'"),
        ("date", moments, "v < '2024-01-01' AND v <> '-infinity'"),
        ("boolean", ["t", "f"], "v"),
        ("varchar", ["a", "A", "a "], "v = 'a'"),
        ("char(3)", ["a", "A", "ab"], "v = 'a'"),
        ("uuid", [UUID, "0" * 32], f"v = '{UUID.upper().replace('-', '')}'"),
        ("time", ["9:00", "9:00:00.5", "10:00", "8:59"], "v BETWEEN '9:00' AND '09:00:00.50'"),
        ("int[]", ["{}"], "v IS NULL"),
    ]

    def fill(first):
        for i, (_, texts, _) in enumerate(cases):
            rows = "".join(f", ({first + n}, '{text}')" for n, text in enumerate(texts, 1))
            source.sql(f"INSERT INTO app.t{i} VALUES ({first}, NULL){rows}")

    source.sql(
        *(f"CREATE TABLE app.t{i} (id int PRIMARY KEY, v {c[0]})" for i, c in enumerate(cases))
    )
    fill(0)
    rules = ", ".join(f'{{ table = "app.t{i}"; where = "{c[2]}"; }}' for i, c in enumerate(cases))
    agent = new_agent("app.*", f"rules = ({rules});")
    agent.start()
    agent.wait()
    fill(100)
    agent.wait()
    for i, (_, _, where) in enumerate(cases):
        right = source.sql(f"SELECT id FROM app.t{i} WHERE {where} ORDER BY 1")
        assert agent.sql(f"SELECT id FROM app.t{i} ORDER BY 1") == right != [], where


def test_masks_and_columns_that_differ_only_in_case(source, new_agent, keyed):
    source.sql(
        "CREATE TABLE app.t (id uuid PRIMARY KEY, c char(5), d char(5), n numeric, z timestamptz, "
        'b boolean, list int[], a text, "A" text, e text, "E" text, w int, "W" int)',
        'CREATE TABLE app."U" (id int PRIMARY KEY, a int, "A" int)',
        "CREATE TABLE app.u (id int PRIMARY KEY)",
    )
    rest = "'ab', ' AB', 1.50, 'infinity', true, '{1}', 'a', 'A', 'e', 'E'"
    source.sql(f"INSERT INTO app.t VALUES ('{UUID}', {rest}, 0, 1), ('{'1' * 32}', {rest}, 1, 0)")
    agent = new_agent(
        "app.*",
        keyed + 'rules = ({ table = "app.t"; exclude = ["E"]; where = "W = 1"; '
        'mask = { id = "hash"; c = "hash"; d = ["trim", "lower"]; n = "hash"; z = "hash"; '
        'b = "hash"; list = "null"; A = "redact"; }; });',
    )
    agent.start()
    agent.wait()
    source.sql(
        f"INSERT INTO app.t VALUES ('{'2' * 32}', {rest}, 0, 1)",
        'INSERT INTO app."U" VALUES (1, 2, 3); INSERT INTO app.u VALUES (4)',
        'ALTER TABLE app."U" DROP a',
    )
    agent.wait()
    row = (hashed("ab"), "ab", *map(hashed, ["1.5", "infinity", "1"]), None, "a", "[redacted]", "e")
    assert agent.sql('SELECT c, d, n, z, b, list, a, "A", e FROM app.t') == [row, row]
    assert agent.sql(f"SELECT w FROM app.t WHERE id = '{hashed(UUID)}'") == [(0,)]
    assert agent.sql("SELECT 1 FROM app.t WHERE to_jsonb(t) ? 'E'") == []
    assert agent.sql('SELECT "U"."A", u.id FROM app."U", app.u') == [(3, 4)]
    agent.call("verify")


@pytest.mark.long
@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ('exclude = ["AB"]', "any of several columns"),
        ('where = "AB = 1"', "any of several columns"),
        ('clean = { ab = "trim"; }; mask = { Ab = "redact"; }', "differ only in letter case"),
        ('mask = { secret = "null"; }', 'is generated from "secret"'),
        ("""where = "v = '1 day'" """, "only IS NULL"),
    ],
)
def test_a_rule_that_cannot_be_followed_is_refused(source, new_agent, rule, complaint):
    source.sql(
        'CREATE TABLE app.t (id int PRIMARY KEY, ab int, "Ab" int, v interval, secret text, '
        "shout text GENERATED ALWAYS AS (upper(secret)) STORED)"
    )
    agent = new_agent("app.*", f'rules = ({{ table = "app.t"; {rule}; }});')
    done = agent.run("run", "--until-caught-up", expect=3)
    assert complaint in done.stdout + done.stderr


@pytest.mark.long
def test_forget(source, lab):
    source.sql(
        "CREATE TABLE app.t (u uuid, c char(3), n numeric, z timestamptz, b boolean, i inet, "
        'k int, "K" int, v text, PRIMARY KEY (u, c, n, z, b, i, k, "K"))',
        "CREATE TABLE app.keyless (j json, v text); ALTER TABLE app.keyless REPLICA IDENTITY FULL",
        f"INSERT INTO app.t SELECT '{UUID}', 'a', 1.50, '2024-01-01 12:00', true, '::1', 1, n, v "
        "FROM (VALUES (2, 'secret'), (1, 'other')) AS given (n, v)",
        "INSERT INTO app.keyless VALUES ('[ 1]', 'secret'), ('[1]', 'other')",
    )
    agent = JournalAgent(lab, source, settings='rules = ({ table = "app.t"; mode = "history"; });')
    agent.start()
    agent.wait()
    source.sql(*(f"DELETE FROM app.{table} WHERE v = 'secret'" for table in ("t", "keyless")))
    agent.wait()
    source.sql("ALTER TABLE app.t RENAME k TO x")
    agent.wait()
    source.sql("ALTER TABLE app.t RENAME x TO k")
    agent.wait()
    pairs = f"u={UUID.upper()},c=a,n=1.5,z=2024-01-01 12:00:00,b=true,k=1,K=2".split(",")
    key = [word for pair in pairs for word in ("--key", pair)]
    for wrong in ("0::1", "nonsense"):
        refused = agent.run("forget", "app.t", *key, "--key", f"i={wrong}", expect=2)
        assert "as PostgreSQL prints" in refused.stderr
    assert "twice" in agent.run("forget", "app.t", *key, "--key", "N=2", expect=2).stderr
    agent.call("forget", "app.t", *key, "--key", "i=::1")
    agent.call("forget", "app.keyless", "--key", "j=[ 1]")
    assert agent.sql("SELECT v FROM app.t") == [("other",)]
    events = [json.dumps(event) for event in agent.events()]
    assert [event for event in events if "secret" in event] == []
    assert sum("other" in event for event in events) == 2
    require_equal(source, agent)
