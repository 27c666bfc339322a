#include "mysql/ddl/data_type.h"

#include "mysql/binlog/fixed_text.h"
#include "mysql/binlog/temporal.h"
#include "mysql/column_type.h"

enum {
    FLOAT_MAX_BITS = 24,
    VARCHAR_MAX_BYTES = 65532,
    VECTOR_USUAL_DIMENSIONS = 2048,
    MAX_SIZE = 255, /* of a precision or a scale */
    MAX_BITS = 64,
    MAX_DECIMAL_DIGITS = 65,
    MAX_ENUM_LABELS = 65535,
    MAX_SET_LABELS = 64,
};

/* A spelling comes before any that it starts with. */
static const struct spelling {
    const char *words;
    const char *type;
} spellings[] = {
    /* clang-format off */
    {"TINYINT", "tinyint"}, {"INT1", "tinyint"}, {"BOOL", "tinyint"}, {"BOOLEAN", "tinyint"},
    {"SMALLINT", "smallint"}, {"INT2", "smallint"},
    {"MEDIUMINT", "mediumint"}, {"INT3", "mediumint"}, {"MIDDLEINT", "mediumint"},
    {"INT", "int"}, {"INTEGER", "int"}, {"INT4", "int"},
    {"BIGINT", "bigint"}, {"INT8", "bigint"}, {"SERIAL", "bigint"},
    {"DECIMAL", "decimal"}, {"DEC", "decimal"}, {"NUMERIC", "decimal"}, {"FIXED", "decimal"},
    {"FLOAT", "float"}, {"FLOAT4", "float"},
    {"DOUBLE PRECISION", "double"}, {"DOUBLE", "double"}, {"FLOAT8", "double"}, {"REAL", "double"},
    {"BIT", "bit"}, {"YEAR", "year"}, {"SQL_TSI_YEAR", "year"},
    {"DATE", "date"}, {"TIME", "time"}, {"DATETIME", "datetime"}, {"TIMESTAMP", "timestamp"},
    {"CHAR VARYING", "varchar"}, {"CHARACTER VARYING", "varchar"}, {"NCHAR VARYING", "varchar"},
    {"NCHAR VARCHAR", "varchar"}, {"VARCHAR", "varchar"}, {"VARCHARACTER", "varchar"},
    {"NVARCHAR", "varchar"}, {"CHAR", "char"}, {"CHARACTER", "char"}, {"NCHAR", "char"},
    {"BINARY", "binary"}, {"VARBINARY", "varbinary"},
    {"TINYBLOB", "tinyblob"}, {"BLOB", "blob"}, {"MEDIUMBLOB", "mediumblob"},
    {"LONGBLOB", "longblob"}, {"LONG VARBINARY", "mediumblob"},
    {"TINYTEXT", "tinytext"}, {"TEXT", "text"}, {"MEDIUMTEXT", "mediumtext"},
    {"LONGTEXT", "longtext"}, {"LONG VARCHAR", "mediumtext"}, {"LONG CHAR VARYING", "mediumtext"},
    {"LONG CHARACTER VARYING", "mediumtext"}, {"LONG", "mediumtext"},
    {"ENUM", "enum"}, {"SET", "set"}, {"JSON", "json"}, {"VECTOR", "vector"},
    {"UUID", "uuid"}, {"INET4", "inet4"}, {"INET6", "inet6"},
    {"GEOMETRY", "geometry"}, {"POINT", "point"}, {"LINESTRING", "linestring"},
    {"POLYGON", "polygon"}, {"MULTIPOINT", "multipoint"}, {"MULTILINESTRING", "multilinestring"},
    {"MULTIPOLYGON", "multipolygon"},
    {"GEOMETRYCOLLECTION", "geomcollection"}, {"GEOMCOLLECTION", "geomcollection"},
    /* clang-format on */
};

static const struct large_type {
    const char *text;
    const char *blob;
    uint64_t bytes;
} large_types[] = {
    {"tinytext", "tinyblob", UINT8_MAX},
    {"text", "blob", UINT16_MAX},
    {"mediumtext", "mediumblob", 0xffffff},
    {"longtext", "longblob", UINT32_MAX},
};

static const struct large_type *find_large(const struct column *column)
{
    for (size_t i = 0; i < COUNT_OF(large_types); i++)
        if (column_is(column, large_types[i].text) || column_is(column, large_types[i].blob))
            return &large_types[i];
    return NULL;
}

bool data_type_is_large(const struct column *column)
{
    return find_large(column) != NULL;
}

unsigned data_type_integer_bits(const struct column *column)
{
    static const char *const names[] = {"tinyint", "smallint", "mediumint", "int"};
    for (unsigned i = 0; i < COUNT_OF(names); i++)
        if (column_is(column, names[i]))
            return 8 * (i + 1);
    return column_is(column, "bigint") ? 64 : 0;
}

