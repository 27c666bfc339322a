#include "journal/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/mem.h"
#include "journal/cursor_file.h"
#include "journal/guard.h"
#include "journal/stage.h"

enum {
    OWNER_MAX_BYTES = 256,
};

static void journal_free(struct journal *journal)
{
    struct store *store = (struct store *)journal;
    if (store)
        arena_free(&store->arena);
    free(store);
}

static const struct journal_ops ops = {
    .free = journal_free,
    .open = writer_open,
    .close = writer_close,
    .has_failed = writer_has_failed,
    .append = writer_append,
    .sync = writer_sync,
    .confirm = writer_confirm,
    .rollback = writer_rollback,
    .make_room = writer_make_room,
    .stage_resume = stage_resume,
    .stage_open = stage_open,
    .stage_row = stage_row,
    .stage_end = stage_end,
    .stage_abandon = stage_abandon,
    .stage_finish = stage_finish,
    .adopt = stage_adopt,
    .sweep = stage_sweep,
};

struct journal *journal_new(const struct journal_options *options)
{
    struct store *store = mem_new(1, sizeof *store);
    struct arena *arena = &store->arena;
    const char **outputs = (const char **)arena_new(arena, options->output_count, sizeof(char *));
    for (size_t i = 0; i < options->output_count; i++)
        outputs[i] = arena_strdup(arena, options->outputs[i]);
    store->journal.ops = &ops;
    store->options = *options;
    store->options.dir = arena_strdup(arena, options->dir);
    store->options.stream = arena_strdup(arena, options->stream);
    store->options.outputs = outputs;
    return &store->journal;
}

/* With its parents. Each new name is made durable. */
static bool make_folder(const char *dir, struct error *err)
{
    char *path = mem_printf("%s/", dir);
    bool ok = true;
    for (char *slash = strchr(path + 1, '/'); ok && slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        if (mkdir(path, 0700) == 0) {
            char *above = mem_printf("%s/..", path);
            struct folder parent;
            ok = folder_open(&parent, above, err) && folder_sync(&parent, err);
            folder_close(&parent);
            free(above);
        } else if (errno != EEXIST) {
            ok = folder_fail(&(struct folder){.path = path}, "make the folder", "", err);
        }
        *slash = '/';
    }
    free(path);
    return ok;
}

/* Leaves `name` empty if the folder names no stream. */
static bool read_owner(const struct folder *folder, struct buffer *name, struct error *err)
{
    struct file file;
    if (!file_open(&file, folder, FILE_OWNER, O_RDONLY, err))
        return err->kind == ERROR_MISSING;
    bool ok = file_read(&file, 0, OWNER_MAX_BYTES, name, err);
    name->size = strcspn(buffer_text(name), "\n");
    file_close(&file);
    return ok;
}

/* Sets *is_owned if the folder names a stream at all. */
static bool check_owner(const struct folder *folder, const char *stream, bool *is_owned,
                        struct error *err)
{
    struct buffer text = {0};
    bool ok = read_owner(folder, &text, err);
    *is_owned = text.size > 0;
    if (ok && *is_owned && strcmp(buffer_text(&text), stream) != 0) {
        error_set(err, ERROR_SETUP, "%s holds the journal of stream \"%s\", not of \"%s\"",
                  folder->path, buffer_text(&text), stream);
        ok = error_hint(err, "Give each stream a journal.dir of its own, or name that stream.");
    }
    buffer_free(&text);
    return ok;
}

/* Files that only share a name with the journal's must not be overwritten. */
static bool check_vacant(const struct folder *folder, struct error *err)
{
    static const char *const names[] = {FILE_HEAD, FILE_PATCH};
    struct head head;
    struct stat facts;
    if (head_read(folder, &head, err))
        return true;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (fstatat(folder->fd, names[i], &facts, 0) == 0 && facts.st_size > 0) {
            error_set(err, ERROR_SETUP, "%s/%s is not a journal's file", folder->path, names[i]);
            return error_hint(err, "Give journal.dir a folder of its own.");
        }
    }
    return true;
}

static bool write_owner(const struct folder *folder, const char *stream, struct error *err)
{
    struct file file;
    struct buffer line = {0};
    buffer_printf(&line, "%s\n", stream);
    bool ok = file_open(&file, folder, FILE_OWNER, O_WRONLY | O_CREAT | O_TRUNC, err) &&
              file_write(&file, 0, buffer_span(&line), err) && file_sync(&file, err) &&
              folder_sync(folder, err);
    buffer_free(&line);
    file_close(&file);
    return ok;
}

