#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>

#include "formats/io/json/writer.h"
#include "formats/traces/export.h"

#define BASE_MARGIN_NS INT64_C(10000000000)

enum {
    PENDING_BYTES = 1 << 20,
    /* Rows of a process. Those of streams are twice their number on from FIRST_STREAM_ROW. */
    STEP_ROW = 1,
    GAP_ROW = 2,
    DETAIL_ROW = 3,
    FIRST_STREAM_ROW = 10,
    FIRST_THREAD_ROW = 1000000000,
};

typedef SD_VEC(size_t) places;

/* The places in the batch of what is drawn under one track. */
struct contents {
    places work, calls, scopes;
};

/* A call is drawn from the first start of its work to the last end. */
struct drawn_call {
    int64_t start, end;
    uint32_t stream;
    uint32_t number; /* among the calls of its track */
    uint16_t track;
    bool has_work;
};

struct writing {
    struct sd_export *export;
    const struct sd_source *source;
    const struct sd_batch *batch;
    const struct drawn_call *drawn;        /* for each call of the batch */
    const struct sd_track *track, *holder; /* the latter has its steps and gaps */
    const struct contents *contents;
    struct sd_text *out;
    int64_t base; /* on the track's clock */
};

static void write_pending(struct sd_export *export)
{
    gzfwrite(export->pending.at, 1, export->pending.len, export->file);
    export->pending.len = 0;
}

static void put_string(struct sd_export *export, const char *text)
{
    uint32_t number = sd_intern(&export->strings, text);
    if (number == export->quoted.len)
        sd_push(&export->quoted, sd_json_quote(text));
    sd_text_puts(&export->pending, export->quoted.at[number]);
}

static void put_microseconds(struct sd_text *out, const char *key, int64_t ns)
{
    sd_text_printf(out, ",\"%s\":%s%" PRId64 ".%03d", key, ns < 0 ? "-" : "", imaxabs(ns / 1000),
                   abs((int)(ns % 1000)));
}

/* Leaves the event open within its `args`. An `end` of SD_UNKNOWN gives it no duration. */
static void open_event(struct writing *writing, char phase, const char *cat, const char *name,
                       int64_t row, int64_t start, int64_t end)
{
    struct sd_text *out = writing->out;
    if (out->len > PENDING_BYTES)
        write_pending(writing->export);
    sd_text_printf(out, ",\n{\"ph\":\"%c\",\"cat\":\"%s\",\"name\":", phase, cat);
    put_string(writing->export, name);
    sd_text_printf(out, ",\"pid\":%" PRId64 ",\"tid\":%" PRId64, writing->export->tracks, row);
    put_microseconds(out, "ts", start == SD_UNKNOWN ? 0 : start - writing->base);
    if (end != SD_UNKNOWN)
        put_microseconds(out, "dur", end - start);
    sd_text_puts(out, ",\"args\":{");
}

static void put_key(struct writing *writing, const char *key)
{
    struct sd_text *out = writing->out;
    sd_text_printf(out, "%s\"%s\":", out->at[out->len - 1] == '{' ? "" : ",", key);
}

/* What is unknown, or `absent`, is left out. */
static void put_number(struct writing *writing, const char *key, int64_t value, int64_t absent)
{
    if (value == SD_UNKNOWN || value == absent)
        return;
    put_key(writing, key);
    sd_text_printf(writing->out, "%" PRId64, value);
}

static void put_time(struct writing *writing, const char *key, int64_t time)
{
    put_number(writing, key, time == SD_UNKNOWN ? time : time - writing->base, SD_UNKNOWN);
}

static void put_text(struct writing *writing, const char *key, const char *text)
{
    if (!text)
        return;
    put_key(writing, key);
    put_string(writing->export, text);
}

static const char *name_of(const struct writing *writing, uint32_t name)
{
    return name == SD_NO_NAME ? NULL : sd_name(&writing->source->names, name);
}

