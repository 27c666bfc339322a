#include "shape/renames.h"

struct note {
    struct table_name name;
    uint64_t epoch;
    struct span lineage;
};

void renames_note(struct renames *renames, struct table_name name, uint64_t epoch,
                  struct span lineage)
{
    struct note note = {
        .name = table_name_copy(&renames->arena, name),
        .epoch = epoch,
        .lineage = {arena_copy(&renames->arena, lineage.bytes, lineage.size), lineage.size},
    };
    buffer_add(&renames->notes, &note, sizeof note);
}

static struct lineage read_lineage(struct ledger *ledger, struct table_name name,
                                   struct arena *arena)
{
    struct lineage lineage;
    struct error damaged;
    return lineage_unpack(ledger_lineage(ledger, name, arena), arena, &lineage, &damaged)
               ? lineage
               : (struct lineage){.unseen = true};
}

void renames_note_move(struct renames *renames, struct ledger *ledger,
                       const struct shape_options *options, struct table_name from,
                       struct table_name to, struct column_renames columns)
{
    struct arena arena = {0};
    struct lineage lineage = read_lineage(ledger, from, &arena);
    lineage_rename_columns(&lineage, columns);
    const struct rules *rules = &options->rules;
    bool brings = lineage.unseen;
    for (size_t i = 0; i < rules->count; i++)
        brings |= binding_applies(&rules->items[i], from, &lineage) &&
                  (!rule_matches(&rules->items[i], to) || lineage.alias_count);
    for (size_t i = 0; i < options->followed.count; i++)
        brings |= binding_applies(&options->followed.items[i], from, &lineage) &&
                  !rule_matches(&options->followed.items[i], to);
    if (brings && !table_name_equal(from, to)) {
        struct lineage replaced = read_lineage(ledger, to, &arena);
        lineage_rename(&lineage, from, false, &arena);
        lineage_succeed(&lineage, &replaced, &arena);
    }
    if (table_name_equal(from, to) ? lineage.alias_count > 0 : brings)
        renames_note(renames, to, UINT64_MAX, lineage_pack(&lineage, &arena));
    arena_free(&arena);
}

bool renames_note_gap(struct renames *renames, struct ledger *ledger, const struct survey *survey,
                      struct listener listener, struct error *err)
{
    struct arena arena = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < survey->table_count; i++) {
        struct record touch = {.kind = RECORD_TOUCH, .name = survey->tables[i]};
        struct lineage lineage;
        if (ledger_is_present(ledger, touch.name))
            continue;
        ok = lineage_unpack(ledger_lineage(ledger, touch.name, &arena), &arena, &lineage, err) &&
             listener.record(listener.context, &touch, err);
        lineage.unseen = true;
        if (ok)
            renames_note(renames, touch.name, UINT64_MAX, lineage_pack(&lineage, &arena));
    }
    arena_free(&arena);
    return ok;
}

bool renames_tell(struct renames *renames, struct ledger *ledger, struct listener listener,
                  struct error *err)
{
    const struct note *notes = (const void *)renames->notes.bytes;
    size_t count = renames->notes.size / sizeof *notes;
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        struct record record = {
            .kind = RECORD_LINEAGE, .name = notes[i].name, .note = notes[i].lineage};
        ledger_remember(ledger, record.name, notes[i].epoch, record.note);
        ok = listener.record(listener.context, &record, err);
    }
    if (count)
        renames_free(renames);
    return ok;
}

void renames_free(struct renames *renames)
{
    arena_free(&renames->arena);
    buffer_free(&renames->notes);
}
