/* DDL shares its transaction with rows, and the connection may break between them. The listener
 * then forgets that transaction's records, though the registry has moved on. So each notice is kept
 * until its commit, to be told again. An ALTER that was lost so becomes a copy. */
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "postgres/source/cell.h"
#include "postgres/source/follow/private.h"

#define INTERRUPTED "the connection broke in the transaction that altered it"

struct notice {
    enum record_kind kind;
    uint64_t epoch;
    uint32_t oid;
    char *db; /* for a RECORD_ALTER, as it was before */
    char *name;
    char *text;
};

static struct notice *notice_at(const struct buffer *notices, size_t index)
{
    return index < notices->size / sizeof(struct notice)
               ? (struct notice *)(void *)notices->bytes + index
               : NULL;
}

static void add_notice(struct buffer *notices, const struct record *record, uint32_t oid)
{
    struct notice notice = {
        .kind = record->kind,
        .epoch = record->epoch,
        .oid = oid,
        .db = mem_strdup(record->name.db),
        .name = mem_strdup(record->name.table),
        .text = mem_strdup(record->text),
    };
    buffer_add(notices, &notice, sizeof notice);
}

static struct record record_of(const struct notice *notice)
{
    return (struct record){
        .kind = notice->kind,
        .epoch = notice->epoch,
        .name = {notice->db, notice->name},
        .text = notice->text,
    };
}

void pgs_notices_clear(struct buffer *notices)
{
    struct notice *notice;
    for (size_t i = 0; (notice = notice_at(notices, i)); i++) {
        free(notice->db);
        free(notice->name);
        free(notice->text);
    }
    buffer_free(notices);
}

static bool looks_alike(const struct column *a, const struct column *b)
{
    return strcmp(a->name, b->name) == 0 && a->type == b->type && a->precision == b->precision &&
           a->scale == b->scale && a->length == b->length && a->nullable == b->nullable &&
           (a->type != TYPE_NATIVE || strcmp(a->native_type, b->native_type) == 0);
}

/* Fills in the record's kind, origins and values. Fails if a value cannot be read. */
static bool describe(struct pgs_follow *follow, const struct pgs_tracked *tracked,
                     const struct pgs_table *to, struct record *record, struct error *err)
{
    const struct pgs_table *from = tracked->table;
    size_t count = to->schema->column_count;
    size_t *origins = arena_new(&follow->scratch, count, sizeof *origins);
    struct value *fills = arena_new(&follow->scratch, count, sizeof *fills);
    bool alike = count == from->schema->column_count &&
                 table_name_equal(from->schema->name, to->schema->name);
    for (size_t i = 0; i < count; i++) {
        const struct column *column = &to->schema->columns[i];
        size_t origin = pgs_find_attnum(from, to->columns[i].attnum);
        origins[i] = origin == PGS_NOWHERE ? ORIGIN_NONE : origin;
        alike = alike && origin == i && looks_alike(&from->schema->columns[i], column);
        if (origin != PGS_NOWHERE)
            continue;
        const char *fill = pgs_fill_text(from, tracked->ahead,
                                         pgs_find_attnum(tracked->ahead, to->columns[i].attnum));
        if (fill && !pgs_cell_decode(column, text_span(fill), &follow->scratch, &fills[i], err))
            return false;
    }
    record->kind = alike ? RECORD_REVISE : RECORD_ALTER;
    record->origins = origins;
    record->after = fills;
    record->value_count = count;
    return true;
}

/* The stored definition must not fall behind: it would lack a partition whose rows were applied. */
static bool revise_again(struct pgs_follow *follow, const struct notice *notice, struct error *err)
{
    const struct pgs_tracked *tracked = pgs_tracked_find(follow, notice->oid);
    if (!tracked || tracked->epoch != notice->epoch)
        return true;
    struct record record = record_of(notice);
    record.schema = tracked->table->schema;
    return describe(follow, tracked, tracked->table, &record, err) &&
           pgs_generator_pass(follow->generator, &record, err);
}

