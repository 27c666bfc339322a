/* A MySQL server, as a source. */
#pragma once

#include "model/source.h"

/* No I/O. Release it with its ops' free. */
struct source *mysql_source_new(const struct source_options *options);

/* See source_ops. */
char *mysql_source_describe(const char *text);

/* The client library's name and version, for --version. */
const char *mysql_source_library(void);

/* Before the process exits. False if a login that was given up is still running. */
bool mysql_source_await_logins(void);

/* filter.is_system_db */
bool mysql_is_system_db(const char *db);
