#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "../../../hex.h"
#include "captured_messages.h"
#include "postgres/source/follow/pgoutput.h"

#define WHOLE_ROW                                                                         \
    "'t' '\\x00ff' '-32768' '9223372036854775807' 'NaN' '1e-300' '1.50' '0044-03-15 BC' " \
    "'infinity' '2025-01-31 09:30:00.25+00' '{\"a\": 1}' '{1,NULL}'"
#define EMPTIED_ROW "'f' n n n n n n n n n n n"
#define WHOLE_RELATION                                                                     \
    "R " WHOLE_OID " app.whole f *a:16:-1 *b:17:-1 *c:21:-1 *d:20:-1 *e:700:-1 *f:701:-1 " \
    "*g:1700:327686 *h:1082:-1 *i:1114:3 *j:1184:-1 *k:3802:-1 *l:1007:-1"

/* What the statements of capture_messages.py did. */
static const char *const meanings[] = {
    "B",
    "O elsewhere",
    "Y " MOOD_OID " app.mood",
    "R " KEYED_OID " app.Tö \"t d note:1043:13 *id:23:-1 big:25:-1 mood:" MOOD_OID ":-1",
    "I " KEYED_OID " new '' '2' n 'glad'",
    "U " KEYED_OID " new 'é' '1' u n",
    "U " KEYED_OID " key n '1' n n new 'é' '3' u n",
    "D " KEYED_OID " key n '2' n n",
    WHOLE_RELATION,
    "I " WHOLE_OID " new " WHOLE_ROW,
    "U " WHOLE_OID " old " WHOLE_ROW " new " EMPTIED_ROW,
    "D " WHOLE_OID " old " EMPTIED_ROW,
    "R " BARE_OID " app.bare d",
    "I " BARE_OID " new",
    WHOLE_RELATION,
    "R " BARE_OID " app.bare d",
    "T " WHOLE_OID " " BARE_OID,
    "M prefix transactional 'content'",
    "C",
};

static struct arena arena;
static struct pgs_decoder decoder;

static void add_tuple(struct buffer *out, const char *title, const struct pgs_tuple *tuple)
{
    if (!tuple->datums)
        return;
    buffer_printf(out, " %s", tuple->key_only ? "key" : title);
    for (size_t i = 0; i < tuple->count; i++) {
        const struct pgs_datum *datum = &tuple->datums[i];
        if (datum->kind == PGS_DATUM_TEXT)
            buffer_printf(out, " '%.*s'", (int)datum->text.size, datum->text.bytes);
        else
            buffer_printf(out, " %c", datum->kind);
    }
}

static const char *describe(const struct pgs_message *message)
{
    struct buffer out = {0};
    buffer_add_byte(&out, message->kind);
    if (message->oid)
        buffer_printf(&out, " %u", message->oid);
    if (message->schema)
        buffer_printf(&out, " %s.%s", message->schema, message->name);
    else if (message->name)
        buffer_printf(&out, " %s", message->name);
    if (message->identity)
        buffer_printf(&out, " %c", message->identity);
    for (size_t i = 0; i < message->attribute_count; i++) {
        const struct pgs_attribute *attribute = &message->attributes[i];
        buffer_printf(&out, " %s%s:%u:%d", attribute->in_identity ? "*" : "", attribute->name,
                      attribute->type_oid, attribute->typmod);
    }
    add_tuple(&out, "old", &message->before);
    add_tuple(&out, "new", &message->after);
    for (size_t i = 0; i < message->oid_count; i++)
        buffer_printf(&out, " %u", message->oids[i]);
    if (message->transactional)
        buffer_printf(&out, " transactional '%.*s'", (int)message->content.size,
                      message->content.bytes);
    const char *text = arena_strdup(&arena, buffer_text(&out));
    buffer_free(&out);
    return text;
}

static struct pgs_message decode(const char *hex)
{
    struct pgs_message message;
    struct error err;
    assert_true(pgs_decode(&decoder, from_hex(&arena, hex), &message, &err));
    return message;
}

static void assert_refused(struct span bytes)
{
    uint8_t *copy = exact_copy(bytes.bytes, bytes.size);
    struct pgs_message message;
    struct error err;
    assert_false(pgs_decode(&decoder, (struct span){copy, bytes.size}, &message, &err));
    assert_int_equal(err.kind, ERROR_DATA);
    free(copy);
}

static void each_message_says_what_was_done(void **state)
{
    assert_int_equal(COUNT_OF(captured_messages), COUNT_OF(meanings));
    for (size_t i = 0; i < COUNT_OF(meanings); i++) {
        struct pgs_message message = decode(captured_messages[i]);
        assert_string_equal(describe(&message), meanings[i]);
    }
}

static void a_transaction_has_the_servers_numbers(void **state)
{
    struct pgs_message begin = decode(captured_messages[0]);
    struct pgs_message commit = decode(captured_messages[COUNT_OF(captured_messages) - 1]);
    assert_int_equal(begin.xid, CAPTURED_XID);
    assert_int_equal(begin.time_us, 1738315800000001);
    assert_int_equal(commit.time_us, begin.time_us);
    assert_int_equal(commit.lsn, begin.lsn);
    assert_int_equal(commit.end_lsn, CAPTURED_END_LSN);
    assert_in_range(commit.lsn, CAPTURED_END_LSN - 1000, CAPTURED_END_LSN - 1);
    assert_int_equal(decode(captured_messages[1]).lsn, 0xA0000000B);
}

static void an_empty_schema_is_the_catalog(void **state)
{
    assert_string_equal(decode("590000001700696e743400").schema, "pg_catalog");
}

static void every_truncation_and_an_extra_byte_are_refused(void **state)
{
    for (size_t i = 0; i < COUNT_OF(captured_messages); i++) {
        struct span longer = from_hex(&arena, arena_printf(&arena, "%s00", captured_messages[i]));
        assert_refused(longer);
        for (size_t size = 0; size < longer.size - 1; size++)
            assert_refused((struct span){longer.bytes, size});
    }
}

static void what_version_1_lacks_is_refused(void **state)
{
    static const char *const messages[] = {
        "530000000101",                               /* a streamed transaction */
        "49000000014e0001620000000100",               /* a value in binary */
        "49000000014b00004e0000",                     /* an insert with an old key */
        "44000000014e0000",                           /* a delete with a new row */
        "55000000014b00004f00004e0000",               /* two old rows */
        "49000000014e000174ffffffff",                 /* a negative length */
        "49000000014effff",                           /* too many columns */
        "520000000161006200780000",                   /* no such replica identity */
        "520000000161006200000000",                   /* nor this */
        "54ffffffff0000000001",                       /* more tables than bytes */
        "4200000000000000017fffffffffffffff00000001", /* a time that overflows */
    };
    for (size_t i = 0; i < COUNT_OF(messages); i++)
        assert_refused(from_hex(&arena, messages[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_message_says_what_was_done),
        cmocka_unit_test(a_transaction_has_the_servers_numbers),
        cmocka_unit_test(an_empty_schema_is_the_catalog),
        cmocka_unit_test(every_truncation_and_an_extra_byte_are_refused),
        cmocka_unit_test(what_version_1_lacks_is_refused),
    };
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    pgs_decoder_free(&decoder);
    arena_free(&arena);
    return failed;
}
