#include "mysql/check/exam.h"

#include <stdlib.h>
#include <strings.h>

#include "base/mem.h"

void exam_begin(struct exam *exam)
{
    struct result rows = {0};
    if (exam_try(exam, "SHOW GLOBAL VARIABLES", &rows) != 0) {
        exam_fail(exam, "connection", "Point source.url at a MySQL server itself, not at a proxy.",
                  "The server does not show its settings: %s", exam->error.message);
        exam->lost = true;
    }
    for (size_t row = 0; row < rows.row_count && rows.column_count == 2; row++) {
        const char *name = result_text(&rows, row, 0);
        char *value = arena_strdup(&exam->arena, result_text(&rows, row, 1));
        if (name && value)
            map_put(&exam->variables, name, strlen(name), value);
    }
}

void exam_end(struct exam *exam)
{
    map_free(&exam->variables, NULL);
    arena_free(&exam->arena);
}

static struct finding *add(struct exam *exam, const char *name, enum finding_status status,
                           const char *fix, const char *detail)
{
    if (exam->lost || (exam->spare && status == FINDING_PASS))
        return NULL;
    if (!exam->spare)
        return report_add(exam->report, name, status, detail, fix);
    return report_add(exam->report, name, FINDING_WARN,
                      exam_text(exam, "On the spare host %s: %s", exam->server->address, detail),
                      fix);
}

unsigned exam_try(struct exam *exam, const char *sql, struct result *out)
{
    struct result rows = {0};
    bool ok = !exam->lost && client_query(exam->client, sql, &exam->arena, &rows, &exam->error);
    if (out)
        *out = ok ? rows : (struct result){0};
    if (ok)
        return 0;
    if (exam->error.kind == ERROR_RETRY) {
        struct finding *finding =
            add(exam, "connection", FINDING_FAIL, "See that the server is up, and check again.",
                exam_text(exam, "The checks were cut short: %s", exam->error.message));
        if (finding)
            finding->transient = true;
        exam->lost = true;
    }
    unsigned code = client_errno(exam->client);
    return code ? code : UINT32_MAX;
}

struct result exam_query(struct exam *exam, const char *name, const char *sql)
{
    struct result rows;
    if (exam_try(exam, sql, &rows) != 0)
        exam_warn(exam, name, "Remove the cause of that error, and check again.",
                  "This could not be checked: %s", exam->error.message);
    return rows;
}

const char *exam_variable(const struct exam *exam, const char *name)
{
    const char *value = map_get(&exam->variables, name, strlen(name));
    return value ? value : "";
}

bool exam_variable_is(const struct exam *exam, const char *name, const char *value)
{
    return strcasecmp(exam_variable(exam, name), value) == 0;
}

const char *exam_quote(struct exam *exam, const char *identifier)
{
    struct buffer quoted = {0};
    buffer_add_quoted(&quoted, identifier, '`');
    return arena_take_text(&exam->arena, &quoted);
}

const char *exam_quote_table(struct exam *exam, struct table_name name)
{
    return exam_text(exam, "%s.%s", exam_quote(exam, name.db), exam_quote(exam, name.table));
}

PRINTF_LIKE(5, 0)
static struct finding *add_formatted(struct exam *exam, const char *name,
                                     enum finding_status status, const char *fix,
                                     const char *format, va_list arguments)
{
    char *detail = mem_vprintf(format, arguments);
    struct finding *finding = add(exam, name, status, fix, detail);
    free(detail);
    return finding;
}

void exam_pass(struct exam *exam, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(exam, name, FINDING_PASS, NULL, format, arguments);
    va_end(arguments);
}

void exam_warn(struct exam *exam, const char *name, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(exam, name, FINDING_WARN, fix, format, arguments);
    va_end(arguments);
}

void exam_fail(struct exam *exam, const char *name, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add_formatted(exam, name, FINDING_FAIL, fix, format, arguments);
    va_end(arguments);
}

void exam_fail_tables(struct exam *exam, const char *name, const char *fix, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    struct finding *finding = add_formatted(exam, name, FINDING_FAIL, fix, format, arguments);
    va_end(arguments);
    if (finding)
        finding->one_table = true;
}
