/* Reconciles the folder with the checkpoint's mark, when a writer opens. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/log.h"
#include "journal/cursor_file.h"
#include "journal/guard.h"
#include "journal/writer.h"

struct recovery {
    struct journal_writer *writer;
    struct arena arena;
    bool has_mark;
    struct head marked;
    struct journal_state state; /* the mark's */
    uint64_t *segments;
    size_t segment_count;
    bool skips_lost; /* the journal goes on after events that are gone, and were delivered */
};

static bool truncate_segment(const struct folder *folder, const struct journal_end *end,
                             struct error *err)
{
    struct file file;
    struct file_facts facts;
    bool ok = file_open(&file, folder, segment_name(end->segment).text, O_WRONLY, err) &&
              file_examine(&file, &facts, err);
    if (ok && facts.size > end->offset)
        ok = (ftruncate(file.fd, (off_t)end->offset) == 0 || file_fail(&file, "cut", err)) &&
             file_sync(&file, err);
    file_close(&file);
    return ok;
}

bool writer_cut(struct journal_writer *writer, const struct journal_end *end, struct error *err)
{
    const struct folder *folder = &writer->folder;
    uint64_t *firsts = NULL;
    size_t count = 0;
    arena_reset(&writer->arena);
    bool ok = segment_list(folder, &writer->arena, &firsts, &count, err);
    for (size_t i = 0; ok && i < count; i++) {
        if (firsts[i] < writer->head.first || firsts[i] > end->last)
            ok = folder_unlink(folder, segment_name(firsts[i]).text, err);
        else if (firsts[i] == end->segment)
            ok = truncate_segment(folder, end, err);
    }
    return ok && folder_sync(folder, err);
}

static bool refuse(struct error *err)
{
    err->kind = ERROR_GAP;
    return error_hint(err,
                      "Put the journal's folder back, or point journal.dir at it. To give its "
                      "events up and copy every table again, run `tailrace resnapshot --all`.");
}

/* The first output that has passed this sequence neither by its cursor nor by the mark; or NULL. */
static const char *find_lagging(const struct recovery *recovery, uint64_t sequence)
{
    const struct journal_writer *writer = recovery->writer;
    for (size_t i = 0; i < writer->options->output_count; i++) {
        const char *name = writer->options->outputs[i];
        struct place place;
        struct error ignored;
        bool is_stored = false;
        bool passed =
            file_is_open(&writer->cursors[i]) &&
            cursor_file_read(&writer->cursors[i], &writer->head, &place, &is_stored, &ignored) &&
            is_stored && place.delivered >= sequence;
        for (size_t j = 0; j < recovery->state.output_count; j++)
            passed |= strcmp(recovery->state.outputs[j].name, name) == 0 &&
                      recovery->state.outputs[j].delivered >= sequence;
        if (!passed)
            return name;
    }
    return NULL;
}

/* `err` says what is missing, which ends at this sequence. */
static bool check_delivered(const struct recovery *recovery, uint64_t sequence, struct error *err)
{
    const char *lagging = find_lagging(recovery, sequence);
    if (!lagging)
        return true;
    error_detail(err, "Output \"%s\" has not delivered those events.", lagging);
    return refuse(err);
}

/* With no outputs, nobody knows how far those who use `tail` have got. */
static bool check_end_delivered(const struct recovery *recovery, uint64_t last, struct error *err)
{
    return recovery->writer->options->output_count ? check_delivered(recovery, last, err)
                                                   : refuse(err);
}

static void note_harmless_loss(struct error *err)
{
    error_detail(err, "No output still needs those events.");
    log_failure(LOG_LEVEL_WARN, NULL, err);
}

