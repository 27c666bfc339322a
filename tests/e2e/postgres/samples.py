"""Tables and changes on which the formats are compared with the programs that they follow."""

# Each type, with a low, a high and an everyday value.
TYPES = {
    "bool": ("f", "t", "t"),
    "int2": ("-32768", "32767", "0"),
    "int4": ("-2147483648", "2147483647", "1"),
    "int8": ("-9223372036854775808", "9223372036854775807", "1"),
    "oid": ("0", "4294967295", "1"),
    "numeric(10,2)": ("-1.28", "NaN", "12.5"),
    "numeric": ("-0.001", "9" * 40 + "00.0", "12.50"),
    "money": ("-1234.5", "92233720368547758.07", "0"),
    "float4": ("-0.5", "1e7", "NaN"),
    "float8": ("-1.7976931348623157e308", "Infinity", "0.1"),
    "text": ("", '🌊"\\\n\x01/', "é "),
    "varchar(9)": ("", "abc", "a "),
    "char(3)": ("", "abc", "a"),
    "bytea": ("", "\\xffffffff", "\\x0100"),
    "bit(1)": ("0", "1", "1"),
    "bit(12)": ("0" * 12, "1" * 12, "000100000010"),
    "varbit": ("0", "1" * 70, "101"),
    "date": ("-infinity", "infinity", "2024-02-29"),
    "timestamp": ("-infinity", "infinity", "1969-12-31 23:59:59.000001"),
    "timestamp(0)": ("-infinity", "infinity", "2025-01-31 09:30"),
    "timestamp(3)": ("0044-03-15 BC", "9999-12-31", "2025-01-31 09:30:00.12"),
    "timestamptz": ("-infinity", "infinity", "2025-01-31 09:30:00.12+02"),
    "timestamptz(0)": ("1900-01-01 00:00Z", "9999-12-31 23:59:59Z", "2025-01-31 09:30Z"),
    "time": ("00:00", "23:59:59.999999", "09:30"),
    "time(3)": ("00:00", "23:59:59.999", "09:30:00.5"),
    "timetz": ("00:00+05:30", "23:59:59.999999-01", "09:30:00.5Z"),
    "interval": ("-1 year -2 mons 3 days -04:05:06.5", "100 years", "0"),
    "uuid": ("0" * 32, "f" * 32, "12345678" * 4),
    "json": ("null", '{"a":  1}', '"text"'),
    "jsonb": ("null", '{"a":  [1, 2.50]}', '"text"'),
    "xml": ("a", "<a>b</a>", "<a/>"),
    "inet": ("::1", "10.0.0.0/8", "10.0.0.1"),
    "int4range": ("empty", "(,)", "[1,5]"),
    "point": ("(0,0)", "(1.5,-2.5)", "(0.1,3)"),
    "app.mood": ("sad", "so so", "sad"),
    "public.price": ("-1.5", "999.99", "0"),
    "int4[]": ("{}", "{1,NULL,-3}", "{0}"),
    "text[]": ("{}", '{"a,b","NULL",NULL,"\\"\\\\",""}', "{é}"),
    "numeric(5,1)[]": ("{}", "{-1.5,NULL}", "{0}"),
    "bool[]": ("{}", "{t,f}", "{t}"),
    "float8[]": ("{}", "{0.1,-3}", "{0}"),
    "date[]": ("{}", "{2024-02-29}", "{1969-12-31}"),
    "timestamp[]": ("{}", '{"2025-01-31 09:30:00.12"}', "{NULL}"),
    "timestamptz[]": ("{}", '{"2025-01-31 09:30:00.12Z"}', "{NULL}"),
    "uuid[]": ("{}", "{" + "f" * 32 + "}", "{NULL}"),
    "app.mood[]": ("{}", '{sad,"so so"}', "{sad}"),
}
TABLES = [
    "CREATE TYPE app.mood AS ENUM ('sad', 'so so')",
    "CREATE DOMAIN public.price AS numeric(5,2)",
    "CREATE TABLE app.types (id int PRIMARY KEY, "
    + ", ".join(f'"{name}" {name}' for name in TYPES)
    + ")",
    "CREATE TABLE app.pair (a int, b text, c numeric(3,1), PRIMARY KEY (c, a))",
    "CREATE TABLE app.keyless (n int, note text)",
    "CREATE TABLE app.old_rows (id int PRIMARY KEY, n int, note text)",
    "CREATE TABLE app.toasted (id int PRIMARY KEY, n int NOT NULL, big text, list text[])",
    "ALTER TABLE app.keyless REPLICA IDENTITY FULL",
    "ALTER TABLE app.old_rows REPLICA IDENTITY FULL",
    "ALTER TABLE app.toasted ALTER big SET STORAGE EXTERNAL, ALTER list SET STORAGE EXTERNAL",
]


def fill(first):
    """Rows of each table, with keys from `first` on."""
    rows = [[f"'{text}'" for text in row] for row in zip(*TYPES.values(), strict=True)]
    rows.append(["NULL"] * len(TYPES))
    big = "repeat('x', 3000)"
    return [
        *(f"INSERT INTO app.types VALUES ({first + n}, {','.join(r)})" for n, r in enumerate(rows)),
        f"INSERT INTO app.pair VALUES ({first}, 'x', 1.5)",
        f"INSERT INTO app.keyless VALUES ({first}, NULL)",
        f"INSERT INTO app.old_rows VALUES ({first}, 0, NULL)",
        f"INSERT INTO app.toasted VALUES ({first}, 0, {big}, ARRAY[{big}])",
    ]


def changes():
    """To follow fill(1). The only update of app.pair changes its key."""
    return [
        "; ".join(fill(11)),
        "UPDATE app.types SET int4 = 7 WHERE id = 2",
        "DELETE FROM app.types WHERE id = 3",
        "UPDATE app.pair SET a = 2 WHERE a = 1",
        "UPDATE app.keyless SET n = 2 WHERE n = 1; DELETE FROM app.keyless WHERE n = 2",
        "UPDATE app.old_rows SET n = 2; DELETE FROM app.old_rows WHERE id = 1",
        "UPDATE app.toasted SET n = 1; DELETE FROM app.toasted WHERE id = 1",
    ]
