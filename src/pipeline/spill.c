#include "pipeline/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/mem.h"

struct spill {
    const char *dir;
    int fd;
    uint64_t *ends; /* of each run */
    size_t run_count;
    size_t next_run;
};

static bool fail(const char *dir, const char *verb, struct error *err)
{
    char reason[128];
    error_set(err, ERROR_SETUP, "cannot %s a large transaction's spill file in \"%s\": %s", verb,
              dir, strerror_r(errno, reason, sizeof reason));
    return error_hint(err, "Set spill_dir to a writable directory with room for the source's "
                           "largest transaction. Nothing is lost meanwhile.");
}

struct spill *spill_open(const char *dir, struct error *err)
{
    char *path = mem_printf("%s/tailrace-spill-XXXXXX", dir);
    int fd = mkostemp(path, O_CLOEXEC);
    if (fd < 0)
        fail(dir, "create", err);
    else
        unlink(path);
    free(path);
    if (fd < 0)
        return NULL;
    struct spill *spill = mem_new(1, sizeof *spill);
    *spill = (struct spill){.dir = dir, .fd = fd};
    return spill;
}

void spill_close(struct spill *spill)
{
    if (!spill)
        return;
    close(spill->fd);
    free(spill->ends);
    free(spill);
}

static uint64_t start_of(const struct spill *spill, size_t run)
{
    return run ? spill->ends[run - 1] : 0;
}

uint64_t spill_size(const struct spill *spill)
{
    return start_of(spill, spill->run_count);
}

bool spill_write(struct spill *spill, struct span records, struct error *err)
{
    uint64_t start = spill_size(spill);
    for (size_t done = 0; done < records.size;) {
        ssize_t written =
            pwrite(spill->fd, records.bytes + done, records.size - done, (off_t)(start + done));
        if (written < 0 || !fault_pass(FAULT_SPILL_WRITE, err))
            return fail(spill->dir, "write", err);
        done += (size_t)written;
    }
    if (records.size) {
        spill->ends = mem_resize(spill->ends, spill->run_count + 1, sizeof *spill->ends);
        spill->ends[spill->run_count++] = start + records.size;
    }
    return true;
}

void spill_truncate(struct spill *spill, uint64_t size)
{
    while (spill->run_count && start_of(spill, spill->run_count - 1) >= size)
        spill->run_count--;
    if (spill->run_count)
        spill->ends[spill->run_count - 1] = size;
}

bool spill_read(struct spill *spill, struct buffer *out, struct error *err)
{
    out->size = 0;
    if (spill->next_run == spill->run_count)
        return true;
    uint64_t start = start_of(spill, spill->next_run);
    size_t size = spill->ends[spill->next_run++] - start;
    uint8_t *bytes = buffer_extend(out, size);
    for (size_t done = 0; done < size;) {
        errno = ENODATA;
        ssize_t got = pread(spill->fd, bytes + done, size - done, (off_t)(start + done));
        if (got <= 0)
            return fail(spill->dir, "read", err);
        done += (size_t)got;
    }
    return true;
}