static bool parse_name(struct parser *p, struct data_type *type, struct column *column)
{
    const struct dialect *dialect = p->dialect;
    if (parser_take(p, "NATIONAL") || parser_sees_any(p, ANY_OF("NCHAR", "NVARCHAR")))
        type->encoding.charset = "utf8mb3";
    column->is_flag = parser_sees_any(p, ANY_OF("BOOL", "BOOLEAN"));
    type->serial = column->is_unsigned = parser_sees_any(p, ANY_OF("SERIAL"));
    if (dialect->sql_mode & SQL_MODE_REAL_AS_FLOAT && parser_take(p, "REAL"))
        column->source_type = "float";
    for (size_t i = 0; i < COUNT_OF(spellings) && !column->source_type; i++)
        if (parser_take(p, spellings[i].words))
            column->source_type = spellings[i].type;
    if (!column->source_type)
        return parser_stuck(p);

    if (dialect->sql_mode & SQL_MODE_MAXDB && column_is(column, "timestamp"))
        column->source_type = "datetime";
    if (column_is(column, "geomcollection") &&
        (dialect->mariadb || dialect->server_version < 80000))
        column->source_type = "geometrycollection";
    if (dialect->mariadb && column_is(column, "json")) {
        column->source_type = "longtext";
        type->encoding = (struct encoding){.charset = "utf8mb4", .binary_collation = true};
    }
    return true;
}

static bool parse_labels(struct parser *p, struct data_type *type, const struct column *column)
{
    size_t most = column_is(column, "set") ? MAX_SET_LABELS : MAX_ENUM_LABELS;
    if (!parser_take_symbol(p, '('))
        return parser_stuck(p);
    do {
        if (!literal_parse(p, PARSER_APPEND(p, type->labels, type->label_count)) ||
            !parser_within(p, type->label_count, most, "labels in a column"))
            return false;
    } while (parser_take_symbol(p, ','));
    return parser_take_symbol(p, ')') || parser_stuck(p);
}

static bool sizes_exist(const struct column *column)
{
    switch (column->type) {
    case TYPE_DECIMAL:
        return column->precision <= MAX_DECIMAL_DIGITS && column->scale <= column->precision;
    case TYPE_BIT:
        return column->precision >= 1 && column->precision <= MAX_BITS;
    case TYPE_TIME:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        return column->scale <= TEMPORAL_MAX_DIGITS;
    default:
        return true;
    }
}

static bool parse_sizes(struct parser *p, struct data_type *type, struct column *column)
{
    uint64_t size = 0;
    uint64_t scale = 0;
    bool has_size = parser_take_symbol(p, '(');
    if (has_size && !parser_count(p, &size))
        return false;
    bool has_scale = has_size && parser_take_symbol(p, ',');
    if ((has_scale && !parser_count(p, &scale)) || (has_size && !parser_take_symbol(p, ')')))
        return parser_stuck(p);

    column->is_flag |= size == 1 && column_is(column, "tinyint");
    if (column->type == TYPE_TEXT || column->type == TYPE_BYTES) {
        column->length = has_size ? size : 1;
        type->sized = size > 0;
    } else if (column->type == TYPE_VECTOR) {
        column->length = has_size ? size : VECTOR_USUAL_DIMENSIONS;
    } else if (size > MAX_SIZE || scale > MAX_SIZE) {
        return parser_stuck(p);
    } else if (column->type == TYPE_DECIMAL || has_scale) {
        column->precision = size || column->type != TYPE_DECIMAL ? (uint32_t)size : 10;
        column->scale = (uint32_t)scale;
    } else if (column->type == TYPE_FLOAT && size > FLOAT_MAX_BITS) {
        column->source_type = "double";
    } else if (column->type == TYPE_BIT) {
        column->precision = size ? (uint32_t)size : 1;
    } else if (column->type == TYPE_TIME || column->type == TYPE_DATETIME ||
               column->type == TYPE_TIMESTAMP) {
        column->scale = (uint32_t)size;
    }
    return sizes_exist(column) ||
           parser_refuse(p, "column \"%s\" is too long for its type", column->name);
}

static bool parse_modifiers(struct parser *p, struct encoding *encoding, struct column *column)
{
    for (;;) {
        if (parser_take_any(p, ANY_OF("UNSIGNED", "ZEROFILL")))
            column->is_unsigned = !column_is(column, "year");
        else if (parser_take(p, "BINARY"))
            encoding->binary_collation = true;
        else if (parser_take(p, "ASCII"))
            encoding->charset = "latin1";
        else if (parser_take(p, "UNICODE"))
            encoding->charset = "ucs2";
        else if (parser_take(p, "BYTE"))
            encoding->charset = "binary";
        else if (encoding_take_keyword(p)) {
            if (!parser_setting(p, &encoding->charset))
                return false;
        } else if (!parser_take(p, "SIGNED"))
            return true;
    }
}

