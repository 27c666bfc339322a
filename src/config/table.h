/* Every setting: its name, type, default and limits. */
#pragma once

#include "config/settings.h"

/* Each kind fills a field of the type beside it. */
enum setting_kind {
    SETTING_NAME,     /* const char * */
    SETTING_TEXT,     /* const char * */
    SETTING_PATH,     /* const char * */
    SETTING_CHOICE,   /* int64_t, an index into `choices` */
    SETTING_COUNT,    /* int64_t */
    SETTING_DURATION, /* int64_t milliseconds */
    SETTING_SIZE,     /* int64_t bytes */
    SETTING_RATE,     /* int64_t bytes a second */
    SETTING_PATTERNS, /* struct patterns */
    SETTING_URL,      /* struct url */
    SETTING_CONNINFO, /* struct conninfo */
    SETTING_SWITCH,   /* bool */
    SETTING_TEMPLATE, /* const char *, with `choices` for placeholders */
    SETTING_NAMES,    /* struct names */
    SETTING_ADDRESS,  /* struct endpoint */
    SETTING_WEBHOOK,  /* const char * */
    SETTING_RULES,    /* struct rules */
    SETTING_OUTPUTS,  /* struct outputs */
};

struct setting {
    const char *name; /* with its groups: "source.tls.mode" */
    enum setting_kind kind;
    unsigned required_by; /* the part that cannot do without it, or 0 */
    size_t offset;        /* of its field in struct settings */
    const char *fallback; /* the default, or NULL */
    int64_t min;          /* numbers; for a name, its length */
    int64_t max;
    const char *const *choices; /* ends with NULL */
    const char *flag;           /* NULL if only the file can set it */
    const char *variable;
};

extern const struct setting setting_table[];
extern const size_t setting_count;

/* NULL if there is none. */
const struct setting *setting_find(const char *name);
