/* Under every collation listed here, each printable ASCII character has one weight, whatever its
 * neighbours are. So two strings can only be equal if their plain beginnings ("heads") agree as far
 * as both go, and their plain ends too. A row that passes that test and is not surely equal to the
 * key is a rival: only MySQL knows whether it matched. */
#include "warehouse/cascade_match.h"

#include "warehouse/mode.h"

#include <strings.h>

enum {
    INDEXED_CHARACTERS = 600, /* of all columns together: 4 bytes each fit a btree entry */
    HEAD_CHARACTERS = 8,
};

#define ODD "'[^ -~]'"

static const char UNICODE[] = " utf8 utf8mb3 utf8mb4 ucs2 utf16 utf16le utf32 latin1 ascii ";
static const char CASED[] = " 0900_as_cs general_cs uca1400_as_cs uca1400_ai_cs ";
static const char CASELESS[] =
    " 0900_ai_ci 0900_as_ci general_ci general_mysql500_ci general_nopad_ci unicode_ci"
    " unicode_nopad_ci unicode_520_ci unicode_520_nopad_ci uca1400_ai_ci uca1400_as_ci swedish_ci"
    " swedish_nopad_ci german1_ci german2_ci spanish_ci polish_ci romanian_ci slovenian_ci"
    " persian_ci de_pb_0900_ai_ci es_0900_ai_ci pl_0900_ai_ci ro_0900_ai_ci ru_0900_ai_ci"
    " sl_0900_ai_ci sv_0900_ai_ci ";
static const char LANGUAGE[] = " turkish_ci tr_0900_ai_ci ";

static bool listed(struct arena *arena, const char *list, const char *word, size_t size)
{
    return strstr(list, arena_printf(arena, " %.*s ", (int)size, word)) != NULL;
}

static void classify(struct arena *arena, struct match_column *out)
{
    const struct column *column = out->column->source;
    if (column->type != TYPE_TEXT || column_is(column, "enum") || column_is(column, "set"))
        return;
    out->likeness = LIKENESS_UNKNOWN;
    const char *rules = column->collation ? strchr(column->collation, '_') : NULL;
    /* In other character sets, two codes can stand for one character. */
    if (!rules || !listed(arena, UNICODE, column->collation, (size_t)(rules - column->collation)))
        return;
    rules++;
    out->pads = !strstr(rules, "0900") && !strstr(rules, "nopad");
    if (listed(arena, " bin 0900_bin nopad_bin ", rules, strlen(rules)))
        out->likeness = LIKENESS_BINARY;
    else if (listed(arena, CASED, rules, strlen(rules)))
        out->likeness = LIKENESS_CASED;
    else if (listed(arena, CASELESS, rules, strlen(rules)))
        out->likeness = LIKENESS_CASELESS;
    else if (listed(arena, LANGUAGE, rules, strlen(rules)))
        out->likeness = LIKENESS_LANGUAGE;
}

static bool same_labels(const struct column *a, const struct column *b)
{
    for (size_t i = 0; i < a->label_count && i < b->label_count; i++)
        if (!a->labels[i].bytes || !b->labels[i].bytes || a->labels[i].size != b->labels[i].size ||
            memcmp(a->labels[i].bytes, b->labels[i].bytes, a->labels[i].size) != 0)
            return false;
    return !a->label_count == !b->label_count;
}

/* InnoDB compares the stored bytes, and lets a key join columns that read them differently. */
static bool read_alike(const struct column *a, const struct column *b)
{
    bool sized = a->type == TYPE_DECIMAL || a->type == TYPE_BIT;
    bool timed = a->type == TYPE_DATETIME || a->type == TYPE_TIMESTAMP || a->type == TYPE_TIME;
    return a->type == b->type && (!sized || a->precision == b->precision) &&
           (!(sized || timed) || a->scale == b->scale) &&
           column_is(a, "year") == column_is(b, "year") &&
           column_is(a, "set") == column_is(b, "set") && same_labels(a, b);
}

static bool compare_with_parent(struct match_column *own, const struct column *parent)
{
    const struct column *child = own->column->source;
    /* A CHAR is stored with spaces after it, which a NO PAD collation sometimes sees. */
    if (own->likeness != LIKENESS_EXACT && !own->pads &&
        column_is(child, "char") != column_is(parent, "char")) {
        own->pads = true;
        own->filled = column_is(child, "char") ? child->length : parent->length;
    }
    return read_alike(child, parent);
}

size_t cascade_match_find_column(const struct schema *schema, const char *name)
{
    for (size_t i = 0; i < schema->column_count; i++)
        if (strcasecmp(schema->columns[i].name, name) == 0)
            return i;
    return SIZE_MAX;
}