static bool check_end(struct recovery *recovery, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    struct head *head = &writer->head;
    const char *dir = writer->folder.path;
    struct file_name name = segment_name(head->end.segment);
    struct segment_header header;
    struct file_facts facts;
    if (head->first > head->end.last)
        return true;
    if (!segment_examine(&writer->folder, head->end.segment, &header, &facts, err)) {
        if (err->kind == ERROR_MISSING)
            error_set(err, ERROR_GAP, "the journal in %s is missing: it should end in %s", dir,
                      name.text);
        else if (err->kind != ERROR_DATA)
            return false;
    } else if (header.journal_id != head->id || header.made_us != head->end.segment_us) {
        error_set(err, ERROR_GAP, "the journal file %s/%s is not the one that the checkpoint names",
                  dir, name.text);
    } else if (facts.size < head->end.offset) {
        error_set(err, ERROR_GAP,
                  "the journal file %s/%s is cut short at offset %" PRIu64 " of %" PRIu64, dir,
                  name.text, facts.size, head->end.offset);
    } else {
        return true;
    }
    if (!check_end_delivered(recovery, head->end.last, err))
        return false;
    note_harmless_loss(err);
    head->first = head->end.last + 1;
    head->end.segment = 0;
    recovery->skips_lost = true;
    return true;
}

/* Lists the segments, and finds those that are missing before the last. Damage inside one is for
 * its readers to report. */
static bool take_stock(struct recovery *recovery, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    struct head *head = &writer->head;
    uint64_t previous = 0;
    uint64_t size = 0;
    for (size_t i = 0; i < recovery->segment_count; i++) {
        uint64_t first = recovery->segments[i];
        struct segment_header header;
        struct file_facts facts;
        if (first < head->first || first > head->end.last)
            continue;
        bool known = segment_examine(&writer->folder, first, &header, &facts, err);
        if (!known && err->kind != ERROR_DATA)
            return false;
        if (previous ? known && (header.before.segment != previous || header.before.offset > size)
                     : first != head->first) {
            error_set(err, ERROR_GAP,
                      "the journal in %s lacks events before number %" PRIu64
                      ": %s is missing or cut short",
                      writer->folder.path, first,
                      segment_name(known ? header.before.segment : head->first).text);
            if (!check_delivered(recovery, first - 1, err))
                return false;
            note_harmless_loss(err);
        }
        int64_t made_us = known ? header.made_us : facts.written_us;
        if (!previous)
            head->first = first;
        else if (writer->kept[writer->kept_count - 1].last_written_us > made_us)
            writer->kept[writer->kept_count - 1].last_written_us = made_us;
        writer_keep(writer, (struct kept){{first, writer->bytes, made_us}, facts.written_us});
        previous = first;
        size = first == head->end.segment ? head->end.offset : facts.size;
        writer->bytes += size;
    }
    return true;
}

static bool start_anew(struct recovery *recovery, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    int64_t version = writer->head.end.version;
    if (recovery->marked.end.version > version)
        version = recovery->marked.end.version;
    writer->head = (struct head){.first = 1, .end.version = version};
    writer->kept_count = 0;
    writer->bytes = 0;
    recovery->skips_lost = false;
    recovery->state.output_count = 0;
    return getrandom(&writer->head.id, sizeof writer->head.id, 0) == sizeof writer->head.id ||
           folder_fail(&writer->folder, "choose an id for", "", err);
}

static bool choose_head(struct recovery *recovery, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    struct head *head = &writer->head;
    const struct head *marked = &recovery->marked;
    if (!head_read(&writer->folder, head, err)) {
        if (err->kind != ERROR_MISSING && err->kind != ERROR_DATA)
            return false;
        *head = *marked;
        if (recovery->has_mark)
            return true;
        if (!recovery->segment_count)
            return start_anew(recovery, err);
        error_set(err, ERROR_GAP, "the journal in %s has lost its file \"" FILE_HEAD "\"",
                  writer->folder.path);
        return refuse(err);
    }
    if (!recovery->has_mark)
        return true;
    if (head->id != marked->id && head->end.last > 0) {
        error_set(err, ERROR_GAP, "the journal in %s is not the one that the checkpoint names",
                  writer->folder.path);
        return refuse(err);
    }
    if (head->id != marked->id) {
        *head = *marked;
    } else if (marked->end.last >= head->end.last) {
        head->end = marked->end;
        head->first = marked->first > head->first ? marked->first : head->first;
    } else {
        /* Those events may have been read, so their ids must not go to others. */
        log_warn("the checkpoint is older than the journal in %s, as after a restore: the changes "
                 "since then will be in the journal twice",
                 writer->folder.path);
    }
    return true;
}

