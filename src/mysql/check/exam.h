/* One examination of one server: what the checks of this folder share. All text that these
 * functions return lives until exam_end. */
#pragma once

#include "model/advice.h"
#include "mysql/client.h"

struct exam {
    const struct source_options *options;
    struct client *client;
    const struct server_info *server;
    struct report *report;
    bool spare; /* not the host in use: only problems are reported, and as warnings */

    struct arena arena;
    bool lost; /* the connection failed and that was reported; nothing more is asked or added */
    struct error error; /* of the last query that failed */
    struct map variables;

    /* From account_load. */
    const char *account; /* quoted for SQL */
    struct result grants;
    const char *active_roles; /* both NULL unless a granted role is not active */
    const char *all_roles;

    /* From tables_load. */
    struct name_list tables; /* all that the account sees in the databases that matter */
    struct name_list views;
    struct name_list wanted;
    struct name_list dbs; /* one wanted table of each database, which may not exist yet */

    /* From grants_check_select: the wanted tables whose whole definition the account sees. */
    struct name_list readable;
};

/* Reads the server's global variables. */
void exam_begin(struct exam *exam);
void exam_end(struct exam *exam);

/* Runs a query whose refusal is an answer. Returns the server's error code, or 0 and any rows. */
unsigned exam_try(struct exam *exam, const char *sql, struct result *out);

/* The rows of a query that should work. A refusal is a warning under `name`, and gives none. */
struct result exam_query(struct exam *exam, const char *name, const char *sql);

/* "" if the server has no such variable. */
const char *exam_variable(const struct exam *exam, const char *name);
bool exam_variable_is(const struct exam *exam, const char *name, const char *value);

#define exam_text(exam, ...) arena_printf(&(exam)->arena, __VA_ARGS__)
const char *exam_quote(struct exam *exam, const char *identifier);
const char *exam_quote_table(struct exam *exam, struct table_name name);

/* Each adds a finding whose detail is formatted. exam_fail_tables lets `run` go on, so it is only
 * for tables whose copy fails by itself. */
void exam_pass(struct exam *exam, const char *name, const char *format, ...) PRINTF_LIKE(3, 4);
void exam_warn(struct exam *exam, const char *name, const char *fix, const char *format, ...)
    PRINTF_LIKE(4, 5);
void exam_fail(struct exam *exam, const char *name, const char *fix, const char *format, ...)
    PRINTF_LIKE(4, 5);
void exam_fail_tables(struct exam *exam, const char *name, const char *fix, const char *format, ...)
    PRINTF_LIKE(4, 5);
