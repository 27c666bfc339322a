"""Rules: what reaches the warehouse, what never does, and what a change costs."""

import hashlib
import hmac
import signal
import uuid
from pathlib import Path

import pytest

from lab import until
from lab.agent import literal
from lab.copying import grant_table_locks, make_rows_look_huge, range_count

KEY = "0123456789abcdef0123456789abcdef"


def digest(text):
    return hmac.new(KEY.encode(), str(text).encode(), hashlib.sha256).hexdigest()


@pytest.fixture
def rules(tmp_path):
    """rules(one, another) is the settings' text for them."""
    key = tmp_path / "mask.key"
    key.write_text(KEY)
    key.chmod(0o600)

    def text(*groups):
        listed = ", ".join(f"{{ {group} }}" for group in groups)
        return f'mask_key_file = "{key}"; spill_dir = "{tmp_path}"; rules = ({listed});'

    return text


def run(source, *statements):
    return source.sql("USE app", *statements)


def rows(agent, table, columns):
    return agent.sql(f"SELECT {columns} FROM app.{table} ORDER BY 1")


def columns_of(agent, table):
    return agent.value(
        "SELECT string_agg(attname, ' ' ORDER BY attname) FROM pg_attribute "
        f"WHERE attrelid = 'app.{table}'::regclass AND attnum > 0 AND NOT attisdropped "
        "AND attname NOT LIKE '\\_cdc%'"
    )


def copies(agent):
    return {table["name"].removeprefix("app."): table["copies"] for table in agent.tables()}


def failures(agent):
    failed = [table for table in agent.tables() if table["state"] == "failed"]
    return {table["name"].removeprefix("app."): table["error"] for table in failed}


def reload(agent, settings):
    before = agent.output().count("reading the binlog")
    agent.configure(settings=settings)
    agent.require_alive().send_signal(signal.SIGHUP)
    until(lambda: agent.output().count("reading the binlog") == before and "not reloaded")


def holders(paths, marker):
    """The files that hold the marker, as it is or in hexadecimal."""
    forms = [
        marker.encode(),
        marker.encode().hex().encode(),
        marker.encode().hex().upper().encode(),
    ]
    found = []
    for path in paths:
        try:
            content = path.read_bytes()
        except (FileNotFoundError, IsADirectoryError):
            continue
        if any(form in content for form in forms):
            found.append(path)
    return found


def warehouse_files(agent):
    home = agent.lab.postgres.home
    oid = agent.value("SELECT oid FROM pg_database WHERE datname = current_database()")
    agent.sql("CHECKPOINT")
    logs = [agent.lab.postgres.log, agent.log]
    return [*(home / "pg_wal").iterdir(), *(home / "base" / str(oid)).iterdir(), *logs]


