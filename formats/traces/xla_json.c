#include "formats/traces/xla_json.h"

#include "formats/traces/xla.h"

enum {
    MOST_ROWS = 1 << 20,
    /* Metadata comes first in XLA's own files, so only a file that was re-sorted has any. */
    MOST_EARLY_EVENTS = 5000000,
};

static struct sd_xla_row *row_of(struct sd_xla_json *xla, const struct sd_chrome_event *event)
{
    int64_t key[] = {sd_chrome_id(event->pid), sd_chrome_id(event->tid)};
    uint32_t number = sd_names_add(&xla->row_ids, key, sizeof key);
    if (number == xla->rows.len) {
        uint32_t plane = sd_names_add(&xla->pids, key, sizeof *key);
        if (plane == xla->planes.len)
            sd_push(&xla->planes, (struct sd_xla_plane){.gpu = -1});
        sd_push(&xla->rows, (struct sd_xla_row){plane, false, -1});
    }
    return &xla->rows.at[number];
}

static void read_metadata(struct sd_xla_json *xla, struct sd_xla_row *row,
                          const struct sd_chrome_event *event)
{
    struct sd_json_value value = sd_json_member(event->json, event->args, "name");
    struct sd_slice name = sd_json_text(value, &xla->scratch);
    if (sd_slice_is(event->name.text, "process_name")) {
        int64_t gpu = sd_xla_number_after(name, "/device:GPU:");
        xla->planes.at[row->plane] =
            (struct sd_xla_plane){true, sd_slice_find(name, "/device:") != NULL, gpu};
        xla->recognised |=
            gpu >= 0 || sd_slice_find(name, "/device:TPU:") || sd_slice_find(name, "/host:CPU");
    } else if (sd_slice_is(event->name.text, "thread_name")) {
        row->is_named = true;
        if (sd_slice_starts(name, "Stream #"))
            row->stream = SD_MAX(sd_xla_number_after(name, "Stream #"), 0);
    }
}

static bool marks_other_activity(struct sd_slice key)
{
    size_t len = strlen("_details");
    return sd_slice_is(key, "cuda_graph_exec_id") ||
           (key.len > len && strncasecmp(key.at + key.len - len, "_details", len) == 0);
}

/* Older writers drop `kernel_details`, so an event is a kernel unless it shows otherwise. */
static struct sd_xla_event interpret(struct sd_xla_json *xla, const struct sd_chrome_event *event)
{
    struct sd_json_value stats[SD_XLA_STATS + 1] = {0};
    bool is_other = false;
    struct sd_json json = sd_json_within(event->json, event->args);
    bool more = event->args.kind == SD_JSON_OBJECT && sd_json_open(&json, '{');
    for (; more; more = sd_json_next(&json, '}')) {
        struct sd_slice key = sd_json_key(&json);
        enum sd_xla_stat stat = sd_xla_stat_named(key);
        stats[stat] = sd_json_value(&json);
        is_other |= stat == SD_XLA_STATS && marks_other_activity(key);
    }
    enum sd_xla_stat kind = SD_XLA_MEMCPY_DETAILS;
    while (kind != SD_XLA_KERNEL_DETAILS && !stats[kind].kind)
        kind++;
    struct sd_xla_event found = {
        .work = sd_xla_work(kind, stats[kind].text, event->name.text),
        .step = sd_json_integer(stats[SD_XLA_STEP_NUM], SD_UNKNOWN),
        .is_work = kind != SD_XLA_KERNEL_DETAILS || !is_other,
    };
    found.origin = sd_xla_origin(&xla->events, stats[SD_XLA_HLO_OP].text,
                                 sd_json_text(stats[SD_XLA_NAME_STACK], &xla->scratch));
    /* Until it is placed, `end` holds the duration. */
    found.work.start = sd_chrome_ns(event->ts);
    found.work.end = event->dur.kind ? sd_chrome_ns(event->dur) : 0;
    found.work.correlation = (uint32_t)sd_json_integer(stats[SD_XLA_CORRELATION_ID], SD_NO_ID);
    return found;
}

