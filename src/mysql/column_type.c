#include "mysql/column_type.h"

#include <string.h>

static const struct {
    const char *name;
    enum type when_signed;
    enum type when_unsigned;
} types[] = {
    {"tinyint", TYPE_INT16, TYPE_INT16},
    {"smallint", TYPE_INT16, TYPE_INT32},
    {"mediumint", TYPE_INT32, TYPE_INT32},
    {"int", TYPE_INT32, TYPE_INT64},
    {"bigint", TYPE_INT64, TYPE_UINT64},
    {"year", TYPE_INT16, TYPE_INT16},
    {"decimal", TYPE_DECIMAL, TYPE_DECIMAL},
    {"float", TYPE_FLOAT, TYPE_FLOAT},
    {"double", TYPE_DOUBLE, TYPE_DOUBLE},
    {"bit", TYPE_BIT, TYPE_BIT},
    {"char", TYPE_TEXT, TYPE_TEXT},
    {"varchar", TYPE_TEXT, TYPE_TEXT},
    {"tinytext", TYPE_TEXT, TYPE_TEXT},
    {"text", TYPE_TEXT, TYPE_TEXT},
    {"mediumtext", TYPE_TEXT, TYPE_TEXT},
    {"longtext", TYPE_TEXT, TYPE_TEXT},
    {"enum", TYPE_TEXT, TYPE_TEXT},
    {"set", TYPE_TEXT, TYPE_TEXT},
    {"binary", TYPE_BYTES, TYPE_BYTES},
    {"varbinary", TYPE_BYTES, TYPE_BYTES},
    {"tinyblob", TYPE_BYTES, TYPE_BYTES},
    {"blob", TYPE_BYTES, TYPE_BYTES},
    {"mediumblob", TYPE_BYTES, TYPE_BYTES},
    {"longblob", TYPE_BYTES, TYPE_BYTES},
    {"date", TYPE_DATE, TYPE_DATE},
    {"datetime", TYPE_DATETIME, TYPE_DATETIME},
    {"timestamp", TYPE_TIMESTAMP, TYPE_TIMESTAMP},
    {"time", TYPE_TIME, TYPE_TIME},
    {"json", TYPE_JSON, TYPE_JSON},
    {"geometry", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"point", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"linestring", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"polygon", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"multipoint", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"multilinestring", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"multipolygon", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"geomcollection", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"geometrycollection", TYPE_GEOMETRY, TYPE_GEOMETRY},
    {"vector", TYPE_VECTOR, TYPE_VECTOR},
    {"uuid", TYPE_TEXT, TYPE_TEXT},
    {"inet4", TYPE_TEXT, TYPE_TEXT},
    {"inet6", TYPE_TEXT, TYPE_TEXT},
};

bool column_type_find(const char *source_type, bool is_unsigned, enum type *out)
{
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(types[i].name, source_type) == 0) {
            *out = is_unsigned ? types[i].when_unsigned : types[i].when_signed;
            return true;
        }
    }
    return false;
}
