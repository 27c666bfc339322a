#include "postgres/source/exported.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"

enum {
    UNUSED_MS = 2000,
    LIFE_MS = 10 * 60 * 1000,
};

struct pgs_exported {
    pthread_mutex_t mutex;
    struct pg *keeper; /* NULL while there is no snapshot */
    struct pgs_snapshot snapshot;
    size_t borrowers;
    int64_t kept_ms;
    int64_t used_ms;
};

struct pgs_exported *pgs_exported_new(void)
{
    struct pgs_exported *exported = mem_new(1, sizeof *exported);
    pthread_mutex_init(&exported->mutex, NULL);
    return exported;
}

void pgs_exported_free(struct pgs_exported *exported)
{
    pthread_mutex_destroy(&exported->mutex);
    free(exported);
}

/* The slot's own name for it lasts only until its connection's next command. */
static bool export_again(struct pg *keeper, struct pgs_snapshot *snapshot, struct error *err)
{
    char *import = mem_printf("SET TRANSACTION SNAPSHOT '%s'", snapshot->name);
    pg_send(keeper, "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY", PG_NO_PARAMS);
    pg_send(keeper, import, PG_NO_PARAMS);
    pg_send(keeper, "SELECT pg_export_snapshot()", PG_NO_PARAMS);
    free(import);
    PGresult *rows = pg_fetch(keeper, err);
    bool ok = rows && pgs_snapshot_name(snapshot, pg_get_text(rows, 0, 0), err);
    PQclear(rows);
    return ok;
}

bool pgs_snapshot_name(struct pgs_snapshot *snapshot, const char *name, struct error *err)
{
    size_t size = name ? strspn(name, "0123456789ABCDEF-") : 0;
    if (!size || name[size] || size >= sizeof snapshot->name)
        return error_set(err, ERROR_DATA, "the source gave no usable name for its snapshot");
    memcpy(snapshot->name, name, size + 1);
    return true;
}

bool pgs_exported_keep(struct pgs_source *source, const struct pgs_snapshot *snapshot,
                       struct stop *stop, struct error *err)
{
    struct pgs_exported *exported = source->exported;
    struct pgs_snapshot kept = *snapshot;
    struct pg *keeper = pg_open(&source->pg, stop, err);
    if (!keeper || !export_again(keeper, &kept, err)) {
        pg_close(keeper);
        return false;
    }
    pthread_mutex_lock(&exported->mutex);
    pg_close(exported->keeper);
    exported->keeper = keeper;
    exported->snapshot = kept;
    exported->kept_ms = exported->used_ms = clock_monotonic_ms();
    pthread_mutex_unlock(&exported->mutex);
    return true;
}

bool pgs_exported_expire(struct pgs_exported *exported, bool now)
{
    pthread_mutex_lock(&exported->mutex);
    int64_t now_ms = clock_monotonic_ms();
    if (now || now_ms - exported->kept_ms >= LIFE_MS ||
        (!exported->borrowers && now_ms - exported->used_ms >= UNUSED_MS)) {
        pg_close(exported->keeper);
        exported->keeper = NULL;
    }
    bool alive = exported->keeper != NULL;
    pthread_mutex_unlock(&exported->mutex);
    return alive;
}

bool pgs_exported_borrow(struct pgs_exported *exported, struct pgs_snapshot *out)
{
    pthread_mutex_lock(&exported->mutex);
    bool alive = exported->keeper != NULL;
    if (alive) {
        *out = exported->snapshot;
        exported->borrowers++;
    }
    pthread_mutex_unlock(&exported->mutex);
    return alive;
}

void pgs_exported_give_back(struct pgs_exported *exported)
{
    pthread_mutex_lock(&exported->mutex);
    exported->borrowers--;
    exported->used_ms = clock_monotonic_ms();
    pthread_mutex_unlock(&exported->mutex);
}
