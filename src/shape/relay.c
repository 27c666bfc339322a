#include "shape/relay.h"

#include <stdlib.h>

#include "base/mem.h"
#include "shape/cascade.h"
#include "shape/change.h"
#include "shape/renames.h"

struct relay {
    const struct shape_options *options;
    const struct source_ops *source;
    struct ledger *ledger;
    struct listener next;
    struct arena scratch;
    struct renames renames;

    /* The last lookup, which spares a run of rows the ledger's lock. */
    uint64_t epoch;
    struct shape *shape;

    /* A gap's position is held back until the survey, so that one commit has it and the tables
     * that came. A blank one is not, as a restart from it is still in the gap. */
    bool in_gap;
    char *gap_cause; /* NULL if the pipeline knows of it */
    char *gap_position;
};

static bool tell(struct relay *relay, const struct record *record, struct error *err)
{
    return relay->next.record(relay->next.context, record, err);
}

static struct shape *shape_of(struct relay *relay, uint64_t epoch)
{
    if (!relay->shape || relay->epoch != epoch)
        relay->shape = ledger_shape(relay->ledger, epoch);
    relay->epoch = epoch;
    return relay->shape;
}

static void replace(struct relay *relay, uint64_t epoch, struct shape *shape)
{
    relay->shape = NULL;
    ledger_replace(relay->ledger, epoch, shape);
}

/* The log goes on following the table until its copy begins, and its renames still count. */
static bool lose(struct relay *relay, uint64_t epoch, struct shape *shape, const char *reason,
                 struct error *err)
{
    struct record record = {
        .kind = RECORD_RECOPY, .epoch = epoch, .name = shape->raw->name, .text = reason};
    bool told = shape->lost;
    shape->lost = true;
    return told || tell(relay, &record, err);
}

static bool relay_row(struct relay *relay, const struct record *record, struct error *err)
{
    struct shape *shape = shape_of(relay, record->epoch);
    if (!shape || shape->lost)
        return true;
    if (!shape->changes_rows)
        return tell(relay, record, err);
    struct record shaped;
    arena_reset(&relay->scratch);
    enum change_outcome outcome =
        change_row(shape, record, relay->next.in_full, &relay->scratch, &shaped);
    if (outcome == CHANGE_UNKNOWABLE)
        return lose(relay, record->epoch, shape,
                    "a session logged a partial image of a row that may have entered its filter",
                    err);
    return outcome == CHANGE_VANISHES || tell(relay, &shaped, err);
}

static bool relay_cascade(struct relay *relay, const struct record *record, struct error *err)
{
    arena_reset(&relay->scratch);
    struct cascade_table *tables =
        arena_new(&relay->scratch, record->reach_count + 1, sizeof *tables);
    size_t count = 0;
    bool plain = true;
    for (size_t i = 0; i <= record->reach_count; i++) {
        uint64_t epoch = i ? record->reach[i - 1].epoch : record->epoch;
        if (i && (epoch == record->epoch || epoch == tables[count - 1].epoch))
            continue;
        struct shape *shape = shape_of(relay, epoch);
        tables[count++] =
            (struct cascade_table){.epoch = epoch, .shape = shape && !shape->lost ? shape : NULL};
        plain = plain && shape && !shape->lost && !shape->changes_rows;
    }
    if (plain)
        return tell(relay, record, err);
    struct record shaped;
    bool passes = cascade_shape(record, tables, count, &relay->scratch, &shaped);
    for (size_t i = 0; i < count; i++)
        if (tables[i].shape && tables[i].lost &&
            !lose(relay, tables[i].epoch, tables[i].shape, tables[i].lost, err))
            return false;
    return !passes || tell(relay, &shaped, err);
}

/* For an ALTER that the sink does not get. */
static bool give_up(struct relay *relay, const struct record *record, const char *reason,
                    struct error *err)
{
    struct table_name name = record->schema->name;
    struct record notice = {.kind =
                                table_name_equal(name, record->name) ? RECORD_RECOPY : RECORD_DROP,
                            .epoch = record->epoch,
                            .name = record->name,
                            .text = reason};
    return tell(relay, &notice, err) &&
           tell(relay, &(struct record){.kind = RECORD_TOUCH, .name = name}, err);
}

static bool relay_alter(struct relay *relay, const struct record *record, struct error *err)
{
    struct arena *arena = &relay->scratch;
    struct shape *old = shape_of(relay, record->epoch);
    struct table_name name = record->schema->name;
    struct lineage past;
    arena_reset(arena);
    if (!old)
        return give_up(relay, record, "it was altered", err);
    if (!lineage_unpack(old->shown->lineage, arena, &past, err))
        return false;
    lineage_alter(&past, old->raw, record, arena);
    struct error misfit;
    struct record shaped;
    struct shape *shape = shape_new(relay->options, record->schema, &past, &misfit);
    const char *reason = !shape      ? misfit.message
                         : old->lost ? "it was altered"
                                     : change_alter(old, shape, record, arena, &shaped);
    if (shape)
        shape->lost = reason != NULL;
    struct span lineage = shape ? shape->shown->lineage : lineage_pack(&past, arena);
    bool ok = reason ? give_up(relay, record, reason, err) : tell(relay, &shaped, err);
    if (!table_name_equal(name, record->name))
        ledger_note_gone(relay->ledger, record->name);
    if (lineage.size)
        renames_note(&relay->renames, name, record->epoch, lineage);
    replace(relay, record->epoch, shape);
    return ok;
}