def test_copy_stream_and_verify_agree(source, new_agent, rules):
    run(
        source,
        "CREATE TABLE t (id INT PRIMARY KEY, ssn TEXT, email TEXT, card BIGINT, gone FLOAT, "
        "note JSON, born DATETIME(3), pay DECIMAL(6,2) ZEROFILL, raw BLOB, bits BIT(5), "
        "took TIME(1), flag BOOL, tiny TINYINT, region CHAR(2), day DATE)",
        "CREATE TABLE bag (v INT, secret TEXT, region CHAR(2))",
    )

    def insert(key, region):
        run(
            source,
            f"INSERT INTO t VALUES ({key}, 's', ' Ann@X.org ', 4111222233334444, 1.5, '[1]', "
            "'2001-02-03 04:05:06.7', 1.5, x'00ff', 5, '-100:00:00.5', 2, 2, "
            f"{region}, '2024-01-01')",
            f"INSERT INTO bag VALUES ({key}, 'a', {region}), ({key}, 'b', {region})",
        )

    insert(1, "'eu'")
    insert(2, "'us'")
    insert(3, "NULL")
    agent = new_agent(
        "app.*",
        rules(
            """table = "app.*"; where = "region = 'eu'";""",
            """table = "app.t"; exclude = ["SSN", "region"]; where = "day >= '2024-01-01'";
            mask = { email = ["trim", "lower", "hash"]; card = "last4"; gone = "null";
                     note = "redact"; born = "hash"; pay = "hash"; raw = "hash"; bits = "hash";
                     took = "hash"; };""",
            'table = "app.bag"; columns = ["v"];',
        ),
        warehouse_settings='tinyint1 = "boolean";',
    )
    agent.start()
    agent.wait()
    insert(11, "'eu'")
    insert(12, "'us'")
    agent.wait()
    shown = "email, card, gone, note, flag, tiny, born, pay, raw, bits, took"
    copied, streamed = rows(agent, "t", shown)
    assert copied == streamed
    assert copied[:6] == (digest("ann@x.org"), "****4444", None, "[redacted]", True, 2)
    assert 'column "flag" of app.t holds a number other than 0 and 1' in agent.output()
    assert columns_of(agent, "bag") == "v"

    for table, key in ("t", "id"), ("bag", "v"):
        run(
            source,
            f"UPDATE {table} SET region = 'us' WHERE {key} = 1",
            f"UPDATE {table} SET region = 'eu', {key} = 20 WHERE {key} = 2",
            f"UPDATE {table} SET {key} = 21 WHERE {key} = 11",
            f"UPDATE {table} SET {key} = 22 WHERE {key} = 12",
            f"DELETE FROM {table} WHERE {key} = 3",
        )
    image = "FULL" if source.mariadb else "MINIMAL"  # There, any partial image costs a copy.
    run(source, f"SET binlog_row_image = {image}", "UPDATE t SET tiny = 7")
    agent.wait()
    assert rows(agent, "t", "id, tiny") == [(20, 7), (21, 7)]
    assert rows(agent, "bag", "v") == [(20,), (20,), (21,), (21,)]
    assert copies(agent) == {"t": 1, "bag": 1}

    run(source, "SET binlog_row_image = MINIMAL", "UPDATE t SET region = 'eu' WHERE id = 22")
    agent.wait()
    assert rows(agent, "t", "id") == [(20,), (21,), (22,)]
    assert copies(agent) == {"t": 2, "bag": 1}

    agent.call("verify")
    agent.sql("UPDATE app.t SET email = 'x', flag = false WHERE id = 20")
    agent.sql("DELETE FROM app.t WHERE id = 21; INSERT INTO app.t (id) VALUES (1)")
    assert "1 missing, 1 extra, 1 changed" in agent.call("verify", expect=3)
    agent.call("verify", "--repair")
    assert rows(agent, "t", "email, flag") == [(digest("ann@x.org"), True)] * 3


