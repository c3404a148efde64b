#include "formats/traces/chrome.h"
#include "formats/traces/events.h"
#include "formats/traces/export.h"
#include "formats/wire/kept_settings.h"

/* clang-format off */
#define ARGUMENTS(ROW) \
    ROW(launched_ns) ROW(ctas) ROW(bytes) ROW(call) ROW(stream) ROW(peer) ROW(rides_with) \
    ROW(communicator) ROW(algorithm) ROW(protocol) ROW(ranks) ROW(channels) ROW(step) ROW(count) \
    ROW(base_ns) ROW(rank) ROW(process) ROW(lane) ROW(device) ROW(limit_bytes) ROW(lost) \
    ROW(host_process) ROW(thread) ROW(launch_ns) ROW(cause) ROW(doubt_ns) ROW(gpu) ROW(keys) \
    ROW(sm_mhz) ROW(watts) ROW(throttled_permille) ROW(processes) /* as in enum sd_reading */ \
    ROW(op) ROW(phase) ROW(module) ROW(range) /* in the order of enum sd_key */
/* clang-format on */
#define AS_PLACE(name) ARG_##name,
#define AS_KEY(name) SD_JSON_KEY(#name),

enum argument {
    ARGUMENTS(AS_PLACE) ARGUMENT_COUNT
};

struct reading {
    struct sd_source *source;
    struct sd_track *track; /* events follow the one that describes their track */
    size_t first_call;      /* of that track, whose calls are numbered from 0 */
    struct sd_batch batch;
    int64_t base;
    struct sd_text scratch;
    struct sd_json_value arguments[ARGUMENT_COUNT];
};

static int64_t number(const struct reading *reading, enum argument argument, int64_t absent)
{
    return sd_json_integer(reading->arguments[argument], absent);
}

static int64_t size(const struct reading *reading, enum argument argument)
{
    int64_t value = number(reading, argument, SD_UNKNOWN);
    return value < 0 ? SD_UNKNOWN : value;
}

static int64_t time_at(const struct reading *reading, int64_t offset)
{
    bool is_sound = offset >= -reading->base && offset <= SD_LATEST_TIME - reading->base;
    return is_sound ? reading->base + offset : SD_UNKNOWN;
}

static uint32_t name_of(struct reading *reading, struct sd_json_value value)
{
    struct sd_slice name = sd_json_text(value, &reading->scratch);
    return value.kind ? sd_names_add(&reading->source->names, name.at, name.len) : SD_NO_NAME;
}

/* A call that has been read, or none. */
static uint32_t call_named(const struct reading *reading, enum argument argument)
{
    uint64_t call = (uint64_t)number(reading, argument, -1);
    return call < reading->batch.calls.len - reading->first_call
               ? (uint32_t)(reading->first_call + call)
               : SD_NO_CALL;
}

static void take_track(struct reading *reading)
{
    struct sd_track *track = reading->track = sd_source_add_track(reading->source);
    reading->first_call = reading->batch.calls.len;
    reading->base = number(reading, ARG_base_ns, 0);
    reading->base = SD_MAX(SD_MIN(reading->base, SD_LATEST_TIME), -SD_LATEST_TIME / 2);
    track->identity =
        (struct sd_identity){size(reading, ARG_rank), sd_json_dup(reading->arguments[ARG_process]),
                             (int32_t)number(reading, ARG_lane, 0)};
    track->device = (int32_t)number(reading, ARG_device, 0);
    track->process = (uint32_t)number(reading, ARG_host_process, 0);
    track->gpu = (uint32_t)number(reading, ARG_gpu, 0);
    track->memory_limit = size(reading, ARG_limit_bytes);
    track->lost = (int32_t)SD_MAX(number(reading, ARG_lost, 0), 0) & INT32_MAX;
    if (track->lost)
        sd_warn(&reading->source->warnings, SD_WARN_INCOMPLETE_TRACE,
                "the trace from which this was exported lacked some of its work");
}

static void take_call(struct reading *reading, const struct sd_chrome_event *event)
{
    struct sd_call call = sd_call_of(SD_OP_OTHER);
    for (enum sd_op op = 0; op < SD_OPS; op++)
        call.op = sd_slice_is(event->name.text, sd_op_name(op)) ? (uint8_t)op : call.op;
    call.launched = time_at(reading, number(reading, ARG_launched_ns, SD_UNKNOWN));
    call.bytes = size(reading, ARG_bytes);
    call.fused_with = call_named(reading, ARG_rides_with);
    call.communicator = name_of(reading, reading->arguments[ARG_communicator]);
    call.algorithm = name_of(reading, reading->arguments[ARG_algorithm]);
    call.protocol = name_of(reading, reading->arguments[ARG_protocol]);
    call.group_size = (uint32_t)number(reading, ARG_ranks, 0);
    call.channels = (uint16_t)number(reading, ARG_channels, 0);
    sd_push(&reading->batch.calls, call);
}

