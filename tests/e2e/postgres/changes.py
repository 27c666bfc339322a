"""Changes to a PostgreSQL table that are hard to follow. In each, @ stands for the case's table."""

from dataclasses import dataclass
from enum import Enum


class Copied(Enum):
    NEVER = "never"
    IF_LAGGING = "perhaps, if the agent is down meanwhile"
    ALWAYS = "always"


@dataclass(frozen=True)
class Case:
    """Each step is one transaction."""

    setup: str
    steps: tuple[str, ...]
    copied: Copied


def in_place(setup: str, *steps: str) -> Case:
    return Case(setup, steps, Copied.NEVER)


def in_place_if_live(setup: str, *steps: str) -> Case:
    return Case(setup, steps, Copied.IF_LAGGING)


def copied(setup: str, *steps: str) -> Case:
    return Case(setup, steps, Copied.ALWAYS)


def big(seed: str) -> str:
    """SQL for text that is stored out of line, since it does not compress."""
    return f"(SELECT string_agg(md5('{seed}' || n), '') FROM generate_series(1, 200) n)"


def identity(kind: str) -> str:
    return f"; ALTER TABLE @ REPLICA IDENTITY {kind}"


PLAIN = """CREATE TABLE @ (id int PRIMARY KEY, v int, w varchar(10));
    INSERT INTO @ VALUES (1, 1, 'a'), (2, 2, 'b'), (3, NULL, NULL)"""
KEYLESS = """CREATE TABLE @ (id int, v int, w text); ALTER TABLE @ REPLICA IDENTITY FULL;
    INSERT INTO @ VALUES (1, 1, 'a'), (1, 1, 'a'), (2, 2, 'b'), (3, NULL, NULL)"""
TOASTED = f"""CREATE TABLE @ (id int PRIMARY KEY, v int, a text, b text);
    INSERT INTO @ SELECT i, i, i || {big("a")}, i || {big("b")} FROM generate_series(1, 4) i"""
PARTED = """CREATE TABLE @ (id int PRIMARY KEY, v int, w text) PARTITION BY RANGE (id);
    CREATE TABLE @_0 PARTITION OF @ FOR VALUES FROM (0) TO (10);
    CREATE TABLE @_1 (w text, gone int, v int, id int NOT NULL); ALTER TABLE @_1 DROP gone;
    ALTER TABLE @ ATTACH PARTITION @_1 FOR VALUES FROM (10) TO (20);
    INSERT INTO @ VALUES (1, 1, 'a'), (2, 2, 'b'), (11, 11, 'c'), (12, 12, 'd')"""
# Its partition has no TOAST table.
NARROW = """CREATE TABLE @ (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE @_0 PARTITION OF @ DEFAULT; INSERT INTO @ VALUES (1)"""
SWAP_LABELS = "; ".join(
    f"ALTER TYPE @_e RENAME VALUE '{old}' TO '{new}'"
    for old, new in (("sad", "spare"), ("so so", "sad"), ("spare", "so so"))
)
MOODY = """CREATE TYPE @_e AS ENUM ('sad', 'so so');
    CREATE TABLE @ (id int PRIMARY KEY, v @_e, w @_e[]); INSERT INTO @ VALUES (1, 'sad', '{sad}')"""
NEW_LEAF = "CREATE TABLE @_2 PARTITION OF @ FOR VALUES FROM (20) TO (30)"
ATTACH = "ALTER TABLE @ ATTACH PARTITION @_2 FOR VALUES FROM (20) TO (30)"
WRITE = "INSERT INTO @ (id) SELECT max(id) + 1 FROM @; UPDATE @ SET id = id WHERE id = 1"
CHURN = ("UPDATE @ SET v = 7 WHERE id = 1", "UPDATE @ SET id = 9 WHERE id = 2")
CHURN += ("DELETE FROM @ WHERE id = 3",)

