/* Fills in the generated columns that the log leaves out, by having the source evaluate their
 * expressions on the logged values. It stands before the listener and holds records back, so that
 * a transaction's rows cost one round trip for each table. Their order is kept. Not thread-safe. */
#pragma once

#include "model/record.h"
#include "postgres/pg.h"
#include "postgres/source/catalog/table.h"
#include "postgres/source/follow/pgoutput.h"

struct pgs_generator_hooks {
    void *context;
    /* An idle connection to the source, outside any transaction. It is only borrowed. */
    struct pg *(*connection)(void *context, struct error *err);
    bool (*record)(void *context, const struct record *record, struct error *err);
    /* The values of this epoch cannot be computed. A RECORD_RECOPY has just been sent in place of
     * its rows, so stop following it. It must not call the generator. */
    void (*abandoned)(void *context, uint32_t table_oid, uint64_t epoch);
};

/* A row change as the log has it. Each array has a datum for each of the schema's columns, in its
 * order, and PGS_DATUM_UNCHANGED for whatever is not known. It is NULL if the record has no such
 * row. */
struct pgs_logged_row {
    const struct pgs_table *table;
    uint32_t leaf_oid;
    uint32_t xid;
    const struct pgs_datum *before;
    const struct pgs_datum *after;
};

struct pgs_generator;

struct pgs_generator *pgs_generator_new(struct pgs_generator_hooks hooks);
void pgs_generator_free(struct pgs_generator *generator);

/* Whether the table's rows need pgs_generator_change. */
bool pgs_generator_needed(const struct pgs_table *table);

/* Takes an insert, update or delete in which the columns that are not `logged` are VALUE_ABSENT.
 * One stays so in `before` if an input is not known, and in `after` if it is unchanged. Where an
 * update leaves out only some inputs, they are read from the row as it is now; should that be
 * later than the update, the log's next change of the row corrects the value.
 *
 * Nothing of the arguments is borrowed after a call. */
MUST_CHECK bool pgs_generator_change(struct pgs_generator *generator, const struct record *record,
                                     const struct pgs_logged_row *row, struct error *err);

/* Takes every other record. It goes straight on unless some are held back. */
MUST_CHECK bool pgs_generator_pass(struct pgs_generator *generator, const struct record *record,
                                   struct error *err);

/* Sends all that is held back. Due before any other call to the listener, such as its commit. */
MUST_CHECK bool pgs_generator_flush(struct pgs_generator *generator, struct error *err);

/* Forgets it instead, after a failure or with a transaction that is given up. */
void pgs_generator_discard(struct pgs_generator *generator);
