#include "verify/scan.h"

#include <stdlib.h>

#include "base/clock.h"

enum {
    RANGE_BYTES = 4 * 1024 * 1024,
    MIN_RANGE_ROWS = 10,
    MAX_RANGE_ROWS = 20000,
    MAX_SKIP_ROWS = 500000, /* the source is silent while it counts them */
    SAMPLE_RANGES = 32,     /* the least that a sample is spread over */
    PROGRESS_ROWS = 16384,
};

void scan_show_progress(struct comparison *comparison)
{
    const struct verify_options *options = comparison->watch->options;
    struct verify_progress *progress = &comparison->progress;
    uint64_t expected = (uint64_t)((double)comparison->table.rows * comparison->share);
    if (expected < comparison->sink_rows)
        expected = comparison->sink_rows;
    progress->rows_done = (comparison->source_rows + comparison->sink_rows) / 2;
    progress->rows_expected = expected > progress->rows_done ? expected : progress->rows_done;
    progress->elapsed_ms = clock_monotonic_ms() - comparison->started_ms;
    options->on_progress(options->context, progress);
}

static bool pass_row(void *context, const struct span *texts, struct error *err)
{
    struct comparison *comparison = context;
    if (++comparison->source_rows % PROGRESS_ROWS == 0)
        scan_show_progress(comparison);
    return comparison->sink_ops->add_row(comparison->sink, texts, err);
}

/* Moves *bound up by so many rows, reading them if asked to. It is NULL at either end. */
static bool advance(struct comparison *comparison, char **bound, uint64_t rows, bool read,
                    struct error *err)
{
    const struct source_audit_ops *ops = comparison->source_ops;
    char *upper = NULL;
    bool ok = (!comparison->table.can_split ||
               ops->split(comparison->source, *bound, rows, &upper, err)) &&
              (!read || ops->read(comparison->source, (struct key_range){*bound, upper}, pass_row,
                                  comparison, err));
    free(*bound);
    *bound = upper;
    scan_show_progress(comparison);
    return ok;
}

static bool skip(struct comparison *comparison, char **bound, uint64_t rows, struct error *err)
{
    do {
        uint64_t step = rows < MAX_SKIP_ROWS ? rows : MAX_SKIP_ROWS;
        if (!advance(comparison, bound, step, false, err))
            return false;
        rows -= step;
    } while (rows && *bound);
    return true;
}

static uint64_t range_rows(const struct comparison *comparison)
{
    const struct audited_table *table = &comparison->table;
    uint64_t rows = table->row_bytes ? RANGE_BYTES / table->row_bytes : MAX_RANGE_ROWS;
    uint64_t known = (uint64_t)((double)table->rows * comparison->share);
    uint64_t spread =
        (known > comparison->sink_rows ? known : comparison->sink_rows) / SAMPLE_RANGES;
    if (comparison->share < 1 && rows > spread)
        rows = spread;
    return rows < MIN_RANGE_ROWS ? MIN_RANGE_ROWS : rows > MAX_RANGE_ROWS ? MAX_RANGE_ROWS : rows;
}

/* A sample is ranges with gaps of random lengths between them. It is never empty. */
static bool read_source(struct comparison *comparison, struct error *err)
{
    uint64_t rows = range_rows(comparison);
    double mean_gap = (double)rows * (1 / comparison->share - 1);
    uint64_t now_us = (uint64_t)clock_wall_us();
    unsigned short seed[3] = {(uint16_t)(now_us >> 32), (uint16_t)(now_us >> 16), (uint16_t)now_us};
    char *bound = NULL;
    bool ok = true;
    do {
        uint64_t gap = (uint64_t)(2 * mean_gap * erand48(seed) + 0.5);
        if (!bound)
            gap /= 2;
        ok = !gap || skip(comparison, &bound, gap, err);
        if (ok && (!gap || bound))
            ok = advance(comparison, &bound, rows, true, err);
    } while (ok && bound);
    if (ok && comparison->share < 1 && comparison->source_rows == 0)
        ok = advance(comparison, &bound, rows, true, err);
    free(bound);
    return ok;
}

bool scan_table(struct comparison *comparison, struct error *err)
{
    for (bool done = false; !done;) {
        uint64_t rows = 0;
        if (!comparison->sink_ops->survey(comparison->sink, &rows, &done, err))
            return false;
        comparison->sink_rows += rows;
        scan_show_progress(comparison);
    }
    return read_source(comparison, err);
}
