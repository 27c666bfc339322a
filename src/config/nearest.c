#include "config/nearest.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

enum {
    MAX_COMPARED = 160, /* bytes of each name; the rest hardly changes which is nearest */
};

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours, ignoring letter case. */
static size_t count_edits(const char *a, const char *b)
{
    size_t a_size = strnlen(a, MAX_COMPARED);
    size_t b_size = strnlen(b, MAX_COMPARED);
    size_t rows[3][MAX_COMPARED + 1] = {{0}};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        size_t *row = rows[i % 3];
        const size_t *above = rows[(i + 2) % 3];
        const size_t *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_size; j++) {
            size_t replace = above[j - 1] + (same(a[i - 1], b[j - 1]) ? 0 : 1);
            row[j] = least(replace, least(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_size % 3][b_size];
}

void nearest_offer_as(struct nearest *nearest, const char *spelling, const char *name)
{
    /* A shortened name ranks between one slip and two, however much was left out. */
    size_t distance = 2 * count_edits(nearest->typed, spelling);
    if (strlen(nearest->typed) >= 3 && strcasestr(spelling, nearest->typed))
        distance = least(distance, 3);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = name;
        nearest->distance = distance;
    }
}

void nearest_offer(struct nearest *nearest, const char *name)
{
    nearest_offer_as(nearest, name, name);
}
