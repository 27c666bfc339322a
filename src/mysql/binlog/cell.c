#include "mysql/binlog/cell.h"

#include "mysql/binlog/decimal.h"
#include "mysql/binlog/geometry.h"
#include "mysql/binlog/inflate.h"
#include "mysql/binlog/json.h"
#include "mysql/binlog/json_diff.h"
#include "mysql/binlog/temporal.h"
#include "mysql/binlog/temporal_old.h"

enum {
    YEAR_BASE = 1900,
    KEPT_SCRATCH_BYTES = 16 * 1024,
};

static bool damaged(struct error *err)
{
    return error_set(err, ERROR_DATA, "a value in a row event is damaged");
}

static bool read_number(const struct column_plan *plan, struct cursor cell, struct value *out)
{
    uint64_t bits = 0;
    if (plan->size == 0 || !cursor_le(&cell, plan->size, &bits))
        return false;
    if (plan->type == LOGGED_FLOAT) {
        uint32_t low = (uint32_t)bits;
        float real = 0;
        memcpy(&real, &low, sizeof real);
        *out = value_real(real);
    } else if (plan->type == LOGGED_DOUBLE) {
        double real = 0;
        memcpy(&real, &bits, sizeof real);
        *out = value_real(real);
    } else if (plan->type == LOGGED_YEAR) {
        *out = value_int(bits ? YEAR_BASE + (int64_t)bits : 0);
    } else {
        uint64_t sign = plan->is_unsigned ? 0 : UINT64_C(1) << ((8 * plan->size - 1) & 63);
        *out = value_int((int64_t)((bits ^ sign) - sign));
    }
    return true;
}

static bool read_bits(const struct column_plan *plan, struct cursor cell, struct value *out)
{
    uint64_t bits = 0;
    if (!cursor_be(&cell, plan->size, &bits))
        return false;
    *out = value_int((int64_t)bits);
    return plan->precision == 64 || bits >> plan->precision == 0;
}

static bool read_decimal(const struct column_plan *plan, struct cursor cell, struct arena *arena,
                         struct value *out)
{
    char *text = arena_alloc(arena, (size_t)plan->precision + 3);
    *out = value_bytes(text, decimal_to_text(cell, plan->precision, plan->scale, text));
    return out->size > 0;
}

static bool read_string(const struct column_plan *plan, struct cursor cell, struct arena *arena,
                        struct value *out, struct error *err)
{
    if (plan->compressed && !inflate_cell(&cell, arena, err))
        return false;
    struct span text = {cell.next, cell.left};
    if (plan->type != LOGGED_BLOB && text.size > plan->size)
        return damaged(err);
    if (plan->charset) {
        if (plan->type == LOGGED_CHAR)
            text = charset_trim(plan->charset, text);
        if (!charset_to_utf8(plan->charset, text, arena, &text, err))
            return false;
    } else if (plan->type == LOGGED_CHAR && text.size < plan->size) {
        /* The log leaves out the zeros at the end of a BINARY. */
        uint8_t *padded = arena_new(arena, plan->size, 1);
        text = (struct span){memcpy(padded, text.bytes, text.size), plan->size};
    }
    *out = value_bytes(text.bytes, text.size);
    return true;
}

static bool find_label(const struct column_plan *plan, uint64_t index, struct span *out,
                       struct error *err)
{
    if (index >= plan->label_count)
        return error_set(err, ERROR_STALE, "a row holds a label that the definition lacks");
    *out = plan->labels[index];
    if (out->bytes)
        return true;
    error_set(err, ERROR_STALE, "a row holds a label that MySQL's catalog cannot spell");
    return error_hint(err, "Run SET PERSIST binlog_row_metadata = 'FULL' at the source, so that "
                           "the binlog spells it.");
}

/* Labels count from 1. An invalid label is stored as 0, and reads as no text. */
static bool read_enum(const struct column_plan *plan, struct cursor cell, struct value *out,
                      struct error *err)
{
    uint64_t number = 0;
    struct span label = {(const uint8_t *)"", 0};
    if (!cursor_le(&cell, plan->size, &number))
        return damaged(err);
    if (number && !find_label(plan, number - 1, &label, err))
        return false;
    *out = value_bytes(label.bytes, label.size);
    return true;
}

