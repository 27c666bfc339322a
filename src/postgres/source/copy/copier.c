#include "postgres/source/copy/copier.h"

#include <stdlib.h>

#include "base/mem.h"
#include "postgres/source/copy/scan.h"

static void copier_free(struct pgs_copier *copier)
{
    pgs_sentry_free(&copier->sentry);
    pgs_copier_give_back(copier);
    pgs_scan_free(copier->scan);
    free(copier);
}

struct pgs_copier *pgs_copier_of(struct source_conn *conn)
{
    if (!conn->copier) {
        conn->copier = mem_new(1, sizeof *conn->copier);
        conn->copier->source = conn->source;
        conn->free_copier = copier_free;
    }
    return conn->copier;
}

void pgs_copier_keep(struct pgs_copier *copier, struct pgs_scan *scan)
{
    pgs_scan_free(copier->scan);
    copier->scan = scan;
}

bool pgs_copier_borrow(struct pgs_copier *copier)
{
    copier->borrowed = pgs_exported_borrow(copier->source->exported, &copier->snapshot);
    return copier->borrowed;
}

void pgs_copier_give_back(struct pgs_copier *copier)
{
    if (copier->borrowed)
        pgs_exported_give_back(copier->source->exported);
    copier->borrowed = false;
}