static bool set_model_type(struct parser *p, struct column *column)
{
    column->is_flag &= !column->is_unsigned; /* whose width MySQL 8 does not keep */
    return column_type_find(column->source_type, column->is_unsigned, &column->type) ||
           parser_stuck(p);
}

bool data_type_parse(struct parser *p, struct data_type *type, struct column *column)
{
    return parse_name(p, type, column) && set_model_type(p, column) &&
           (data_type_has_labels(column) ? parse_labels(p, type, column)
                                         : parse_sizes(p, type, column)) &&
           parse_modifiers(p, &type->encoding, column) && set_model_type(p, column);
}

/* The smallest TEXT or BLOB that has room. */
static void fit_large(struct column *column, uint64_t bytes)
{
    size_t i = 0;
    while (i + 1 < COUNT_OF(large_types) && large_types[i].bytes < bytes)
        i++;
    column->source_type = column->charset ? large_types[i].text : large_types[i].blob;
    column->length = large_types[i].bytes;
}

/* Without a strict sql_mode, the server makes a TEXT of a longer one. */
static bool check_varchar(struct parser *p, const struct column *column)
{
    return column->length * encoding_max_bytes(column->charset) <= VARCHAR_MAX_BYTES ||
           parser_refuse(p, "column \"%s\" is too long for its type", column->name);
}

static bool resolve_labels(struct parser *p, const struct data_type *type, struct column *column)
{
    column->label_count = type->label_count;
    column->labels = arena_new(p->arena, type->label_count, sizeof *column->labels);
    for (size_t i = 0; i < type->label_count; i++) {
        struct span *label = &column->labels[i];
        if (!literal_text(p->dialect, &type->labels[i], column->charset, label) ||
            (!column->charset && !encoding_is_ascii(*label)))
            return parser_refuse(p, "a label of column \"%s\" may not fit its charset",
                                 column->name);
        if (column->charset)
            *label = literal_trim(*label);
        size_t length = encoding_count_characters(*label);
        if (column_is(column, "set"))
            column->length += length + (i > 0);
        else if (length > column->length)
            column->length = length;
    }
    return true;
}

bool data_type_resolve(struct parser *p, struct data_type *type, const char *table_collation,
                       struct column *column)
{
    const struct fixed_text *fixed = fixed_text_find(column->source_type);
    if (fixed)
        column->length = fixed->max_characters;
    if (fixed || (column->type != TYPE_TEXT && column->type != TYPE_BYTES))
        return true;
    if (column->type == TYPE_TEXT) {
        if (!encoding_resolve(p, table_collation, &type->encoding))
            return false;
        if (strcmp(type->encoding.charset, "binary") != 0) {
            column->charset = type->encoding.charset;
            column->collation = type->encoding.collation;
        }
    }
    if (data_type_has_labels(column))
        return resolve_labels(p, type, column);
    const struct large_type *large = find_large(column);
    if (large)
        fit_large(column, type->sized ? column->length * encoding_max_bytes(column->charset)
                                      : large->bytes);
    else if (!column->charset && column->type == TYPE_TEXT)
        column->source_type = column_is(column, "char") ? "binary" : "varbinary";
    return (large || check_varchar(p, column)) && set_model_type(p, column);
}

bool data_type_convert(struct parser *p, const struct encoding *to, struct column *column)
{
    const char *from = column->charset;
    unsigned from_bytes = encoding_max_bytes(from);
    /* Some servers keep the bytes of the labels. */
    bool keeps_labels =
        strcmp(from, to->charset) == 0 || (encoding_is_utf8(from) && encoding_is_utf8(to->charset));
    for (size_t i = 0; i < column->label_count && !keeps_labels; i++)
        if (!column->labels[i].bytes || !encoding_is_ascii(column->labels[i]) ||
            !encoding_extends_ascii(from))
            return parser_refuse(p, "the labels of column \"%s\" are converted", column->name);
    if (!from_bytes || strcmp(to->charset, "binary") == 0)
        return parser_refuse(p, "column \"%s\" is converted to %s", column->name, to->charset);
    column->charset = to->charset;
    column->collation = to->collation;
    if (!data_type_is_large(column))
        return data_type_has_labels(column) || check_varchar(p, column);
    fit_large(column, column->length / from_bytes * encoding_max_bytes(to->charset));
    return true;
}
