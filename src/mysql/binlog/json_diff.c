/* A difference is an operation byte, a path such as $.a."b c"[2], and unless it removes, a binary
 * document; the last two follow their lengths. It edits the text, which has one spelling: members
 * are joined by ", ", and an object's are ordered by the length of the key, then by its bytes. */
#include "mysql/binlog/json_diff.h"

#include "mysql/binlog/fields.h"
#include "mysql/binlog/json.h"
#include "mysql/binlog/json_path.h"
#include "mysql/binlog/json_scalar.h"

enum operation {
    OPERATION_REPLACE,
    OPERATION_INSERT,
    OPERATION_REMOVE,
};

enum {
    SEPARATOR_BYTES = 2, /* ", " and ": " */
};

/* Offsets in the text. A member that is not there has only `start`: where it would be. */
struct member {
    bool found;
    size_t start; /* of its key, if it has one */
    size_t value;
    size_t end;
};

struct editor {
    struct buffer *text;
    struct json_leg leg;
    size_t depth; /* how many legs the path has */
    struct buffer key;
    struct buffer addition;
};

/* 0 past the end, which no text holds. */
static uint8_t byte_at(const struct buffer *text, size_t at)
{
    return at < text->size ? text->bytes[at] : 0;
}

static bool is_closer(uint8_t byte)
{
    return byte == ']' || byte == '}' || byte == 0;
}

static size_t skip_value(const struct buffer *text, size_t at)
{
    size_t depth = 0;
    for (bool quoted = false; at < text->size; at++) {
        uint8_t byte = text->bytes[at];
        if (byte == '"')
            quoted = !quoted;
        else if (quoted)
            at += byte == '\\';
        else if (depth == 0 && (byte == ',' || is_closer(byte)))
            break;
        else if (byte == '[' || byte == '{')
            depth++;
        else
            depth -= is_closer(byte);
    }
    return at;
}

static size_t next_member(const struct buffer *text, size_t end)
{
    return byte_at(text, end) == ',' ? end + SEPARATOR_BYTES : end;
}

static struct member find_element(const struct buffer *text, size_t first, uint64_t index)
{
    size_t at = first;
    for (; !is_closer(byte_at(text, at)); index--) {
        size_t end = skip_value(text, at);
        if (index == 0)
            return (struct member){true, at, at, end};
        at = next_member(text, end);
    }
    return (struct member){.start = at};
}

static uint64_t count_elements(const struct buffer *text, size_t at)
{
    uint64_t count = 0;
    for (; !is_closer(byte_at(text, at)); count++)
        at = next_member(text, skip_value(text, at));
    return count;
}

static int compare_keys(const struct buffer *a, const struct buffer *b)
{
    if (a->size != b->size)
        return a->size < b->size ? -1 : 1;
    return a->size ? memcmp(a->bytes, b->bytes, a->size) : 0;
}

static bool find_key(struct editor *editor, size_t at, struct member *out)
{
    const struct buffer *text = editor->text;
    while (!is_closer(byte_at(text, at))) {
        struct cursor in = {text->bytes + at, text->size - at};
        if (!json_path_string(&in, &editor->key) || !cursor_skip(&in, SEPARATOR_BYTES))
            return false;
        int order = compare_keys(&editor->key, &editor->leg.key);
        if (order > 0)
            break;
        size_t value = text->size - in.left;
        size_t end = skip_value(text, value);
        if (order == 0) {
            *out = (struct member){true, at, value, end};
            return true;
        }
        at = next_member(text, end);
    }
    *out = (struct member){.start = at};
    return true;
}

/* From a value to its member that the editor's leg names. */
static bool descend(struct editor *editor, struct member *member)
{
    const struct json_leg *leg = &editor->leg;
    size_t first = member->value + 1;
    if (!member->found || byte_at(editor->text, member->value) != (leg->is_key ? '{' : '['))
        return false;
    if (leg->is_key)
        return find_key(editor, first, member);
    uint64_t index = leg->index;
    if (leg->from_end) {
        uint64_t count = count_elements(editor->text, first);
        if (index >= count)
            return false;
        index = count - 1 - index;
    }
    *member = find_element(editor->text, first, index);
    return true;
}

