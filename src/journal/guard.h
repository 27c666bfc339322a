/* The lock under which stored bytes are overwritten, cut off, renamed or removed, and the patches
 * that make overwriting safe from a crash. It is held briefly, and never twice by one thread. */
#pragma once

#include "journal/folder.h"

/* Also completes a patch that a crash interrupted. Close the file to release it. */
MUST_CHECK bool guard_take(struct file *guard, const struct folder *folder, struct error *err);

/* Frames that replace others of their size in one file. A zeroed one is empty. */
struct patch {
    struct buffer packed;
    size_t count;
};

void patch_add(struct patch *patch, uint64_t offset, struct span old_prefix, struct span frame);

/* Takes the guard, overwrites the frames durably and empties the patch. ERROR_MOVED, with nothing
 * written, if the file no longer has the old frames, and ERROR_MISSING if it is gone. */
MUST_CHECK bool patch_apply(struct patch *patch, const struct folder *folder, const char *name,
                            struct error *err);
