/* A journal in a temporary folder, of a table (id, note) whose event N has id N and version 10 N.
 */
#pragma once

#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/log.h"
#include "base/mem.h"
#include "journal/cursor.h"
#include "journal/journal.h"
#include "journal/segment.h"

#define NO_MARK ((struct span){0})
#define RIG_TEST(name) cmocka_unit_test_setup_teardown(name, rig_up, rig_down)
#define assert_ok(call)                      \
    do {                                     \
        if (!(call))                         \
            fail_msg("%s", rig.err.message); \
    } while (0)
#define assert_refused(call, error_kind, words)                              \
    do {                                                                     \
        assert_false(call);                                                  \
        if (rig.err.kind != (error_kind) || !strstr(rig.err.message, words)) \
            fail_msg("kind %d: %s", rig.err.kind, rig.err.message);          \
    } while (0)

static struct rig {
    char *dir;
    struct journal_options options;
    struct journal *journal;
    const struct journal_ops *ops;
    struct journal_writer *writer;
    struct buffer mark;
    struct schema *schema;
    struct arena arena;
    struct error err;
} rig;

static inline int rig_up(void **state)
{
    static const char *const outputs[] = {"slow", "fast"};
    static struct column columns[] = {{"id", TYPE_INT64}, {"note", TYPE_TEXT}};
    static size_t key[] = {0};
    log_set_level(LOG_LEVEL_ERROR);
    rig = (struct rig){.schema = schema_new((struct table_name){"shop", "t"})};
    rig.dir = mem_printf("%s/tailrace-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    rig.options = (struct journal_options){rig.dir, "shop", 1 << 30, 3600000, outputs, 0};
    rig.schema->columns = columns;
    rig.schema->column_count = 2;
    rig.schema->key = key;
    rig.schema->key_count = 1;
    return mkdtemp(rig.dir) ? 0 : -1;
}

static inline void stop_writer(void)
{
    if (!rig.journal)
        return;
    rig.ops->close(rig.writer);
    rig.ops->free(rig.journal);
    rig.journal = NULL;
}

/* Also proves that journal_remove knows every name. */
static inline int rig_down(void **state)
{
    stop_writer();
    bool ok = journal_remove(rig.dir, "shop", &rig.err) && rmdir(rig.dir) == 0;
    free(rig.dir);
    buffer_free(&rig.mark);
    schema_release(rig.schema);
    arena_free(&rig.arena);
    return ok ? 0 : -1;
}

static inline bool restart(bool give_up)
{
    stop_writer();
    rig.journal = journal_new(&rig.options);
    rig.ops = rig.journal->ops;
    rig.writer = rig.ops->open(rig.journal, buffer_span(&rig.mark), give_up, &rig.err);
    return rig.writer != NULL;
}

static inline void make_row(int64_t id, struct value row[2])
{
    static char note[101];
    snprintf(note, sizeof note, "note-%06d-%088d", (int)id, 0);
    row[0] = value_int(id);
    row[1] = value_bytes(note, sizeof note - 1);
}

static inline bool try_append(int64_t from, int64_t to)
{
    for (int64_t id = from; id <= to; id++) {
        struct value row[2];
        make_row(id, row);
        struct event event = {.op = EVENT_INSERT,
                              .version = 10 * id,
                              .transaction = id / 3,
                              .committed_us = 1000 * id,
                              .schema = rig.schema,
                              .after = row};
        if (!rig.ops->append(rig.writer, &event, (struct span){0}, &rig.err))
            return false;
    }
    return true;
}

static inline void append(int64_t from, int64_t to)
{
    assert_ok(try_append(from, to));
}

static inline struct journal_state commit(void)
{
    struct journal_state state = {0};
    assert_ok(rig.ops->sync(rig.writer, "here", &rig.mark, &rig.err));
    assert_ok(rig.ops->confirm(rig.writer, buffer_span(&rig.mark), &rig.err));
    assert_ok(journal_state_unpack(buffer_span(&rig.mark), &rig.arena, &state, &rig.err));
    return state;
}

static inline struct journal_reader *open_at(enum journal_from from, int64_t value)
{
    return journal_reader_open(rig.dir, (struct journal_start){from, value}, NO_MARK, &rig.err);
}

/* The ids that are left to read, as "1-3 5-5", and "!" if a failure ends them. */
static inline const char *ids_of(struct journal_reader *reader)
{
    const char *text = "";
    const struct event *event = NULL;
    int64_t first = 0;
    int64_t last = 0;
    bool ok = reader != NULL;
    for (bool more = ok; more;) {
        ok = journal_read(reader, &event, &rig.err);
        more = ok && event;
        int64_t id = more ? event_row(event)[0].integer : 0;
        if (first && id != last + 1) {
            text = arena_printf(&rig.arena, "%s%s%d-%d", text, *text ? " " : "", (int)first,
                                (int)last);
            first = 0;
        }
        first = first ? first : id;
        last = id;
    }
    return ok ? text : arena_printf(&rig.arena, "%s!", text);
}

static inline const char *ids_closing(struct journal_reader *reader)
{
    const char *text = ids_of(reader);
    journal_reader_close(reader);
    return text;
}

static inline const char *all_ids(void)
{
    return ids_closing(open_at(JOURNAL_FROM_START, 0));
}

static inline const char *path_of(const char *name)
{
    return arena_printf(&rig.arena, "%s/%s", rig.dir, name);
}

static inline const char *segment_path(uint64_t first)
{
    return path_of(segment_name(first).text);
}

static inline struct stat stat_of(const char *path)
{
    struct stat facts;
    assert_int_equal(stat(path, &facts), 0);
    return facts;
}

static inline void flip(const char *path, off_t offset)
{
    uint8_t byte = 0;
    int fd = open(path, O_RDWR);
    assert_true(pread(fd, &byte, 1, offset) >= 0);
    byte ^= 0x55;
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

static inline void deliver(const char *output, uint64_t sequence)
{
    struct journal_cursor *cursor = journal_cursor_open(rig.dir, output, &rig.err);
    assert_ok(cursor && journal_cursor_store(cursor, sequence, &rig.err));
    journal_cursor_close(cursor);
}

static inline void stage(uint64_t epoch, uint64_t number, int64_t from, int64_t to)
{
    struct journal_stage *range =
        rig.ops->stage_open(rig.journal, epoch, number, rig.schema, &rig.err);
    assert_ok(range);
    for (int64_t id = from; id <= to; id++) {
        struct value row[2];
        make_row(id, row);
        assert_ok(rig.ops->stage_row(range, row, &rig.err));
    }
    assert_ok(rig.ops->stage_end(range, &rig.err));
}

static inline bool adopt(uint64_t epoch, staged_editor *edit)
{
    struct provenance from = {"mysql", "uuid:1-9", "", "", 0, 0};
    struct event pattern = {
        .version = 5, .transaction = 5, .provenance = &from, .schema = rig.schema};
    uint64_t next = 0;
    for (bool done = false; !done;)
        if (!rig.ops->adopt(rig.writer, epoch, &pattern, edit, NULL, &next, &done, &rig.err))
            return false;
    return true;
}
