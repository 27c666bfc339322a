/* TAILRACE_FAULTS is a comma-separated list of POINT:ACTION:HIT. ACTION is "kill" or "fail". HIT is
 * N for the Nth hit alone, or *N for every Nth. */
#include "base/fault.h"

#ifdef FAULT_POINTS

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/mem.h"

#define VARIABLE "TAILRACE_FAULTS"

enum {
    MAX_HIT_DIGITS = 9,
};

struct point {
    const char *name;
    atomic_ulong hits;
    unsigned long turn; /* 0 if it is not armed */
    bool repeats;
    bool kills;
};

static struct point points[FAULT_POINT_COUNT] = {
    [FAULT_BEFORE_COMMIT] = {.name = "before-commit"},
    [FAULT_AFTER_COMMIT] = {.name = "after-commit"},
    [FAULT_BETWEEN_MERGES] = {.name = "between-merges"},
    [FAULT_SPILL_WRITE] = {.name = "spill-write"},
    [FAULT_SOURCE_LOCKED] = {.name = "source-locked"},
    [FAULT_COPY_STARTED] = {.name = "copy-started"},
    [FAULT_RANGE_LOADED] = {.name = "range-loaded"},
    [FAULT_BEFORE_LOAD_FINISH] = {.name = "before-load-finish"},
    [FAULT_AFTER_LOAD_FINISH] = {.name = "after-load-finish"},
    [FAULT_PUBLICATION] = {.name = "publication"},
    [FAULT_UNPARK] = {.name = "unpark"},
    [FAULT_XA_PREPARE] = {.name = "xa-prepare"},
    [FAULT_XA_RESOLVE] = {.name = "xa-resolve"},
    [FAULT_ALTER] = {.name = "alter"},
};

static struct point *find(const char *name, struct error *err)
{
    for (size_t i = 0; i < FAULT_POINT_COUNT; i++)
        if (strcmp(points[i].name, name) == 0)
            return &points[i];
    struct buffer names = {0};
    for (size_t i = 0; i < FAULT_POINT_COUNT; i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", points[i].name);
    error_set(err, ERROR_USAGE, "there is no fault point \"%s\"", name);
    error_hint(err, "The points are %s.", buffer_text(&names));
    buffer_free(&names);
    return NULL;
}

static bool arm(char *entry, struct error *err)
{
    struct point *point = find(strsep(&entry, ":"), err);
    if (!point)
        return false;
    if (point->turn)
        return error_set(err, ERROR_USAGE, "%s is named twice", point->name);
    const char *action = strsep(&entry, ":");
    const char *hit = entry ? entry : "";
    point->repeats = *hit == '*';
    hit += point->repeats;
    size_t digits = strspn(hit, "0123456789");
    point->turn = digits <= MAX_HIT_DIGITS && !hit[digits] ? strtoul(hit, NULL, 10) : 0;
    point->kills = action && strcmp(action, "kill") == 0;
    if (action && point->turn && (point->kills || strcmp(action, "fail") == 0))
        return true;
    error_set(err, ERROR_USAGE, "%s needs an action and a hit", point->name);
    return error_hint(err, "Write %s:kill:3 for the third hit, or %s:fail:*3 for every third.",
                      point->name, point->name);
}

bool fault_arm(struct error *err)
{
    char *list = mem_strdup(getenv(VARIABLE));
    bool ok = true;
    for (char *rest = list; ok && rest && *rest;)
        ok = arm(strsep(&rest, ","), err);
    free(list);
    return ok || error_context(err, VARIABLE);
}

bool fault_pass(enum fault_point point, struct error *err)
{
    struct point *state = &points[point];
    if (!state->turn)
        return true;
    unsigned long hit = ++state->hits;
    if (state->repeats ? hit % state->turn != 0 : hit != state->turn)
        return true;
    log_warn("fault point %s fires", state->name);
    if (state->kills)
        (void)raise(SIGKILL);
    error_set(err, ERROR_RETRY, "a fault was injected at %s", state->name);
    errno = ENOSPC;
    return false;
}

#endif
