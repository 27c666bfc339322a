/* The numbers that a binlog gives to column types. The old time types are those of columns made
 * before 5.6.4, and are also how JSON documents mark their dates and times. */
#pragma once

enum logged_type {
    LOGGED_TINYINT = 1,
    LOGGED_SMALLINT = 2,
    LOGGED_INT = 3,
    LOGGED_FLOAT = 4,
    LOGGED_DOUBLE = 5,
    LOGGED_OLD_TIMESTAMP = 7,
    LOGGED_BIGINT = 8,
    LOGGED_MEDIUMINT = 9,
    LOGGED_DATE = 10,
    LOGGED_OLD_TIME = 11,
    LOGGED_OLD_DATETIME = 12,
    LOGGED_YEAR = 13,
    LOGGED_VARCHAR = 15,
    LOGGED_BIT = 16,
    LOGGED_TIMESTAMP = 17,
    LOGGED_DATETIME = 18,
    LOGGED_TIME = 19,
    LOGGED_ARRAY = 20,            /* the hidden column of a multi-valued index */
    LOGGED_COMPRESSED_BLOB = 140, /* this and the next are MariaDB's */
    LOGGED_COMPRESSED_VARCHAR = 141,
    LOGGED_VECTOR = 242,
    LOGGED_JSON = 245,
    LOGGED_DECIMAL = 246,
    LOGGED_ENUM = 247,
    LOGGED_SET = 248,
    LOGGED_BLOB = 252,
    LOGGED_VAR_STRING = 253,
    LOGGED_CHAR = 254,
    LOGGED_GEOMETRY = 255,
};