ROWS = {
    "toast": in_place(TOASTED, *CHURN),
    "toast_full": in_place(TOASTED + identity("FULL"), *CHURN),
    "toast_keyless": in_place(TOASTED + identity("FULL, DROP CONSTRAINT %_pkey"), *CHURN),
    "toast_in_batch": in_place(
        TOASTED,
        f"INSERT INTO @ VALUES (5, 5, {big('c')}, {big('d')}); UPDATE @ SET v = v + 1",
        f"UPDATE @ SET a = {big('e')}; UPDATE @ SET b = {big('f')} WHERE id > 2; "
        "UPDATE @ SET v = 0",
        "UPDATE @ SET a = NULL WHERE id = 1; UPDATE @ SET v = 1",
    ),
    "toast_moves": in_place_if_live(
        TOASTED,
        "UPDATE @ SET v = 0; UPDATE @ SET id = id + 10; UPDATE @ SET v = 1",
        "UPDATE @ SET id = 0 WHERE id = 11; UPDATE @ SET id = 15 WHERE id = 12",
        f"DELETE FROM @ WHERE id = 13; UPDATE @ SET id = 13, a = {big('g')} WHERE id = 14",
    ),
    "toast_upserts": in_place(
        TOASTED,
        f"INSERT INTO @ VALUES (1, 5, {big('c')}), (7, 7, {big('d')}) "
        "ON CONFLICT (id) DO UPDATE SET v = excluded.v",
        "MERGE INTO @ USING (VALUES (2), (3), (8)) s (k) ON id = k "
        "WHEN MATCHED AND k = 2 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 30 "
        f"WHEN NOT MATCHED THEN INSERT VALUES (k, 0, {big('e')})",
    ),
    "toast_key": in_place(
        f"""CREATE TABLE @ (id text PRIMARY KEY, v int);
        ALTER TABLE @ ALTER id SET STORAGE EXTERNAL;
        INSERT INTO @ SELECT i || left({big("k")}, 2400), i FROM generate_series(1, 3) i""",
        "UPDATE @ SET v = v + 10",
        "UPDATE @ SET id = 'short' WHERE v = 11; DELETE FROM @ WHERE v = 12",
    ),
    "by_index": in_place(
        """CREATE TABLE @ (v int, w int NOT NULL, id int NOT NULL, UNIQUE (id, w));
        INSERT INTO @ VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)"""
        + identity("USING INDEX %_id_w_key"),
        *CHURN,
    ),
    "by_other_index": in_place(
        PLAIN + "; ALTER TABLE @ ADD u serial UNIQUE" + identity("USING INDEX %_u_key"),
        *CHURN,
        "UPDATE @ SET u = u + 10",
    ),
    "keyless": in_place(KEYLESS, "DELETE FROM @ WHERE ctid = '(0,1)'", *CHURN),
    "deferrable": in_place(
        """CREATE TABLE @ (id int PRIMARY KEY DEFERRABLE INITIALLY DEFERRED, v int);
        INSERT INTO @ VALUES (1, 1), (2, 2), (3, 3)"""
        + identity("FULL"),
        "UPDATE @ SET id = id + 1",
        "INSERT INTO @ VALUES (2, 9); DELETE FROM @ WHERE v = 1",
    ),
    "savepoints": in_place(
        PLAIN,
        "BEGIN; UPDATE @ SET v = 5; SAVEPOINT s; ALTER TABLE @ ADD x int; DELETE FROM @; "
        "ROLLBACK TO s; UPDATE @ SET w = 'z'; COMMIT",
        "BEGIN; DELETE FROM @ WHERE id = 2; PREPARE TRANSACTION '%'",
        "COMMIT PREPARED '%'",
    ),
    "truncate": in_place(
        PLAIN, "TRUNCATE @", "INSERT INTO @ VALUES (1); TRUNCATE @; INSERT INTO @ VALUES (2)"
    ),
    "truncate_cascade": in_place(
        PLAIN + "; CREATE TABLE @_c (id int PRIMARY KEY REFERENCES @ ON DELETE CASCADE); "
        "INSERT INTO @_c VALUES (1), (2)",
        "DELETE FROM @ WHERE id = 1",
        "TRUNCATE @ CASCADE",
    ),
    "heirs": in_place(
        PLAIN
        + "; CREATE TABLE @_h (x int, PRIMARY KEY (id)) INHERITS (@); INSERT INTO @_h VALUES (1)",
        *CHURN,
        "TRUNCATE ONLY @",
    ),
}

