/* The journal's folder, and the system calls on its files. Failures name the file. */
#pragma once

#include <sys/types.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

#define FILE_OWNER "stream"
#define FILE_HEAD "head"
#define FILE_WRITER_LOCK "writer.lock"
#define FILE_GUARD "guard.lock"
#define FILE_PATCH "erasure"
#define SEGMENT_SUFFIX ".segment"
#define STAGE_PREFIX "copy-"
#define STAGE_SUFFIX ".rows"
#define STAGE_PART_SUFFIX ".part"
#define STAGE_DONE_SUFFIX ".done"
#define CURSOR_PREFIX "output-"
#define CURSOR_SUFFIX ".cursor"
#define HISTORY_SUFFIX ".renames"

/* A zeroed one is closed. */
struct folder {
    char *path;
    int fd;
};

struct file_name {
    char text[256];
};

/* A zeroed one is closed. It borrows its folder. */
struct file {
    const struct folder *folder;
    struct file_name name;
    int fd;
};

struct file_names {
    const char **items;
    size_t count;
};

/* ERROR_MISSING if it is not there. */
MUST_CHECK bool folder_open(struct folder *folder, const char *path, struct error *err);
void folder_close(struct folder *folder);

/* False once its path leads elsewhere or nowhere, though its files can still be used. */
bool folder_is_in_place(const struct folder *folder);

/* Sorted. */
MUST_CHECK bool folder_list(const struct folder *folder, const char *prefix, const char *suffix,
                            struct arena *arena, struct file_names *out, struct error *err);

/* A file that is not there counts as removed. */
MUST_CHECK bool folder_unlink(const struct folder *folder, const char *name, struct error *err);
MUST_CHECK bool folder_unlink_all(const struct folder *folder, const char *prefix,
                                  const char *suffix, struct error *err);
MUST_CHECK bool folder_sync(const struct folder *folder, struct error *err);

/* "cannot VERB PATH/NAME", from errno. ENOENT is ERROR_MISSING. Returns false. */
bool folder_fail(const struct folder *folder, const char *verb, const char *name,
                 struct error *err);

/* With open(2)'s flags. A new file gets the folder's owner, and its group's right to read. */
MUST_CHECK bool file_open(struct file *file, const struct folder *folder, const char *name,
                          int flags, struct error *err);
void file_close(struct file *file);

static inline bool file_is_open(const struct file *file)
{
    return file->folder != NULL;
}

bool file_fail(const struct file *file, const char *verb, struct error *err);

/* Adds `size` bytes to `out`, or fewer where the file ends. */
MUST_CHECK bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *out,
                          struct error *err);
MUST_CHECK bool file_write(const struct file *file, uint64_t offset, struct span bytes,
                           struct error *err);
MUST_CHECK bool file_sync(const struct file *file, struct error *err);

struct file_facts {
    uint64_t size;
    uint64_t links;
    int64_t written_us;
};

MUST_CHECK bool file_examine(const struct file *file, struct file_facts *out, struct error *err);

/* Held until the file is closed. ERROR_BUSY if another open file has it. */
MUST_CHECK bool file_lock(const struct file *file, struct error *err);
