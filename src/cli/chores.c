#include "cli/chores.h"

#include <inttypes.h>

#include "base/mem.h"
#include "cli/output.h"
#include "model/show.h"

bool chores_open(struct chores *chores, const struct invocation *invocation, struct sink *sink,
                 struct sink_conn *conn, struct error *err)
{
    struct upkeep *upkeep = &chores->upkeep;
    *chores = (struct chores){.upkeep = {.stream = invocation->settings->stream,
                                         .slots = servers_slot_ops(),
                                         .terms = &chores->source.servers.sink_options.slot,
                                         .sink = sink,
                                         .conn = conn}};
    struct source *source = optional_source_open(&chores->source, invocation, &upkeep->failure);
    if (source && source->ops->slot) {
        upkeep->source = source;
    } else if (source) {
        error_set(&upkeep->failure, ERROR_USAGE, "source.url names a server that has no slots");
        error_hint(&upkeep->failure, "Give the stream's own with --source.");
    }
    if (!sink->ops->slot->list(conn, &upkeep->arena, &chores->cleanups, &chores->count, err))
        return false;
    chores->outcomes = arena_new(&upkeep->arena, chores->count + 1, sizeof *chores->outcomes);
    return true;
}

void chores_close(struct chores *chores)
{
    upkeep_end(&chores->upkeep);
    optional_source_close(&chores->source);
}

bool chores_remain(const struct chores *chores)
{
    for (size_t i = 0; i < chores->count; i++)
        if (chores->outcomes[i].result == CLEANUP_PARKED)
            return true;
    return false;
}

static const char *sql_of(struct chores *chores, size_t i)
{
    if (chores->outcomes[i].result != CLEANUP_PARKED || chores->outcomes[i].in_use)
        return NULL;
    return chores->upkeep.slots->drop_sql(&chores->upkeep.arena, chores->cleanups[i].stream);
}

static void print_parked(struct chores *chores, size_t i)
{
    struct arena *arena = &chores->upkeep.arena;
    const struct cleanup *cleanup = &chores->cleanups[i];
    const struct outcome *outcome = &chores->outcomes[i];
    output_line("Clean-up %" PRId64 " is parked: slot %s of the dropped stream %s.", cleanup->id,
                cleanup->slot, cleanup->stream);
    output_line("  source    %s", cleanup->server);
    output_line("  since     %s", show_time(arena, cleanup->since_us));
    if (cleanup->attempts) {
        output_line("  attempts  %" PRId64 ", the last at %s", cleanup->attempts,
                    show_time(arena, cleanup->tried_us));
        output_line("  reason    %s", cleanup->reason);
    }
    if (outcome->reason && (!cleanup->reason || strcmp(outcome->reason, cleanup->reason) != 0))
        output_line("  now       %s", outcome->reason);
    const char *sql = sql_of(chores, i);
    if (!sql) {
        output_line(
            "A live stream seems to use the slot. If so, run \"tailrace cleanup --resolve %" PRId64
            "\", and if surely not, \"tailrace cleanup --retry --force %" PRId64 "\".",
            cleanup->id, cleanup->id);
        return;
    }
    output_line("The source keeps WAL for it. Run \"tailrace cleanup --retry\", or run this there, "
                "and then \"tailrace cleanup --resolve %" PRId64 "\":",
                cleanup->id);
    while (*sql) {
        int size = (int)strcspn(sql, "\n");
        output_line("  %.*s", size, sql);
        sql += size + (sql[size] != '\0');
    }
}

void chores_print(struct chores *chores)
{
    for (size_t i = 0; i < chores->count; i++) {
        const struct cleanup *cleanup = &chores->cleanups[i];
        if (i > 0 && chores->outcomes[i - 1].result == CLEANUP_PARKED)
            output_line("%s", "");
        switch (chores->outcomes[i].result) {
        case CLEANUP_PARKED:
            print_parked(chores, i);
            break;
        case CLEANUP_DONE:
            output_line("Removed slot %s from the source, and the publication if tailrace made it.",
                        cleanup->slot);
            break;
        case CLEANUP_NEEDLESS:
            output_line("Left the source as it is: %s.", chores->outcomes[i].reason);
            break;
        case CLEANUP_RESOLVED:
            output_line("Clean-up %" PRId64 ", of slot %s, is marked resolved.", cleanup->id,
                        cleanup->slot);
            break;
        }
    }
}

json_t *chores_json(struct chores *chores)
{
    static const char *const states[] = {[CLEANUP_PARKED] = "parked",
                                         [CLEANUP_DONE] = "done",
                                         [CLEANUP_NEEDLESS] = "needless",
                                         [CLEANUP_RESOLVED] = "resolved"};
    struct arena *arena = &chores->upkeep.arena;
    json_t *json = mem_check(json_array());
    for (size_t i = 0; i < chores->count; i++) {
        const struct cleanup *cleanup = &chores->cleanups[i];
        const struct outcome *outcome = &chores->outcomes[i];
        const char *tried = cleanup->attempts ? show_time(arena, cleanup->tried_us) : NULL;
        json_array_append_new(
            json,
            json_pack("{s:I, s:o, s:o, s:o, s:s, s:s, s:I, s:o, s:o, s:b, s:o, s:o}", "id",
                      (json_int_t)cleanup->id, "stream", show_string(cleanup->stream), "slot",
                      show_string(cleanup->slot), "server", show_string(cleanup->server), "state",
                      states[outcome->result], "since", show_time(arena, cleanup->since_us),
                      "attempts", (json_int_t)cleanup->attempts, "last_attempt", show_string(tried),
                      "last_reason", show_string(cleanup->reason), "in_use", outcome->in_use,
                      "reason", show_string(outcome->reason), "sql",
                      show_string(sql_of(chores, i))));
    }
    return json;
}
