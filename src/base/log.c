#include "base/log.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "base/mem.h"

#define ERASE_LINE "\r\033[K"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum log_level threshold = LOG_LEVEL_INFO;
static struct buffer footer;

void log_set_level(enum log_level level)
{
    threshold = level;
}

void log_escape(struct buffer *out, const char *text)
{
    for (const uint8_t *next = (const uint8_t *)text; *next; next++) {
        if (*next < 0x20 || *next == 0x7f)
            buffer_printf(out, "\\x%02x", *next);
        else if (*next == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0) /* C1 controls */
            buffer_printf(out, "\\u%04x", *++next);
        else
            buffer_add_byte(out, *next);
    }
}

void log_write(enum log_level level, const char *format, ...)
{
    static const char *const names[] = {"debug", "info", "warning", "error"};
    if (level < threshold)
        return;
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    struct buffer line = {0};
    log_escape(&line, text);

    time_t now = time(NULL);
    struct tm parts;
    char stamp[32];
    (void)strftime(stamp, sizeof stamp, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));

    pthread_mutex_lock(&mutex);
    (void)fprintf(stderr, "%s%s %s: %s\n%s", footer.size ? ERASE_LINE : "", stamp, names[level],
                  buffer_text(&line), footer.size ? buffer_text(&footer) : "");
    pthread_mutex_unlock(&mutex);
    buffer_free(&line);
    free(text);
}

void log_failure(enum log_level level, const char *context, const struct error *err)
{
    char *text = error_text(err);
    log_write(level, "%s%s%s", context ? context : "", context ? ": " : "", text);
    free(text);
}

void log_set_footer(const char *text)
{
    pthread_mutex_lock(&mutex);
    bool shown = footer.size > 0;
    buffer_free(&footer);
    if (text)
        log_escape(&footer, text);
    if (shown || text)
        (void)fprintf(stderr, ERASE_LINE "%s", text ? buffer_text(&footer) : "");
    pthread_mutex_unlock(&mutex);
}
