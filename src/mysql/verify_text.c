#include "mysql/verify_text.h"

#include <stdlib.h>

#include "base/cursor.h"

#define DIGITS "0123456789"
#define REPLACED_NUL "\xe2\x90\x80"

enum {
    EWKB_HAS_SRID = 0x20000000,
};

void verify_add_column(struct buffer *sql, const struct column *column)
{
    enum type type = column->type;
    buffer_add_text(sql, type == TYPE_TEXT ? "CONVERT(" : type == TYPE_VECTOR ? "CAST(" : "");
    buffer_add_quoted(sql, column->name, '`');
    if (type == TYPE_TEXT)
        buffer_add_text(sql, " USING utf8mb4)");
    else if (type == TYPE_VECTOR)
        buffer_add_text(sql, " AS BINARY)");
    else if (type == TYPE_FLOAT || type == TYPE_DOUBLE)
        buffer_add_text(sql, " * 1e0"); /* prints every digit, and unlike + 0e0 keeps a -0 */
}

static void add_bits(struct buffer *out, struct span cell, uint32_t count)
{
    for (size_t bit = count; bit-- > 0;) {
        bool set = bit / 8 < cell.size && cell.bytes[cell.size - 1 - bit / 8] >> bit % 8 & 1;
        buffer_add_byte(out, set ? '1' : '0');
    }
}

/* MySQL stores the SRID and then little-endian WKB. EWKB has it after a flagged type. */
static void add_geometry(struct buffer *out, struct span cell)
{
    struct cursor in = {cell.bytes, cell.size};
    uint64_t srid = 0;
    uint64_t order = 0;
    uint64_t type = 0;
    buffer_add_text(out, "\\x");
    if (cursor_le(&in, 4, &srid) && srid && cursor_le(&in, 1, &order) && cursor_le(&in, 4, &type)) {
        struct buffer head = {0};
        buffer_add_le(&head, order, 1);
        buffer_add_le(&head, type | EWKB_HAS_SRID, 4);
        buffer_add_le(&head, srid, 4);
        buffer_add_hex(out, head.bytes, head.size);
        buffer_free(&head);
    }
    buffer_add_hex(out, in.next, in.left);
}

static void add_vector(struct buffer *out, struct span cell)
{
    struct cursor in = {cell.bytes, cell.size};
    buffer_add_byte(out, '{');
    for (uint64_t bits = 0; cursor_le(&in, 4, &bits);) {
        union {
            uint32_t bits;
            float real;
        } element = {.bits = (uint32_t)bits};
        buffer_printf(out, "%s%.9g", out->size > 1 ? "," : "", (double)element.real);
    }
    buffer_add_byte(out, '}');
}

struct span verify_text(const struct column *column, struct span cell, struct buffer *room)
{
    room->size = 0;
    if (!cell.bytes)
        return cell;
    switch (column->type) {
    case TYPE_BIT:
        add_bits(room, cell, column->precision);
        break;
    case TYPE_BYTES:
        buffer_add_text(room, "\\x");
        buffer_add_hex(room, cell.bytes, cell.size);
        break;
    case TYPE_GEOMETRY:
        add_geometry(room, cell);
        break;
    case TYPE_VECTOR:
        add_vector(room, cell);
        break;
    default:
        return cell;
    }
    return buffer_span(room);
}

static bool is_made_of(const char *text, const char *characters)
{
    return !text[strspn(text, characters)];
}

static void add_hex_literal(struct buffer *sql, const char *text)
{
    buffer_add_text(sql, "x'");
    buffer_add_hex(sql, text, strlen(text));
    buffer_add_byte(sql, '\'');
}

/* Whether only one stored value can have been converted to this text. */
static bool converts_back(const struct column *column, const char *text)
{
    const char *charset = column->charset;
    if (strstr(text, REPLACED_NUL) || (column->label_count && (!charset || !*text)))
        return false;
    if (charset && (strncmp(charset, "utf", 3) == 0 || strcmp(charset, "latin1") == 0))
        return true;
    return is_made_of(text, DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ -.:/");
}

static void add_text_match(struct buffer *sql, const struct column *column, const char *text)
{
    if (!converts_back(column, text)) { /* which no index can find */
        buffer_add_text(sql, "REPLACE(CAST(");
        verify_add_column(sql, column);
        buffer_add_text(sql, " AS BINARY), x'00', x'e29080') = ");
        add_hex_literal(sql, text);
        return;
    }
    buffer_add_quoted(sql, column->name, '`');
    buffer_add_text(sql, column->charset ? " = CONVERT(_utf8mb4 " : " = _utf8mb4 ");
    add_hex_literal(sql, text);
    if (column->charset) {
        buffer_printf(sql, " USING %s) COLLATE ", column->charset);
        buffer_add_quoted(sql, column->collation, '`');
    }
}

/* False for a text that is no value of the type. */
static bool add_literal(struct buffer *sql, enum type type, const char *text)
{
    switch (type) {
    case TYPE_BIT:
        buffer_printf(sql, "%llu", strtoull(text, NULL, 2));
        return true;
    case TYPE_BYTES:
        buffer_printf(sql, "x'%s'", text + strspn(text, "\\x"));
        return is_made_of(text + strspn(text, "\\x"), DIGITS "abcdef");
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        buffer_printf(sql, "'%s'", text);
        return strspn(text, DIGITS) == 4 && is_made_of(text, DIGITS "-:. ");
    case TYPE_TIME:
        buffer_printf(sql, "'%s'", text);
        return is_made_of(text, DIGITS "-:.");
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        buffer_printf(sql, "%s%s", text, strchr(text, 'e') ? "" : "e0");
        return is_made_of(text, DIGITS "-+.e");
    default:
        buffer_add_text(sql, text);
        return is_made_of(text, DIGITS "-.");
    }
}

static void add_match(struct buffer *sql, const struct column *column, bool ordered,
                      const char *text)
{
    if (column->type == TYPE_JSON || column->type == TYPE_GEOMETRY || column->type == TYPE_VECTOR) {
        buffer_add_text(sql, "TRUE");
        return;
    }
    if (text && column->type == TYPE_TEXT) {
        add_text_match(sql, column, text);
        return;
    }
    size_t start = sql->size;
    if (ordered) /* else it may be a FLOAT(m,d), which rounds what it is compared with */
        buffer_add_quoted(sql, column->name, '`');
    else
        verify_add_column(sql, column);
    buffer_add_text(sql, " = ");
    if (!text || !add_literal(sql, column->type, text)) {
        sql->size = start;
        buffer_add_text(sql, "FALSE");
    }
}

void verify_add_key(struct buffer *sql, const struct schema *schema, const struct key_order *order,
                    const char *const *parts)
{
    for (size_t i = 0; i < schema->key_count; i++) {
        buffer_add_text(sql, i ? " AND " : "");
        add_match(sql, &schema->columns[schema->key[i]], i < order->part_count, parts[i]);
    }
}
