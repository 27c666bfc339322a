/* What must hold of whatever a decoder accepts. Each aborts if it does not. */
#pragma once

#include "fuzz.h"
#include "model/record.h"

/* A refusal is of a kind that its callers act on, and says why. Returns false. */
bool require_refusal(const struct error *err);

/* What is stored reads back the same. */
void require_stored_schema(const struct schema *schema);
void require_stored_record(const struct record *record);
void require_stored_position(const char *text);

/* The warehouse can encode the value, if the column is one that a catalog could show. */
void require_encodable(const struct column *column, const struct value *value);

/* Apart from its bytes beyond ASCII, which the warehouse judges. */
void require_json(struct span text);