static bool on_record(void *context, const struct record *record, struct error *err)
{
    struct relay *relay = context;
    switch (record->kind) {
    case RECORD_INSERT:
    case RECORD_UPDATE:
    case RECORD_DELETE:
        return relay_row(relay, record, err);
    case RECORD_CASCADE_DELETE:
    case RECORD_CASCADE_UPDATE:
        return relay_cascade(relay, record, err);
    case RECORD_ALTER:
    case RECORD_REVISE:
        return relay_alter(relay, record, err);
    case RECORD_GAP:
        relay->in_gap = true;
        mem_replace(&relay->gap_cause, record->text);
        relay->shape = NULL;
        ledger_sweep(relay->ledger, true);
        return true;
    case RECORD_DROP:
        ledger_note_gone(relay->ledger, record->name);
        replace(relay, record->epoch, NULL);
        break;
    case RECORD_RECOPY:
    case RECORD_SUPERSEDED:
        replace(relay, record->epoch, NULL);
        break;
    default:
        break;
    }
    return tell(relay, record, err);
}

static bool is_blank(const struct source_ops *source, const char *position)
{
    return !position || (source->is_blank && source->is_blank(position));
}

static bool tell_gap(struct relay *relay, struct error *err)
{
    struct record gap = {.kind = RECORD_GAP, .text = relay->gap_cause};
    bool ok = !gap.text || tell(relay, &gap, err);
    mem_replace(&relay->gap_cause, NULL);
    return ok;
}

static bool on_commit(void *context, const char *position, int64_t time_us, struct error *err)
{
    struct relay *relay = context;
    if (relay->in_gap && is_blank(relay->source, position))
        return tell_gap(relay, err) &&
               relay->next.commit(relay->next.context, position, time_us, err);
    if (relay->in_gap) {
        mem_replace(&relay->gap_position, position);
        return true;
    }
    relay->shape = NULL;
    ledger_sweep(relay->ledger, false);
    return renames_tell(&relay->renames, relay->ledger, relay->next, err) &&
           relay->next.commit(relay->next.context, position, time_us, err);
}

static bool end_gap(struct relay *relay, const struct survey *survey, struct error *err)
{
    relay->in_gap = false;
    return tell_gap(relay, err) &&
           renames_note_gap(&relay->renames, relay->ledger, survey, relay->next, err) &&
           on_commit(relay, relay->gap_position, 0, err);
}

static bool on_attached(void *context, struct survey *survey, struct error *err)
{
    struct relay *relay = context;
    ledger_note_survey(relay->ledger, survey);
    if (!relay->in_gap || end_gap(relay, survey, err))
        return relay->next.attached(relay->next.context, survey, err);
    arena_free(&survey->arena);
    return false;
}

static uint64_t on_mark(void *context)
{
    struct relay *relay = context;
    return relay->next.mark(relay->next.context);
}

static void on_rewind(void *context, uint64_t mark)
{
    struct relay *relay = context;
    relay->next.rewind(relay->next.context, mark);
}

static bool on_admit(void *context, struct schema *schema, uint64_t epoch, struct error *err)
{
    struct relay *relay = context;
    return ledger_admit(relay->ledger, schema, epoch, err);
}

static void on_rename(void *context, struct table_name from, struct table_name to,
                      struct column_renames columns)
{
    struct relay *relay = context;
    renames_note_move(&relay->renames, relay->ledger, relay->options, from, to, columns);
}

static enum column_use on_column(void *context, uint64_t epoch, const char *name)
{
    const struct shape *shape = shape_of(context, epoch);
    if (!shape || !shape->binding.lineage.alias_count)
        return COLUMN_USED;
    size_t at = schema_find_column(shape->raw, name);
    if (at == shape->raw->column_count)
        return shape->binding.has_allowlist ? COLUMN_UNUSED : COLUMN_USED;
    const struct bound_column *bound = &shape->binding.columns[at];
    return bound->filtered ? COLUMN_COMPARED : bound->withheld ? COLUMN_UNUSED : COLUMN_USED;
}

struct relay *relay_new(const struct shape_options *options, const struct source_ops *source,
                        struct ledger *ledger, const struct checkpoint *checkpoint,
                        struct listener next)
{
    struct relay *relay = mem_new(1, sizeof *relay);
    *relay = (struct relay){
        .options = options,
        .source = source,
        .ledger = ledger,
        .next = next,
        .in_gap = checkpoint->table_count && is_blank(source, checkpoint->position),
    };
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    renames_free(&relay->renames);
    arena_free(&relay->scratch);
    free(relay->gap_cause);
    free(relay->gap_position);
    free(relay);
}

struct listener relay_listener(struct relay *relay)
{
    return (struct listener){
        .context = relay,
        .attached = on_attached,
        .record = on_record,
        .commit = on_commit,
        .mark = on_mark,
        .rewind = on_rewind,
        .in_full = relay->next.in_full,
        .admit = on_admit,
        .rename = on_rename,
        .column_use = on_column,
    };
}
