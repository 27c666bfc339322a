#include "mysql/binlog/json_scalar.h"

#include "mysql/binlog/decimal.h"
#include "mysql/binlog/logged_type.h"
#include "mysql/binlog/temporal.h"

enum {
    BASE64_LINE_BYTES = 57, /* 76 characters */
};

static void add_escape(struct buffer *out, uint8_t byte)
{
    static const uint8_t letters[] = {
        ['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n',  ['\f'] = 'f',
        ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\',
    };
    buffer_add_byte(out, '\\');
    if (letters[byte]) {
        buffer_add_byte(out, letters[byte]);
    } else {
        buffer_add_text(out, "u00");
        buffer_add_hex(out, &byte, 1);
    }
}

void json_add_string(struct buffer *out, struct cursor text)
{
    buffer_add_byte(out, '"');
    const uint8_t *plain = text.next;
    uint8_t byte = 0;
    while (cursor_byte(&text, &byte)) {
        if (byte >= ' ' && byte != '"' && byte != '\\')
            continue;
        buffer_add(out, plain, (size_t)(text.next - 1 - plain));
        add_escape(out, byte);
        plain = text.next;
    }
    buffer_add(out, plain, (size_t)(text.next - plain));
    buffer_add_byte(out, '"');
}

static void add_base64(struct buffer *out, uint8_t type, struct cursor data)
{
    static const uint8_t alphabet[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    buffer_add_text(out, "\"base64:type");
    buffer_add_decimal(out, type);
    buffer_add_byte(out, ':');
    for (size_t done = 0;; done += 3) {
        size_t size = data.left < 3 ? data.left : 3;
        uint64_t bits = 0;
        if (size == 0 || !cursor_be(&data, size, &bits))
            break;
        bits <<= 8 * (3 - size);
        if (done && done % BASE64_LINE_BYTES == 0)
            add_escape(out, '\n');
        uint8_t *characters = buffer_extend(out, 4);
        for (size_t i = 0; i < 4; i++)
            characters[i] = i <= size ? alphabet[bits >> (18 - 6 * i) & 63] : '=';
    }
    buffer_add_byte(out, '"');
}

static bool add_decimal(struct buffer *out, struct cursor data)
{
    uint8_t precision = 0;
    uint8_t scale = 0;
    if (!cursor_byte(&data, &precision) || !cursor_byte(&data, &scale))
        return false;
    char text[DECIMAL_TEXT_BYTES];
    size_t size = decimal_to_text(data, precision, scale, text);
    buffer_add(out, text, size);
    return size > 0;
}

static bool add_temporal(struct buffer *out, uint8_t type, struct cursor data)
{
    uint64_t packed = 0;
    if (!cursor_le(&data, sizeof packed, &packed))
        return false;
    struct civil_time t;
    if (type == LOGGED_OLD_TIME) {
        bool negative = packed >> 63;
        if (!temporal_unpack_time(negative ? 0 - packed : packed, &t))
            return false;
        buffer_add_text(out, negative ? "\"-" : "\"");
    } else {
        if (!temporal_unpack_datetime(packed, &t))
            return false;
        buffer_printf(out, "\"%04u-%02u-%02u%s", t.year, t.month, t.day,
                      type == LOGGED_DATE ? "" : " ");
    }
    if (type != LOGGED_DATE)
        buffer_printf(out, "%02u:%02u:%02u.%06u", t.hour, t.minute, t.second, t.microsecond);
    buffer_add_byte(out, '"');
    return true;
}

bool json_add_opaque(struct buffer *out, uint8_t type, struct cursor data)
{
    switch (type) {
    case LOGGED_DECIMAL:
        return add_decimal(out, data);
    case LOGGED_DATE:
    case LOGGED_OLD_TIME:
    case LOGGED_OLD_DATETIME:
    case LOGGED_OLD_TIMESTAMP:
        return add_temporal(out, type, data);
    default:
        add_base64(out, type, data);
        return true;
    }
}