def test_hidden_values_reach_no_disk(source, new_agent, rules, tmp_path):
    secret, public = f"secret{uuid.uuid4().hex[:8]}", f"public{uuid.uuid4().hex[:8]}"
    grant_table_locks(source)
    run(
        source,
        "CREATE TABLE t (id VARCHAR(40) PRIMARY KEY, ssn TEXT, email TEXT, note LONGBLOB) "
        "STATS_AUTO_RECALC = 0",
        "CREATE TABLE child (id INT PRIMARY KEY, t VARCHAR(40), "
        "FOREIGN KEY (t) REFERENCES t (id) ON UPDATE CASCADE)",
        *(f"INSERT INTO t VALUES ('{secret}{n}', '{secret}', '{secret}', '')" for n in range(5)),
        f"INSERT INTO child VALUES (1, '{secret}0')",
    )
    run(source, "UPDATE t SET note = REPEAT('x', 200000)")
    make_rows_look_huge(source, "t")
    agent = new_agent(
        "app.*",
        rules(
            'table = "app.t"; exclude = ["ssn"]; mask = { id = "hash"; email = "redact"; };',
            'table = "app.child"; mask = { t = "hash"; };',
        ),
    )
    settings = agent.settings
    agent.configure("app.t", settings + 'snapshot = { max_rate = "100kB/s"; workers = 1; };')
    agent.start()
    until(lambda: not range_count(agent) and "no range is loaded")
    agent.kill()
    agent.configure("app.*", settings)
    agent.start()
    agent.wait()
    assert len(rows(agent, "t", "id")) == 5
    assert copies(agent)["t"] == 1

    def spills():
        files = Path(f"/proc/{agent.process.pid}/fd").iterdir()
        return [file for file in files if str(tmp_path) in str(file.resolve())]

    # A lock in the warehouse keeps the spill file open, and then has the changes parked.
    with agent.connect().cursor() as blocker:
        blocker.execute("BEGIN; LOCK app.t")
        big = f"REPEAT('{public}', 400000)"
        run(source, f"INSERT INTO t VALUES ('{secret}big', '{secret}', '{secret}', {big})")
        until(lambda: not holders(spills(), public) and "nothing is spilled")
        assert not holders(spills(), secret)
        until(lambda: agent.table("app.t")["state"] != "copying" and "nothing is parked")
        blocker.execute("ROLLBACK")
    agent.wait()
    with source.connect("app") as session, session.cursor() as cursor:
        cursor.execute("XA START 'x'")
        cursor.execute(f"INSERT INTO t VALUES ('{secret}xa', '{secret}', '{secret}', '')")
        cursor.execute("XA END 'x'")
        cursor.execute("XA PREPARE 'x'")
        agent.wait()
        cursor.execute("XA COMMIT 'x'")
    run(
        source,
        f"UPDATE t SET id = '{secret}moved' WHERE id = '{secret}0'",
        f"ALTER TABLE t DROP email, ADD email VARCHAR(40) DEFAULT '{secret}'",
    )
    agent.wait()
    assert rows(agent, "child", "t") == [(digest(f"{secret}moved"),)]
    assert rows(agent, "t", "DISTINCT email") == [("[redacted]",)]

    agent.sql(f"DELETE FROM app.t WHERE id = '{digest(f'{secret}1')}'")
    report = agent.call("verify", expect=3) + agent.call("verify", "--repair")
    assert digest(f"{secret}1") in report
    assert secret not in report
    agent.stop()
    agent.configure(settings="")
    assert "not those that it was copied with" in agent.call("verify", "--repair", expect=3)
    files = warehouse_files(agent)
    assert holders(files, public)
    assert not holders(files, secret)


def test_a_column_generated_from_a_hidden_one_is_found_by_any_name(source, new_agent, rules):
    names = ["numéro", "名前", "it's", "a`b", "a\\b", "(x)"]
    listed = []
    for n, name in enumerate(names):
        quoted = "`" + name.replace("`", "``") + "`"
        source.sql(
            f"CREATE TABLE app.t{n} (id INT PRIMARY KEY, {quoted} TEXT,"
            " harmless TEXT AS (CONCAT(id, 'é\\')`')),"
            f" g TEXT AS (CONCAT('\\')', _latin1 X'E9', {quoted.upper()})))"
        )
        listed.append(f'table = "app.t{n}"; exclude = [{literal(name)}];')
    # A client of another character set leaves its literals' bytes in the definition.
    table = f"app.t{len(listed)}"
    create = f"CREATE TABLE {table} (id INT PRIMARY KEY, v TEXT, g TEXT AS (CONCAT('à', v)))"
    source.sql(
        "SET NAMES latin1",
        f"SET @create = _latin1 X'{create.encode('latin1').hex()}'",
        "PREPARE creation FROM @create",
        "EXECUTE creation",
        "SET NAMES utf8mb4",
    )
    listed.append(f'table = "{table}"; exclude = ["v"];')
    checks = new_agent("app.*", rules(*listed)).result("check-my-server", expect=3)["checks"]
    found = [check["detail"] for check in checks if check["name"] == "rules"]
    causes = [f'column "g" of app.t{n} is generated from' for n in range(len(listed))]
    assert [cause for cause in causes if not any(cause in detail for detail in found)] == []


