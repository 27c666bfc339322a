/* A label that is added, used and renamed between two reads of the catalog leaves no trace there.
 * So each logged value of an enum is held against the labels that its transaction could know. */
#include "postgres/source/follow/compare.h"

static bool has_hash(const struct pgs_column *column, uint64_t hash)
{
    for (size_t i = 0; i < column->label_count; i++)
        if (column->labels[i] == hash)
            return true;
    return false;
}

static bool has_label(const struct pgs_column *column, struct span text)
{
    return has_hash(column, pgs_label_hash(text));
}

void pgs_labels_wind_back(struct pgs_column *column, const struct pgs_column *was, uint32_t xid,
                          struct arena *arena)
{
    uint64_t *labels = arena_new(arena, column->label_count, sizeof *labels);
    for (size_t i = 0; i < column->label_count; i++) {
        uint32_t version = column->label_versions[i];
        if (!version || !pgs_xid_precedes(xid, version) ||
            (was && has_hash(was, column->labels[i])))
            labels[i] = column->labels[i];
    }
    column->labels = labels;
}

static bool is_punctuation(uint8_t byte)
{
    return byte == '{' || byte == '}' || byte == ',';
}

/* Reads the element at `at`, and gives the index after it. */
static size_t read_element(struct span text, size_t at, struct buffer *element)
{
    bool quoted = text.bytes[at] == '"';
    element->size = 0;
    for (at += quoted; at < text.size; at++) {
        if (quoted ? text.bytes[at] == '"' : is_punctuation(text.bytes[at]))
            break;
        at += text.bytes[at] == '\\' && at + 1 < text.size;
        buffer_add_byte(element, text.bytes[at]);
    }
    return at + quoted;
}

/* An array's text is like [0:2]={plain,"with \"quotes\"",NULL}. */
static bool has_labels(const struct pgs_column *column, struct span text)
{
    struct buffer element = {0};
    bool known = true;
    size_t at = 0;
    while (at < text.size && text.bytes[at] != '{')
        at++;
    while (known && at < text.size) {
        if (is_punctuation(text.bytes[at])) {
            at++;
            continue;
        }
        bool quoted = text.bytes[at] == '"';
        at = read_element(text, at, &element);
        known = (!quoted && strcmp(buffer_text(&element), "NULL") == 0) ||
                has_label(column, buffer_span(&element));
    }
    buffer_free(&element);
    return known;
}

bool pgs_labels_known(const struct pgs_table *table, const struct pgs_tuple *tuple,
                      const size_t *places)
{
    for (size_t i = 0; i < tuple->count; i++) {
        const struct pgs_column *column = &table->columns[places[i]];
        if (!column->label_count || tuple->datums[i].kind != PGS_DATUM_TEXT)
            continue;
        bool is_array = table->schema->columns[places[i]].type == TYPE_NATIVE;
        if (!(is_array ? has_labels : has_label)(column, tuple->datums[i].text))
            return false;
    }
    return true;
}
