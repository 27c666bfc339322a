"""Captures pgoutput's messages from a real server, with what the server says of each.

PYTHONPATH=tests python3 tests/unit/postgres/source/follow/capture_messages.py rewrites
captured_messages.h.
"""

import tempfile
import textwrap
from pathlib import Path

from lab import PgSource

SETUP = [
    "CREATE TYPE app.mood AS ENUM ('glad')",
    'CREATE TABLE app."Tö ""t" (note varchar(9), id int PRIMARY KEY, big text, mood app.mood)',
    'ALTER TABLE app."Tö ""t" ALTER big SET STORAGE EXTERNAL',
    """INSERT INTO app."Tö ""t" VALUES ('old', 1, repeat('x', 3000), NULL)""",
    "CREATE TABLE app.whole (a bool, b bytea, c int2, d int8, e float4, f float8, g numeric(5,2),"
    " h date, i timestamp(3), j timestamptz, k jsonb, l int[])",
    "ALTER TABLE app.whole REPLICA IDENTITY FULL",
    "CREATE TABLE app.bare ()",
    "CREATE PUBLICATION p FOR ALL TABLES",
    "SELECT pg_replication_origin_create('elsewhere')",
    "SELECT pg_create_logical_replication_slot('s', 'pgoutput')",
    "SELECT pg_replication_origin_session_setup('elsewhere')",
]
TRANSACTION = r"""
    SELECT pg_replication_origin_xact_setup('A/B', '2025-01-31 09:30:00.000001+00');
    INSERT INTO app."Tö ""t" VALUES ('', 2, NULL, 'glad');
    UPDATE app."Tö ""t" SET note = 'é' WHERE id = 1;
    UPDATE app."Tö ""t" SET id = 3 WHERE id = 1;
    DELETE FROM app."Tö ""t" WHERE id = 2;
    INSERT INTO app.whole VALUES (true, '\x00ff', -32768, 9223372036854775807, 'NaN', 1e-300, 1.5,
        '0044-03-15 BC', 'infinity', '2025-01-31 09:30:00.25+00', '{"a": 1}', '{1,NULL}');
    UPDATE app.whole SET (a, b, c, d, e, f, g, h, i, j, k, l) =
        (false, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    DELETE FROM app.whole;
    INSERT INTO app.bare DEFAULT VALUES;
    TRUNCATE app.whole, app.bare;
    SELECT pg_logical_emit_message(true, 'prefix', 'content')"""
MESSAGES = """
    SELECT encode(data, 'hex'), lsn - '0/0', xid FROM pg_logical_slot_get_binary_changes(
        's', NULL, NULL, 'proto_version', '1', 'publication_names', 'p', 'messages', 'true')"""
OIDS = {
    "MOOD": "'app.mood'::regtype",
    "KEYED": """'app."Tö ""t"'::regclass""",
    "WHOLE": "'app.whole'::regclass",
    "BARE": "'app.bare'::regclass",
}


def header(source: PgSource) -> str:
    source.sql(*SETUP, TRANSACTION)
    messages = source.sql(MESSAGES)
    lines = [f"/* Written by capture_messages.py, from PostgreSQL {source.version[0]}. */"]
    lines += ["#pragma once", ""]
    for name, oid in OIDS.items():
        lines.append(f'#define {name}_OID "{source.value(f"SELECT {oid}::oid")}"')
    _, end_lsn, xid = messages[-1]
    lines += [f"#define CAPTURED_XID {xid}", f"#define CAPTURED_END_LSN {end_lsn}", ""]
    lines.append("static const char *const captured_messages[] = {")
    for text, *_ in messages:
        lines.append("\n".join(f'    "{part}"' for part in textwrap.wrap(text, 92)) + ",")
    return "\n".join([*lines, "};", ""])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        server = PgSource(Path(folder, "source"), None, [])
        try:
            Path(__file__).with_name("captured_messages.h").write_text(header(server))
        finally:
            server.stop()
