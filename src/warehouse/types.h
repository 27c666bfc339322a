/* Source types as PostgreSQL types. Pure. */
#pragma once

#include "model/oid.h"
#include "model/schema.h"

/* The element type of an array parameter that carries such values. */
const char *types_element_name(enum type type);
uint32_t types_element_oid(enum type type);

/* Parameter `number`, which is the contents of a field of encode.h, as a value of the column. */
const char *types_parameter(struct arena *arena, const struct column *column, size_t number);

/* Adds the way back: an expression whose binary form is that of encode.h. */
void types_add_encoded(struct buffer *sql, const struct column *column, const char *expression);

/* Adds an expression of the column that has a hash, and that an index may use. */
void types_add_hashable(struct buffer *sql, const struct column *column, const char *prefix,
                        const char *quoted);

/* Equal values can differ, as 0 and -0, 1.0 and 1.00, or '1 day' and '24 hours' do. In a key, those
 * of a type that folds are one key, which encode_key knows. Twins are two keys. */
bool types_folds(const struct column *column);
bool types_has_twins(const struct column *column);

/* Whether a cast keeps every value of `from` as it is. */
bool types_widens(const struct column *from, const struct column *to);

/* Whether a cast gives a value what the source gave it, provided that the source kept it whole. */
bool types_casts(const struct column *from, const struct column *to);

/* An expression of a column whose type is named `from`, whose cast to the type of `to` cannot fail.
 * `kept` is whether a plain cast is right; else it is NULL unless all values have a counterpart. */
const char *types_convert(struct arena *arena, const char *quoted, const char *from,
                          const struct column *to, bool kept);

/* Whether a unique btree can hold every possible value of the table's key. */
bool types_key_fits(const struct schema *schema);