def test_a_rule_that_does_not_fit_is_refused(source, new_agent, rules):
    misfits = {
        'exclude = ["nope"];': 'column "nope", which app.t0 does not have',
        'where = "nope = 1";': "nope",
        'columns = ["v"];': "a key column",
        'mask = { id = "last4"; };': "could merge",
        'mask = { g = "lower"; };': "does not take",
        'exclude = "V";': 'column "g" of app.t5 is generated from "v"',
    }
    columns = "id INT PRIMARY KEY, v INT, g INT AS (V + 1)"
    run(source, *(f"CREATE TABLE t{n} ({columns})" for n in range(len(misfits))))
    run(source, "CREATE TABLE one (id INT)", "CREATE TABLE One (id INT)")
    listed = [f'table = "app.t{n}"; {rule}' for n, rule in enumerate(misfits)]
    listed.append('table = "app.one"; where = "id > 0";')
    agent = new_agent("app.*", rules(*listed, 'table = "app.u"; exclude = "v";'))
    checks = agent.result("check-my-server", expect=3)["checks"]
    found = [(check["status"], check["detail"]) for check in checks if check["name"] == "rules"]
    assert [status for status, _ in found] == ["fail"] * len(misfits) + ["warn"] * 2
    for cause in *misfits.values(), "app.u, matches no captured table", "also applies to app.One":
        assert any(cause in detail for _, detail in found), cause
    agent.call("run", expect=3)


def test_rules_follow_ddl(source, new_agent, rules):
    run(
        source,
        "CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20), ssn VARCHAR(20), live INT)",
        "CREATE TABLE few (id INT PRIMARY KEY, a INT, b INT)",
        "INSERT INTO t VALUES (1, 'a', 'long', 1), (2, 'b', 'long', 0)",
        "INSERT INTO few VALUES (1, 2, 3)",
    )
    agent = new_agent(
        "app.*",
        rules(
            'table = "app.t"; exclude = ["ssn"]; mask = { email = "hash"; }; where = "live = 1";',
            'table = "app.few"; columns = ["id", "a"];',
        ),
        warehouse_settings='tinyint1 = "boolean";',
    )
    agent.catch_up()
    run(
        source,
        "SET sql_mode = ''",
        "ALTER TABLE t CHANGE email mail VARCHAR(30), CHANGE ssn tax CHAR(1), CHANGE live up INT",
        "ALTER TABLE t ADD ok TINYINT(1) DEFAULT 1 FIRST",
        "RENAME TABLE t TO u",
        "INSERT INTO u VALUES (0, 3, 'c', 's', 1), (0, 4, 'd', 's', 0)",
        "ALTER TABLE few ADD c TIMESTAMP NULL DEFAULT CURRENT_TIMESTAMP, CHANGE a z INT, DROP b",
        "INSERT INTO few (id, z) VALUES (4, 5)",
    )
    expected = [(1, digest("a"), True), (3, digest("c"), False)]
    agent.catch_up()
    assert copies(agent) == {"u": 1, "few": 1}
    assert rows(agent, "u", "id, mail, ok") == expected
    assert columns_of(agent, "few") == "id z"

    agent.call("resnapshot", "--all")
    agent.catch_up()
    assert 'Column "email" of app.u is now "mail"' in agent.output()
    assert rows(agent, "u", "id, mail, ok") == expected
    assert columns_of(agent, "u") == "id mail ok up"
    agent.call("verify")

    run(
        source,
        "ALTER TABLE u DROP tax",
        "CREATE TABLE _u_gho LIKE u",
        "INSERT INTO _u_gho SELECT * FROM u",
        "RENAME TABLE u TO kept, _u_gho TO u",
    )
    agent.catch_up()
    assert rows(agent, "u", "id, mail, ok") == rows(agent, "kept", "id, mail, ok") == expected


