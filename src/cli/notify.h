/* Tells the webhook of a run's troubles. It outlasts a reload, so that none is told twice. */
#pragma once

#include "config/settings.h"
#include "model/report.h"
#include "pipeline/troubles.h"

/* A zeroed struct tells nobody. It must not be moved. */
struct notify {
    struct troubles troubles;
    const struct settings *settings;
    struct webhook *webhook;
};

/* Borrows the settings for as long as troubles are noted. */
void notify_configure(struct notify *notify, const struct settings *settings);

/* Notes the failed checks that keep a run from starting: TROUBLE_CHECK_FAILED for those that refuse
 * it, or another kind for the servers that are away. */
void notify_findings(struct notify *notify, enum trouble_kind kind, const struct report *report);

/* Tells at once that an output cannot deliver. From any thread. */
void notify_output(struct notify *notify, const char *output, const struct error *cause);

/* Tells at once that a pause has cost the stream its slot. From any thread. */
void notify_slot_dropped(struct notify *notify, const char *cause);

/* Waits a while for messages that are on their way, or with `hurry` a moment. */
void notify_close(struct notify *notify, bool hurry);
