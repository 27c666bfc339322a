#include "mysql/binlog/json_path.h"

/* The place in `choices` of the next byte, which is taken only if it is one of them. */
static bool take_one_of(struct cursor *in, const char *choices, size_t *place)
{
    const char *found = in->left && in->next[0] ? strchr(choices, in->next[0]) : NULL;
    *place = found ? (size_t)(found - choices) : 0;
    return found && cursor_skip(in, 1);
}

/* Only control characters are written by number. */
static bool take_escape(struct cursor *in, uint8_t *out)
{
    size_t high = 0;
    size_t low = 0;
    if (take_one_of(in, "btnfr\"\\", &low)) {
        *out = (uint8_t) "\b\t\n\f\r\"\\"[low];
        return true;
    }
    if (!cursor_match(in, "u00") || !take_one_of(in, "01", &high) ||
        !take_one_of(in, "0123456789abcdef", &low))
        return false;
    *out = (uint8_t)(16 * high + low);
    return true;
}

bool json_path_string(struct cursor *in, struct buffer *out)
{
    out->size = 0;
    if (!cursor_match(in, "\""))
        return false;
    for (uint8_t byte = 0; cursor_byte(in, &byte); buffer_add_byte(out, byte)) {
        if (byte == '"')
            return true;
        if (byte == '\\' && !take_escape(in, &byte))
            return false;
    }
    return false;
}

static bool take_key(struct cursor *in, struct buffer *out)
{
    if (in->left && in->next[0] == '"')
        return json_path_string(in, out);
    size_t size = 0;
    while (size < in->left && in->next[size] != '.' && in->next[size] != '[')
        size++;
    out->size = 0;
    buffer_add(out, in->next, size);
    return size > 0 && cursor_skip(in, size);
}

static bool take_index(struct cursor *in, uint64_t *out)
{
    size_t left = in->left;
    for (size_t digit = 0; *out <= UINT32_MAX && take_one_of(in, "0123456789", &digit);)
        *out = 10 * *out + digit;
    return in->left < left;
}

bool json_path_open(struct cursor *path)
{
    return cursor_match(path, "$");
}

bool json_path_next(struct cursor *path, struct json_leg *leg)
{
    leg->is_key = cursor_match(path, ".");
    if (leg->is_key)
        return take_key(path, &leg->key);
    if (!cursor_match(path, "["))
        return false;
    leg->index = 0;
    leg->from_end = cursor_match(path, "last");
    bool numbered = !leg->from_end || cursor_match(path, "-");
    return (!numbered || take_index(path, &leg->index)) && cursor_match(path, "]");
}