def test_rules_follow_renames_that_cost_a_copy(source, new_agent, rules):
    run(
        source,
        "CREATE TABLE t (id INT PRIMARY KEY, email VARCHAR(20), ssn TEXT, live INT)",
        "CREATE TABLE few (id INT PRIMARY KEY, a INT, b INT)",
        "CREATE TABLE m (id INT PRIMARY KEY, email TEXT)",
        "INSERT INTO t VALUES (1, 'a', 's', 1), (2, 'b', 's', 0)",
        "INSERT INTO few VALUES (1, 2, 3)",
        "INSERT INTO m VALUES (1, 'm')",
    )
    agent = new_agent(
        "app.*",
        rules(
            'table = "app.t"; exclude = ["ssn"]; mask = { email = "hash"; }; where = "live = 1";',
            'table = "app.few"; columns = ["id", "a"];',
            'table = "app.m"; mask = { email = "hash"; };',
        ),
    )
    agent.catch_up()
    run(
        source,
        "ALTER TABLE t CHANGE EMAIL mail CHAR(9), CHANGE live up SMALLINT, DROP ssn",
        "ALTER TABLE few CHANGE a b SMALLINT, CHANGE b a SMALLINT",
        "ALTER TABLE m CHANGE email mail CHAR(9), ADD email INT FIRST, RENAME TO n",
    )
    agent.catch_up()
    assert rows(agent, "t", "id, mail") == [(1, digest("a"))]
    assert (columns_of(agent, "few"), rows(agent, "few", "b")) == ("b id", [(2,)])
    assert rows(agent, "n", "mail") == [(digest("m"),)]

    run(source, "ALTER TABLE t ADD domain TEXT AS (RIGHT(mail, 5))")
    agent.call("run", "--until-caught-up", expect=3)
    assert 'is generated from "mail"' in failures(agent)["t"]
    run(source, "ALTER TABLE t DROP domain", "ALTER TABLE t CHANGE mail address TEXT")
    agent.catch_up()
    assert rows(agent, "t", "id, address") == [(1, digest("a"))]
    agent.call("verify")

    agent.configure(settings=agent.settings.replace('"app.few"', '"app.fwe"'))
    agent.call("run", "--until-caught-up", expect=3)
    assert "app.few has lost its rule" in agent.output()
    assert columns_of(agent, "few") == "b id"


def test_renames_that_the_log_does_not_show_fail_closed(source, new_agent, rules):
    secret = f"secret{uuid.uuid4().hex[:8]}"
    names = ["ghost", "column", "twin", "table"]
    for name in names:
        run(
            source,
            f"CREATE TABLE a_{name} ({name}_id INT PRIMARY KEY, email TEXT)",
            f"INSERT INTO a_{name} VALUES (1, '{secret}')",
        )
    masks = [f'table = "app.a_{name}"; mask = {{ email = "hash"; }};' for name in names]
    agent = new_agent("app.*", rules(*masks))
    agent.catch_up()
    run(
        source,
        "CREATE TABLE _a_ghost_gho (ghost_id INT PRIMARY KEY, mail TEXT)",
        "INSERT INTO _a_ghost_gho SELECT * FROM a_ghost",
        "RENAME TABLE a_ghost TO _a_ghost_del, _a_ghost_gho TO a_ghost",
    )
    agent.call("run", "--until-caught-up", expect=3)
    assert list(failures(agent)) == ["a_ghost"]

    run(
        source,
        "ALTER TABLE a_column CHANGE email mail TEXT",
        "ALTER TABLE a_twin CHANGE email mail TEXT, ADD email TEXT",
        "CREATE TABLE fresh LIKE a_table",
        "RENAME TABLE a_table TO moved, fresh TO a_table",
        "FLUSH BINARY LOGS",
    )
    source.purge()
    for _ in range(2):
        agent.call("run", "--until-caught-up", expect=3)
        failed = failures(agent)
        assert sorted(failed) == ["a_column", "a_ghost", "a_twin", "moved"]
    assert 'column "mail" may be "email"' in failed["a_twin"]
    assert "may be app.a_table renamed" in failed["moved"]

    mended = [rule.replace("email", "mail") for rule in masks[:3]]
    agent.configure(settings=rules(*mended, masks[3], masks[3].replace("a_table", "moved")))
    agent.catch_up()
    assert rows(agent, "a_twin", "mail") == rows(agent, "moved", "email") == [(digest(secret),)]
    assert not holders(warehouse_files(agent), secret)