static int64_t renumber(const struct writing *writing, struct sd_names *all, uint32_t number)
{
    uint32_t key[] = {writing->export->sources, number};
    return sd_names_add(all, key, sizeof key);
}

static void close_event(struct writing *writing)
{
    sd_text_puts(writing->out, "}}");
}

static void put_row_name(struct writing *writing, int64_t row, const char *name)
{
    open_event(writing, 'M', "row", "thread_name", row, SD_UNKNOWN, SD_UNKNOWN);
    put_text(writing, "name", name);
    close_event(writing);
}

static void put_identity(struct writing *writing)
{
    const struct sd_track *track = writing->track;
    const struct sd_identity *identity = &track->identity;
    char *name =
        identity->rank != SD_UNKNOWN
            ? sd_format("rank %" PRId64, identity->rank)
            : sd_format("%s GPU %d", identity->process ? identity->process : "", track->device);
    open_event(writing, 'M', "track", "process_name", 0, SD_UNKNOWN, SD_UNKNOWN);
    put_text(writing, "name", name);
    put_number(writing, "base_ns", writing->base + writing->source->clock_zero, SD_UNKNOWN);
    put_number(writing, "rank", identity->rank, SD_UNKNOWN);
    put_text(writing, "process", identity->process);
    put_number(writing, "lane", identity->lane, 0);
    put_number(writing, "device", track->device, 0);
    put_number(writing, "gpu", track->gpu, 0);
    put_number(writing, "limit_bytes", track->memory_limit, SD_UNKNOWN);
    put_number(writing, "lost", track->lost, 0);
    put_number(writing, "host_process",
               renumber(writing, &writing->export->processes, track->process), 0);
    close_event(writing);
    free(name);
}

static int64_t row_of(uint32_t stream, bool of_calls)
{
    return FIRST_STREAM_ROW + 2 * (int64_t)stream + of_calls;
}

static void name_row(struct writing *writing, struct sd_names *named, int64_t row, const char *name)
{
    size_t before = sd_names_count(named);
    if (sd_names_add(named, &row, sizeof row) == before)
        put_row_name(writing, row, name);
}

static void name_stream(struct writing *writing, struct sd_names *named, uint32_t stream,
                        bool of_calls)
{
    char name[48];
    snprintf(name, sizeof name, "stream %" PRIu32 "%s", stream, of_calls ? " collectives" : "");
    name_row(writing, named, row_of(stream, of_calls), name);
}

static void put_call_number(struct writing *writing, const char *key, uint32_t call)
{
    if (call != SD_NO_CALL)
        put_number(writing, key, writing->drawn[call].number, SD_UNKNOWN);
}

static void put_call(struct writing *writing, const struct sd_call *call,
                     const struct drawn_call *drawn)
{
    open_event(writing, drawn->has_work ? 'X' : 'M', "collective", sd_op_name(call->op),
               row_of(drawn->stream, true), drawn->has_work ? drawn->start : SD_UNKNOWN,
               drawn->has_work ? drawn->end : SD_UNKNOWN);
    put_time(writing, "launched_ns", call->launched);
    put_number(writing, "bytes", call->bytes, SD_UNKNOWN);
    put_call_number(writing, "rides_with", call->fused_with);
    put_text(writing, "communicator", name_of(writing, call->communicator));
    put_text(writing, "algorithm", name_of(writing, call->algorithm));
    put_text(writing, "protocol", name_of(writing, call->protocol));
    put_number(writing, "ranks", call->group_size, 0);
    put_number(writing, "channels", call->channels, 0);
    close_event(writing);
}

static void put_origin(struct writing *writing, const struct sd_origin *origin)
{
    if (origin->thread != SD_NO_THREAD)
        put_number(writing, "thread", renumber(writing, &writing->export->threads, origin->thread),
                   SD_UNKNOWN);
    put_number(writing, "launch_ns", origin->launch_ns, 0);
    put_number(writing, "doubt_ns", origin->doubt_ns, 0);
    for (enum sd_key key = 0; key < SD_KEYS; key++)
        put_text(writing, sd_key_name(key), name_of(writing, origin->labels[key]));
}

