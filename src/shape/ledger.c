#include "shape/ledger.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"
#include "shape/doubt.h"

/* What is known of a name. */
struct page {
    char *db;
    char *table;
    struct buffer lineage;
    uint64_t epoch;
    bool accepted; /* a table of this name has been shaped, and has not gone since */
    bool gone;
    bool original; /* the stream's first survey had it */
};

struct ledger {
    const struct shape_options *options;
    pthread_mutex_t mutex;
    struct map pages;    /* by name */
    struct map shapes;   /* by epoch */
    struct map admitted; /* by epoch: the schema that an unsettled admission showed */
    struct buffer dead;  /* the epochs of copies that did not begin */
    struct buffer key;
};

static struct page *find_page(struct ledger *ledger, struct table_name name)
{
    table_name_key(name, &ledger->key);
    return map_get(&ledger->pages, ledger->key.bytes, ledger->key.size);
}

static struct page *get_page(struct ledger *ledger, struct table_name name)
{
    struct page *page = find_page(ledger, name);
    if (!page) {
        page = mem_new(1, sizeof *page);
        page->db = mem_strdup(name.db);
        page->table = mem_strdup(name.table);
        map_put(&ledger->pages, ledger->key.bytes, ledger->key.size, page);
    }
    return page;
}

static void write_page(struct page *page, struct span lineage)
{
    page->lineage.size = 0;
    buffer_add(&page->lineage, lineage.bytes, lineage.size);
    page->gone = false;
}

static void free_page(void *pointer)
{
    struct page *page = pointer;
    buffer_free(&page->lineage);
    free(page->db);
    free(page->table);
    free(page);
}

static void free_shape(void *shape)
{
    shape_free(shape);
}

static void enter(struct ledger *ledger, uint64_t epoch, struct shape *shape)
{
    struct page *page = get_page(ledger, shape->raw->name);
    write_page(page, shape->shown->lineage);
    page->epoch = epoch;
    page->accepted = true;
    map_put(&ledger->shapes, &epoch, sizeof epoch, shape);
}

static bool load_table(struct ledger *ledger, const struct table *table, struct error *err)
{
    struct page *page = get_page(ledger, table_name_of(table));
    write_page(page, buffer_span(&table->lineage));
    page->gone = table->state == TABLE_DROPPED;
    page->accepted = table->published && !page->gone;
    if (!table->schema)
        return true;
    struct shape *shape = shape_again(ledger->options, table->schema, err);
    if (shape)
        enter(ledger, table->epoch, shape);
    return shape != NULL;
}

struct ledger *ledger_new(const struct shape_options *options, const struct checkpoint *checkpoint,
                          struct error *err)
{
    struct ledger *ledger = mem_new(1, sizeof *ledger);
    ledger->options = options;
    pthread_mutex_init(&ledger->mutex, NULL);
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        if (!load_table(ledger, checkpoint->tables[i], err)) {
            ledger_free(ledger);
            return NULL;
        }
    }
    return ledger;
}

void ledger_free(struct ledger *ledger)
{
    if (!ledger)
        return;
    map_free(&ledger->pages, free_page);
    map_free(&ledger->shapes, free_shape);
    map_free(&ledger->admitted, NULL);
    buffer_free(&ledger->dead);
    buffer_free(&ledger->key);
    pthread_mutex_destroy(&ledger->mutex);
    free(ledger);
}

/* A new table may be one that is gone. After a gap it may be any, as another may have its name.
 * One that comes late may be a partition that was detached, or is being filled to be attached. */
static bool check_newcomer(const struct ledger *ledger, const struct shape *shape,
                           const struct lineage *past, struct arena *arena, struct error *err)
{
    size_t at = 0;
    for (const struct page *page; (page = map_next(&ledger->pages, &at));) {
        struct table_name name = {page->db, page->table};
        struct lineage others;
        bool any = page->gone || past->unseen;
        if (!page->lineage.size || !(any || past->late) || table_name_equal(name, shape->raw->name))
            continue;
        if (!lineage_unpack(buffer_span(&page->lineage), arena, &others, err) ||
            ((any || others.partitioned) &&
             !doubt_table(shape, &ledger->options->rules, name, &others, err)))
            return false;
    }
    return true;
}