def test_a_changed_rule_copies_only_its_tables(source, new_agent, rules, tmp_path):
    for name in "abc":
        run(
            source,
            f"CREATE TABLE {name} (id INT PRIMARY KEY, v TEXT, w TEXT)",
            f"INSERT INTO {name} VALUES (1, 'v', 'w')",
        )
    hashed = 'table = "app.a"; mask = { v = "hash"; };'
    hold = 'on_schema_change = "hold";'
    agent = new_agent("app.*", rules(hashed, 'table = "app.b"; where = "id > 0";') + hold)
    agent.start()
    agent.wait()
    same = ['table = "app.b"; where = "(ID>0)";', 'table = "app.a*"; mask = { V = ["hash"]; };']
    reload(agent, rules(*same, 'table = "app.c"; exclude = "w";') + hold)
    agent.wait()
    assert copies(agent) == {"a": 1, "b": 1, "c": 2}
    assert columns_of(agent, "c") == "id v"
    assert "app.c needs a new copy: the rules changed" in agent.output()

    agent.stop()
    (tmp_path / "mask.key").write_text(KEY[::-1])
    agent.catch_up()
    assert copies(agent) == {"a": 2, "b": 1, "c": 2}
    flags = [f"--{name}={getattr(agent, name)}" for name in ("source", "warehouse", "stream")]
    refusal = agent.lab.run("run", "--until-caught-up", "--tables=app.*", *flags, expect=1)
    assert "no settings file is given" in refusal.stderr
    agent.configure(settings="")
    agent.catch_up()
    assert copies(agent) == {"a": 3, "b": 2, "c": 3}
    assert rows(agent, "a", "v, w") == rows(agent, "c", "v, w") == [("v", "w")]


def test_cascades_are_exact_or_cost_a_copy(source, new_agent, rules):
    def child(name, parent, action):
        return (
            f"CREATE TABLE {name} (pad INT, id INT PRIMARY KEY, up INT, "
            f"FOREIGN KEY (up) REFERENCES {parent} (id) ON DELETE {action} ON UPDATE CASCADE)",
            f"INSERT INTO {name} VALUES (0, 1, 1), (1, 2, 2), (1, 3, 3)",
        )

    grant_table_locks(source)
    run(
        source,
        "CREATE TABLE top (id INT PRIMARY KEY)",
        "INSERT INTO top VALUES (1), (2), (3)",
        *child("hashed", "top", "CASCADE"),
        *child("below_hashed", "hashed", "CASCADE"),
        *child("unlike", "hashed", "CASCADE"),
        *child("filtered", "top", "CASCADE"),
        *child("below_filtered", "filtered", "CASCADE"),
        *child("blind", "top", "CASCADE"),
        *child("nulled", "top", "SET NULL"),
        *child("leaving", "top", "SET NULL"),
    )
    agent = new_agent(
        "app.*",
        rules(
            'table = "app.hashed"; exclude = "pad"; mask = { id = "hash"; up = "hash"; };',
            'table = "app.below_hashed"; mask = { up = "hash"; };',
            'table = "app.filtered"; where = "pad = 1";',
            'table = "app.blind"; exclude = "up";',
            'table = "app.nulled"; exclude = "up";',
            'table = "app.leaving"; where = "up IS NOT NULL";',
        ),
    )
    agent.catch_up()
    before = copies(agent)
    run(source, "DELETE FROM top WHERE id < 3", "UPDATE top SET id = 9")
    agent.catch_up()
    copied = {name for name, count in copies(agent).items() if count > before[name]}
    assert copied == {"unlike", "below_filtered", "blind", "leaving"}
    assert rows(agent, "hashed", "id, up") == [(digest(3), digest(9))]
    agent.call("verify")
