/* A stored row as the values that the source gave: the way back from encode.h. Pure. */
#pragma once

#include "warehouse/layout.h"

/* Adds an expression for a row's image, which is a bytea. It has one value for each of
 * `expressions`, or an absent one where that is NULL. */
void decode_image_sql(struct buffer *sql, const struct layout *layout,
                      const char *const *expressions);

/* Gives a value for each column, borrowed from the image or the arena. One that no source could
 * have given, as after a user's edit, is absent. With `had_nuls`, U+2400 is taken for U+0000.
 * NULL unless the image is whole and every part of the key is there. */
const struct value *decode_image(const struct layout *layout, struct span image, bool had_nuls,
                                 struct arena *arena);
