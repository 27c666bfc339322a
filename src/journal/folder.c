#include "journal/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/text.h"

bool folder_fail(const struct folder *folder, const char *verb, const char *name, struct error *err)
{
    int code = errno;
    bool no_room = code == ENOSPC || code == EDQUOT || code == EFBIG;
    bool passing = no_room || code == EIO || code == EMFILE || code == ENFILE || code == ENOMEM;
    enum error_kind kind = passing ? ERROR_RETRY : ERROR_SETUP;
    error_set(err, code == ENOENT ? ERROR_MISSING : kind, "cannot %s %s/%s: %s", verb, folder->path,
              name, strerror(code));
    if (no_room)
        error_hint(err, "Free some space on the journal's disk, or lower journal.max_size.");
    else if (code == EACCES || code == EPERM || code == EROFS || code == ENOTDIR)
        error_hint(err, "journal.dir must be a folder that this user may use. Run as its owner.");
    else if (code == EIO)
        error_hint(err, "Check the journal's disk.");
    return false;
}

bool folder_open(struct folder *folder, const char *path, struct error *err)
{
    *folder = (struct folder){.path = mem_strdup(path)};
    folder->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder->fd >= 0)
        return true;
    folder_fail(folder, "open", "", err);
    free(folder->path);
    folder->path = NULL;
    return false;
}

void folder_close(struct folder *folder)
{
    if (folder->path)
        close(folder->fd);
    free(folder->path);
    *folder = (struct folder){0};
}

bool folder_is_in_place(const struct folder *folder)
{
    struct stat held;
    struct stat named;
    return fstat(folder->fd, &held) == 0 && stat(folder->path, &named) == 0 &&
           held.st_dev == named.st_dev && held.st_ino == named.st_ino;
}

static bool has_ends(const char *name, const char *prefix, const char *suffix)
{
    size_t size = strlen(name);
    return size >= strlen(prefix) + strlen(suffix) && text_starts_with(name, prefix) &&
           strcmp(name + size - strlen(suffix), suffix) == 0;
}

static int by_bytes(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

bool folder_list(const struct folder *folder, const char *prefix, const char *suffix,
                 struct arena *arena, struct file_names *out, struct error *err)
{
    *out = (struct file_names){0};
    struct dirent **entries = NULL;
    int count = scandirat(folder->fd, ".", &entries, NULL, by_bytes);
    if (count < 0)
        return folder_fail(folder, "list", "", err);
    out->items = (const char **)arena_new(arena, (size_t)count, sizeof(char *));
    for (int i = 0; i < count; i++) {
        if (has_ends(entries[i]->d_name, prefix, suffix))
            out->items[out->count++] = arena_strdup(arena, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return true;
}

bool folder_unlink(const struct folder *folder, const char *name, struct error *err)
{
    return unlinkat(folder->fd, name, 0) == 0 || errno == ENOENT ||
           folder_fail(folder, "remove", name, err);
}

bool folder_unlink_all(const struct folder *folder, const char *prefix, const char *suffix,
                       struct error *err)
{
    struct arena arena = {0};
    struct file_names names;
    bool ok = folder_list(folder, prefix, suffix, &arena, &names, err);
    for (size_t i = 0; ok && i < names.count; i++)
        ok = folder_unlink(folder, names.items[i], err);
    arena_free(&arena);
    return ok;
}

bool folder_sync(const struct folder *folder, struct error *err)
{
    return fsync(folder->fd) == 0 || folder_fail(folder, "sync", "", err);
}

/* A command that root runs must not leave a file that the agent cannot open. */
static bool inherit_rights(const struct folder *folder, int fd)
{
    struct stat parent;
    return fstat(folder->fd, &parent) == 0 &&
           (geteuid() != 0 || parent.st_uid == 0 ||
            fchown(fd, parent.st_uid, parent.st_gid) == 0) &&
           (!(parent.st_mode & S_IRGRP) || (parent.st_mode & S_IROTH) || fchmod(fd, 0640) == 0);
}

bool file_open(struct file *file, const struct folder *folder, const char *name, int flags,
               struct error *err)
{
    *file = (struct file){0};
    flags |= O_CLOEXEC | O_NOFOLLOW;
    int fd = flags & O_CREAT ? openat(folder->fd, name, flags | O_EXCL, 0600) : -1;
    bool is_new = fd >= 0;
    if (!(flags & O_CREAT) || (!is_new && errno == EEXIST && !(flags & O_EXCL)))
        fd = openat(folder->fd, name, flags & ~O_CREAT);
    if (fd < 0) {
        folder_fail(folder, flags & O_CREAT ? "make" : "open", name, err);
        if (flags & O_CREAT && err->kind == ERROR_MISSING)
            err->kind = ERROR_RETRY;
        return false;
    }
    *file = (struct file){.folder = folder, .fd = fd};
    snprintf(file->name.text, sizeof file->name.text, "%s", name);
    if (!is_new || inherit_rights(folder, fd))
        return true;
    file_fail(file, "set the rights of", err);
    file_close(file);
    return false;
}

void file_close(struct file *file)
{
    if (file_is_open(file))
        close(file->fd);
    file->folder = NULL;
}

bool file_fail(const struct file *file, const char *verb, struct error *err)
{
    return folder_fail(file->folder, verb, file->name.text, err);
}

bool file_read(const struct file *file, uint64_t offset, size_t size, struct buffer *out,
               struct error *err)
{
    buffer_reserve(out, size);
    while (size) {
        ssize_t got = pread(file->fd, out->bytes + out->size, size, (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0)
            return got == 0 || file_fail(file, "read", err);
        out->size += (size_t)got;
        offset += (size_t)got;
        size -= (size_t)got;
    }
    return true;
}

bool file_write(const struct file *file, uint64_t offset, struct span bytes, struct error *err)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t put =
            pwrite(file->fd, bytes.bytes + done, bytes.size - done, (off_t)(offset + done));
        if (put < 0 && errno != EINTR)
            return file_fail(file, "write", err);
        done += put > 0 ? (size_t)put : 0;
    }
    return true;
}

bool file_sync(const struct file *file, struct error *err)
{
    return fdatasync(file->fd) == 0 || file_fail(file, "sync", err);
}

bool file_examine(const struct file *file, struct file_facts *out, struct error *err)
{
    struct stat facts;
    *out = (struct file_facts){0};
    if (fstat(file->fd, &facts) != 0)
        return file_fail(file, "examine", err);
    *out = (struct file_facts){(uint64_t)facts.st_size, facts.st_nlink,
                               facts.st_mtim.tv_sec * 1000000 + facts.st_mtim.tv_nsec / 1000};
    return true;
}

bool file_lock(const struct file *file, struct error *err)
{
    if (flock(file->fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return file_fail(file, "lock", err);
    return error_set(err, ERROR_BUSY, "another process holds %s/%s", file->folder->path,
                     file->name.text);
}