static void keep_scratch(struct cell_reader *reader, struct value *out)
{
    struct buffer *text = &reader->scratch;
    *out = value_bytes(arena_copy(reader->arena, text->bytes, text->size), text->size);
    buffer_clear(text, KEPT_SCRATCH_BYTES);
}

static bool read_set(struct cell_reader *reader, const struct column_plan *plan, struct cursor cell,
                     struct value *out, struct error *err)
{
    uint64_t members = 0;
    if (!cursor_le(&cell, plan->size, &members))
        return damaged(err);
    reader->scratch.size = 0;
    for (; members; members &= members - 1) {
        struct span label = {0};
        if (!find_label(plan, (uint64_t)__builtin_ctzll(members), &label, err))
            return false;
        /* Like the server, this puts no comma after an empty first label. */
        if (reader->scratch.size)
            buffer_add_byte(&reader->scratch, ',');
        buffer_add(&reader->scratch, label.bytes, label.size);
    }
    keep_scratch(reader, out);
    return true;
}

static bool read_fixed_text(struct cell_reader *reader, const struct fixed_text *type,
                            struct cursor cell, struct value *out)
{
    uint8_t stored[FIXED_TEXT_MAX_BYTES] = {0}; /* The log leaves out the zeros at the end. */
    if (cell.left > type->stored_bytes)
        return false;
    memcpy(stored, cell.next, cell.left);
    reader->scratch.size = 0;
    type->spell(stored, &reader->scratch);
    keep_scratch(reader, out);
    return true;
}

static bool read_json(struct cell_reader *reader, struct cursor cell, struct value *out,
                      struct error *err)
{
    reader->scratch.size = 0;
    struct span document = {cell.next, cell.left};
    if (!json_to_text(document, 0, reader->server_version, &reader->scratch, err))
        return false;
    keep_scratch(reader, out);
    return true;
}

bool cell_read_partial(struct cell_reader *reader, const struct value *before, struct cursor cell,
                       struct value *out, struct error *err)
{
    if (cell.left == 0) {
        *out = *before;
        return true;
    }
    if (before->kind != VALUE_BYTES) {
        error_set(err, ERROR_STALE, "a partial JSON update was logged without the old document");
        return error_hint(err, "Set binlog_row_image = 'FULL' in every session at the source.");
    }
    reader->scratch.size = 0;
    buffer_add(&reader->scratch, before->bytes, before->size);
    if (!json_diff_apply(&reader->scratch, (struct span){cell.next, cell.left},
                         reader->server_version, err))
        return false;
    keep_scratch(reader, out);
    return true;
}

bool cell_read(struct cell_reader *reader, const struct column_plan *plan, struct cursor cell,
               struct value *out, struct error *err)
{
    switch (plan->type) {
    case LOGGED_CHAR:
    case LOGGED_VARCHAR:
    case LOGGED_BLOB:
        if (plan->fixed_text)
            return read_fixed_text(reader, plan->fixed_text, cell, out) || damaged(err);
        return read_string(plan, cell, reader->arena, out, err);
    case LOGGED_ENUM:
        return read_enum(plan, cell, out, err);
    case LOGGED_SET:
        return read_set(reader, plan, cell, out, err);
    case LOGGED_JSON:
        return read_json(reader, cell, out, err);
    case LOGGED_DECIMAL:
        return read_decimal(plan, cell, reader->arena, out) || damaged(err);
    case LOGGED_BIT:
        return read_bits(plan, cell, out) || damaged(err);
    case LOGGED_DATE:
        return temporal_date(cell, out) || damaged(err);
    case LOGGED_TIME:
        return temporal_time(cell, plan->scale, out) || damaged(err);
    case LOGGED_DATETIME:
        return temporal_datetime(cell, plan->scale, out) || damaged(err);
    case LOGGED_TIMESTAMP:
        return temporal_timestamp(cell, plan->scale, out) || damaged(err);
    case LOGGED_OLD_TIME:
    case LOGGED_OLD_DATETIME:
    case LOGGED_OLD_TIMESTAMP:
        return temporal_old(plan->type, cell, plan->scale, out) || damaged(err);
    case LOGGED_GEOMETRY:
        return geometry_to_value((struct span){cell.next, cell.left}, reader->arena, out) ||
               damaged(err);
    case LOGGED_VECTOR:
        *out = value_bytes(cell.next, cell.left);
        return cell.left % sizeof(float) == 0 || damaged(err);
    default:
        return read_number(plan, cell, out) || damaged(err);
    }
}