static bool leads_primary_key(const struct layout *layout, const struct foreign_key *key)
{
    if (!mode_has_primary_key(layout) || key->column_count > layout->indexed_count)
        return false;
    size_t found = 0;
    for (size_t i = 0; i < key->column_count; i++)
        for (size_t j = 0; j < key->column_count; j++)
            found += key->columns[i] == layout->indexed[j];
    return found == key->column_count;
}

struct match cascade_match(struct arena *arena, const struct layout *layout,
                           const struct foreign_key *key, const struct schema *parent)
{
    struct match match = {.arena = arena,
                          .columns = arena_new(arena, key->column_count, sizeof *match.columns),
                          .count = key->column_count,
                          .by_primary_key = leads_primary_key(layout, key)};
    for (size_t i = 0; i < match.count; i++) {
        struct match_column *own = &match.columns[i];
        own->column = &layout->columns[key->columns[i]];
        classify(arena, own);
        size_t at = parent ? cascade_match_find_column(parent, key->parent_columns[i]) : SIZE_MAX;
        match.blind |= own->likeness == LIKENESS_UNKNOWN ||
                       (at != SIZE_MAX && !compare_with_parent(own, &parent->columns[at]));
        match.by_primary_key &= own->likeness == LIKENESS_EXACT;
    }
    return match;
}

static const char *join(const struct match *match, const char *list, const char *between,
                        const char *item)
{
    return list ? arena_printf(match->arena, "%s%s%s", list, between, item) : item;
}

static const char *both(const struct match *match, const char *list, const char *item)
{
    return join(match, list, " AND ", item);
}

static const char *own_value(const struct match *match, size_t at)
{
    return arena_printf(match->arena, "t.%s", match->columns[at].column->quoted);
}

/* Under "C", lower() changes ASCII alone. */
static const char *folded(const struct match *match, const char *value)
{
    return arena_printf(match->arena, "lower(rtrim(%s) COLLATE \"C\")", value);
}

static const char *head(const struct match *match, const char *value)
{
    return arena_printf(match->arena, "rtrim(substring(%s, '^[ -~]*'))", folded(match, value));
}

static const char *tail(const struct match *match, const char *value)
{
    return head(match, arena_printf(match->arena, "reverse(rtrim(%s))", value));
}

static size_t width(const struct match *match)
{
    return INDEXED_CHARACTERS / match->count;
}

/* A value as the index holds it. The planner takes an empty table's primary key for any of its
 * columns, and keeps that plan; so it is not shown those columns bare. */
static const char *indexed(const struct match *match, size_t at, const char *value)
{
    const struct match_column *own = &match->columns[at];
    enum type type = own->column->source->type;
    if (match->by_primary_key)
        return value;
    if (own->likeness != LIKENESS_EXACT)
        return arena_printf(match->arena, "left(%s, %zu)", folded(match, value), width(match));
    if (type == TYPE_TEXT)
        return arena_printf(match->arena, "left(%s, %zu)", value, width(match));
    if (type == TYPE_BYTES)
        return arena_printf(match->arena, "substr(%s, 1, %zu)", value, width(match));
    return own->column->in_key ? arena_printf(match->arena, "coalesce(%s, %s)", value, value)
                               : value;
}

static bool collated(const struct match *match, size_t at)
{
    return match->columns[at].likeness > LIKENESS_BINARY;
}

static size_t first_collated(const struct match *match)
{
    size_t at = 0;
    while (at < match->count && !collated(match, at))
        at++;
    return at;
}

static const char *index_columns(const struct match *match, const char *list,
                                 const char *const *names, bool of_collated)
{
    for (size_t i = 0; i < match->count; i++)
        if (collated(match, i) == of_collated)
            list = join(match, list, ", ", indexed(match, i, names[i]));
    return list;
}

/* Of the table's own columns if `values` is NULL. */
static const char *any_odd(const struct match *match, const char *const *values)
{
    const char *list = NULL;
    for (size_t i = 0; i < match->count; i++)
        if (collated(match, i))
            list = join(match, list, " OR ",
                        arena_printf(match->arena, "%s COLLATE \"C\" ~ " ODD,
                                     values ? values[i] : own_value(match, i)));
    return arena_printf(match->arena, "(%s)", list);
}

const char *cascade_match_index(const struct match *match, const char *const *names)
{
    if (match->by_primary_key || match->blind)
        return NULL;
    const char *list = index_columns(match, NULL, names, false);
    return arena_printf(match->arena, "(%s)", index_columns(match, list, names, true));
}

static const char *short_head(const struct match *match, const char *value, int size)
{
    return arena_printf(match->arena, "left(%s, %d)", head(match, value), size);
}

const char *cascade_match_odd_index(const struct match *match, const char *const *names)
{
    size_t first = first_collated(match);
    if (first == match->count || match->blind)
        return NULL;
    return arena_printf(match->arena, "(%s) WHERE %s",
                        join(match, index_columns(match, NULL, names, false), ", ",
                             short_head(match, names[first], HEAD_CHARACTERS)),
                        any_odd(match, names));
}

