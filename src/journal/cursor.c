#include "journal/cursor.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/mem.h"
#include "base/text.h"
#include "journal/cursor_file.h"
#include "journal/guard.h"
#include "journal/seek.h"

struct journal_cursor {
    char *dir;
    char *output;
    struct folder folder;
    struct file file;
    struct place place;
    char *trouble;
    bool trouble_is_stored;
};

static bool open_journal(struct folder *folder, const char *dir, struct head *head,
                         struct error *err)
{
    if (!folder_open(folder, dir, err))
        return err->kind == ERROR_MISSING && journal_is_missing(dir, err);
    return head_read(folder, head, err);
}

static void detach(struct journal_cursor *cursor)
{
    file_close(&cursor->file);
    folder_close(&cursor->folder);
    cursor->trouble_is_stored = false;
}

static bool attach(struct journal_cursor *cursor, struct error *err)
{
    struct head head;
    if (open_journal(&cursor->folder, cursor->dir, &head, err) &&
        cursor_file_open(&cursor->file, &cursor->folder, cursor->output, O_RDWR | O_CREAT, err) &&
        file_lock(&cursor->file, err) &&
        cursor_file_read(&cursor->file, &head, &cursor->place, NULL, err))
        return true;
    detach(cursor);
    return false;
}

struct journal_cursor *journal_cursor_open(const char *dir, const char *output, struct error *err)
{
    struct journal_cursor *cursor = mem_new(1, sizeof *cursor);
    cursor->dir = mem_strdup(dir);
    cursor->output = mem_strdup(output);
    if (attach(cursor, err))
        return cursor;
    journal_cursor_close(cursor);
    return NULL;
}

void journal_cursor_close(struct journal_cursor *cursor)
{
    if (!cursor)
        return;
    detach(cursor);
    free(cursor->dir);
    free(cursor->output);
    free(cursor->trouble);
    free(cursor);
}

static bool is_attached(const struct journal_cursor *cursor)
{
    struct file_facts facts;
    struct error ignored;
    return file_is_open(&cursor->file) && file_examine(&cursor->file, &facts, &ignored) &&
           facts.links > 0 && folder_is_in_place(cursor->file.folder);
}

struct journal_reader *journal_cursor_read(struct journal_cursor *cursor, struct error *err)
{
    if (!is_attached(cursor)) {
        detach(cursor);
        if (!attach(cursor, err))
            return NULL;
    }
    struct head head;
    if (!head_read(&cursor->folder, &head, err) ||
        !cursor_file_read(&cursor->file, &head, &cursor->place, NULL, err))
        return NULL;
    struct journal_start start = {JOURNAL_FROM_SEQUENCE, (int64_t)cursor->place.delivered + 1};
    struct journal_reader *reader = journal_reader_open(cursor->dir, start, (struct span){0}, err);
    if (!reader || journal_reader_id(reader) == head.id)
        return reader;
    journal_reader_close(reader);
    error_set(err, ERROR_RETRY, "the journal in %s was replaced just now", cursor->dir);
    return NULL;
}

bool journal_cursor_moved(struct journal_cursor *cursor)
{
    return file_is_open(&cursor->file) &&
           cursor_file_last_move(&cursor->file) != cursor->place.move;
}

bool journal_cursor_store(struct journal_cursor *cursor, uint64_t delivered, struct error *err)
{
    if (!file_is_open(&cursor->file))
        return journal_is_missing(cursor->dir, err);
    cursor->place.delivered = delivered;
    return cursor_file_store(&cursor->file, cursor->place, err);
}

void journal_cursor_set_trouble(struct journal_cursor *cursor, const char *text)
{
    bool same = text_same(text, cursor->trouble);
    if ((same && cursor->trouble_is_stored) || !file_is_open(&cursor->file))
        return;
    struct error ignored; /* the output has logged it, and the next call tries again */
    mem_replace(&cursor->trouble, text);
    cursor->trouble_is_stored = cursor_file_set_trouble(&cursor->file, cursor->trouble, &ignored);
}

bool journal_cursor_peek(const char *dir, const char *output, uint64_t *delivered,
                         struct error *err)
{
    struct folder folder;
    struct head head = {.first = 1};
    struct file file = {0};
    bool ok = open_journal(&folder, dir, &head, err);
    struct place place = {.delivered = head.first - 1};
    if (ok && cursor_file_open(&file, &folder, output, O_RDONLY, err))
        ok = cursor_file_read(&file, &head, &place, NULL, err);
    else if (ok)
        ok = err->kind == ERROR_MISSING;
    *delivered = place.delivered;
    file_close(&file);
    folder_close(&folder);
    return ok;
}

/* Segments go under the guard too, so the place cannot expire between the check and the move. */
bool journal_cursor_move(const char *dir, const char *output, uint64_t journal_id,
                         uint64_t delivered, struct error *err)
{
    struct folder folder;
    struct head head = {0};
    struct file guard = {0};
    struct file file = {0};
    bool ok = open_journal(&folder, dir, &head, err) && guard_take(&guard, &folder, err) &&
              head_read(&folder, &head, err) &&
              (head.id == journal_id ||
               error_set(err, ERROR_GAP, "the journal in %s was replaced just now", dir)) &&
              (delivered + 1 >= head.first || seek_expired(&folder, &head, delivered + 1, err)) &&
              cursor_file_open(&file, &folder, output, O_RDWR | O_CREAT, err) &&
              cursor_file_move(&file, journal_id, delivered, err);
    file_close(&file);
    file_close(&guard);
    folder_close(&folder);
    return ok;
}
