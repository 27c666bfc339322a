/* The rows of one table whose generated columns are due, and the round trip that computes them. */
#pragma once

#include "postgres/source/follow/generated.h"

struct reckoning;

/* Keeps nothing of the table but a reference to its schema. */
struct reckoning *reckoning_new(const struct pgs_table *table);
void reckoning_free(struct reckoning *reckoning);

/* Adds each row that the record has, and gives the bytes that this takes. All that are added before
 * one reckoning_clear are of one transaction. */
size_t reckoning_add(struct reckoning *reckoning, const struct record *record,
                     const struct pgs_logged_row *row);

/* ERROR_RETRY if the source is away or busy. With any other kind, it cannot compute them. */
MUST_CHECK bool reckoning_run(struct reckoning *reckoning, struct pg *pg, struct error *err);

/* Puts the results into the next of the rows that were added: `before` comes ahead of `after`.
 * They last until reckoning_clear. */
void reckoning_fill(struct reckoning *reckoning, struct value *row);

void reckoning_clear(struct reckoning *reckoning);