COLUMNS = {
    "add": in_place(PLAIN, WRITE, "ALTER TABLE @ ADD x int", WRITE, "UPDATE @ SET x = id"),
    "add_no_row": in_place(PLAIN, "ALTER TABLE @ ADD x text NOT NULL DEFAULT 'it''s {a}, \"b\"'"),
    "add_defaults": in_place(
        PLAIN,
        "ALTER TABLE @ ADD a numeric DEFAULT 1.50, ADD b text DEFAULT '', ADD c int DEFAULT -1",
        WRITE,
    ),
    "add_then_redefault": in_place(
        PLAIN,
        "ALTER TABLE @ ADD x int DEFAULT 5; ALTER TABLE @ ALTER x SET DEFAULT 6",
        WRITE,
        "ALTER TABLE @ ALTER x DROP DEFAULT",
    ),
    "add_then_default": in_place(
        PLAIN, "ALTER TABLE @ ADD x int; ALTER TABLE @ ALTER x SET DEFAULT 6", WRITE
    ),
    "add_amid_rows": in_place(
        PLAIN,
        f"{WRITE}; ALTER TABLE @ ADD x int DEFAULT 5; {WRITE}; ALTER TABLE @ ADD y int",
        WRITE,
    ),
    "add_keyless": in_place(KEYLESS, "ALTER TABLE @ ADD x int DEFAULT 5", *CHURN),
    "add_volatile": copied(PLAIN, WRITE, "ALTER TABLE @ ADD x int DEFAULT random() * 1e6", WRITE),
    "add_serial": copied(PLAIN, "ALTER TABLE @ ADD x serial"),
    "add_generated": copied(
        PLAIN, "ALTER TABLE @ ADD x int GENERATED ALWAYS AS (id * 2) STORED", WRITE
    ),
    "add_then_vacuum": in_place_if_live(
        PLAIN, "ALTER TABLE @ ADD x int DEFAULT 5", "VACUUM FULL @", WRITE
    ),
    "drop": in_place(PLAIN, WRITE, "ALTER TABLE @ DROP v", WRITE, "ALTER TABLE @ DROP w"),
    "drop_and_add": in_place_if_live(
        PLAIN, WRITE, "ALTER TABLE @ DROP w", "ALTER TABLE @ ADD w varchar(10) DEFAULT 'n'", WRITE
    ),
    "drop_and_add_no_row": in_place(PLAIN, "ALTER TABLE @ DROP w, ADD w varchar(10)"),
    "fleeting": in_place_if_live(
        PLAIN,
        "ALTER TABLE @ ADD x int",
        "UPDATE @ SET x = 1",
        "ALTER TABLE @ DROP x",
        "ALTER TABLE @ ADD x int",
    ),
    "rename": in_place(
        PLAIN, "ALTER TABLE @ RENAME v TO x", WRITE, 'ALTER TABLE @ RENAME x TO "É. ""x"""', WRITE
    ),
    "rename_key": in_place(PLAIN, "ALTER TABLE @ RENAME id TO k", "UPDATE @ SET k = k + 10"),
    "swap_columns": in_place(
        PLAIN + "; ALTER TABLE @ ADD x int; UPDATE @ SET x = -id",
        WRITE,
        "ALTER TABLE @ RENAME v TO y; ALTER TABLE @ RENAME x TO v; ALTER TABLE @ RENAME y TO x",
        WRITE,
    ),
    "widen": in_place(PLAIN, WRITE, "ALTER TABLE @ ALTER w TYPE varchar(20)", WRITE),
    "widen_twice": in_place_if_live(
        PLAIN,
        "ALTER TABLE @ ALTER w TYPE varchar(20)",
        WRITE,
        "ALTER TABLE @ ALTER w TYPE text",
        "UPDATE @ SET w = repeat('x', 30)",
    ),
    "retype": copied(PLAIN, WRITE, "ALTER TABLE @ ALTER v TYPE bigint", "UPDATE @ SET v = 1e12"),
    "retype_using": copied(PLAIN, WRITE, "ALTER TABLE @ ALTER v TYPE int USING v * 2", WRITE),
    "retype_no_row": copied(PLAIN, "ALTER TABLE @ ALTER v TYPE int USING 0"),
    "constraints": in_place(
        PLAIN,
        "UPDATE @ SET v = 0; ALTER TABLE @ ALTER v SET NOT NULL, ALTER v SET DEFAULT 1",
        WRITE,
        "CREATE INDEX ON @ (v); ALTER TABLE @ ADD CHECK (v >= 0), SET (fillfactor = 50)",
        "ALTER TABLE @ ALTER v DROP NOT NULL; UPDATE @ SET v = NULL",
    ),
    "upkeep": in_place(
        TOASTED, "VACUUM FULL @", WRITE, "CLUSTER @ USING %_pkey", "REINDEX TABLE CONCURRENTLY @"
    ),
    "identity": in_place(PLAIN, identity("FULL"), *CHURN, identity("DEFAULT"), WRITE),
    "new_key": copied(
        PLAIN + "; UPDATE @ SET v = id",
        "ALTER TABLE @ DROP CONSTRAINT %_pkey, ADD PRIMARY KEY (v)",
        "UPDATE @ SET id = 1",
    ),
    "first_key": copied(KEYLESS, "DELETE FROM @ WHERE id = 1; ALTER TABLE @ ADD PRIMARY KEY (id)"),
    "key_away": copied(
        PLAIN + identity("FULL"),
        "ALTER TABLE @ DROP CONSTRAINT %_pkey; INSERT INTO @ VALUES (1, 9); "
        "DELETE FROM @ WHERE v = 9; ALTER TABLE @ ADD PRIMARY KEY (id)",
    ),
}