/* A scope that never ended is drawn until `latest`. */
static void put_scope(struct writing *writing, struct sd_names *named, const struct sd_scope *scope,
                      int64_t latest)
{
    int64_t thread = renumber(writing, &writing->export->threads, scope->thread);
    char name[32];
    snprintf(name, sizeof name, "host thread %" PRId64, thread);
    name_row(writing, named, FIRST_THREAD_ROW + thread, name);
    open_event(writing, 'X', scope->kind < SD_KEYS ? sd_key_name(scope->kind) : "host",
               name_of(writing, scope->name), FIRST_THREAD_ROW + thread, scope->begin,
               scope->end < SD_LATEST_TIME ? scope->end : SD_MAX(scope->begin, latest));
    put_number(writing, "thread", thread, SD_UNKNOWN);
    put_text(writing, "cause", scope->cause == SD_CAUSE_HOST ? NULL : sd_cause_name(scope->cause));
    if (scope->holds_up_process && scope->cause != SD_CAUSE_HOST)
        put_number(writing, "host_process",
                   renumber(writing, &writing->export->processes, scope->process), SD_UNKNOWN);
    close_event(writing);
}

static void put_work(struct writing *writing, size_t place)
{
    const struct sd_work *work = &writing->batch->work.at[place];
    static const char *const cats[] = {"kernel", "copy", "memset", "graph"};
    static const char *const copies[] = {"Memcpy", "Memcpy HtoD", "Memcpy DtoH", "Memcpy DtoD",
                                         "Memcpy PtoP"};
    const char *name = work->kind == SD_WORK_COPY     ? copies[work->copy_kind]
                       : work->kind == SD_WORK_MEMSET ? "Memset"
                                                      : name_of(writing, work->name);
    open_event(writing, 'X', cats[work->kind], name ? name : "", row_of(work->stream, false),
               work->start, work->end);
    put_time(writing, "launched_ns", work->launched);
    put_number(writing, work->kind == SD_WORK_KERNEL ? "ctas" : "bytes", work->size, SD_UNKNOWN);
    put_call_number(writing, "call", work->call);
    put_number(writing, "stream", work->stream, 0);
    put_number(writing, "peer", work->peer, -1);
    if (writing->batch->origins.len)
        put_origin(writing, &writing->batch->origins.at[place]);
    close_event(writing);
}

static void put_memory(struct writing *writing)
{
    SD_EACH (sample, &writing->track->memory) {
        open_event(writing, sample->at == SD_UNKNOWN ? 'M' : 'C', "memory",
                   sd_memory_figure_name(sample->figure), 0, sample->at, SD_UNKNOWN);
        put_number(writing, "bytes", sample->bytes, SD_UNKNOWN);
        close_event(writing);
    }
    SD_EACH (blocks, &writing->track->live) {
        open_event(writing, 'M', "live", sd_memory_figure_name(blocks->figure), 0, SD_UNKNOWN,
                   SD_UNKNOWN);
        put_number(writing, "bytes", blocks->bytes_each, SD_UNKNOWN);
        put_number(writing, "count", blocks->count, SD_UNKNOWN);
        close_event(writing);
    }
}

/* Perfetto draws each argument of a counter as a track of its own. */
static void put_telemetry(struct writing *writing)
{
    static const char *const keys[SD_READINGS] = {"sm_mhz", "watts", "throttled_permille",
                                                  "processes"};
    SD_EACH (sample, &writing->track->telemetry) {
        open_event(writing, 'C', "telemetry", "GPU", 0, sample->at, SD_UNKNOWN);
        for (enum sd_reading which = 0; which < SD_READINGS; which++)
            put_number(writing, keys[which], sample->values[which], SD_UNKNOWN);
        close_event(writing);
    }
}

