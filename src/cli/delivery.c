#include "cli/delivery.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "output/courier.h"
#include "output/exam.h"
#include "output/http/publishers.h"
#include "output/kafka/kafka.h"
#include "pipeline/outage.h"

static const struct publisher_ops *const publishers[] = {
    [OUTPUT_KAFKA] = &kafka_publisher_ops,
    [OUTPUT_SNS] = &aws_publisher_ops,
    [OUTPUT_SQS] = &aws_publisher_ops,
    [OUTPUT_WEBHOOK] = &webhook_publisher_ops,
};

struct outlet {
    struct delivery *delivery;
    const struct output *output;
    const char *label;
    const char *recovery;
    struct courier *courier;

    /* For the courier's thread. */
    struct outage outage;
    bool told;
};

struct delivery {
    struct arena arena;
    const struct settings *settings;
    struct notify *notify;
    const struct vitals *vitals;
    struct stop *stop;
    struct outlet *outlets;
    size_t count;
};

bool delivery_validate(const struct settings *settings, struct error *err)
{
    for (size_t i = 0; i < settings->outputs.count; i++) {
        const struct output *output = &settings->outputs.items[i];
        if (output->kind == OUTPUT_KAFKA && !kafka_validate(output, err))
            return error_context(err, "%s: output \"%s\"", output->origin, output->name);
    }
    return true;
}

static bool is_unsigned(const struct output *output)
{
    return output->kind == OUTPUT_WEBHOOK && !output->secret.size;
}

void delivery_check(const struct settings *settings, struct stop *stop, struct report *report)
{
    for (size_t i = 0; i < settings->outputs.count; i++) {
        const struct output *output = &settings->outputs.items[i];
        publishers[output->kind]->check(output, stop, report);
        if (is_unsigned(output))
            report_add(report, arena_printf(&report->arena, "output %s", output->name),
                       FINDING_WARN,
                       "Its batches are not signed, so the receiver cannot tell who sent them.",
                       "Give it a secret_file.");
    }
}

static void tell(struct outlet *outlet, const struct error *cause)
{
    outlet->told = true;
    notify_output(outlet->delivery->notify, outlet->output->name, cause);
}

static void on_trouble(void *context, const struct error *cause)
{
    struct outlet *outlet = context;
    if (!cause) {
        outage_end(&outlet->outage, outlet->recovery);
        outlet->told = false;
        return;
    }
    outage_note(&outlet->outage, outlet->label, cause);
    int64_t lasted_ms = clock_monotonic_ms() - outlet->outage.since_ms;
    if (!outlet->told &&
        (cause->kind == ERROR_TABLE || lasted_ms >= outlet->delivery->settings->notify_after_ms))
        tell(outlet, cause);
}

static bool stands_by(void *context)
{
    const struct outlet *outlet = context;
    return outlet->delivery->vitals->activity == ACTIVITY_STANDBY;
}

static void start(struct outlet *outlet, const struct map *present)
{
    const struct settings *settings = outlet->delivery->settings;
    const struct route route = {.output = outlet->output,
                                .ops = publishers[outlet->output->kind],
                                .stream = settings->stream,
                                .journal_dir = settings->journal_dir,
                                .mask_key = settings->mask_key,
                                .present = present};
    outlet->courier = courier_start(&route, (struct courier_hooks){on_trouble, stands_by, outlet},
                                    outlet->delivery->stop);
}

struct delivery *delivery_open(const struct settings *settings, struct notify *notify,
                               const struct vitals *vitals, struct stop *stop)
{
    struct delivery *delivery = mem_new(1, sizeof *delivery);
    *delivery = (struct delivery){.settings = settings,
                                  .notify = notify,
                                  .vitals = vitals,
                                  .stop = stop_new(stop),
                                  .count = settings->outputs.count};
    struct arena *arena = &delivery->arena;
    delivery->outlets = arena_new(arena, delivery->count, sizeof *delivery->outlets);
    for (size_t i = 0; i < delivery->count; i++) {
        const struct output *output = &settings->outputs.items[i];
        delivery->outlets[i] = (struct outlet){
            .delivery = delivery,
            .output = output,
            .label = arena_printf(arena, "output %s", output->name),
            .recovery = arena_printf(arena, "output %s delivers again", output->name),
        };
        if (is_unsigned(output))
            log_warn("output %s has no secret_file, so its batches are not signed", output->name);
        if (!output_needs_exam(output))
            start(&delivery->outlets[i], NULL);
    }
    return delivery;
}

void delivery_start_rest(struct delivery *delivery, const struct map *present)
{
    for (size_t i = 0; i < delivery->count; i++)
        if (!delivery->outlets[i].courier)
            start(&delivery->outlets[i], present);
}

static bool read_end(const char *dir, uint64_t *out, struct error *err)
{
    struct journal_reader *reader = journal_reader_open(
        dir, (struct journal_start){.from = JOURNAL_FROM_END}, (struct span){0}, err);
    if (!reader)
        return false;
    *out = journal_reader_passed(reader);
    journal_reader_close(reader);
    return true;
}

bool delivery_drain(struct delivery *delivery, int64_t patience_ms)
{
    struct error err;
    uint64_t end = 0;
    if (delivery->count && !read_end(delivery->settings->journal_dir, &end, &err)) {
        log_failure(LOG_LEVEL_ERROR, "cannot wait for the outputs", &err);
        return false;
    }
    bool all = true;
    for (size_t i = 0; i < delivery->count; i++) {
        struct outlet *outlet = &delivery->outlets[i];
        if (courier_await(outlet->courier, end, patience_ms, &err))
            continue;
        if (stop_is_raised(delivery->stop))
            return false;
        courier_finish(outlet->courier);
        outlet->courier = NULL;
        log_failure(LOG_LEVEL_ERROR,
                    arena_printf(&delivery->arena, "giving up on %s", outlet->label), &err);
        if (!outlet->told)
            tell(outlet, &err);
        all = false;
    }
    return all;
}

void delivery_close(struct delivery *delivery)
{
    stop_raise(delivery->stop);
    for (size_t i = 0; i < delivery->count; i++)
        courier_finish(delivery->outlets[i].courier);
    stop_free(delivery->stop);
    arena_free(&delivery->arena);
    free(delivery);
}