/* The labels are final, so the join is not to guess a phase where there is none. */
static void take_origin(struct reading *reading)
{
    struct sd_origin origin = {SD_MIN(SD_MAX(number(reading, ARG_doubt_ns, 0), 0), SD_LATEST_TIME),
                               (uint32_t)number(reading, ARG_thread, SD_NO_THREAD),
                               (uint32_t)number(reading, ARG_launch_ns, 0), .hides_phase = true};
    for (enum sd_key key = 0; key < SD_KEYS; key++)
        origin.labels[key] = name_of(reading, reading->arguments[ARG_op + key]);
    sd_push(&reading->batch.origins, origin);
}

static void take_scope(struct reading *reading, const struct sd_chrome_event *event,
                       enum sd_key kind, struct sd_interval times)
{
    struct sd_scope scope = {times.begin,
                             times.end,
                             (uint32_t)number(reading, ARG_thread, 0),
                             (uint32_t)number(reading, ARG_host_process, 0),
                             .kind = kind,
                             .cause = SD_CAUSE_HOST,
                             .holds_up_process = reading->arguments[ARG_host_process].kind};
    for (enum sd_cause cause = 0; cause < SD_CAUSE_HOST; cause++)
        if (sd_slice_is(reading->arguments[ARG_cause].text, sd_cause_name(cause)))
            scope.cause = (uint8_t)cause;
    scope.name = name_of(reading, event->name);
    if (kind == SD_BY_RANGE || reading->batch.keys >> kind & 1 || scope.cause != SD_CAUSE_HOST)
        sd_push(&reading->batch.scopes, scope);
}

static void take_work(struct reading *reading, const struct sd_chrome_event *event,
                      enum sd_work_kind kind, struct sd_interval times)
{
    struct sd_work work = sd_work_of(kind);
    work.start = times.begin;
    work.end = times.end;
    work.launched = time_at(reading, number(reading, ARG_launched_ns, SD_UNKNOWN));
    work.size = size(reading, kind == SD_WORK_KERNEL ? ARG_ctas : ARG_bytes);
    work.call = call_named(reading, ARG_call);
    work.stream = (uint32_t)number(reading, ARG_stream, 0);
    work.peer = (int16_t)number(reading, ARG_peer, -1);
    if (kind == SD_WORK_COPY)
        work.copy_kind = (uint8_t)sd_copy_kind_in(event->name.text);
    else if (kind != SD_WORK_MEMSET)
        work.name = name_of(reading, event->name);
    work.track = (uint16_t)(reading->track - reading->source->tracks.at);
    sd_push(&reading->batch.work, work);
    take_origin(reading);
}

static void take_memory(struct reading *reading, const struct sd_chrome_event *event)
{
    int64_t bytes = size(reading, ARG_bytes), count = size(reading, ARG_count);
    int64_t at = event->phase == 'C' ? time_at(reading, sd_chrome_ns(event->ts)) : SD_UNKNOWN;
    for (enum sd_memory_figure figure = 0; figure < SD_MEMORY_FIGURES; figure++) {
        if (bytes < 0 || !sd_slice_is(event->name.text, sd_memory_figure_name(figure)))
            continue;
        if (count >= 0)
            sd_push(&reading->track->live, (struct sd_live_blocks){bytes, count, figure});
        else
            sd_push(&reading->track->memory, (struct sd_memory_sample){at, bytes, figure});
    }
}

static void take_sample(struct reading *reading, const struct sd_chrome_event *event)
{
    struct sd_telemetry_sample sample = {time_at(reading, sd_chrome_ns(event->ts))};
    for (enum sd_reading which = 0; which < SD_READINGS; which++)
        sample.values[which] = size(reading, ARG_sm_mhz + which);
    sd_push(&reading->track->telemetry, sample);
}

