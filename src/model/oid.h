/* The OIDs of PostgreSQL's built-in types that code names. native.c has all that are carried. */
#pragma once

enum {
    OID_BYTEA = 17,
    OID_CHAR = 18,
    OID_NAME = 19,
    OID_INT8 = 20,
    OID_TEXT = 25,
    OID_OID = 26,
    OID_POINT = 600,
    OID_BOX = 603,
    OID_FLOAT4 = 700,
    OID_MONEY = 790,
    OID_BPCHAR = 1042,
    OID_TIME = 1083,
    OID_INTERVAL = 1186,
    OID_TIMETZ = 1266,
    OID_BIT = 1560,
    OID_VARBIT = 1562,
    OID_UUID = 2950,
};
