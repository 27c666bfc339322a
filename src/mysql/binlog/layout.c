/* After its names, a table map holds: the column count, a type for each column, the size of the
 * metadata, 0 to 4 bytes of it for each column, a bitmap of nullable columns, and optional fields.
 *
 * Most optional fields have an entry for each column of some kind. Hidden columns come last, and
 * servers differ in which of them they count, so entries may run out or be left over. */
#include "mysql/binlog/layout.h"

#include "mysql/binlog/decimal.h"
#include "mysql/binlog/fields.h"
#include "mysql/binlog/temporal.h"

enum optional_field {
    OPTIONAL_SIGNS = 1,
    OPTIONAL_DEFAULT_COLLATION = 2,
    OPTIONAL_COLLATIONS = 3,
    OPTIONAL_NAMES = 4,
    OPTIONAL_SET_LABELS = 5,
    OPTIONAL_ENUM_LABELS = 6,
    OPTIONAL_LABEL_DEFAULT_COLLATION = 10,
    OPTIONAL_LABEL_COLLATIONS = 11,
};

/* The kinds of column that have a collation. */
enum group {
    GROUP_NONE,
    GROUP_STRINGS,
    GROUP_LABELS,
};

enum {
    SIZE_BYTES_MAX = 4,
};

/* For every type that can be read: its metadata's size, and its values' size before that adds to
 * it. */
static const struct {
    bool readable;
    uint8_t metadata_size;
    uint8_t size;
} types[256] = {
    [LOGGED_TINYINT] = {true, 0, 1},
    [LOGGED_SMALLINT] = {true, 0, 2},
    [LOGGED_MEDIUMINT] = {true, 0, 3},
    [LOGGED_INT] = {true, 0, 4},
    [LOGGED_BIGINT] = {true, 0, 8},
    [LOGGED_YEAR] = {true, 0, 1},
    [LOGGED_FLOAT] = {true, 1, 4},
    [LOGGED_DOUBLE] = {true, 1, 8},
    [LOGGED_DECIMAL] = {true, 2, 0},
    [LOGGED_BIT] = {true, 2, 0},
    [LOGGED_DATE] = {true, 0, TEMPORAL_DATE_BYTES},
    [LOGGED_TIME] = {true, 1, TEMPORAL_TIME_BYTES},
    [LOGGED_DATETIME] = {true, 1, TEMPORAL_DATETIME_BYTES},
    [LOGGED_TIMESTAMP] = {true, 1, TEMPORAL_TIMESTAMP_BYTES},
    [LOGGED_OLD_TIME] = {true, 0, 0}, /* these three get their sizes from the definition */
    [LOGGED_OLD_DATETIME] = {true, 0, 0},
    [LOGGED_OLD_TIMESTAMP] = {true, 0, 0},
    [LOGGED_CHAR] = {true, 2, 0},
    [LOGGED_VARCHAR] = {true, 2, 0},
    [LOGGED_BLOB] = {true, 1, 0},
    [LOGGED_COMPRESSED_VARCHAR] = {true, 2, 0},
    [LOGGED_COMPRESSED_BLOB] = {true, 1, 0},
    [LOGGED_JSON] = {true, 1, 0},
    [LOGGED_GEOMETRY] = {true, 1, 0},
    [LOGGED_VECTOR] = {true, 1, 0},
    [LOGGED_ARRAY] = {true, 1, 0},
};

static void set_longest(struct logged_column *column, unsigned size)
{
    column->size = (uint16_t)size;
    column->size_bytes = size > UINT8_MAX ? 2 : 1;
}

/* The first byte is the real type: CHAR, ENUM or SET. All have the bits 0x30, so those also hold
 * the inverse of bits 8 and 9 of the size, whose other bits are the second byte. */
static bool parse_char(struct logged_column *column, uint8_t first, uint8_t second)
{
    column->type = first | 0x30;
    if (column->type == LOGGED_CHAR) {
        set_longest(column, (~first & 0x30U) << 4 | second);
        return true;
    }
    column->size = second;
    return (first == LOGGED_ENUM || first == LOGGED_SET) && second >= 1 && second <= 8;
}

