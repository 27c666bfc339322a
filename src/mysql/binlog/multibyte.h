/* Where characters end in MySQL's East Asian charsets. */
#pragma once

#include "base/cursor.h"

enum multibyte {
    MULTIBYTE_NONE, /* every byte is a character */
    MULTIBYTE_BIG5,
    MULTIBYTE_EUC_JP,
    MULTIBYTE_EUC_KR,
    MULTIBYTE_GB2312,
    MULTIBYTE_GBK,
    MULTIBYTE_GB18030,
    MULTIBYTE_SHIFT_JIS,
};

/* The size of the character at the start of `in`, or 0 if the bytes there form none. */
size_t multibyte_size(enum multibyte encoding, struct cursor in);
