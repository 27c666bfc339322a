#include "mysql/check/flavour.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#include "base/attributes.h"

/* The first match wins, so a product comes before any that it is built on or poses as. */
static const struct {
    const char *mark;
    const char *product;
} LOOK_ALIKES[] = {
    {"TiDB", "TiDB"},
    {"PlanetScale", "PlanetScale (Vitess)"},
    {"Vitess", "Vitess"},
    {"OceanBase", "OceanBase"},
    {"SingleStore", "SingleStore"},
    {"MemSQL", "SingleStore (MemSQL)"},
    {"StarRocks", "StarRocks"},
    {"Doris", "Apache Doris"},
    {"ClickHouse", "ClickHouse"},
    {"Dolt", "Dolt"},
    {"ProxySQL", "ProxySQL"},
    {"MaxScale", "MaxScale"},
    {"ShardingSphere", "ShardingSphere"},
    {"Mycat", "Mycat"},
    {"TDDL", "PolarDB-X"},
    {"MatrixOne", "MatrixOne"},
    {"Databend", "Databend"},
    {"Greptime", "GreptimeDB"},
    {"Manticore", "Manticore Search"},
    {"Xpand", "MariaDB Xpand"},
    {"Clustrix", "Clustrix"},
};

/* Only at the start of a word, so that a build named "multidb" is not TiDB. */
static bool mentions(const char *text, const char *mark)
{
    for (const char *at = text; at && (at = strcasestr(at, mark)); at++)
        if (at == text || !isalpha((unsigned char)at[-1]))
            return true;
    return false;
}

const char *flavour_look_alike(const char *version, const char *comment)
{
    for (size_t i = 0; i < COUNT_OF(LOOK_ALIKES); i++)
        if (mentions(version, LOOK_ALIKES[i].mark) || mentions(comment, LOOK_ALIKES[i].mark))
            return LOOK_ALIKES[i].product;
    return NULL;
}
