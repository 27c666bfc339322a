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

struct letter {
    const char *event;
    const char *headline;
    const char *table;  /* or NULL */
    const char *output; /* or NULL */
    const char *cause;
};

static void post(const struct notify *notify, struct letter letter)
{
    const char *stream = notify->settings->stream;
    char *text = mem_printf("tailrace stream %s: %s: %s", stream, letter.headline, letter.cause);
    char host[HOST_NAME_MAX + 1] = "";
    (void)gethostname(host, sizeof host - 1);
    json_t *body = mem_check(json_pack("{s:o, s:s, s:s, s:o, s:s*, s:o, s:o, s:s}", "text",
                                       chat_string(text), "event", letter.event, "stream", stream,
                                       "table", mended_string(letter.table), "output",
                                       letter.output, "detail", mended_string(letter.cause), "host",
                                       mended_string(host), "time", clock_stamp().text));
    char *json = mem_check(json_dumps(body, JSON_COMPACT));
    webhook_post(notify->webhook, notify->settings->notify_url, json);
    free(json);
    json_decref(body);
    free(text);
}

static void tell(void *context, const struct trouble *trouble)
{
    struct arena arena = {0};
    struct letter letter = {.event = WORDING[trouble->kind].event,
                            .headline = WORDING[trouble->kind].headline,
                            .cause = trouble->cause};
    if (trouble->table.db) {
        letter.table = show_table_name(&arena, trouble->table);
        letter.headline = arena_printf(&arena, "%s %s", letter.table, letter.headline);
    }
    post(context, letter);
    arena_free(&arena);
}

void notify_output(struct notify *notify, const char *output, const struct error *cause)
{
    if (!notify->settings->notify_url)
        return;
    char *headline = mem_printf("output %s cannot deliver", output);
    char *text = error_text(cause);
    post(notify,
         (struct letter){
             .event = "output_stalled", .headline = headline, .output = output, .cause = text});
    free(text);
    free(headline);
}

void notify_slot_dropped(struct notify *notify, const char *cause)
{
    if (notify->settings->notify_url)
        post(notify, (struct letter){.event = "slot_dropped",
                                     .headline = "the pause has passed its limits",
                                     .cause = cause});
}

void notify_configure(struct notify *notify, const struct settings *settings)
{
    notify->settings = settings;
    if (settings->notify_url && !notify->webhook)
        notify->webhook = webhook_open();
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
