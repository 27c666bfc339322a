/* What --help and --version print. */
#pragma once

#include <stdio.h>

#include "cli/command.h"

/* The command's help, or the overview if it is NULL. */
void help_print(FILE *out, const struct command *command);
void help_print_version(void);