static bool locate(struct editor *editor, struct cursor path, struct member *out)
{
    *out = (struct member){.found = true};
    if (!json_path_open(&path) || !path.left)
        return false;
    for (editor->depth = 0; path.left; editor->depth++)
        if (!json_path_next(&path, &editor->leg) || !descend(editor, out))
            return false;
    return true;
}

static void splice(struct buffer *text, size_t start, size_t end, struct span with)
{
    size_t tail = text->size - end;
    buffer_reserve(text, with.size);
    memmove(text->bytes + start + with.size, text->bytes + end, tail);
    if (with.size)
        memcpy(text->bytes + start, with.bytes, with.size);
    text->size = start + with.size + tail;
}

static bool is_first(const struct buffer *text, struct member member)
{
    uint8_t before = byte_at(text, member.start - 1);
    return before == '[' || before == '{';
}

static void remove_member(struct buffer *text, struct member member)
{
    if (is_first(text, member))
        splice(text, member.start, next_member(text, member.end), (struct span){0});
    else
        splice(text, member.start - SEPARATOR_BYTES, member.end, (struct span){0});
}

static bool write_member(struct editor *editor, struct member member, bool inserts,
                         struct cursor value, unsigned server_version, struct error *err)
{
    struct buffer *addition = &editor->addition;
    bool at_end = is_closer(byte_at(editor->text, member.start));
    addition->size = 0;
    if (inserts && at_end && !is_first(editor->text, member))
        buffer_add_text(addition, ", ");
    if (inserts && editor->leg.is_key) {
        json_add_string(addition, (struct cursor){(const uint8_t *)buffer_text(&editor->leg.key),
                                                  editor->leg.key.size});
        buffer_add_text(addition, ": ");
    }
    if (!json_to_text((struct span){value.next, value.left}, editor->depth, server_version,
                      addition, err))
        return false;
    if (inserts && !at_end)
        buffer_add_text(addition, ", ");
    splice(editor->text, inserts ? member.start : member.value, inserts ? member.start : member.end,
           buffer_span(addition));
    return true;
}

static bool take_counted(struct cursor *in, struct cursor *out)
{
    uint64_t size = 0;
    return field_number(in, &size) && cursor_split(in, size, out);
}

static bool apply_next(struct editor *editor, struct cursor *in, unsigned server_version,
                       struct error *err)
{
    uint8_t operation = 0;
    struct cursor path;
    struct cursor value = {0};
    if (!cursor_byte(in, &operation) || operation > OPERATION_REMOVE || !take_counted(in, &path) ||
        (operation != OPERATION_REMOVE && !take_counted(in, &value)))
        return error_set(err, ERROR_DATA, "a partial JSON update is damaged");
    bool inserts = operation == OPERATION_INSERT;
    struct member member;
    if (!locate(editor, path, &member) ||
        (inserts ? member.found && editor->leg.is_key : !member.found))
        return error_set(err, ERROR_STALE, "a partial JSON update does not fit the old document");
    if (operation != OPERATION_REMOVE)
        return write_member(editor, member, inserts, value, server_version, err);
    remove_member(editor->text, member);
    return true;
}

bool json_diff_apply(struct buffer *document, struct span differences, unsigned server_version,
                     struct error *err)
{
    struct editor editor = {.text = document};
    struct cursor in = {differences.bytes, differences.size};
    bool ok = true;
    for (uint64_t work = 0; ok && in.left;) {
        work += document->size;
        if (work > JSON_DIFF_MAX_WORK_BYTES)
            ok = error_set(err, ERROR_STALE,
                           "a partial JSON update's changes, times its document's size, pass 1 GB");
        else
            ok = apply_next(&editor, &in, server_version, err);
    }
    if (ok && document->size > JSON_MAX_TEXT_BYTES)
        ok = error_set(err, ERROR_STALE, "a JSON document's text is larger than 1 GB");
    buffer_free(&editor.leg.key);
    buffer_free(&editor.key);
    buffer_free(&editor.addition);
    return ok;
}