static struct sd_interval extent_of(const struct writing *writing)
{
    const struct sd_track *track = writing->track;
    struct sd_interval extent = {SD_LATEST_TIME, 0};
    SD_EACH (place, &writing->contents->work) {
        const struct sd_work *work = &writing->batch->work.at[*place];
        extent =
            (struct sd_interval){SD_MIN(extent.begin, work->start), SD_MAX(extent.end, work->end)};
    }
    SD_EACH (step, &writing->holder->steps)
        extent =
            (struct sd_interval){SD_MIN(extent.begin, step->begin), SD_MAX(extent.end, step->end)};
    SD_EACH (place, &writing->contents->scopes)
        extent.begin = SD_MIN(extent.begin, writing->batch->scopes.at[*place].begin);
    SD_EACH (sample, &track->memory)
        extent.begin = sample->at < 0 ? extent.begin : SD_MIN(extent.begin, sample->at);
    SD_EACH (sample, &track->telemetry)
        extent.begin = sample->at < 0 ? extent.begin : SD_MIN(extent.begin, sample->at);
    extent.begin = SD_MIN(extent.begin, extent.end);
    return extent;
}

static void put_marks(struct writing *writing, struct sd_interval extent)
{
    put_row_name(writing, STEP_ROW, "steps");
    SD_EACH (step, &writing->holder->steps) {
        char name[32];
        snprintf(name, sizeof name, "step %" PRId64, step->number);
        open_event(writing, 'X', "step", name, STEP_ROW, step->begin, step->end);
        put_number(writing, "step", step->number, SD_UNKNOWN);
        close_event(writing);
    }
    struct sd_interval detailed = writing->holder->detailed;
    if (detailed.end) {
        open_event(writing, 'X', "detailed", "slowed by --ops", DETAIL_ROW, detailed.begin,
                   SD_MAX(detailed.begin, SD_MIN(detailed.end, extent.end)));
        put_number(writing, "keys", writing->holder->detailed_keys, 0);
        close_event(writing);
    }
    SD_EACH (gap, &writing->holder->gaps) {
        int64_t begin = SD_MIN(SD_MAX(gap->begin, extent.begin), extent.end);
        open_event(writing, 'X', "gap", "not recorded", GAP_ROW, begin,
                   SD_MAX(begin, SD_MIN(gap->end, extent.end)));
        close_event(writing);
    }
}

static void put_track(struct writing *writing)
{
    struct sd_export *export = writing->export;
    int64_t clock_zero = writing->source->clock_zero;
    struct sd_interval extent = extent_of(writing);
    /* Viewers hold times as doubles and drop negative ones, so all count from a base near by. */
    if (export->tracks++ == 0)
        export->base = SD_MAX(extent.begin + clock_zero - BASE_MARGIN_NS, 0);
    writing->base = SD_MIN(export->base - clock_zero, extent.begin);
    put_identity(writing);
    put_marks(writing, extent);
    struct sd_names rows = {0};
    SD_EACH (place, &writing->contents->calls) {
        if (writing->drawn[*place].has_work)
            name_stream(writing, &rows, writing->drawn[*place].stream, true);
        put_call(writing, &writing->batch->calls.at[*place], &writing->drawn[*place]);
    }
    SD_EACH (place, &writing->contents->work) {
        name_stream(writing, &rows, writing->batch->work.at[*place].stream, false);
        put_work(writing, *place);
    }
    SD_EACH (place, &writing->contents->scopes)
        put_scope(writing, &rows, &writing->batch->scopes.at[*place], extent.end);
    put_memory(writing);
    put_telemetry(writing);
    sd_names_free(&rows);
}

