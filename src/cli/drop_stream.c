#include <inttypes.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/mem.h"
#include "cli/arguments.h"
#include "cli/chores.h"
#include "cli/output.h"
#include "journal/journal.h"
#include "local/local.h"
#include "model/observation.h"
#include "model/show.h"
#include "shape/lineage.h"

enum {
    /* The session of an agent that was just killed ends within a second. */
    AGENT_LOOKS = 20,
    LOOK_EVERY_MS = 100,
};

struct drop {
    bool confirmed;
    struct control_state state;
    struct remains remains;
    json_t *renamed; /* the tables whose rules rest on renames that only the stream remembers */
    const char *journal_dir; /* NULL unless the folder is this stream's */
    bool has_journal;
    bool had_mark;        /* so there is a journal, maybe on another host */
    json_t *undelivered;  /* a count of events for each output that has any */
    char *slot;           /* or NULL */
    struct chores chores; /* this stream's alone, once it is dropped */
    bool has_chores;
};

/* A damaged journal must not stand in the way of its own removal. */
static bool find_journal(const struct settings *settings, struct drop *drop, struct error *err)
{
    const char *dir = settings->journal_dir;
    if (!dir || (settings->warehouse.text && local_has_state(dir)))
        return true;
    if (!journal_check_owner(dir, settings->stream, err))
        return false;
    struct arena arena = {0};
    struct journal_state state;
    bool readable = journal_inspect(dir, &arena, &state, err);
    drop->journal_dir = dir;
    drop->has_journal = readable || err->kind != ERROR_MISSING;
    if (drop->has_journal && !readable)
        log_failure(LOG_LEVEL_WARN, "cannot tell what is undelivered", err);
    for (size_t i = 0; readable && i < state.output_count; i++) {
        const struct output_state *output = &state.outputs[i];
        if (!output->pending_events)
            continue;
        log_warn("output \"%s\" has yet to deliver %" PRIu64 " event%s, which it never will once "
                 "the stream is dropped",
                 output->name, output->pending_events, show_plural(output->pending_events));
        json_object_set_new(drop->undelivered, output->name,
                            json_integer((json_int_t)output->pending_events));
    }
    arena_free(&arena);
    return true;
}

/* After the warehouse's state, so that a second try finishes an interrupted one. A sink that keeps
 * its state in the folder has removed the journal itself. */
static bool remove_journal(const struct settings *settings, const struct drop *drop,
                           struct error *err)
{
    return !drop->confirmed || !drop->journal_dir || !settings->warehouse.text ||
           journal_remove(drop->journal_dir, settings->stream, err);
}

static bool refuse_running(const char *stream, struct error *err)
{
    error_set(err, ERROR_BUSY, "an agent runs stream \"%s\", so nothing was removed", stream);
    return error_hint(err, "Stop it and any standby first; a paused one counts too.");
}

/* Damaged state must not stand in the way of its own removal. */
static bool read_state(const char *stream, const struct sink_ops *ops, struct sink_conn *conn,
                       struct drop *drop, struct error *err)
{
    struct arena arena = {0};
    struct observation observed;
    if (!ops->report->observe(conn, stream, &arena, &observed, err)) {
        arena_free(&arena);
        return err->kind == ERROR_DATA && ops->rollback(conn, err);
    }
    struct inspection seen = observed.inspection;
    drop->slot = mem_strdup(observed.slot.name);
    for (size_t i = 0; i < seen.checkpoint.table_count; i++) {
        const struct table *table = seen.checkpoint.tables[i];
        struct lineage lineage;
        if (table->state != TABLE_DROPPED &&
            lineage_unpack(table_lineage(table), &arena, &lineage, err) &&
            lineage_has_renames(&lineage))
            json_array_append_new(drop->renamed,
                                  show_string(show_table_name(&arena, table_name_of(table))));
    }
    drop->had_mark = seen.checkpoint.journal.size > 0;
    arena_free(&arena);
    checkpoint_free(&seen.checkpoint);
    return true;
}

static bool carry_out(const char *stream, const struct sink_control_ops *ops,
                      struct sink_conn *conn, struct drop *drop, struct error *err)
{
    for (unsigned look = 1;; look++) {
        if (!ops->look(conn, &drop->state, err))
            return false;
        if (!drop->confirmed || !drop->state.running || look == AGENT_LOOKS)
            break;
        stop_sleep(NULL, LOOK_EVERY_MS);
    }
    if (!drop->state.exists)
        return true;
    if (!ops->measure(conn, &drop->remains, err))
        return false;
    if (!drop->confirmed || ops->drop(conn, err))
        return true;
    return err->kind == ERROR_BUSY && refuse_running(stream, err);
}

/* Those that earlier streams of the name left are tried again too. */
static bool clean_up(const struct invocation *invocation, struct sink *sink, struct sink_conn *conn,
                     struct drop *drop, struct error *err)
{
    struct chores *chores = &drop->chores;
    drop->has_chores = true;
    if (!chores_open(chores, invocation, sink, conn, err))
        return false;
    size_t listed = chores->count;
    chores->count = 0;
    for (size_t i = 0; i < listed; i++) {
        if (strcmp(chores->cleanups[i].stream, invocation->settings->stream) != 0)
            continue;
        size_t own = chores->count++;
        chores->cleanups[own] = chores->cleanups[i];
        if (!cleanup_attempt(&chores->upkeep, &chores->cleanups[own], false, &chores->outcomes[own],
                             err))
            return false;
    }
    return true;
}