static int place(struct sd_xla_json *xla, struct sd_xla_event *event, struct sd_error *err)
{
    const struct sd_xla_row *row = &xla->rows.at[event->row];
    const struct sd_xla_plane *plane = &xla->planes.at[row->plane];
    struct sd_events *events = &xla->events;
    struct sd_work *work = &event->work;
    uint32_t correlation = (uint32_t)work->correlation;
    uint32_t process = sd_events_process(events, sd_slice_of(""));
    if (!plane->is_device) {
        uint32_t thread = sd_events_thread(events, process, event->row);
        sd_events_add_step(events, thread, event->step, work->start, work->end);
        sd_events_add_api_call(events, SD_API_OTHER, thread, work->start, work->end, correlation);
    } else if (plane->gpu >= 0 && row->stream >= 0 && event->is_work) {
        struct sd_lane_key key = {process, row->plane, (int32_t)plane->gpu};
        struct sd_trace_lane *lane = sd_events_lane(events, key, err);
        if (!lane)
            return -1;
        work->stream = (uint32_t)row->stream;
        if (sd_events_add_work(events, lane, *work, work->start, work->end, correlation))
            *sd_last(&events->batch.origins) = event->origin;
    }
    return 0;
}

static void add_scope(struct sd_xla_json *xla, uint32_t row, const struct sd_chrome_event *event)
{
    struct sd_events *events = &xla->events;
    struct sd_slice name = sd_json_text(event->name, &xla->scratch);
    if (!sd_scope_is_wanted(0, SD_KEYS, name))
        return;
    uint32_t thread = sd_events_thread(events, sd_events_process(events, sd_slice_of("")), row);
    sd_events_add_scope(events, SD_KEYS, thread, name, sd_chrome_ns(event->ts),
                        sd_chrome_ns(event->dur));
}

int sd_xla_json_event(struct sd_xla_json *xla, const struct sd_chrome_event *event,
                      struct sd_error *err)
{
    if (event->phase != 'M' && event->phase != 'X')
        return 0;
    struct sd_xla_row *row = row_of(xla, event);
    if (xla->rows.len > MOST_ROWS)
        return sd_fail(err, "the trace has more than %d threads and streams", MOST_ROWS);
    if (event->phase == 'M') {
        read_metadata(xla, row, event);
        return 0;
    }
    xla->count++;
    const struct sd_xla_plane *plane = &xla->planes.at[row->plane];
    bool is_placed = plane->is_named && (plane->gpu < 0 || row->is_named);
    bool may_be_stream = !is_placed || (plane->gpu >= 0 && row->stream >= 0);
    if (!may_be_stream && !plane->is_device)
        add_scope(xla, (uint32_t)(row - xla->rows.at), event);
    if (!may_be_stream && (plane->is_device || !event->args.kind))
        return 0;
    struct sd_xla_event found = interpret(xla, event);
    found.row = (uint32_t)(row - xla->rows.at);
    if (may_be_stream && found.work.kind == SD_WORK_KERNEL &&
        sd_events_name(&xla->events, &found.work, sd_json_text(event->name, &xla->scratch), err) <
            0)
        return -1;
    if (is_placed)
        return place(xla, &found, err);
    if (xla->early.len == MOST_EARLY_EVENTS)
        return sd_fail(err, "more than %d events come before the names of their threads",
                       MOST_EARLY_EVENTS);
    sd_push(&xla->early, found);
    return 0;
}

/* The writer keeps only the earliest events, and does not say so. */
static void check_cap(struct sd_xla_json *xla)
{
    static const int64_t caps[] = {1000000, 5000000};
    for (size_t i = 0; i < SD_COUNT(caps); i++) {
        if (xla->count < caps[i] - caps[i] / 100 || xla->count > caps[i] + caps[i] / 1000)
            continue;
        xla->events.lost++;
        sd_warn(&xla->events.source->warnings, SD_WARN_XLA_EVENT_CAP,
                "holds %lld events, and XLA drops all after the first %lld; read the .xplane.pb "
                "of the same profile",
                (long long)xla->count, (long long)caps[i]);
    }
}

int sd_xla_json_finish(struct sd_xla_json *xla, const char *worker, struct sd_error *err)
{
    SD_EACH (event, &xla->early)
        if (place(xla, event, err) < 0)
            return -1;
    sd_vec_free(&xla->early);
    check_cap(xla);
    sd_fact_add(&xla->events.source->facts, SD_FACT_PROFILER, "xla");
    return sd_events_finish(&xla->events, &(struct sd_trace_author){worker, SD_UNKNOWN}, err);
}

void sd_xla_json_free(struct sd_xla_json *xla)
{
    sd_events_free(&xla->events);
    sd_names_free(&xla->pids);
    sd_names_free(&xla->row_ids);
    sd_vec_free(&xla->planes);
    sd_vec_free(&xla->rows);
    sd_vec_free(&xla->early);
    free(xla->scratch.at);
}