bool journal_claim(const char *dir, const char *stream, struct error *err)
{
    struct folder folder;
    struct file guard = {0};
    bool is_owned = false;
    bool ok =
        (folder_open(&folder, dir, err) ||
         (err->kind == ERROR_MISSING && make_folder(dir, err) && folder_open(&folder, dir, err))) &&
        check_owner(&folder, stream, &is_owned, err);
    if (ok && !is_owned)
        ok = check_vacant(&folder, err) && guard_take(&guard, &folder, err) &&
             check_owner(&folder, stream, &is_owned, err) &&
             (is_owned || write_owner(&folder, stream, err));
    file_close(&guard);
    folder_close(&folder);
    if (!ok && err->kind == ERROR_MISSING)
        err->kind = ERROR_SETUP;
    return ok;
}

bool journal_read_owner(const char *dir, struct buffer *stream, struct error *err)
{
    struct folder folder;
    if (!folder_open(&folder, dir, err))
        return false;
    bool ok = read_owner(&folder, stream, err);
    folder_close(&folder);
    return ok;
}

bool journal_check_owner(const char *dir, const char *stream, struct error *err)
{
    struct folder folder;
    bool is_owned = false;
    if (!folder_open(&folder, dir, err))
        return err->kind == ERROR_MISSING;
    bool ok = check_owner(&folder, stream, &is_owned, err);
    folder_close(&folder);
    return ok;
}

static bool inspect(const struct folder *folder, struct arena *arena, struct journal_state *out,
                    struct error *err)
{
    struct head head;
    struct file_names segments;
    struct file_names cursors;
    if (!head_read(folder, &head, err) ||
        !folder_list(folder, "", SEGMENT_SUFFIX, arena, &segments, err) ||
        !folder_list(folder, CURSOR_PREFIX, CURSOR_SUFFIX, arena, &cursors, err))
        return false;
    *out = (struct journal_state){
        .id = head.id,
        .first = head.first,
        .last = head.end.last,
        .version = head.end.version,
        .outputs = arena_new(arena, cursors.count, sizeof *out->outputs),
        .output_count = cursors.count,
    };
    for (size_t i = 0; i < segments.count; i++) {
        struct stat facts;
        if (fstatat(folder->fd, segments.items[i], &facts, 0) == 0)
            out->bytes += (uint64_t)facts.st_size;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < cursors.count; i++) {
        const char *name = cursors.items[i] + strlen(CURSOR_PREFIX);
        struct file file;
        out->outputs[i].name = arena_copy(arena, name, strlen(name) - strlen(CURSOR_SUFFIX));
        ok = file_open(&file, folder, cursors.items[i], O_RDONLY, err) &&
             cursor_file_report(&file, &head, out->last, arena, &out->outputs[i], err);
        file_close(&file);
    }
    return ok;
}

bool journal_inspect(const char *dir, struct arena *arena, struct journal_state *out,
                     struct error *err)
{
    struct folder folder;
    *out = (struct journal_state){0};
    if (!folder_open(&folder, dir, err))
        return err->kind == ERROR_MISSING && journal_is_missing(dir, err);
    bool ok = inspect(&folder, arena, out, err);
    folder_close(&folder);
    return ok;
}

/* The owner's name goes last, so that a second try finishes what a crash left. */
static bool remove_files(const struct folder *folder, struct error *err)
{
    static const char *const kinds[][2] = {
        {"0", SEGMENT_SUFFIX},
        {STAGE_PREFIX, STAGE_SUFFIX},
        {STAGE_PREFIX, STAGE_PART_SUFFIX},
        {STAGE_PREFIX, STAGE_DONE_SUFFIX},
        {CURSOR_PREFIX, CURSOR_SUFFIX},
        {CURSOR_PREFIX, HISTORY_SUFFIX},
    };
    static const char *const names[] = {FILE_HEAD, FILE_PATCH, FILE_GUARD, FILE_WRITER_LOCK,
                                        FILE_OWNER};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!folder_unlink_all(folder, kinds[i][0], kinds[i][1], err))
            return false;
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (!folder_unlink(folder, names[i], err))
            return false;
    return folder_sync(folder, err);
}

bool journal_remove(const char *dir, const char *stream, struct error *err)
{
    struct folder folder;
    struct file lock = {0};
    bool is_owned = false;
    if (!folder_open(&folder, dir, err))
        return err->kind == ERROR_MISSING;
    bool ok = check_owner(&folder, stream, &is_owned, err);
    if (ok && is_owned)
        ok = file_open(&lock, &folder, FILE_WRITER_LOCK, O_RDWR | O_CREAT, err) &&
             file_lock(&lock, err) && remove_files(&folder, err);
    file_close(&lock);
    folder_close(&folder);
    return ok;
}
