/*
 * The reader of Chrome traces. Whether one is Kineto's or XLA's may show only in its last event,
 * so each event goes to the side that could have written it, and the end decides between them.
 */
#include "formats/traces/kineto.h"
#include "formats/traces/xla_json.h"

struct json_trace {
    struct sd_kineto kineto;
    struct sd_xla_json xla;
};

static bool wants(const void *context, struct sd_slice cat, struct sd_slice name)
{
    return sd_kineto_wants(((const struct json_trace *)context)->kineto.events.batch.keys, cat,
                           name);
}

static int take_event(void *context, const struct sd_chrome_event *event, struct sd_error *err)
{
    struct json_trace *trace = context;
    if (!event->cat.kind && sd_xla_json_event(&trace->xla, event, err) < 0)
        return -1;
    bool is_xla = trace->xla.recognised && !event->cat.kind;
    return is_xla ? 0 : sd_kineto_event(&trace->kineto, event, err);
}

static int take_member(void *context, const struct sd_json *json, struct sd_slice key,
                       struct sd_json_value value, struct sd_error *err)
{
    (void)err;
    struct json_trace *trace = context;
    sd_kineto_member(&trace->kineto, json, key, value);
    return 0;
}

static int finish(struct json_trace *trace, bool is_cut, const char *path, struct sd_error *err)
{
    bool is_xla = trace->xla.recognised && trace->kineto.events.lanes.len == 0;
    struct sd_events *events = is_xla ? &trace->xla.events : &trace->kineto.events;
    events->source->format = is_xla ? "xla-json" : "kineto";
    events->lost += is_cut;
    char *worker = sd_worker_name(path);
    int rc = is_xla ? sd_xla_json_finish(&trace->xla, worker, err)
                    : sd_kineto_finish(&trace->kineto, worker, err);
    free(worker);
    return rc;
}

static int read_json_trace(struct sd_input *input, const struct sd_read_options *options,
                           struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct json_trace trace = {sd_kineto_of(source), {sd_events_of(source)}};
    struct sd_chrome_visitor visitor = {wants, take_event, take_member, &trace};
    int rc = sd_chrome_walk(input, &visitor, &source->warnings, err);
    if (rc >= 0)
        rc = finish(&trace, rc > 0, sd_input_path(input), err);
    sd_kineto_free(&trace.kineto);
    sd_xla_json_free(&trace.xla);
    return rc;
}

const struct sd_reader sd_json_trace_reader = {"kineto", sd_chrome_probe, read_json_trace};
