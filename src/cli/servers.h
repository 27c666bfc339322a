/* The source, sink and journal that the settings name. Only this module knows their kinds. */
#pragma once

#include "base/map.h"
#include "config/settings.h"
#include "model/journal.h"
#include "model/sink.h"
#include "shape/shape.h"

/* Borrows the settings, and must not be moved. */
struct servers {
    const struct settings *settings;
    struct source_options source_options;
    struct shape_options shape_options;
    struct sink_options sink_options;
    struct arena arena;
    struct source *source;   /* with no URL set, only for its calls that do no I/O */
    struct sink *sink;       /* NULL with neither a warehouse nor a journal */
    struct journal *journal; /* NULL with no folder set */
    struct map present;      /* from the last check; see outputs_examine */
};

extern const struct url_scheme servers_schemes[];

/* No I/O. */
void servers_open(struct servers *servers, const struct settings *settings);
void servers_close(struct servers *servers);

/* Adds the source's findings, then those of the journal's folder, the sink and the rules. */
void servers_check(struct servers *servers, struct stop *stop, struct report *report);

/* A position of any kind of source, as people know it. */
const char *servers_describe(struct arena *arena, const char *position);

/* For the calls that do no I/O, as a clean-up may be listed with no source, or another. */
const struct source_slot_ops *servers_slot_ops(void);

/* The source's client library, for --version. */
const char *servers_library(void);

/* Before the process exits. False if a login that was given up is still running. */
bool servers_await_logins(void);