/* No index serves this, which keeps the planner to ours. */
static const char *alike(const struct match *match, size_t at, const char *key, bool caseless)
{
    const char *trim = match->columns[at].pads ? "rtrim" : "";
    const char *fold = caseless ? "lower" : "";
    const char *collate = caseless ? " COLLATE \"C\"" : "";
    return arena_printf(match->arena, "(%s(%s(%s)%s) = %s(%s(%s)%s)) IS TRUE", fold, trim,
                        own_value(match, at), collate, fold, trim, key, collate);
}

static const char *equal(const struct match *match, size_t at, const char *key)
{
    const char *test = arena_printf(
        match->arena, "%s = %s", indexed(match, at, own_value(match, at)), indexed(match, at, key));
    enum type type = match->columns[at].column->source->type;
    if (match->by_primary_key || (type != TYPE_TEXT && type != TYPE_BYTES))
        return test;
    return both(match, test,
                alike(match, at, key, match->columns[at].likeness >= LIKENESS_CASELESS));
}

const char *cascade_match_rows(const struct match *match, const char *const *key)
{
    const char *list = NULL;
    for (size_t i = 0; i < match->count; i++)
        list = both(match, list, equal(match, i, key[i]));
    return list;
}

const char *cascade_match_unsure(const struct match *match, const char *const *key)
{
    const char *list = "false";
    for (size_t i = 0; i < match->count; i++) {
        const struct match_column *own = &match->columns[i];
        if (own->likeness == LIKENESS_LANGUAGE)
            list = join(match, list, " OR NOT ", alike(match, i, key[i], false));
        if (own->filled)
            list = arena_printf(match->arena,
                                "%s OR octet_length(%s) <> octet_length(%s)"
                                " OR octet_length(rtrim(%s)) <> %llu",
                                list, own_value(match, i), key[i], key[i],
                                (unsigned long long)own->filled);
    }
    return list;
}

static const char *agree(const struct match *match, const char *a, const char *b)
{
    return arena_printf(match->arena, "(starts_with(%s, %s) OR starts_with(%s, %s))", a, b, b, a);
}

static const char *might_equal(const struct match *match, size_t at, const char *key)
{
    const char *own = own_value(match, at);
    return arena_printf(
        match->arena, "CASE WHEN (%s || %s) COLLATE \"C\" ~ " ODD " THEN %s AND %s ELSE %s END",
        own, key, agree(match, head(match, own), head(match, key)),
        agree(match, tail(match, own), tail(match, key)), alike(match, at, key, true));
}

size_t cascade_match_rivals(const struct match *match, const char *relation, const char *const *key,
                            const char *out[2])
{
    size_t first = first_collated(match);
    if (first == match->count)
        return 0;
    const char *rival =
        arena_printf(match->arena, "(%s) IS NOT TRUE", cascade_match_rows(match, key));
    for (size_t i = 0; i < match->count; i++)
        rival = both(match, rival, (collated(match, i) ? might_equal : equal)(match, i, key[i]));

    /* Rows that are not plain, and whose head is a beginning of the key's. */
    const char *beginnings = NULL;
    for (int size = 0; size <= HEAD_CHARACTERS; size++)
        beginnings = join(match, beginnings, ", ", short_head(match, key[first], size));
    const char *own = own_value(match, first);
    out[0] = arena_printf(
        match->arena,
        "EXISTS (SELECT FROM ONLY %s AS t WHERE %s) AND %s AND %s = ANY (ARRAY[%s]) AND %s",
        relation, any_odd(match, NULL), any_odd(match, NULL),
        short_head(match, own, HEAD_CHARACTERS), beginnings, rival);

    /* For a key that is not plain, all rows that begin with its head. */
    const char *start =
        arena_printf(match->arena, "left(%s, %zu)", head(match, key[first]), width(match));
    out[1] = arena_printf(
        match->arena, "%s AND %s BETWEEN %s AND %s || repeat(chr(1114111), %zu) AND %s",
        any_odd(match, key), indexed(match, first, own), start, start, width(match), rival);
    return 2;
}

bool cascade_match_fold(const struct match_column *column, struct span field, struct buffer *out)
{
    enum type type = column->column->source->type;
    if (column->likeness == LIKENESS_EXACT) {
        buffer_add(out, field.bytes, field.size);
        return type != TYPE_FLOAT && type != TYPE_DOUBLE; /* 0 and -0 */
    }
    for (size_t i = 4; i < field.size; i++) {
        uint8_t byte = field.bytes[i];
        if ((byte < ' ' || byte > '~') && column->likeness != LIKENESS_BINARY)
            return false;
        if (byte != ' ')
            buffer_add_byte(out, (uint8_t)(byte >= 'A' && byte <= 'Z' ? byte - 'A' + 'a' : byte));
    }
    return true;
}