/* Gives each output a cursor within the journal, and remembers how old its backlog is. */
static bool settle_outputs(const struct recovery *recovery, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    const struct head *head = &writer->head;
    for (size_t i = 0; i < writer->options->output_count; i++) {
        struct place place;
        if (!cursor_file_mend(&writer->cursors[i], err) ||
            !cursor_file_read(&writer->cursors[i], head, &place, NULL, err))
            return false;
        if ((place.delivered > head->end.last ||
             (recovery->skips_lost && place.delivered < head->end.last)) &&
            !cursor_file_move(&writer->cursors[i], head->id, head->end.last, err))
            return false;
    }
    for (size_t i = 0; i < recovery->state.output_count; i++) {
        const struct output_state *output = &recovery->state.outputs[i];
        if (output->pending_events && output->pending_bytes <= writer->bytes)
            backlog_add(&writer->backlog,
                        (struct waypoint){output->delivered + 1,
                                          writer->bytes - output->pending_bytes,
                                          output->pending_since_us},
                        NULL, 0);
    }
    return true;
}

static bool recover(struct recovery *recovery, bool give_up, struct error *err)
{
    struct journal_writer *writer = recovery->writer;
    if (!segment_list(&writer->folder, &recovery->arena, &recovery->segments,
                      &recovery->segment_count, err))
        return false;
    if (!choose_head(recovery, err) || !check_end(recovery, err) || !take_stock(recovery, err)) {
        if (err->kind != ERROR_GAP || !give_up)
            return false;
        log_warn("%s; starting a new journal", err->message);
        if (!start_anew(recovery, err))
            return false;
    }
    writer->end = writer->synced = writer->head.end;
    writer->synced_bytes = writer->bytes;
    return head_write(&writer->head_file, &writer->head, err) &&
           file_sync(&writer->head_file, err) && writer_cut(writer, &writer->end, err) &&
           settle_outputs(recovery, err);
}

static bool read_mark(struct recovery *recovery, struct span mark, struct error *err)
{
    recovery->has_mark = mark.size > 0;
    return !mark.size || (mark_unpack(mark, &recovery->marked, err) &&
                          journal_state_unpack(mark, &recovery->arena, &recovery->state, err));
}

/* `mv` and `cp -r` would put the real folder inside a new one. */
bool writer_check_folder(struct journal_writer *writer, struct span mark, struct error *err)
{
    const char *dir = writer->options->dir;
    if (!mark.size || access(dir, F_OK) == 0 || errno != ENOENT)
        return true;
    struct recovery recovery = {.writer = writer};
    const struct head *marked = &recovery.marked;
    bool ok = read_mark(&recovery, mark, err);
    if (ok && marked->first <= marked->end.last) {
        error_set(err, ERROR_GAP, "the journal in %s is missing: there is no such folder", dir);
        ok = check_end_delivered(&recovery, marked->end.last, err);
    }
    arena_free(&recovery.arena);
    return ok;
}

bool writer_recover(struct journal_writer *writer, struct span mark, bool give_up,
                    struct error *err)
{
    struct recovery recovery = {.writer = writer};
    struct file guard = {0};
    bool ok = read_mark(&recovery, mark, err) && guard_take(&guard, &writer->folder, err) &&
              recover(&recovery, give_up, err);
    file_close(&guard);
    arena_free(&recovery.arena);
    return ok;
}