/* The element's type comes first, then its metadata. The values are JSON documents. */
static bool parse_array(struct logged_column *column, uint8_t element, struct cursor *metadata)
{
    column->size_bytes = SIZE_BYTES_MAX;
    return cursor_skip(metadata, element == LOGGED_VARCHAR ? 3 : types[element].metadata_size);
}

static bool parse_metadata(struct logged_column *column, struct cursor *metadata)
{
    uint64_t both = 0;
    if (!cursor_le(metadata, types[column->type].metadata_size, &both))
        return false;
    uint8_t first = (uint8_t)both;
    uint8_t second = (uint8_t)(both >> 8);
    column->size = types[column->type].size;

    switch (column->type) {
    case LOGGED_DECIMAL:
        column->precision = first;
        column->scale = second;
        if (!decimal_is_shape(first, second))
            return false;
        column->size = (uint16_t)decimal_size(first, second);
        return true;
    case LOGGED_BIT:
        column->precision = (uint8_t)(second * 8 + first);
        column->size = (uint16_t)bitmap_size(column->precision);
        return first < 8 && second <= 8 && column->size <= 8;
    case LOGGED_TIME:
    case LOGGED_DATETIME:
    case LOGGED_TIMESTAMP:
        column->scale = first;
        column->size = (uint16_t)(column->size + temporal_fraction_size(first));
        return first <= TEMPORAL_MAX_DIGITS;
    case LOGGED_CHAR:
        return parse_char(column, first, second);
    case LOGGED_VARCHAR:
        set_longest(column, (unsigned)both);
        return true;
    case LOGGED_COMPRESSED_VARCHAR: /* its size counts a byte that says how it is stored */
        set_longest(column, (unsigned)both);
        column->size--;
        column->type = LOGGED_VARCHAR;
        column->compressed = true;
        return both > 0;
    case LOGGED_COMPRESSED_BLOB:
        column->type = LOGGED_BLOB;
        column->compressed = true;
        __attribute__((fallthrough));
    case LOGGED_BLOB:
    case LOGGED_JSON:
    case LOGGED_GEOMETRY:
    case LOGGED_VECTOR:
        column->size_bytes = first;
        return first >= 1 && first <= SIZE_BYTES_MAX;
    case LOGGED_ARRAY:
        return parse_array(column, first, metadata);
    default:
        return true;
    }
}

static enum group group_of(const struct binlog_format *format, uint8_t type)
{
    if (type == LOGGED_ENUM || type == LOGGED_SET)
        return GROUP_LABELS;
    if (type == LOGGED_CHAR || type == LOGGED_VARCHAR || type == LOGGED_BLOB ||
        type == LOGGED_VECTOR || (type == LOGGED_GEOMETRY && format->mariadb))
        return GROUP_STRINGS;
    return GROUP_NONE;
}

static bool parse_collations(const struct binlog_format *format, struct layout *layout,
                             enum group group, struct cursor in)
{
    for (size_t i = 0; i < layout->column_count && in.left; i++) {
        uint64_t collation = 0;
        if (group_of(format, layout->columns[i].type) != group)
            continue;
        if (!field_number(&in, &collation))
            return false;
        layout->columns[i].collation = (unsigned)collation;
    }
    return true;
}

/* The default, then the exceptions in order: a place within the group and a collation each. */
static bool parse_default_collation(const struct binlog_format *format, struct layout *layout,
                                    enum group group, struct cursor in)
{
    uint64_t usual = 0;
    if (!field_number(&in, &usual))
        return false;
    uint64_t place = 0;
    for (size_t i = 0; i < layout->column_count; i++) {
        if (group_of(format, layout->columns[i].type) != group)
            continue;
        uint64_t collation = usual;
        uint64_t exception = 0;
        struct cursor ahead = in;
        if (field_number(&ahead, &exception) && exception == place) {
            if (!field_number(&ahead, &collation))
                return false;
            in = ahead;
        }
        layout->columns[i].collation = (unsigned)collation;
        place++;
    }
    return true;
}