static void take_interval(struct reading *reading, const struct sd_chrome_event *event)
{
    static const char *const cats[] = {"kernel", "copy", "memset", "graph"};
    int64_t start = time_at(reading, sd_chrome_ns(event->ts)), duration = sd_chrome_ns(event->dur);
    if (!sd_times_are_sound(start, duration) || !event->name.kind) {
        reading->track->lost++;
        sd_warn(&reading->source->warnings, SD_WARN_UNFINISHED_RECORDS,
                "left out events without times");
        return;
    }
    struct sd_interval times = {start, start + duration};
    for (size_t kind = 0; kind < SD_COUNT(cats); kind++)
        if (sd_slice_is(event->cat.text, cats[kind]))
            take_work(reading, event, (enum sd_work_kind)kind, times);
    for (enum sd_key kind = 0; kind <= SD_KEYS; kind++)
        if (sd_slice_is(event->cat.text, kind < SD_KEYS ? sd_key_name(kind) : "host"))
            take_scope(reading, event, kind, times);
    if (sd_slice_is(event->cat.text, "gap"))
        sd_push(&reading->track->gaps, times);
    if (sd_slice_is(event->cat.text, "detailed")) {
        reading->track->detailed = times;
        reading->track->detailed_keys = (unsigned)number(reading, ARG_keys, 0) & SD_ALL_KEYS;
    }
    if (sd_slice_is(event->cat.text, "step") && size(reading, ARG_step) >= 0)
        sd_push(&reading->track->steps,
                (struct sd_step_mark){size(reading, ARG_step), times.begin, times.end});
}

static int take_event(void *context, const struct sd_chrome_event *event, struct sd_error *err)
{
    static const struct sd_slice keys[] = {ARGUMENTS(AS_KEY)};
    struct reading *reading = context;
    struct sd_slice cat = event->cat.text;
    sd_chrome_args(event, keys, reading->arguments);
    if (reading->source->tracks.len > SD_MOST_TRACKS)
        return sd_fail(err, "the export has more than %d tracks", SD_MOST_TRACKS);
    if (sd_slice_is(cat, "track"))
        take_track(reading);
    else if (reading->track && sd_slice_is(cat, "collective"))
        take_call(reading, event);
    else if (reading->track && (sd_slice_is(cat, "memory") || sd_slice_is(cat, "live")))
        take_memory(reading, event);
    else if (reading->track && sd_slice_is(cat, "telemetry"))
        take_sample(reading, event);
    else if (reading->track && event->phase == 'X')
        take_interval(reading, event);
    return 0;
}

static void take_facts(struct sd_source *source, struct sd_json json)
{
    for (bool more = sd_json_open(&json, '{'); more; more = sd_json_next(&json, '}')) {
        char *name = sd_slice_dup(sd_json_key(&json)), *value = sd_json_dup(sd_json_value(&json));
        char *entry = sd_format("%s=%s", name, value ? value : "");
        if (!sd_fact_is_setting(&(struct sd_fact){name}) || sd_setting_is_kept(entry))
            sd_fact_add(&source->facts, name, value);
        free(entry);
        free(name);
        free(value);
    }
}

static int take_member(void *context, const struct sd_json *json, struct sd_slice key,
                       struct sd_json_value value, struct sd_error *err)
{
    struct sd_source *source = ((struct reading *)context)->source;
    if (sd_slice_is(key, "stepdiff_export") && sd_json_integer(value, 0) != SD_EXPORT_VERSION)
        return sd_fail(err, "the export is newer than version %d; upgrade stepdiff",
                       SD_EXPORT_VERSION);
    if (sd_slice_is(key, "is_window"))
        source->is_window = sd_json_integer(value, 0) != 0;
    if (sd_slice_is(key, "facts") && value.kind == SD_JSON_OBJECT)
        take_facts(source, sd_json_within(json, value));
    return 0;
}

static int read_export(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct reading reading = {source, .batch.keys = source->sink ? source->sink->keys : 0};
    struct sd_chrome_visitor visitor = {NULL, take_event, take_member, &reading};
    int rc = sd_chrome_walk(input, &visitor, &source->warnings, err);
    if (rc > 0 && reading.track)
        reading.track->lost++;
    free(reading.scratch.at);
    reading.batch.watermark = INT64_MAX;
    if (rc >= 0)
        rc = reading.track ? sd_source_emit(source, &reading.batch, err)
                           : sd_fail(err, "the export holds no track");
    sd_batch_free(&reading.batch);
    return rc;
}

static int probe(struct sd_slice head)
{
    return sd_slice_starts(head, SD_EXPORT_OPENING) ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_export_reader = {"stepdiff-export", probe, read_export};
