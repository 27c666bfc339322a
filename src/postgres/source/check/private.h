/* One examination of the source. Its text is built in the report's arena.
 *
 * Each part adds its findings, and is false if the server did not answer. */
#pragma once

#include "postgres/source/private.h"

struct pgs_exam {
    struct source_conn *conn;
    struct report *report;
    const char *role_sql; /* both are quoted */
    const char *database_sql;
    bool may_create; /* in the database */
};

#define pgs_exam_text(exam, ...) arena_printf(&(exam)->report->arena, __VA_ARGS__)

/* With a formatted detail. */
#define pgs_exam_add(exam, name, status, fix, ...) \
    report_add((exam)->report, name, status, pgs_exam_text(exam, __VA_ARGS__), fix)

/* Its settings, slots and senders, and the role's right to them. */
MUST_CHECK bool pgs_check_server(struct pgs_exam *exam, struct error *err);

/* The publication, the patterns and each wanted table. */
MUST_CHECK bool pgs_check_tables(struct pgs_exam *exam, struct error *err);