/* Lists by track the calls that own work, and those that were fused with them. */
static struct drawn_call *draw_calls(const struct sd_batch *batch, struct contents *by_track)
{
    struct drawn_call *drawn = sd_alloc(batch->calls.len, sizeof *drawn);
    SD_EACH (work, &batch->work) {
        if (work->call == SD_NO_CALL)
            continue;
        struct drawn_call *call = &drawn[work->call];
        *call = (struct drawn_call){call->has_work ? SD_MIN(call->start, work->start) : work->start,
                                    SD_MAX(call->end, work->end), work->stream,
                                    .track = work->track, .has_work = true};
    }
    for (size_t i = 0; i < batch->calls.len; i++) {
        uint32_t owner = batch->calls.at[i].fused_with;
        if (!drawn[i].has_work && (owner == SD_NO_CALL || !drawn[owner].has_work))
            continue;
        places *calls = &by_track[drawn[drawn[i].has_work ? i : owner].track].calls;
        drawn[i].number = (uint32_t)calls->len;
        sd_push(calls, i);
    }
    return drawn;
}

/* A process's scopes go under its first track, and those of one without a GPU under the first. */
static void deal_scopes(const struct sd_source *source, const struct sd_batch *batch,
                        struct contents *by_track)
{
    struct sd_names processes = {0};
    places first_tracks = {0};
    for (size_t i = 0; i < source->tracks.len; i++)
        if (sd_names_add(&processes, &source->tracks.at[i].process, sizeof(uint32_t)) ==
            first_tracks.len)
            sd_push(&first_tracks, i);
    for (size_t i = 0; first_tracks.len && i < batch->scopes.len; i++) {
        uint32_t number = sd_names_find(&processes, &batch->scopes.at[i].process, sizeof(uint32_t));
        sd_push(&by_track[number == SD_NO_NAME ? 0 : first_tracks.at[number]].scopes, i);
    }
    sd_names_free(&processes);
    sd_vec_free(&first_tracks);
}

void sd_export_source(struct sd_export *export, const struct sd_source *source,
                      const struct sd_batch *batch)
{
    struct contents *contents = sd_alloc(source->tracks.len, sizeof *contents);
    for (size_t i = 0; i < batch->work.len; i++)
        sd_push(&contents[batch->work.at[i].track].work, i);
    struct drawn_call *drawn = draw_calls(batch, contents);
    deal_scopes(source, batch, contents);
    export->sources++;
    export->is_window |= source->is_window;
    sd_facts_add_all(&export->facts, &source->facts);
    for (size_t i = 0; i < source->tracks.len; i++) {
        const struct sd_track *track = &source->tracks.at[i];
        put_track(&(struct writing){export, source, batch, drawn, track,
                                    &source->tracks.at[track->steps_holder], &contents[i],
                                    &export->pending});
        sd_vec_free(&contents[i].work);
        sd_vec_free(&contents[i].calls);
        sd_vec_free(&contents[i].scopes);
    }
    free(drawn);
    free(contents);
}

int sd_export_begin(struct sd_export *export, int file, bool compress, struct sd_error *err)
{
    *export = (struct sd_export){gzdopen(fcntl(file, F_DUPFD_CLOEXEC, 0), compress ? "w2" : "wT")};
    if (!export->file)
        return sd_fail_errno(err, NULL);
    sd_text_printf(&export->pending,
                   SD_EXPORT_OPENING "%d,\"traceEvents\":[\n{\"ph\":\"M\",\"name\":\"stepdiff\"}",
                   SD_EXPORT_VERSION);
    return 0;
}

bool sd_export_end(struct sd_export *export, bool is_whole)
{
    struct sd_text *out = &export->pending;
    sd_text_printf(out, "\n],\"is_window\":%d,\"facts\":{", export->is_window);
    SD_EACH (fact, &export->facts) {
        sd_text_puts(out, fact == export->facts.at ? "" : ",");
        put_string(export, fact->name);
        sd_text_puts(out, ":");
        put_string(export, fact->value);
    }
    sd_text_puts(out, "}}\n");
    if (is_whole)
        write_pending(export);
    free(out->at);
    sd_facts_free(&export->facts);
    sd_names_free(&export->strings);
    sd_names_free(&export->threads);
    sd_names_free(&export->processes);
    sd_strings_free(&export->quoted);
    int status;
    gzerror(export->file, &status);
    return gzclose(export->file) == Z_OK && status == Z_OK;
}
