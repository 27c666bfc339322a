#include "mysql/client_rows.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/mem.h"
#include "mysql/binlog/geometry.h"
#include "mysql/client_private.h"

enum {
    FIRST_CELL_BYTES = 256,
    BINARY_COLLATION = 63,
};

/* Where the library puts one column. */
struct cell {
    union {
        int64_t integer;
        float narrow;
        double wide;
        MYSQL_TIME time;
    };
    struct buffer bytes;
    unsigned long size;
    client_flag is_null;
    client_flag truncated;
};

struct client_rows {
    struct client *client;
    const struct schema *schema;
    MYSQL_STMT *statement;
    MYSQL_BIND *binds;
    struct cell *cells;
    struct value *values;
    struct arena arena; /* of one row */
    bool flowing;       /* the server has more to send */
};

static bool fail(struct client_rows *rows, struct error *err)
{
    rows->flowing = false;
    if (!mysql_stmt_errno(rows->statement))
        return client_fail(rows->client, err);
    return client_fail_with(rows->client, mysql_stmt_errno(rows->statement),
                            mysql_stmt_error(rows->statement), err);
}

/* The libraries would convert a changed column without a word. */
static bool fits(const MYSQL_FIELD *field, const struct column *column)
{
    enum type type = column->type;
    switch (field->type) {
    case MYSQL_TYPE_TINY:
    case MYSQL_TYPE_SHORT:
    case MYSQL_TYPE_INT24:
    case MYSQL_TYPE_LONG:
    case MYSQL_TYPE_LONGLONG:
        return type <= TYPE_UINT64 && column->is_unsigned == !!(field->flags & UNSIGNED_FLAG);
    case MYSQL_TYPE_YEAR:
        return type == TYPE_INT16;
    case MYSQL_TYPE_NEWDECIMAL:
        return type == TYPE_DECIMAL && field->decimals == column->scale;
    case MYSQL_TYPE_FLOAT:
        return type == TYPE_FLOAT;
    case MYSQL_TYPE_DOUBLE:
        return type == TYPE_DOUBLE;
    case MYSQL_TYPE_BIT:
        return type == TYPE_BIT && field->length == column->precision;
    case MYSQL_TYPE_DATE:
        return type == TYPE_DATE;
    case MYSQL_TYPE_DATETIME:
        return type == TYPE_DATETIME;
    case MYSQL_TYPE_TIMESTAMP:
        return type == TYPE_TIMESTAMP;
    case MYSQL_TYPE_TIME:
        return type == TYPE_TIME;
    case MYSQL_TYPE_JSON:
        return type == TYPE_JSON;
    case MYSQL_TYPE_GEOMETRY:
        return type == TYPE_GEOMETRY;
    default:
        if (field->charsetnr == BINARY_COLLATION)
            return type == TYPE_BYTES || type == TYPE_VECTOR;
        return type == TYPE_TEXT;
    }
}

static bool check_result(struct client_rows *rows, struct error *err)
{
    const struct schema *schema = rows->schema;
    MYSQL_RES *result = mysql_stmt_result_metadata(rows->statement);
    bool ok = result && mysql_num_fields(result) == schema->column_count;
    if (!ok)
        error_set(err, ERROR_STALE, "the table's columns changed during its copy");
    for (unsigned i = 0; ok && i < schema->column_count; i++)
        if (!fits(mysql_fetch_field_direct(result, i), &schema->columns[i]))
            ok = error_set(err, ERROR_STALE, "the type of column \"%s\" changed during the copy",
                           schema->columns[i].name);
    mysql_free_result(result);
    return ok;
}

static enum enum_field_types buffer_type_of(enum type type)
{
    switch (type) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_UINT64:
        return MYSQL_TYPE_LONGLONG;
    case TYPE_FLOAT:
        return MYSQL_TYPE_FLOAT;
    case TYPE_DOUBLE:
        return MYSQL_TYPE_DOUBLE;
    case TYPE_DATE:
        return MYSQL_TYPE_DATE;
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return MYSQL_TYPE_DATETIME;
    case TYPE_TIME:
        return MYSQL_TYPE_TIME;
    default:
        return MYSQL_TYPE_STRING;
    }
}

static void make_room(MYSQL_BIND *bind, struct cell *cell, size_t size)
{
    buffer_reserve(&cell->bytes, size + 1);
    bind->buffer = cell->bytes.bytes;
    bind->buffer_length = cell->bytes.capacity;
}

static bool bind_cells(struct client_rows *rows, struct error *err)
{
    for (size_t i = 0; i < rows->schema->column_count; i++) {
        const struct column *column = &rows->schema->columns[i];
        struct cell *cell = &rows->cells[i];
        rows->binds[i] = (MYSQL_BIND){
            .buffer_type = buffer_type_of(column->type),
            .buffer = &cell->time,
            .is_unsigned = column->type == TYPE_UINT64,
            .length = &cell->size,
            .is_null = &cell->is_null,
            .error = &cell->truncated,
        };
        if (rows->binds[i].buffer_type == MYSQL_TYPE_STRING)
            make_room(&rows->binds[i], cell, FIRST_CELL_BYTES);
    }
    return mysql_stmt_bind_result(rows->statement, rows->binds) == 0 || fail(rows, err);
}

struct client_rows *client_rows_open(struct client *client, const char *sql,
                                     const struct schema *schema, struct error *err)
{
    struct client_rows *rows = mem_new(1, sizeof *rows);
    rows->client = client;
    rows->schema = schema;
    rows->statement = mem_check(mysql_stmt_init(client->mysql));
    rows->binds = mem_new(schema->column_count, sizeof *rows->binds);
    rows->cells = mem_new(schema->column_count, sizeof *rows->cells);
    rows->values = mem_new(schema->column_count, sizeof *rows->values);
    client->last_errno = 0;
    client_reset_on_close(client, true);
    rows->flowing = (mysql_stmt_prepare(rows->statement, sql, strlen(sql)) == 0 &&
                     mysql_stmt_execute(rows->statement) == 0) ||
                    fail(rows, err);
    if (rows->flowing && check_result(rows, err) && bind_cells(rows, err))
        return rows;
    client_rows_close(rows);
    return NULL;
}

