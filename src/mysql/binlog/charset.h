/* Text in any of MySQL's charsets to UTF-8, exactly as the server's CONVERT gives it.
 *
 * iconv converts the Unicode charsets. MySQL's tables for the others differ from iconv's in
 * places, and iconv lacks some, so their characters are asked of the server and remembered. */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"

/* Fills characters[b] with the UTF-8, in the arena, of the character `prefix` followed by b.
 * The entries for bytes that do not form one character are never read. */
typedef bool charset_lookup(void *context, const char *charset, struct span prefix,
                            struct arena *arena, struct span characters[256], struct error *err);

struct charsets; /* every converter that one thread has needed */
struct charset;

struct charsets *charsets_new(charset_lookup *lookup, void *context);
void charsets_free(struct charsets *charsets);

/* Lives as long as `charsets`. NULL for a name that MySQL does not have. */
struct charset *charsets_find(struct charsets *charsets, const char *name);

/* The name of a collation id's charset, or NULL. */
const char *charset_of_collation(unsigned id);

/* As the server names it, with utf8 spelled utf8mb3. */
const char *charset_name(const struct charset *charset);

/* The most bytes that one character takes. */
unsigned charset_max_bytes(const struct charset *charset);

/* Without the spaces at its end. */
struct span charset_trim(const struct charset *charset, struct span text);

/* `out` is `in` itself if that needs no change, else in the arena. Fails as the lookup does. */
MUST_CHECK bool charset_to_utf8(struct charset *charset, struct span in, struct arena *arena,
                                struct span *out, struct error *err);
