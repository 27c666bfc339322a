/* Answers the charset converter's questions from a server. */
#pragma once

#include "mysql/binlog/charset.h"

/* A charset_lookup whose context is a struct client. */
bool charset_lookup_on_server(void *client, const char *charset, struct span prefix,
                              struct arena *arena, struct span characters[256], struct error *err);
