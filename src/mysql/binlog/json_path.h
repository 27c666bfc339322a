/* JSON paths as the server writes them into partial updates: $.a."b c"[2][last-1]. Each function
 * returns false for anything else. */
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

/* One step. Its owner frees `key`. */
struct json_leg {
    bool is_key;
    struct buffer key;
    uint64_t index;
    bool from_end; /* index 0 is the last element */
};

/* Takes the "$". Legs remain while the cursor has bytes. */
MUST_CHECK bool json_path_open(struct cursor *path);
MUST_CHECK bool json_path_next(struct cursor *path, struct json_leg *leg);

/* Takes a string that json_add_string could have written, and sets `out` to its contents. */
MUST_CHECK bool json_path_string(struct cursor *in, struct buffer *out);
