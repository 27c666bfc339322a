#include "warehouse/line.h"

#include "model/value_text.h"
#include "warehouse/encode.h"
#include "warehouse/mode.h"

static void add_escaped(struct buffer *out, struct span text)
{
    size_t plain = 0;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.bytes[i];
        if (byte != '\\' && (byte > '\r' || byte < '\t'))
            continue;
        buffer_add(out, text.bytes + plain, i - plain);
        buffer_add_byte(out, '\\');
        buffer_add_byte(out, byte == '\\' ? '\\' : (uint8_t) "tnvfr"[byte - '\t']);
        plain = i + 1;
    }
    if (plain < text.size)
        buffer_add(out, text.bytes + plain, text.size - plain);
}

static bool add_value(struct buffer *out, enum type type, const struct value *value)
{
    if (value->kind == VALUE_NULL) {
        buffer_add_text(out, "\\N");
        return true;
    }
    if (value->kind == VALUE_BYTES &&
        (type == TYPE_TEXT || type == TYPE_JSON || type == TYPE_NATIVE)) {
        add_escaped(out, value_span(value));
        return true;
    }
    if (type == TYPE_BYTES)
        buffer_add_byte(out, '\\'); /* escapes the one that it starts with */
    return value_text_add(out, type, value);
}

static void add_own_columns(const struct layout *layout, int64_t version, struct buffer *out)
{
    buffer_add_text(out, "r\t");
    buffer_add_decimal(out, (uint64_t)version);
    if (mode_has_commit_time(layout))
        buffer_add_text(out, "\t\\N");
    if (mode_of(layout) == MODE_SOFT_DELETE)
        buffer_add_text(out, "\tf");
    if (mode_of(layout) == MODE_HISTORY) {
        struct value start = value_int(version);
        buffer_add_byte(out, '\t');
        add_value(out, TYPE_TIMESTAMP, &start);
        buffer_add_text(out, "\t\\N");
    }
    buffer_add_byte(out, '\n');
}

bool line_add(const struct layout *layout, const struct value *row, int64_t version,
              struct buffer *out, struct error *err)
{
    size_t start = out->size;
    for (size_t i = 0; i < layout->column_count; i++) {
        const struct layout_column *column = &layout->columns[i];
        if ((column->in_key && row[i].kind == VALUE_NULL) ||
            !add_value(out, column->source->type, &row[i]))
            return encode_refuse(column->source, &row[i], err);
        buffer_add_byte(out, '\t');
    }
    add_own_columns(layout, version, out);
    return encode_check_size(out->size - start, err);
}