bool ledger_admit(struct ledger *ledger, struct schema *raw, uint64_t epoch, struct error *err)
{
    struct arena arena = {0};
    struct lineage past;
    struct shape *shape = NULL;
    pthread_mutex_lock(&ledger->mutex);
    const struct page *page = get_page(ledger, raw->name);
    if (lineage_unpack(buffer_span(&page->lineage), &arena, &past, err)) {
        past.late |= !page->original && !page->accepted;
        shape = shape_new(ledger->options, raw, &past, err);
    }
    bool ok =
        shape && doubt_columns(shape, &past, err) &&
        ((page->accepted && !past.unseen) || check_newcomer(ledger, shape, &past, &arena, err));
    if (ok) {
        enter(ledger, epoch, shape);
        map_put(&ledger->admitted, &epoch, sizeof epoch, schema_hold(shape->shown));
    } else {
        shape_free(shape);
    }
    pthread_mutex_unlock(&ledger->mutex);
    arena_free(&arena);
    return ok;
}

struct schema *ledger_settle(struct ledger *ledger, uint64_t epoch, bool begun)
{
    pthread_mutex_lock(&ledger->mutex);
    struct schema *shown = map_remove(&ledger->admitted, &epoch, sizeof epoch);
    if (shown && !begun)
        buffer_add_le(&ledger->dead, epoch, sizeof epoch);
    pthread_mutex_unlock(&ledger->mutex);
    if (begun)
        return shown;
    schema_release(shown);
    return NULL;
}

struct shape *ledger_shape(struct ledger *ledger, uint64_t epoch)
{
    pthread_mutex_lock(&ledger->mutex);
    struct shape *shape = map_get(&ledger->shapes, &epoch, sizeof epoch);
    pthread_mutex_unlock(&ledger->mutex);
    return shape;
}

void ledger_replace(struct ledger *ledger, uint64_t epoch, struct shape *shape)
{
    pthread_mutex_lock(&ledger->mutex);
    shape_free(shape ? map_put(&ledger->shapes, &epoch, sizeof epoch, shape)
                     : map_remove(&ledger->shapes, &epoch, sizeof epoch));
    pthread_mutex_unlock(&ledger->mutex);
}

void ledger_sweep(struct ledger *ledger, bool all)
{
    pthread_mutex_lock(&ledger->mutex);
    struct cursor dead = {ledger->dead.bytes, ledger->dead.size};
    for (uint64_t epoch = 0; cursor_le(&dead, sizeof epoch, &epoch);)
        shape_free(map_remove(&ledger->shapes, &epoch, sizeof epoch));
    ledger->dead.size = 0;
    if (all)
        map_free(&ledger->shapes, free_shape);
    pthread_mutex_unlock(&ledger->mutex);
}

struct span ledger_lineage(struct ledger *ledger, struct table_name name, struct arena *arena)
{
    pthread_mutex_lock(&ledger->mutex);
    const struct page *page = find_page(ledger, name);
    struct span lineage = {0};
    if (page && page->lineage.size)
        lineage = (struct span){arena_copy(arena, page->lineage.bytes, page->lineage.size),
                                page->lineage.size};
    pthread_mutex_unlock(&ledger->mutex);
    return lineage;
}

void ledger_remember(struct ledger *ledger, struct table_name name, uint64_t epoch,
                     struct span lineage)
{
    pthread_mutex_lock(&ledger->mutex);
    struct page *page = get_page(ledger, name);
    if (epoch >= page->epoch || page->gone)
        write_page(page, lineage);
    pthread_mutex_unlock(&ledger->mutex);
}

bool ledger_is_present(struct ledger *ledger, struct table_name name)
{
    pthread_mutex_lock(&ledger->mutex);
    const struct page *page = find_page(ledger, name);
    bool present = page && !page->gone;
    pthread_mutex_unlock(&ledger->mutex);
    return present;
}

static void mark_gone(struct page *page)
{
    page->gone = true;
    page->accepted = false;
}

void ledger_note_gone(struct ledger *ledger, struct table_name name)
{
    pthread_mutex_lock(&ledger->mutex);
    struct page *page = find_page(ledger, name);
    if (page)
        mark_gone(page);
    pthread_mutex_unlock(&ledger->mutex);
}

void ledger_note_survey(struct ledger *ledger, const struct survey *survey)
{
    struct map there = {0};
    pthread_mutex_lock(&ledger->mutex);
    bool first = !ledger->pages.count;
    for (size_t i = 0; i < survey->table_count; i++) {
        if (first)
            get_page(ledger, survey->tables[i])->original = true;
        table_name_key(survey->tables[i], &ledger->key);
        map_put(&there, ledger->key.bytes, ledger->key.size, ledger);
    }
    size_t at = 0;
    for (struct page *page; (page = map_next(&ledger->pages, &at));) {
        table_name_key((struct table_name){page->db, page->table}, &ledger->key);
        if (!map_get(&there, ledger->key.bytes, ledger->key.size))
            mark_gone(page);
    }
    pthread_mutex_unlock(&ledger->mutex);
    map_free(&there, NULL);
}