static bool take_text(struct cursor *in, struct span *out)
{
    uint64_t size = 0;
    if (!field_number(in, &size) || !cursor_take(in, size, &out->bytes))
        return false;
    out->size = size;
    return true;
}

static bool parse_names(struct layout *layout, struct cursor in)
{
    for (size_t i = 0; i < layout->column_count && in.left; i++)
        if (!take_text(&in, &layout->columns[i].name))
            return false;
    return true;
}

static bool parse_labels(struct layout *layout, uint8_t type, struct cursor in, struct arena *arena)
{
    for (size_t i = 0; i < layout->column_count && in.left; i++) {
        struct logged_column *column = &layout->columns[i];
        uint64_t count = 0;
        if (column->type != type)
            continue;
        if (!field_number(&in, &count) || count > in.left || count > UINT16_MAX)
            return false;
        column->labels = arena_new(arena, count, sizeof *column->labels);
        column->label_count = count;
        for (size_t label = 0; label < count; label++)
            if (!take_text(&in, &column->labels[label]))
                return false;
    }
    return true;
}

static bool parse_optional(const struct binlog_format *format, struct layout *layout, uint64_t type,
                           struct cursor in, struct arena *arena)
{
    switch (type) {
    case OPTIONAL_SIGNS:
        layout->signs = (struct span){in.next, in.left};
        return true;
    case OPTIONAL_DEFAULT_COLLATION:
        return parse_default_collation(format, layout, GROUP_STRINGS, in);
    case OPTIONAL_COLLATIONS:
        return parse_collations(format, layout, GROUP_STRINGS, in);
    case OPTIONAL_LABEL_DEFAULT_COLLATION:
        return parse_default_collation(format, layout, GROUP_LABELS, in);
    case OPTIONAL_LABEL_COLLATIONS:
        return parse_collations(format, layout, GROUP_LABELS, in);
    case OPTIONAL_NAMES:
        return parse_names(layout, in);
    case OPTIONAL_SET_LABELS:
        return parse_labels(layout, LOGGED_SET, in, arena);
    case OPTIONAL_ENUM_LABELS:
        return parse_labels(layout, LOGGED_ENUM, in, arena);
    default:
        return true;
    }
}

static bool damaged(struct error *err)
{
    return error_set(err, ERROR_DATA, "a table map event is damaged");
}

bool layout_parse(const struct binlog_format *format, struct span bytes, struct arena *arena,
                  struct layout *out, struct error *err)
{
    struct cursor in = {bytes.bytes, bytes.size};
    uint64_t count = 0;
    const uint8_t *column_types = NULL;
    struct span metadata_bytes;
    const uint8_t *nullable = NULL;
    if (!field_number(&in, &count) || count == 0 || count > SCHEMA_MAX_COLUMNS ||
        !cursor_take(&in, count, &column_types) || !take_text(&in, &metadata_bytes) ||
        !cursor_take(&in, bitmap_size(count), &nullable))
        return damaged(err);

    *out = (struct layout){.column_count = count};
    out->columns = arena_new(arena, count, sizeof *out->columns);
    struct cursor metadata = {metadata_bytes.bytes, metadata_bytes.size};
    for (size_t i = 0; i < count; i++) {
        if (!types[column_types[i]].readable)
            return error_set(err, ERROR_STALE, "the binlog gives column %zu the unknown type %u",
                             i + 1, column_types[i]);
        out->columns[i].type = column_types[i];
        out->columns[i].nullable = bitmap_has(nullable, i);
        if (!parse_metadata(&out->columns[i], &metadata))
            return damaged(err);
    }
    if (metadata.left)
        return damaged(err);

    while (in.left) {
        uint64_t type = 0;
        struct cursor value;
        if (!field_next(&in, &type, &value) || !parse_optional(format, out, type, value, arena))
            return damaged(err);
    }
    return true;
}
