/* GTID sets and positions. Input: any number of a form 1 and a part in that form. */
#include "../unit/mysql/binlog/captured_events.h"
#include "mysql/position.h"
#include "properties.h"
#include "samples.h"

enum form {
    FORM_TEXT,
    FORM_BINARY,
    FORM_POSITION,
    FORM_COUNT,
};

static void require_stored(const struct position *position)
{
    struct buffer out = {0};
    position_format(position, &out);
    require_stored_position(buffer_text(&out));

    /* MariaDB's have no binary form. */
    struct gtid_set mysql = {position->gtids.origins, position->gtids.origin_count};
    struct gtid_set decoded = {0};
    struct error err;
    out.size = 0;
    gtid_set_encode(&mysql, &out);
    bool ok = gtid_set_decode(&decoded, (struct cursor){out.bytes, out.size}, &err);
    assert(ok && gtid_set_has_all(&decoded, &mysql) && gtid_set_has_all(&mysql, &decoded));
    gtid_set_free(&decoded);
    buffer_free(&out);
}

static bool take_position(struct cursor *in, struct arena *arena, struct position *out,
                          struct error *err)
{
    enum form form = (enum form)(fuzz_take_number(in, 1) % FORM_COUNT);
    if (form == FORM_POSITION)
        return position_parse(fuzz_take_text(in, arena), out, err);
    out->has_gtids = true;
    if (form == FORM_TEXT)
        return gtid_set_parse(&out->gtids, fuzz_take_text(in, arena), err);
    struct span bytes = fuzz_take_part(in, arena);
    return gtid_set_decode(&out->gtids, (struct cursor){bytes.bytes, bytes.size}, err);
}

/* MariaDB's sets are left out: two can give one number to different servers. */
static void require_union(struct position *sum, const struct position *more)
{
    struct position old = {0};
    position_copy(&old, sum);
    gtid_set_add_all(&sum->gtids, &more->gtids);
    require_stored(sum);
    if (!sum->gtids.domains.count) {
        assert(position_covers(sum, &old) && gtid_set_has_all(&sum->gtids, &more->gtids));
        assert(position_covers(&old, sum) == gtid_set_has_all(&old.gtids, &more->gtids));
    }
    position_free(&old);
}

static bool run(struct cursor in, struct arena *arena)
{
    struct position sum = {.has_gtids = true};
    struct error err = {0};
    bool ok = true;
    while (ok && in.left) {
        struct position next = {0};
        ok = take_position(&in, arena, &next, &err);
        if (ok) {
            require_stored(&next);
            assert(position_covers(&next, &next) == (next.has_gtids || next.file[0]));
            require_union(&sum, &next);
        }
        position_free(&next);
    }
    position_free(&sum);
    return ok || require_refusal(&err);
}

static void add_form(enum form form, struct span bytes)
{
    fuzz_add_number(form, 1);
    fuzz_add_part(bytes);
}

static void seed_set(struct gtid_set *set)
{
    struct position position = {true, *set, "s-1", "a; %.000002", 5000000000, {"b.1", 126, 255}};
    struct buffer out = {0};
    position_format(&position, &out);
    add_form(FORM_POSITION, buffer_span(&out));
    fuzz_seed();
    out.size = 0;
    gtid_set_format(set, &out);
    add_form(FORM_TEXT, buffer_span(&out));
    out.size = 0;
    gtid_set_encode(set, &out);
    add_form(FORM_BINARY, buffer_span(&out));
    fuzz_seed();
    buffer_free(&out);
    gtid_set_free(set);
}

static void seed(struct arena *arena)
{
    struct error err;
    const char *const events[] = {previous_gtids_plain, previous_gtids_tagged};
    for (size_t i = 0; i < COUNT_OF(events); i++) {
        struct gtid_set set = {0};
        struct event event;
        bool ok = event_parse(&(struct binlog_format){.checksums = true},
                              from_hex(arena, events[i]), &event, &err) &&
                  gtid_set_decode(&set, event.body, &err);
        assert(ok);
        seed_set(&set);
    }
    /* Those that follow a server's UUID are written without it. */
    struct texts texts = samples_strings("unit/mysql/binlog/gtid*_test.c", arena);
    for (size_t i = 0; i < texts.count; i++) {
        const char *uuid = texts.items[i][0] == ':' ? "11111111-2222-3333-4444-fffefdfc8000" : "";
        struct gtid_set set = {0};
        if (gtid_set_parse(&set, arena_printf(arena, "%s%s", uuid, texts.items[i]), &err))
            seed_set(&set);
        gtid_set_free(&set);
    }
}

FUZZ_TARGET("gtid", run, seed)
