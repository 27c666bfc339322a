#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/mem.h"

/* Truncation must not split a UTF-8 sequence: the text is stored in databases and JSON. */
static void store(char *field, size_t capacity, const char *text)
{
    size_t size = strlen(text);
    if (size >= capacity)
        for (size = capacity - 1; size > 0 && ((unsigned char)text[size] & 0xc0) == 0x80;)
            size--;
    memcpy(field, text, size);
    field[size] = '\0';
}

PRINTF_LIKE(3, 0)
static void store_formatted(char *field, size_t capacity, const char *format, va_list arguments)
{
    char *text = mem_vprintf(format, arguments);
    store(field, capacity, text);
    free(text);
}

bool error_set(struct error *err, enum error_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store_formatted(err->message, sizeof err->message, format, arguments);
    va_end(arguments);
    err->kind = kind;
    err->table_id = 0;
    err->denied = false;
    err->detail[0] = err->hint[0] = '\0';
    return false;
}

bool error_detail(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store_formatted(err->detail, sizeof err->detail, format, arguments);
    va_end(arguments);
    return false;
}

bool error_hint(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store_formatted(err->hint, sizeof err->hint, format, arguments);
    va_end(arguments);
    return false;
}

bool error_context(struct error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *context = mem_vprintf(format, arguments);
    va_end(arguments);
    char *text = mem_printf("%s: %s", context, err->message);
    store(err->message, sizeof err->message, text);
    free(text);
    free(context);
    return false;
}

char *error_text(const struct error *err)
{
    size_t size = strlen(err->message);
    bool more = err->detail[0] || err->hint[0];
    bool needs_period = more && size > 0 && err->message[size - 1] != '.';
    return mem_printf("%s%s%s%s%s%s", err->message, needs_period ? "." : "",
                      err->detail[0] ? " " : "", err->detail, err->hint[0] ? " " : "", err->hint);
}
