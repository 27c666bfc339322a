#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/mem.h"
#include "mysql/binlog/charset.h"

#define BYTES(text)                               \
    {                                             \
        (const uint8_t *)(text), sizeof(text) - 1 \
    }

/* MySQL's answers for the characters below. */
static const struct {
    const char *charset;
    const char *stored;
    const char *utf8;
} answers[] = {
    /* clang-format off */
    {"latin1", "\x80", "€"},         {"latin1", "\x81", "\xc2\x81"},
    {"swe7", "[", "Ä"},              {"swe7", "\x7f", "?"},           {"swe7", "a", "a"},
    {"sjis", "\x81\x5f", "\\"},      {"sjis", "\xb1", "ｱ"},           {"sjis", "\x81\x5c", "―"},
    {"sjis", "\xfc\xfc", "?"},       {"cp932", "\x81\x5f", "＼"},
    {"ujis", "\x8e\xb1", "ｱ"},       {"ujis", "\x8f\xb0\xa1", "丂"},  {"ujis", "\xa4\xa2", "あ"},
    {"big5", "\xa4\x40", "一"},      {"euckr", "\x81\x41", "갂"},     {"gb2312", "\xb0\xa1", "啊"},
    {"gbk", "\x81\x40", "丂"},       {"gb18030", "\x81\x40", "丂"},
    {"gb18030", "\x81\x30\x81\x30", "\xc2\x80"},
    /* clang-format on */
};

/* Column values, and what MySQL 5.7 gives for CONVERT(column USING utf8mb4). */
static const struct {
    const char *charset;
    struct span stored;
    const char *utf8;
} texts[] = {
    {"ascii", BYTES("a\x80\xff"), "a??"},
    {"latin1", BYTES("more than a word \x80\x81"), "more than a word €\xc2\x81"},
    {"swe7", BYTES("[\177a"), "Ä?a"},
    {"sjis", BYTES("\\\x81\x5f\xb1\x81\x5c\xfc\xfcZ"), "\\\\ｱ―?Z"},
    {"cp932", BYTES("\x81\x5f"), "＼"},
    {"ujis", BYTES("\x8e\xb1\x8f\xb0\xa1\xa4\xa2"), "ｱ丂あ"},
    {"eucjpms", BYTES("\x8e\xa0Z"), "??Z"},
    {"big5", BYTES("\xa4\x40"), "一"},
    {"euckr", BYTES("\x81\x41"), "갂"},
    {"gb2312", BYTES("\xb0\xa1"), "啊"},
    {"gbk", BYTES("\x81\x40"), "丂"},
    {"gb18030", BYTES("\x81\x30\x81\x30\x81\x40\x94\x39\xfc\x36"), "\xc2\x80丂😀"},
    {"gb18030", BYTES("\x84\x31\xa5\x30\xe3\x32\x9a\x36"), "??"},
    {"ucs2", BYTES("\xd8\x3d\xde\x00\x00Z"), "\xed\xa0\xbd\xed\xb8\x80Z"},
    {"utf16", BYTES("\xd8\x3d\xde\x00\x00Z"), "😀Z"},
    {"utf16le", BYTES("\x3d\xd8\x00\xdeZ\x00"), "😀Z"},
    {"utf32", BYTES("\x00\x00\xd8\x00\x00\x01\xf6\x00"), "\xed\xa0\x80😀"},
    {"utf8", BYTES("é"), "é"},
};

struct server {
    unsigned lookups;
    bool away;
    struct charsets *charsets;
    struct arena arena;
    struct span out;
    struct error err;
};

static bool lookup(void *context, const char *charset, struct span prefix, struct arena *arena,
                   struct span characters[256], struct error *err)
{
    struct server *server = context;
    if (server->away)
        return error_set(err, ERROR_RETRY, "away");
    server->lookups++;
    for (size_t i = 0; i < COUNT_OF(answers); i++) {
        const char *stored = answers[i].stored;
        if (strcmp(answers[i].charset, charset) == 0 && strlen(stored) == prefix.size + 1 &&
            memcmp(stored, prefix.bytes, prefix.size) == 0)
            characters[(uint8_t)stored[prefix.size]] = (struct span){
                (uint8_t *)arena_strdup(arena, answers[i].utf8), strlen(answers[i].utf8)};
    }
    return true;
}

