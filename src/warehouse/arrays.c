#include "warehouse/arrays.h"

#include <endian.h>
#include <stdlib.h>

#include "base/mem.h"
#include "warehouse/encode.h"
#include "warehouse/types.h"

enum {
    ARRAY_HEADER_BYTES = 20,
};

static uint32_t read_be32(const uint8_t *bytes)
{
    uint32_t big_endian = 0;
    memcpy(&big_endian, bytes, sizeof big_endian);
    return be32toh(big_endian);
}

/* With its length word. The encoder made these bytes, so they need no checks. */
static size_t field_size(const uint8_t *field)
{
    uint32_t length = read_be32(field);
    return length == UINT32_MAX ? 4 : 4 + (size_t)length;
}

/* Nine digits bring any float back exactly. */
static void add_vector_as_text(struct buffer *out, const uint8_t *field, size_t size)
{
    struct buffer text = {0};
    buffer_add_byte(&text, '{');
    for (size_t at = 4 + ARRAY_HEADER_BYTES; at < size; at += 8) {
        uint32_t bits = read_be32(field + at + 4);
        float element = 0;
        memcpy(&element, &bits, sizeof element);
        buffer_printf(&text, "%s%.9g", text.size > 1 ? "," : "", (double)element);
    }
    buffer_add_byte(&text, '}');
    buffer_add_be(out, text.size, 4);
    buffer_add(out, text.bytes, text.size);
    buffer_free(&text);
}

static const uint8_t *add_element(struct buffer *out, enum type type, const uint8_t *field)
{
    size_t size = field_size(field);
    if (type == TYPE_VECTOR && size > 4)
        add_vector_as_text(out, field, size);
    else
        buffer_add(out, field, size);
    return field + size;
}

static void add_change(struct buffer *buffers, const struct layout *layout,
                       const struct change *change)
{
    const struct schema *schema = layout->schema;
    const uint8_t *field = change->bytes;
    if (change->op == 'd') {
        for (size_t i = 0; i < schema->key_count; i++)
            field =
                add_element(&buffers[schema->key[i]], schema->columns[schema->key[i]].type, field);
        for (size_t i = 0; i < layout->column_count; i++)
            if (!layout->columns[i].in_key)
                buffer_add_be(&buffers[i], UINT32_MAX, 4);
    } else {
        field += change->key_size;
        for (size_t i = 0; i < layout->column_count; i++)
            field = add_element(&buffers[i], schema->columns[i].type, field);
    }
    encode_op(change->op, &buffers[layout->column_count]);
    encode_version(change->version, &buffers[layout->column_count + 1]);
}

/* Dimensions, has-NULLs (which the server works out), element type, length, lower bound. */
static void start_array(struct buffer *out, uint32_t element_oid, size_t count)
{
    out->size = 0;
    buffer_add_be(out, 1, 4);
    buffer_add_be(out, 0, 4);
    buffer_add_be(out, element_oid, 4);
    buffer_add_be(out, count, 4);
    buffer_add_be(out, 1, 4);
}

struct pg_params arrays_build(struct arrays *arrays, const struct layout *layout,
                              struct change *const *changes, size_t count)
{
    size_t width = layout->column_count + 2;
    if (width > arrays->capacity) {
        arrays_clear(arrays);
        arrays->buffers = mem_new(width, sizeof *arrays->buffers);
        arrays->params = mem_new(width, sizeof *arrays->params);
        arrays->capacity = width;
    }
    for (size_t i = 0; i < layout->column_count; i++)
        start_array(&arrays->buffers[i], types_element_oid(layout->columns[i].source->type), count);
    start_array(&arrays->buffers[width - 2], OID_TEXT, count);
    start_array(&arrays->buffers[width - 1], OID_INT8, count);
    for (size_t i = 0; i < count; i++)
        add_change(arrays->buffers, layout, changes[i]);
    for (size_t i = 0; i < width; i++)
        arrays->params[i] = pg_binary(buffer_span(&arrays->buffers[i]));
    return (struct pg_params){arrays->params, width};
}

void arrays_clear(struct arrays *arrays)
{
    for (size_t i = 0; i < arrays->capacity; i++)
        buffer_free(&arrays->buffers[i]);
    free(arrays->buffers);
    free(arrays->params);
    *arrays = (struct arrays){0};
}
