#include "mysql/binlog/multibyte.h"

static bool within(uint8_t byte, uint8_t low, uint8_t high)
{
    return byte >= low && byte <= high;
}

static size_t size_if(bool well_formed, size_t size)
{
    return well_formed ? size : 0;
}

static size_t euc_jp_size(const uint8_t b[4])
{
    if (b[0] == 0x8e)
        return size_if(within(b[1], 0xa1, 0xdf), 2);
    if (b[0] == 0x8f)
        return size_if(within(b[1], 0xa1, 0xfe) && within(b[2], 0xa1, 0xfe), 3);
    return size_if(within(b[0], 0xa1, 0xfe) && within(b[1], 0xa1, 0xfe), 2);
}

static size_t euc_kr_size(const uint8_t b[4])
{
    bool trails = within(b[1], 'A', 'Z') || within(b[1], 'a', 'z') || within(b[1], 0x81, 0xfe);
    return size_if(within(b[0], 0x81, 0xfe) && trails, 2);
}

static size_t gbk_size(const uint8_t b[4])
{
    return size_if(within(b[0], 0x81, 0xfe) && within(b[1], 0x40, 0xfe) && b[1] != 0x7f, 2);
}

static size_t gb18030_size(const uint8_t b[4])
{
    if (!within(b[1], '0', '9'))
        return gbk_size(b);
    return size_if(within(b[0], 0x81, 0xfe) && within(b[2], 0x81, 0xfe) && within(b[3], '0', '9'),
                   4);
}

static size_t shift_jis_size(const uint8_t b[4])
{
    if (within(b[0], 0xa1, 0xdf))
        return 1;
    bool leads = within(b[0], 0x81, 0x9f) || within(b[0], 0xe0, 0xfc);
    return size_if(leads && within(b[1], 0x40, 0xfc) && b[1] != 0x7f, 2);
}

size_t multibyte_size(enum multibyte encoding, struct cursor in)
{
    /* No character goes on with a zero, so the bytes past the end can read as zeros. */
    uint8_t b[4] = {0};
    if (!cursor_byte(&in, &b[0]))
        return 0;
    if (b[0] < 0x80 || encoding == MULTIBYTE_NONE)
        return 1;
    for (size_t i = 1; i < sizeof b && cursor_byte(&in, &b[i]);)
        i++;

    switch (encoding) {
    case MULTIBYTE_BIG5:
        return size_if(
            within(b[0], 0xa1, 0xf9) && (within(b[1], 0x40, 0x7e) || within(b[1], 0xa1, 0xfe)), 2);
    case MULTIBYTE_EUC_JP:
        return euc_jp_size(b);
    case MULTIBYTE_EUC_KR:
        return euc_kr_size(b);
    case MULTIBYTE_GB2312:
        return size_if(within(b[0], 0xa1, 0xf7) && within(b[1], 0xa1, 0xfe), 2);
    case MULTIBYTE_GBK:
        return gbk_size(b);
    case MULTIBYTE_GB18030:
        return gb18030_size(b);
    default:
        return shift_jis_size(b);
    }
}
