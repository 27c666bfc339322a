#include "cli/notify.h"

#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/mem.h"
#include "base/utf8.h"
#include "model/show.h"
#include "monitor/webhook.h"

enum {
    CLOSE_MS = 15000,
    HURRIED_CLOSE_MS = 2000,
};

static const struct {
    const char *event;
    const char *headline;
} WORDING[] = {
    [TROUBLE_TABLE_FAILED] = {"table_failed", "has failed"},
    [TROUBLE_GAP] = {"gap", "the source's log has a gap"},
    [TROUBLE_CHECK_FAILED] = {"check_failed", "a required check refuses the start"},
    [TROUBLE_GAVE_UP] = {"gave_up", "the run has given up"},
    [TROUBLE_START_WAITS] = {"stalled", "the start waits for a server"},
    [TROUBLE_SOURCE_WAITS] = {"stalled", "the source cannot be read"},
    [TROUBLE_SINK_WAITS] = {"stalled", "no change can be stored"},
    [TROUBLE_COPIES_WAIT] = {"stalled", "the copies cannot go on"},
    [TROUBLE_TABLE_WAITS] = {"blocked", "waits for a lock"},
};

static json_t *mended_string(const char *text)
{
    char *valid = utf8_mend(text);
    json_t *string = show_string(valid);
    free(valid);
    return string;
}

/* Slack reads <…> as a link or a mention, and a table may be named "<!channel>". */
static json_t *chat_string(const char *text)
{
    struct buffer out = {0};
    for (; *text; text++) {
        if (strchr("&<>", *text))
            buffer_add_text(&out, *text == '&' ? "&amp;" : *text == '<' ? "&lt;" : "&gt;");
        else
            buffer_add_byte(&out, (uint8_t)*text);
    }
    json_t *string = mended_string(buffer_text(&out));
    buffer_free(&out);
    return string;
}

static void tell(void *context, const struct trouble *trouble)
{
    struct notify *notify = context;
    struct arena arena = {0};
    const char *stream = notify->settings->stream;
    const char *table = trouble->table.db ? show_table_name(&arena, trouble->table) : NULL;
    const char *text =
        arena_printf(&arena, "tailrace stream %s: %s%s%s: %s", stream, table ? table : "",
                     table ? " " : "", WORDING[trouble->kind].headline, trouble->cause);
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    json_t *body = mem_check(json_pack(
        "{s:o, s:s, s:s, s:o, s:o, s:o, s:s}", "text", chat_string(text), "event",
        WORDING[trouble->kind].event, "stream", stream, "table", mended_string(table), "detail",
        mended_string(trouble->cause), "host", mended_string(host), "time", clock_stamp().text));
    char *json = mem_check(json_dumps(body, JSON_COMPACT));
    if (!notify->webhook)
        notify->webhook = webhook_open();
    webhook_post(notify->webhook, notify->settings->notify_url, json);
    free(json);
    json_decref(body);
    arena_free(&arena);
}

void notify_configure(struct notify *notify, const struct settings *settings)
{
    notify->settings = settings;
    notify->troubles.tell = settings->notify_url ? tell : NULL;
    notify->troubles.context = notify;
    notify->troubles.patience_ms = settings->notify_after_ms;
}

void notify_findings(struct notify *notify, enum trouble_kind kind, const struct report *report)
{
    struct buffer cause = {0};
    for (const struct finding *finding = report->first; finding; finding = finding->next)
        if (finding->status == FINDING_FAIL && !finding->one_table &&
            finding->transient != (kind == TROUBLE_CHECK_FAILED))
            buffer_printf(&cause, "%s%s: %s%s%s", cause.size ? "\n" : "", finding->name,
                          finding->detail, finding->fix ? "\nFix: " : "",
                          finding->fix ? finding->fix : "");
    troubles_note(&notify->troubles, &(struct trouble){.kind = kind, .cause = buffer_text(&cause)},
                  clock_monotonic_ms());
    buffer_free(&cause);
}

void notify_close(struct notify *notify, bool hurry)
{
    if (notify->webhook)
        webhook_close(notify->webhook, hurry ? HURRIED_CLOSE_MS : CLOSE_MS);
    troubles_free(&notify->troubles);
}