static int set_up(void **state)
{
    struct server *server = *state = mem_new(1, sizeof *server);
    server->charsets = charsets_new(lookup, server);
    return 0;
}

static int tear_down(void **state)
{
    struct server *server = *state;
    charsets_free(server->charsets);
    arena_free(&server->arena);
    free(server);
    return 0;
}

static bool convert(struct server *server, const char *charset, struct span in)
{
    return charset_to_utf8(charsets_find(server->charsets, charset), in, &server->arena,
                           &server->out, &server->err);
}

static void text_is_the_servers_own(void **state)
{
    struct server *server = *state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        assert_true(convert(server, texts[i].charset, texts[i].stored));
        assert_string_equal(arena_copy(&server->arena, server->out.bytes, server->out.size),
                            texts[i].utf8);
    }
}

static void cut_text_is_not_read_past_its_end(void **state)
{
    struct server *server = *state;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        for (size_t size = 1; size < texts[i].stored.size; size++) {
            uint8_t *bytes = memcpy(mem_new(size, 1), texts[i].stored.bytes, size);
            assert_true(convert(server, texts[i].charset, (struct span){bytes, size}));
            assert_true(server->out.size <= 3 * size);
            free(bytes);
        }
    }
}

static void a_page_is_asked_for_once_and_only_when_needed(void **state)
{
    struct server *server = *state;
    struct span plain = BYTES("nothing but ASCII");
    assert_true(convert(server, "sjis", plain));
    assert_ptr_equal(server->out.bytes, plain.bytes);
    assert_int_equal(server->lookups, 0);
    assert_true(convert(server, "sjis", (struct span)BYTES("\x81\x5f")));
    assert_true(convert(server, "sjis", (struct span)BYTES("\x81\x5c")));
    assert_int_equal(server->lookups, 1);
}

static void a_failed_lookup_is_tried_again(void **state)
{
    struct server *server = *state;
    server->away = true;
    assert_false(convert(server, "latin1", (struct span)BYTES("a\x80")));
    assert_int_equal(server->err.kind, ERROR_RETRY);
    server->away = false;
    assert_true(convert(server, "latin1", (struct span)BYTES("\x80")));
    assert_int_equal(server->out.size, strlen("€"));
}

static void a_character_without_an_answer_is_stale(void **state)
{
    struct server *server = *state;
    assert_false(convert(server, "latin1", (struct span)BYTES("\xe9")));
    assert_int_equal(server->err.kind, ERROR_STALE);
}

static void only_whole_spaces_are_trimmed(void **state)
{
    struct server *server = *state;
    static const struct {
        const char *charset;
        struct span text;
        size_t kept;
    } padded[] = {
        {"latin1", BYTES(" a\t  "), 3},        {"utf8mb4", BYTES("  "), 0},
        {"ucs2", BYTES("  \0 \0 "), 2},        {"utf16le", BYTES("\0  \0"), 2},
        {"utf32", BYTES("\0\1\0 \0\0\0 "), 4},
    };
    for (size_t i = 0; i < COUNT_OF(padded); i++) {
        struct charset *charset = charsets_find(server->charsets, padded[i].charset);
        assert_int_equal(charset_trim(charset, padded[i].text).size, padded[i].kept);
    }
}

static void collations_name_known_charsets(void **state)
{
    struct server *server = *state;
    for (unsigned id = 0; id < 4096; id++)
        if (charset_of_collation(id))
            assert_non_null(charsets_find(server->charsets, charset_of_collation(id)));
    assert_string_equal(charset_of_collation(33), "utf8mb3");
    assert_string_equal(charset_of_collation(323), "utf8mb4");
    assert_string_equal(charset_of_collation(1032), "latin1");
    assert_string_equal(charset_of_collation(2304), "utf8mb4");
    assert_null(charset_of_collation(0));
    assert_null(charset_of_collation(17));
    assert_null(charsets_find(server->charsets, "klingon"));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(text_is_the_servers_own),
        TEST(cut_text_is_not_read_past_its_end),
        TEST(a_page_is_asked_for_once_and_only_when_needed),
        TEST(a_failed_lookup_is_tried_again),
        TEST(a_character_without_an_answer_is_stale),
        TEST(only_whole_spaces_are_trimmed),
        TEST(collations_name_known_charsets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
