/* Files that hold one password. */
#pragma once

#include "base/error.h"
#include "base/secret.h"

/* NULL and ERROR_USAGE if the file cannot be read, or holds more than a password. */
const char *password_read(struct arena *arena, const char *file, struct error *err);

/* A secret that follows its file, which may be NULL. It borrows both strings. */
struct secret password_secret(const char *text, const char *file);