TYPES = {
    "add_typed": in_place(
        MOODY,
        """ALTER TABLE @ ADD a timestamptz DEFAULT now(), ADD b int[] DEFAULT '{1,NULL}',
        ADD c jsonb DEFAULT '{"a": 1}', ADD d bytea DEFAULT '\\x00ff', ADD e bool DEFAULT true,
        ADD f float8 DEFAULT 'NaN', ADD g @_e DEFAULT 'so so', ADD h char(3) DEFAULT 'a',
        ADD i interval DEFAULT '1 mon -2 days', ADD j inet DEFAULT '::1', ADD k date DEFAULT
        'infinity', ADD l int4range DEFAULT '[1,5]', ADD m text[] DEFAULT '{}'""",
    ),
    "extensions": in_place(
        f"""CREATE EXTENSION citext; CREATE EXTENSION hstore; CREATE EXTENSION ltree;
        CREATE TABLE @ (id citext PRIMARY KEY, h hstore, l ltree, a citext[], body text);
        INSERT INTO @ VALUES ('Ab', 'a=>NULL, "b c"=>1', 'a.b', '[0:1]={{A,NULL}}', {big("x")})""",
        "UPDATE @ SET id = 'aB'",
        "INSERT INTO @ SELECT 'c', h, l, a FROM @; ALTER TABLE @ ADD x hstore DEFAULT 'x=>y'",
    ),
    "add_label": in_place(
        MOODY, "ALTER TYPE @_e ADD VALUE 'a\"b'", "INSERT INTO @ VALUES (2, 'a\"b', '{\"a\\\"b\"}')"
    ),
    "rename_label": copied(MOODY, "ALTER TYPE @_e RENAME VALUE 'sad' TO 'blue'"),
    "swap_labels_twice": copied(MOODY, f"{SWAP_LABELS}; UPDATE @ SET v = 'sad'; {SWAP_LABELS}"),
    "rename_new_label": copied(
        MOODY,
        "ALTER TYPE @_e ADD VALUE 'hapy'",
        "INSERT INTO @ VALUES (2, 'hapy')",
        "ALTER TYPE @_e RENAME VALUE 'hapy' TO 'happy'",
    ),
    "rename_new_element": copied(
        MOODY,
        "ALTER TYPE @_e ADD VALUE 'hapy'",
        "INSERT INTO @ VALUES (2, NULL, '[0:2]={\"so so\",NULL,hapy}')",
        "ALTER TYPE @_e RENAME VALUE 'hapy' TO 'happy'",
    ),
    "reuse_label": copied(
        MOODY,
        "ALTER TYPE @_e ADD VALUE 'new'",
        "UPDATE @ SET v = 'new'",
        "ALTER TYPE @_e RENAME VALUE 'new' TO 'old'; ALTER TYPE @_e ADD VALUE 'new'",
    ),
    "add_labels": in_place(
        MOODY,
        "ALTER TYPE @_e ADD VALUE 'a'",
        "UPDATE @ SET v = 'a'",
        "ALTER TYPE @_e ADD VALUE 'b'",
        "UPDATE @ SET w = '{a,b}'",
    ),
    "add_enum": in_place(
        PLAIN, "CREATE TYPE @_e AS ENUM ('a'); ALTER TABLE @ ADD x @_e; UPDATE @ SET x = 'a'"
    ),
    "add_enum_reuse_label": copied(
        PLAIN,
        "CREATE TYPE @_e AS ENUM ('new'); ALTER TABLE @ ADD x @_e",
        "UPDATE @ SET x = 'new'",
        "ALTER TYPE @_e RENAME VALUE 'new' TO 'old'; ALTER TYPE @_e ADD VALUE 'new'",
    ),
    "add_composite": copied(
        PLAIN,
        "CREATE TYPE @_c AS (a int); ALTER TABLE @ ADD x @_c; UPDATE @ SET x = '(1)'",
        "ALTER TYPE @_c ADD ATTRIBUTE b int",
    ),
    "inner_label": copied(
        "CREATE TYPE @_e AS ENUM ('sad'); CREATE TYPE @_c AS (e @_e); "
        "CREATE TABLE @ (id int PRIMARY KEY, v @_c)",
        "ALTER TYPE @_e ADD VALUE 'hapy'",
        "INSERT INTO @ VALUES (1, '(hapy)')",
        "ALTER TYPE @_e RENAME VALUE 'hapy' TO 'happy'",
    ),
    "composite": copied(
        "CREATE TYPE @_c AS (a int); CREATE TABLE @ (id int PRIMARY KEY, v @_c); "
        "INSERT INTO @ VALUES (1, '(1)')",
        "ALTER TYPE @_c ADD ATTRIBUTE b int",
    ),
    "zone": copied(
        "CREATE TABLE @ (id int PRIMARY KEY, v timestamp); INSERT INTO @ VALUES (1, now())",
        "SET timezone = 'UTC'; ALTER TABLE @ ALTER v TYPE timestamptz",
    ),
}

