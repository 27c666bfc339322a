/* Settings from a string. Include it after cmocka.h. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "config/settings.h"

static struct arena arena;

/* A file that lasts as long as the process. */
static inline const char *file_with(const char *text)
{
    int file = memfd_create("settings", 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    return arena_printf(&arena, "/dev/fd/%d", file);
}

/* Valid until the next call; NULL if it is refused. */
static inline const struct settings *load(const char *text, unsigned parts, struct error *err)
{
    static struct settings settings;
    settings_free(&settings);
    struct settings_request request = {.file = file_with(text), .optional = parts};
    return settings_load(&request, &settings, err) ? &settings : NULL;
}
