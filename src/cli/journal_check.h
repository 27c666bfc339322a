/* Whether journal.dir can serve the stream. It changes nothing. */
#pragma once

#include "config/settings.h"
#include "model/report.h"

void journal_check(const struct settings *settings, struct report *report);
