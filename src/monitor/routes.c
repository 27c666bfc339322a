#include "monitor/routes.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/mem.h"
#include "monitor/metrics.h"

#define STUCK "the applier's loop has stopped turning"

/* The files in page/, which the build turns into text. */
extern const unsigned char page_index_html[], page_page_css[], page_page_js[], page_plot_js[],
    page_format_js[], page_icon_svg[];

static const struct {
    const char *path;
    const char *type;
    const unsigned char *text;
} files[] = {
    {"/", "text/html; charset=utf-8", page_index_html},
    {"/page.css", "text/css; charset=utf-8", page_page_css},
    {"/page.js", "text/javascript; charset=utf-8", page_page_js},
    {"/plot.js", "text/javascript; charset=utf-8", page_plot_js},
    {"/format.js", "text/javascript; charset=utf-8", page_format_js},
    {"/icon.svg", "image/svg+xml", page_icon_svg},
};

/* Releases the value. */
static void reply_json(struct http_reply *reply, json_t *value, size_t layout)
{
    char *text = mem_check(json_dumps(mem_check(value), layout | JSON_REAL_PRECISION(15)));
    reply->type = "application/json";
    buffer_add_text(&reply->body, text);
    buffer_add_byte(&reply->body, '\n');
    free(text);
    json_decref(value);
}

static void serve_metrics(const struct figures *figures, struct http_reply *reply)
{
    reply->type = METRICS_TYPE;
    metrics_write(figures, &reply->body);
}

static void serve_health(const struct figures *figures, struct http_reply *reply)
{
    reply->code = figures->healthy ? HTTP_OK : HTTP_UNAVAILABLE;
    buffer_add_text(&reply->body, figures->healthy ? "ok\n" : "stuck: " STUCK "\n");
}

static const char *agent_state(const struct figures *figures, const char **text)
{
    enum activity activity = figures->vitals->activity;
    *text = figures->healthy ? activity_text(activity) : STUCK;
    return figures->healthy ? activity_name(activity) : "stuck";
}

static void serve_readiness(const struct figures *figures, struct http_reply *reply)
{
    const char *text = NULL;
    const char *state = agent_state(figures, &text);
    reply->code = figures->ready ? HTTP_OK : HTTP_UNAVAILABLE;
    buffer_printf(&reply->body, "%s: %s\n", state, text);
}

static void serve_status(const struct figures *figures, struct http_reply *reply)
{
    if (figures->status) {
        reply->age_s = figures->age_ms / 1000;
        reply_json(reply, status_json(figures->status), JSON_INDENT(2));
        return;
    }
    reply->code = HTTP_UNAVAILABLE;
    reply_json(reply,
               json_pack("{s:s, s:s}", "stream", figures->stream, "error",
                         "the stream's state has not been read since this agent started"),
               JSON_INDENT(2));
}

static void serve_page_data(const struct figures *figures, struct http_reply *reply)
{
    const char *text = NULL;
    const char *state = agent_state(figures, &text);
    json_t *agent = json_pack("{s:s, s:s, s:b, s:s, s:I}", "state", state, "text", text, "ready",
                              figures->ready, "version", PACKAGE_VERSION, "uptime_seconds",
                              (json_int_t)((clock_wall_us() - figures->started_us) / 1000000));
    json_t *data = json_pack("{s:s, s:o, s:b, s:I, s:o?, s:o?, s:o}", "stream", figures->stream,
                             "agent", agent, "current", figures->current, "age_seconds",
                             (json_int_t)(figures->age_ms / 1000), "status",
                             figures->status ? status_json(figures->status) : NULL, "diagnosis",
                             figures->diagnosis ? diagnosis_json(figures->diagnosis) : NULL,
                             "timeline", timeline_json(&figures->timeline, clock_monotonic_ms()));
    reply_json(reply, data, JSON_COMPACT);
}

static const struct {
    const char *path;
    void (*serve)(const struct figures *figures, struct http_reply *reply);
} routes[] = {
    {"/metrics", serve_metrics}, {"/healthz", serve_health},      {"/readyz", serve_readiness},
    {"/status", serve_status},   {"/page.json", serve_page_data},
};

void routes_answer(void *board, const char *path, struct http_reply *reply)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0) {
            routes[i].serve(board_lock(board, clock_monotonic_ms()), reply);
            board_unlock(board);
            return;
        }
    }
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (strcmp(path, files[i].path) == 0) {
            reply->type = files[i].type;
            buffer_add_text(&reply->body, (const char *)files[i].text);
            return;
        }
    }
    reply->code = HTTP_NOT_FOUND;
    buffer_add_text(&reply->body, "not found; try /, /metrics, /status, /healthz or /readyz\n");
}