/* Takes each value that outgrew its cell again, from the row that the library still holds. */
static bool fetch_long_values(struct client_rows *rows, struct error *err)
{
    bool moved = false;
    for (unsigned i = 0; i < rows->schema->column_count; i++) {
        struct cell *cell = &rows->cells[i];
        MYSQL_BIND *bind = &rows->binds[i];
        if (cell->is_null || !cell->bytes.bytes || cell->size <= bind->buffer_length)
            continue;
        make_room(bind, cell, cell->size);
        moved = true;
        if (mysql_stmt_fetch_column(rows->statement, bind, i, 0) != 0)
            return fail(rows, err);
    }
    return !moved || mysql_stmt_bind_result(rows->statement, rows->binds) == 0 || fail(rows, err);
}

/* Without the zeros that ZEROFILL puts before it. */
static struct value decimal_value(const uint8_t *text, size_t size)
{
    for (; size > 1 && text[0] == '0' && text[1] != '.'; size--)
        text++;
    return value_bytes(text, size);
}

static struct value bit_value(const uint8_t *bytes, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits = bits << 8 | bytes[i];
    return value_int((int64_t)bits);
}

static struct value duration_value(const MYSQL_TIME *time)
{
    int64_t seconds = (((int64_t)time->day * 24 + time->hour) * 60 + time->minute) * 60;
    int64_t us = (seconds + time->second) * 1000000 + (int64_t)time->second_part;
    return value_int(time->neg ? -us : us);
}

static struct value date_value(enum type type, const MYSQL_TIME *time)
{
    struct civil_time civil = {time->year,
                               time->month,
                               time->day,
                               time->hour,
                               time->minute,
                               time->second,
                               (unsigned)time->second_part};
    return value_from_civil(type, &civil);
}

/* MySQL 5.7 prints U+001F, and the line breaks of base64, as they are. */
static struct value json_value(struct span text, struct arena *arena)
{
    size_t controls = 0;
    for (size_t i = 0; i < text.size; i++)
        controls += text.bytes[i] < ' ';
    if (!controls)
        return value_bytes(text.bytes, text.size);
    char *escaped = arena_alloc(arena, text.size + controls * sizeof "\\u001f");
    char *end = escaped;
    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] >= ' ')
            *end++ = (char)text.bytes[i];
        else if (text.bytes[i] == '\n')
            end = stpcpy(end, "\\n");
        else
            end += snprintf(end, sizeof "\\u001f", "\\u%04x", text.bytes[i]);
    }
    return value_bytes(escaped, (size_t)(end - escaped));
}

static struct value plain_value(enum type type, const struct cell *cell)
{
    switch (type) {
    case TYPE_INT16:
    case TYPE_INT32:
    case TYPE_INT64:
    case TYPE_UINT64:
        return value_int(cell->integer);
    case TYPE_DECIMAL:
        return decimal_value(cell->bytes.bytes, cell->size);
    case TYPE_FLOAT:
        return value_real(cell->narrow);
    case TYPE_DOUBLE:
        return value_real(cell->wide);
    case TYPE_BIT:
        return bit_value(cell->bytes.bytes, cell->size);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return date_value(type, &cell->time);
    case TYPE_TIME:
        return duration_value(&cell->time);
    default:
        return value_bytes(cell->bytes.bytes, cell->size);
    }
}

static bool convert_row(struct client_rows *rows, struct error *err)
{
    arena_reset(&rows->arena);
    for (size_t i = 0; i < rows->schema->column_count; i++) {
        const struct column *column = &rows->schema->columns[i];
        const struct cell *cell = &rows->cells[i];
        struct span stored = {cell->bytes.bytes, cell->size};
        if (cell->is_null) {
            rows->values[i] = (struct value){.kind = VALUE_NULL};
        } else if (column->type == TYPE_JSON) {
            rows->values[i] = json_value(stored, &rows->arena);
        } else if (column->type != TYPE_GEOMETRY) {
            rows->values[i] = plain_value(column->type, cell);
        } else if (!geometry_to_value(stored, &rows->arena, &rows->values[i])) {
            error_set(err, ERROR_TABLE, "column \"%s\" holds a damaged geometry", column->name);
            return error_hint(err, "Mend the rows in which its LENGTH() is under 9.");
        }
    }
    return true;
}

bool client_rows_next(struct client_rows *rows, const struct value **row, struct error *err)
{
    *row = NULL;
    int status = mysql_stmt_fetch(rows->statement);
    if (status == MYSQL_NO_DATA) {
        client_reset_on_close(rows->client, false);
        rows->flowing = false;
        return true;
    }
    if (status != 0 && status != MYSQL_DATA_TRUNCATED)
        return fail(rows, err);
    if (!fetch_long_values(rows, err) || !convert_row(rows, err))
        return false;
    *row = rows->values;
    return true;
}

void client_rows_close(struct client_rows *rows)
{
    if (!rows)
        return;
    if (rows->flowing)
        shutdown(client_socket(rows->client), SHUT_RDWR);
    mysql_stmt_close(rows->statement);
    for (size_t i = 0; i < rows->schema->column_count; i++)
        buffer_free(&rows->cells[i].bytes);
    arena_free(&rows->arena);
    free(rows->binds);
    free(rows->cells);
    free(rows->values);
    free(rows);
}
