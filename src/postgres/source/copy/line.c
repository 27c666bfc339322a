#include "postgres/source/copy/line.h"

/* COPY TO never writes an octal or hexadecimal escape. */
static bool unescape(uint8_t *field, size_t size, struct span *out)
{
    static const uint8_t MEANINGS[256] = {['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r',
                                          ['t'] = '\t', ['v'] = '\v', ['\\'] = '\\'};
    if (size == 2 && field[0] == '\\' && field[1] == 'N') {
        *out = (struct span){0};
        return true;
    }
    size_t kept = 0;
    for (size_t i = 0; i < size; i++) {
        uint8_t byte = field[i];
        if (byte == '\\' && (++i == size || !(byte = MEANINGS[field[i]])))
            return false;
        field[kept++] = byte;
    }
    *out = (struct span){field, kept};
    return true;
}

bool pgs_copy_line_split(uint8_t *line, size_t size, struct span *fields, size_t count)
{
    if (!size || line[size - 1] != '\n')
        return false;
    uint8_t *end = line + size - 1;
    uint8_t *escape = memchr(line, '\\', size);
    for (size_t i = 0; i < count; i++) {
        uint8_t *tab = memchr(line, '\t', (size_t)(end - line));
        if ((tab != NULL) != (i + 1 < count))
            return false;
        uint8_t *after = tab ? tab : end;
        fields[i] = (struct span){line, (size_t)(after - line)};
        if (escape && escape < after) {
            if (!unescape(line, fields[i].size, &fields[i]))
                return false;
            escape = memchr(after, '\\', (size_t)(end - after));
        }
        line = after + 1;
    }
    return count || size == 1;
}
