#include "cli/selection.h"

#include "config/nearest.h"
#include "model/show.h"

static bool refuse_name(const struct selection *selection, const char *typed, struct error *err)
{
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    struct nearest nearest = {.typed = typed};
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        if (checkpoint->tables[i]->state != TABLE_DROPPED) {
            nearest_offer(&nearest, selection->names[i]);
            nearest_offer_as(&nearest, checkpoint->tables[i]->name, selection->names[i]);
        } else if (strcmp(selection->names[i], typed) == 0) {
            error_set(err, ERROR_USAGE, "table \"%s\" was dropped at the source", typed);
            return error_hint(err, "It is copied again if it comes back.");
        }
    }
    error_set(err, ERROR_USAGE, "the stream has no table \"%s\"", typed);
    return nearest.best && error_hint(err, "Did you mean \"%s\"?", nearest.best);
}

/* Chooses the tables that are shown as `name`, or if that is NULL, that match `pattern`. */
static bool choose(struct selection *selection, const char *name, struct table_name pattern)
{
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    bool found = false;
    for (size_t i = 0; i < checkpoint->table_count; i++) {
        const struct table *table = checkpoint->tables[i];
        if (table->state != TABLE_DROPPED &&
            (name ? strcmp(selection->names[i], name) == 0
                  : filter_pattern_matches(pattern, table_name_of(table), false)))
            found = selection->chosen[i] = true;
    }
    return found;
}

/* A name just as `status` shows it, or else patterns. */
static bool choose_operand(struct selection *selection, const char *operand, struct error *err)
{
    if (choose(selection, operand, (struct table_name){0}))
        return true;
    struct patterns patterns = {0};
    if (!patterns_parse(&selection->arena, operand, &patterns, err) || patterns.count == 0)
        return refuse_name(selection, operand, err);
    for (size_t i = 0; i < patterns.count; i++)
        if (!choose(selection, NULL, patterns.items[i]))
            return refuse_name(selection, show_table_name(&selection->arena, patterns.items[i]),
                               err);
    return true;
}

bool selection_refuse_stream(const struct invocation *invocation, struct error *err)
{
    error_set(err, ERROR_USAGE, "stream \"%s\" has never run in this %s, or was dropped",
              invocation->settings->stream,
              invocation->settings->warehouse.text ? "warehouse" : "journal.dir");
    return error_hint(err,
                      "Check the stream's name; \"tailrace status --all\" lists them. A stream "
                      "exists from its first \"run\".");
}

bool selection_choose(const struct invocation *invocation, struct selection *selection,
                      struct error *err)
{
    if (!selection->seen.exists)
        return selection_refuse_stream(invocation, err);
    const struct arguments *arguments = invocation->arguments;
    const struct checkpoint *checkpoint = &selection->seen.checkpoint;
    size_t count = checkpoint->table_count;
    selection->names = arena_new(&selection->arena, count, sizeof *selection->names);
    selection->chosen = arena_new(&selection->arena, count, sizeof *selection->chosen);
    for (size_t i = 0; i < count; i++) {
        const struct table *table = checkpoint->tables[i];
        selection->names[i] = show_table_name(&selection->arena, table_name_of(table));
        selection->chosen[i] = arguments->operand_count == 0 && table->state != TABLE_DROPPED;
    }
    for (size_t i = 0; i < arguments->operand_count; i++)
        if (!choose_operand(selection, arguments->operands[i], err))
            return false;
    return true;
}

void selection_free(struct selection *selection)
{
    checkpoint_free(&selection->seen.checkpoint);
    arena_free(&selection->arena);
}