bool pgs_notices_flush(struct pgs_follow *follow, struct error *err)
{
    if (!pgs_generator_flush(follow->generator, err))
        return false;
    size_t first = follow->told.size / sizeof(struct notice);
    buffer_add(&follow->told, follow->owed.bytes, follow->owed.size);
    follow->owed.size = 0;
    const struct notice *notice;
    for (size_t i = first; (notice = notice_at(&follow->told, i)); i++) {
        struct record record = record_of(notice);
        if (record.kind == RECORD_REVISE ? !revise_again(follow, notice, err)
                                         : !pgs_generator_pass(follow->generator, &record, err))
            return false;
    }
    return true;
}

void pgs_notices_owe_again(struct pgs_follow *follow)
{
    struct buffer later = follow->owed;
    follow->owed = (struct buffer){0};
    const struct notice *notice;
    for (size_t i = 0; (notice = notice_at(&follow->told, i)); i++) {
        struct record record = record_of(notice);
        struct pgs_tracked *tracked = pgs_tracked_find(follow, notice->oid);
        bool altered = record.kind == RECORD_ALTER;
        if (altered) {
            bool stays = tracked && table_name_equal(record.name, pgs_tracked_name(tracked));
            record.kind = stays ? RECORD_RECOPY : RECORD_DROP;
            record.text = INTERRUPTED;
        }
        add_notice(&follow->owed, &record, notice->oid);
        if (altered && tracked && tracked->epoch == record.epoch)
            pgs_notice_lose(follow, tracked, INTERRUPTED);
    }
    buffer_add(&follow->owed, later.bytes, later.size);
    buffer_free(&later);
    pgs_notices_clear(&follow->told);
}

void pgs_notice_touch(struct pgs_follow *follow, struct table_name name)
{
    add_notice(&follow->owed, &(struct record){.kind = RECORD_TOUCH, .name = name}, 0);
}

void pgs_notice_end(struct pgs_follow *follow, struct pgs_tracked *tracked, enum record_kind kind,
                    const char *reason)
{
    struct record record = {
        .kind = kind, .epoch = tracked->epoch, .name = pgs_tracked_name(tracked), .text = reason};
    add_notice(&follow->owed, &record, tracked->oid);
    pgs_tracked_set(follow, tracked, tracked->table, 0);
}

/* A new name is left to the next look, which knows whether it is wanted. */
void pgs_notice_lose(struct pgs_follow *follow, struct pgs_tracked *tracked, const char *reason)
{
    struct pgs_table *ahead = tracked->ahead;
    pgs_notice_end(follow, tracked, RECORD_RECOPY, reason);
    if (!ahead)
        return;
    pgs_tracked_rename(follow, tracked, ahead, pgs_tracked_name(tracked));
    pgs_tracked_set(follow, tracked, ahead, 0);
    tracked->ahead = NULL;
    pgs_tracked_drop_ahead(tracked);
}

bool pgs_notice_alter(struct pgs_follow *follow, struct pgs_tracked *tracked,
                      struct pgs_table *table, struct error *err)
{
    struct record record = {
        .epoch = tracked->epoch, .name = tracked->table->schema->name, .schema = table->schema};
    bool whole = table == tracked->ahead;
    bool differs = !schema_equal(table->schema, tracked->table->schema);
    struct error unread;
    arena_reset(&follow->scratch);
    bool ok = !differs || pgs_notices_flush(follow, err);
    /* The generator may have given the table up just now. */
    bool due = ok && differs && tracked->epoch;
    if (due && !describe(follow, tracked, table, &record, &unread)) {
        pgs_notice_lose(follow, tracked, unread.message);
        due = false;
    }
    if (!due) {
        if (!whole)
            pgs_table_free(table);
        return ok;
    }
    add_notice(&follow->told, &record, tracked->oid);
    pgs_tracked_rename(follow, tracked, table, table->schema->name);
    ok = pgs_generator_pass(follow->generator, &record, err);
    pgs_tracked_set(follow, tracked, table, tracked->epoch);
    if (whole)
        tracked->ahead = NULL;
    if (whole || schema_equal(table->schema, tracked->ahead->schema))
        pgs_tracked_drop_ahead(tracked);
    else
        tracked->verdict = pgs_judge(table, tracked->ahead, tracked->truncated_by);
    return ok;
}
