#include "base/buffer.h"

#include <stdlib.h>

#include "base/mem.h"

void buffer_reserve(struct buffer *buffer, size_t extra)
{
    if (extra < buffer->capacity - buffer->size)
        return;
    if (extra > SIZE_MAX / 4)
        mem_check(NULL);
    size_t capacity = buffer->capacity + buffer->capacity / 2;
    if (capacity < buffer->size + extra + 64)
        capacity = buffer->size + extra + 64;
    buffer->bytes = mem_resize(buffer->bytes, capacity, 1);
    buffer->capacity = capacity;
}

void buffer_add_decimal(struct buffer *buffer, uint64_t number)
{
    char digits[20];
    size_t start = sizeof digits;
    do { /* two at a time, as each division waits for the last */
        unsigned pair = (unsigned)(number % 100);
        number /= 100;
        digits[--start] = (char)('0' + pair % 10);
        digits[--start] = (char)('0' + pair / 10);
    } while (number);
    start += digits[start] == '0';
    buffer_add(buffer, digits + start, sizeof digits - start);
}

void buffer_add_padded(struct buffer *buffer, uint64_t number, size_t width)
{
    size_t digits = 1;
    for (uint64_t rest = number / 10; rest; rest /= 10)
        digits++;
    width = digits > width ? digits : width;
    for (uint8_t *text = buffer_extend(buffer, width); width; number /= 10)
        text[--width] = (uint8_t)('0' + number % 10);
}

void buffer_add_hex(struct buffer *buffer, const void *bytes, size_t size)
{
    static const uint8_t digits[] = "0123456789abcdef";
    const uint8_t *in = bytes;
    uint8_t *out = buffer_extend(buffer, 2 * size);
    for (size_t i = 0; i < size; i++) {
        out[2 * i] = digits[in[i] >> 4];
        out[2 * i + 1] = digits[in[i] & 15];
    }
}

void buffer_printf(struct buffer *buffer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = mem_vprintf(format, arguments);
    va_end(arguments);
    buffer_add_text(buffer, text);
    free(text);
}

void buffer_add_quoted(struct buffer *buffer, const char *text, char mark)
{
    buffer_add_byte(buffer, (uint8_t)mark);
    for (; *text; text++) {
        if (*text == mark)
            buffer_add_byte(buffer, (uint8_t)mark);
        buffer_add_byte(buffer, (uint8_t)*text);
    }
    buffer_add_byte(buffer, (uint8_t)mark);
}

const char *buffer_text(struct buffer *buffer)
{
    buffer_add_byte(buffer, 0);
    buffer->size--;
    return (const char *)buffer->bytes;
}

char *buffer_take_text(struct buffer *buffer)
{
    buffer_add_byte(buffer, 0);
    char *text = (char *)buffer->bytes;
    *buffer = (struct buffer){0};
    return text;
}

void buffer_clear(struct buffer *buffer, size_t keep_bytes)
{
    if (buffer->capacity > keep_bytes)
        buffer_free(buffer);
    buffer->size = 0;
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->bytes);
    *buffer = (struct buffer){0};
}
