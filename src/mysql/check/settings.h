/* The server's variables: what it logs, and for how long it keeps that. */
#pragma once

#include "mysql/check/exam.h"

void settings_check(struct exam *exam);

/* How to change a variable that is only read at start-up. */
const char *settings_restart_fix(struct exam *exam, const char *name, const char *value);