static void print_json(const char *stream, struct drop *drop)
{
    const struct remains *remains = &drop->remains;
    bool existed = drop->state.exists || drop->has_journal;
    output_json(json_pack(
        "{s:s, s:b, s:b, s:I, s:I, s:I, s:O, s:o, s:O, s:o, s:o}", "stream", stream, "existed",
        existed, "dropped", existed && drop->confirmed, "kept_tables",
        (json_int_t)remains->kept_tables, "unpublished_copies", (json_int_t)remains->copies,
        "parked_bytes", (json_int_t)remains->parked_bytes, "renamed", drop->renamed, "journal",
        show_string(drop->has_journal ? drop->journal_dir : NULL), "undelivered", drop->undelivered,
        "slot", show_string(drop->slot), "cleanups", chores_json(&drop->chores)));
}

static void print_journal(const struct settings *settings, const struct drop *drop)
{
    if (drop->has_journal)
        output_line("%s the journal in %s, and the outputs' cursors.",
                    drop->confirmed ? "Removed" : "Would remove", drop->journal_dir);
    else if (settings->journal_dir && !drop->journal_dir)
        output_line("The journal in %s stays, as it is that of a stream with no warehouse.",
                    settings->journal_dir);
    else if (drop->had_mark)
        output_line("The stream's journal is not here. Run this again where it is, with "
                    "journal.dir set.");
}

static void print_state(const struct settings *settings, const struct drop *drop)
{
    const char *stream = settings->stream;
    const struct remains *remains = &drop->remains;
    if (!drop->state.exists) {
        output_line("This %s has no stream %s%s.",
                    settings->warehouse.text ? "warehouse" : "journal.dir", stream,
                    drop->has_journal || drop->chores.count ? ""
                                                            : ", so there is nothing to remove");
        return;
    }
    output_line("%s stream %s: its position and table states, %" PRIu64
                " unpublished cop%s and %" PRIu64 " bytes of parked changes.",
                drop->confirmed ? "Removed" : "Would remove", stream, remains->copies,
                remains->copies == 1 ? "y" : "ies", remains->parked_bytes);
    if (settings->warehouse.text)
        output_line("%s %" PRIu64 " table%s, which a new stream of that name can take up again.",
                    drop->confirmed ? "Kept" : "Would keep", remains->kept_tables,
                    show_plural(remains->kept_tables));
    if (drop->slot && !drop->confirmed)
        output_line("Would remove slot %s, and its publication, from the source.", drop->slot);
    for (size_t i = 0; i < json_array_size(drop->renamed); i++)
        output_line("Rules know %s, or a column of it, by an earlier name, and a new stream will "
                    "not. Bring them up to date, or it may unmask values and remove history.",
                    json_string_value(json_array_get(drop->renamed, i)));
}

static enum exit_status drop_stream(const struct invocation *invocation)
{
    const struct settings *settings = invocation->settings;
    struct error err;
    struct drop drop = {.confirmed = arguments_get(invocation->arguments, "--yes") != NULL,
                        .renamed = mem_check(json_array()),
                        .undelivered = mem_check(json_object())};
    struct servers servers;
    servers_open(&servers, settings);
    const struct sink_ops *ops = servers.sink->ops;
    struct sink_conn *conn = ops->connect(servers.sink, NULL, &err);
    bool ok = conn && read_state(settings->stream, ops, conn, &drop, &err) &&
              find_journal(settings, &drop, &err) &&
              carry_out(settings->stream, ops->control, conn, &drop, &err) &&
              remove_journal(settings, &drop, &err) &&
              (!drop.confirmed || clean_up(invocation, servers.sink, conn, &drop, &err));
    if (conn)
        ops->close(conn);
    servers_close(&servers);
    if (ok && invocation->json) {
        print_json(settings->stream, &drop);
    } else if (ok) {
        print_state(settings, &drop);
        print_journal(settings, &drop);
        chores_print(&drop.chores);
    }
    bool parked = ok && chores_remain(&drop.chores);
    if (drop.has_chores)
        chores_close(&drop.chores);
    free(drop.slot);
    json_decref(drop.undelivered);
    json_decref(drop.renamed);
    if (!ok) {
        enum exit_status status = output_failure(&err);
        return err.kind == ERROR_BUSY ? STATUS_PROBLEM : status;
    }
    if (drop.confirmed)
        return parked ? STATUS_PROBLEM : STATUS_OK;
    error_set(&err, ERROR_USAGE, "nothing was removed, because --yes was not given");
    if (drop.state.running)
        error_hint(&err, "An agent runs the stream; stop it and any standby first.");
    return output_failure(&err);
}

const struct command drop_stream_command = {
    .name = "drop-stream",
    .summary = "remove a stream's state, journal and slot, and keep its tables",
    .description =
        "Removes the stream's position, table states, unpublished copies, parked\n"
        "changes and journal, and a PostgreSQL source's slot and publication. A\n"
        "warehouse's tables stay, and a new stream of the same name takes them up again.\n"
        "Exits 3 if an agent is running, or if the slot is left for \"cleanup\". Without\n"
        "--yes it only says what it would do and what outputs have yet to deliver, and\n"
        "exits 2.\n",
    .examples = "  tailrace drop-stream -c tailrace.conf --yes\n",
    .options =
        (const struct option_spec[]){
            {"--yes", NULL, "really remove it", NULL},
            {0},
        },
    .required = PART_WAREHOUSE,
    .run = drop_stream,
};