PARTITIONS = {
    "moves": in_place(
        PARTED,
        f"UPDATE @ SET w = {big('w')}",
        "UPDATE @ SET id = 15 WHERE id = 1; UPDATE @ SET id = 5 WHERE id = 11",
        "UPDATE @_1 SET v = 0; DELETE FROM @_0 WHERE id = 2",
    ),
    "new_leaf": in_place(PARTED, f"{NEW_LEAF}; INSERT INTO @ VALUES (21)", WRITE),
    "new_branch": in_place(
        PARTED,
        f"{NEW_LEAF} PARTITION BY HASH (id)",
        "CREATE TABLE @_2_0 PARTITION OF @_2 FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        "INSERT INTO @ VALUES (21)",
    ),
    "first_leaf": copied(
        "CREATE TABLE @ (id int PRIMARY KEY, v int) PARTITION BY RANGE (id)",
        f"{NEW_LEAF}; INSERT INTO @ VALUES (21, 1); ALTER TABLE @ ALTER v TYPE int USING 2",
    ),
    "attach_empty": in_place_if_live(
        PARTED, f"CREATE TABLE @_2 (LIKE @); {ATTACH}", "INSERT INTO @ VALUES (21)"
    ),
    "attach_rows": copied(
        PARTED, f"CREATE TABLE @_2 (LIKE @); INSERT INTO @_2 VALUES (21); {ATTACH}", WRITE
    ),
    "attach_captured": copied(
        PARTED + "; CREATE TABLE @_2 (LIKE @ INCLUDING ALL); INSERT INTO @_2 VALUES (21)",
        ATTACH,
        WRITE,
    ),
    "detach": copied(
        PARTED, "ALTER TABLE @ DETACH PARTITION @_1", "INSERT INTO @_1 VALUES ('', 0, 0)"
    ),
    "detach_concurrently": copied(PARTED, "ALTER TABLE @ DETACH PARTITION @_1 CONCURRENTLY"),
    "reattach": copied(
        PARTED,
        "ALTER TABLE @ DETACH PARTITION @_0; UPDATE @_0 SET v = 0; "
        "ALTER TABLE @ ATTACH PARTITION @_0 FOR VALUES FROM (0) TO (10)",
    ),
    "drop_leaf": copied(PARTED, "UPDATE @ SET v = 0", "DROP TABLE @_1"),
    "truncate_leaf": copied(PARTED, "TRUNCATE @_1", WRITE),
    "truncate_root": in_place(PARTED, "TRUNCATE @; INSERT INTO @ VALUES (11)", "TRUNCATE @"),
    "unlogged_leaf": copied(
        PARTED, "ALTER TABLE @_0 SET UNLOGGED; UPDATE @ SET v = 0; ALTER TABLE @_0 SET LOGGED"
    ),
    "unlogged_at_first": copied(
        PARTED,
        NEW_LEAF.replace("TABLE", "UNLOGGED TABLE")
        + "; INSERT INTO @ VALUES (21); ALTER TABLE @_2 SET LOGGED",
    ),
    "truncate_narrow": in_place(NARROW, "TRUNCATE @", "INSERT INTO @ VALUES (2)", "TRUNCATE @"),
    "unlogged_narrow": copied(
        NARROW,
        "TRUNCATE @",
        "ALTER TABLE @_0 SET UNLOGGED; INSERT INTO @ VALUES (2); ALTER TABLE @_0 SET LOGGED",
    ),
    "vacuum_leaves": in_place(PARTED, "VACUUM FULL @", WRITE),
    "alter_root": in_place(
        PARTED,
        "ALTER TABLE @ ADD x int DEFAULT 5",
        f"{WRITE}; {NEW_LEAF}; INSERT INTO @ VALUES (21)",
        "ALTER TABLE @ DROP v; ALTER TABLE @ RENAME w TO y; ALTER TABLE @_0 RENAME TO %_9",
        WRITE,
    ),
    "keyless_leaves": copied(
        """CREATE TABLE @ (id int, v int) PARTITION BY RANGE (id);
        CREATE TABLE @_0 PARTITION OF @ FOR VALUES FROM (0) TO (10);
        ALTER TABLE @_0 REPLICA IDENTITY FULL; INSERT INTO @ VALUES (1), (1), (2)""",
        f"{NEW_LEAF}; INSERT INTO @ VALUES (21); UPDATE @ SET v = 1; "
        "ALTER TABLE @_2 REPLICA IDENTITY FULL",
        *CHURN,
    ),
}

TABLES = {
    "recreate": copied(PLAIN, WRITE, "DROP TABLE @; " + KEYLESS, WRITE),
    "swap_in": copied(
        PLAIN,
        "CREATE TABLE @_new (LIKE @ INCLUDING ALL); INSERT INTO @_new VALUES (7)",
        "ALTER TABLE @ RENAME TO %_old; ALTER TABLE @_new RENAME TO %; DELETE FROM @_old",
        WRITE,
    ),
    "there_and_back": in_place_if_live(
        PLAIN, "ALTER TABLE @ RENAME TO %_away; DELETE FROM @_away; ALTER TABLE @_away RENAME TO %"
    ),
}

CASES = ROWS | COLUMNS | TYPES | PARTITIONS | TABLES
