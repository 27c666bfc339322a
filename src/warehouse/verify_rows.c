/* The source's texts into temporary tables, through PostgreSQL's own input functions. What
 * PostgreSQL cannot hold is replaced here anew, so that a fault in encode.c shows. */
#include <time.h>

#include "warehouse/verify_private.h"

enum {
    SEND_BYTES = 256 * 1024,
    STAGED_BYTES = 4 * 1024 * 1024, /* within the default temp_buffers */
    DATE_BYTES = 10,
};

static int number_at(struct span text, size_t at, size_t digits)
{
    int number = 0;
    for (size_t i = at; i < at + digits; i++)
        number = number * 10 + (text.bytes[i] - '0');
    return number;
}

static bool day_exists(struct span text)
{
    if (text.size < DATE_BYTES)
        return false;
    int year = number_at(text, 0, 4);
    int month = number_at(text, 5, 2);
    int day = number_at(text, 8, 2);
    struct tm moved = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    (void)timegm(&moved);
    return year > 0 && moved.tm_mon == month - 1 && moved.tm_mday == day;
}

static bool is_all_zero(struct span text)
{
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] >= '1' && text.bytes[i] <= '9')
            return false;
    return true;
}

static void add_escaped(struct buffer *out, struct span text, bool json)
{
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.bytes[i];
        if (byte > '\r' && byte != '\\')
            continue;
        buffer_add(out, text.bytes + plain, i - plain);
        size_t left = text.size - i;
        if (byte == 0) {
            buffer_add_text(out, "\xe2\x90\x80");
        } else if (json && left >= 6 && memcmp(text.bytes + i, "\\u0000", 6) == 0) {
            buffer_add_text(out, "\xe2\x90\x80");
            i += 5;
        } else if (json && left >= 2 && memcmp(text.bytes + i, "\\\\", 2) == 0) {
            buffer_add_text(out, "\\\\\\\\");
            i++;
        } else if (byte == '\\') {
            buffer_add_text(out, "\\\\");
        } else {
            buffer_printf(out, "\\%03o", byte);
        }
        plain = i + 1;
    }
    buffer_add(out, text.bytes + plain, text.size - plain);
}

static bool add_field(struct buffer *out, const struct layout_column *column, struct span text,
                      struct error *err)
{
    enum type type = column->source->type;
    bool dated = !column->source->verbatim && type_has_date(type);
    if (text.bytes && (!dated || day_exists(text))) {
        add_escaped(out, text, type == TYPE_JSON);
    } else if (!text.bytes || !column->in_key) {
        buffer_add_text(out, "\\N");
    } else if (is_all_zero(text)) {
        buffer_add_text(out, "-infinity");
    } else {
        error_set(err, ERROR_TABLE, "key column \"%s\" holds a date that does not exist",
                  column->source->name);
        return error_hint(err, "Correct the row at the source.");
    }
    return true;
}

static bool send_lines(struct sink_audit *audit, struct error *err)
{
    struct pg *pg = audit->conn->pg;
    if (!audit->copying &&
        !pg_copy_begin(pg, audit->table_id, "COPY pg_temp.staged FROM STDIN", err))
        return false;
    audit->copying = true;
    audit->staged_bytes += audit->lines.size;
    bool ok = pg_copy_write(pg, buffer_span(&audit->lines), err);
    buffer_clear(&audit->lines, (size_t)4 * SEND_BYTES);
    return ok;
}

bool audit_add_row(void *context, const struct span *texts, struct error *err)
{
    struct sink_audit *audit = context;
    const struct layout *layout = audit->layout;
    for (size_t i = 0; i < layout->column_count; i++) {
        if (!add_field(&audit->lines, &layout->columns[i], texts[i], err))
            return false;
        buffer_add_byte(&audit->lines, i + 1 < layout->column_count ? '\t' : '\n');
    }
    if (audit->lines.size < SEND_BYTES)
        return true;
    return send_lines(audit, err) &&
           (audit->staged_bytes < STAGED_BYTES || audit_flush_rows(audit, err));
}

static void keep_digests(struct sink_audit *audit)
{
    const struct audit_side *s = &audit->s;
    const char *unmatched = "";
    if (audit->share < 1)
        unmatched = arena_printf(&audit->conn->scratch,
                                 " LEFT JOIN %s AS t ON %s%s WHERE %s <> %s OR t.ctid IS NULL",
                                 audit->relation, audit->t_is_s, mode_and_live(audit->published),
                                 audit->t.digest, s->digest);
    audit_send(audit, PG_NO_PARAMS,
               "INSERT INTO pg_temp.seen SELECT %s, %s, 1, %s FROM pg_temp.staged AS s%s", s->id,
               audit->keyed ? s->digest : "NULL", s->key, unmatched);
}

/* A row with a key may be read twice in a round. One without is counted. */
static void keep_suspects_rows(struct sink_audit *audit)
{
    audit_send(audit, PG_NO_PARAMS,
               "INSERT INTO pg_temp.fresh AS kept SELECT u.id, found.copies, %s FROM"
               " (SELECT %s AS id, %s AS copies, min(s.ctid) AS place FROM pg_temp.staged AS s"
               "  GROUP BY 1) AS found"
               " JOIN pg_temp.suspects AS u ON u.id = found.id AND u.state = 'open'"
               " JOIN pg_temp.staged AS s ON s.ctid = found.place ON CONFLICT (id) DO %s",
               audit->s.columns, audit->s.id, audit->keyed ? "1" : "count(*)",
               audit->keyed ? "NOTHING" : "UPDATE SET copies = kept.copies + excluded.copies");
}

bool audit_flush_rows(struct sink_audit *audit, struct error *err)
{
    if (audit->lines.size && !send_lines(audit, err))
        return false;
    if (!audit->copying)
        return true;
    audit->copying = false;
    audit->staged_bytes = 0;
    if (!pg_copy_end(audit->conn->pg, err))
        return false;
    if (audit->judging)
        keep_suspects_rows(audit);
    else
        keep_digests(audit);
    audit_send(audit, PG_NO_PARAMS, "TRUNCATE pg_temp.staged");
    arena_reset(&audit->conn->scratch);
    return pg_wait(audit->conn->pg, err);
}
