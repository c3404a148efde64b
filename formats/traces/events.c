#include "formats/traces/events.h"

#include <ctype.h>

#include "formats/base/files.h"
#include "formats/base/words.h"

enum {
    LONGEST_SCOPE_NAME = 1024
};

void sd_events_free(struct sd_events *events)
{
    SD_EACH (lane, &events->lanes)
        sd_track_free(&lane->track);
    SD_EACH (pool, &events->pools) {
        sd_vec_free(&pool->samples);
        sd_vec_free(&pool->allocations);
    }
    sd_names_free(&events->process_ids);
    sd_names_free(&events->thread_ids);
    sd_names_free(&events->lane_keys);
    sd_names_free(&events->pool_keys);
    sd_vec_free(&events->threads);
    sd_vec_free(&events->lanes);
    sd_vec_free(&events->pools);
    sd_batch_free(&events->batch);
    sd_vec_free(&events->captures);
    sd_vec_free(&events->steps);
    sd_vec_free(&events->unfinished);
    free(events->scratch.at);
}

uint32_t sd_events_process(struct sd_events *events, struct sd_slice id)
{
    enum {
        LONGEST_ID = 64
    };
    return sd_names_add(&events->process_ids, id.at, SD_MIN(id.len, LONGEST_ID));
}

uint32_t sd_events_thread(struct sd_events *events, uint32_t process, int64_t id)
{
    int64_t key[] = {process, id};
    uint32_t number = sd_names_add(&events->thread_ids, key, sizeof key);
    if (number == events->threads.len)
        sd_push(&events->threads, (struct sd_thread){process});
    return number;
}

struct sd_trace_lane *sd_events_lane(struct sd_events *events, struct sd_lane_key key,
                                     struct sd_error *err)
{
    uint32_t number = sd_names_add(&events->lane_keys, &key, sizeof key);
    if (number >= SD_MOST_LANES) {
        sd_error_set(err, "holds the work of more than %d GPUs", SD_MOST_LANES);
        return NULL;
    }
    if (number == events->lanes.len) {
        struct sd_track track = {.device = key.device, .memory_limit = SD_UNKNOWN};
        sd_push(&events->lanes, (struct sd_trace_lane){key, SD_NO_ID, track});
    }
    return &events->lanes.at[number];
}

int sd_events_name(struct sd_events *events, struct sd_work *work, struct sd_slice name,
                   struct sd_error *err)
{
    if (name.len > SD_LONGEST_NAME)
        return sd_fail(err, "a kernel's name is longer than %d MiB", SD_LONGEST_NAME >> 20);
    if (name.len == 0)
        name = sd_slice_of("(unnamed)");
    work->name = sd_names_add(&events->source->names, name.at, name.len);
    return 0;
}

bool sd_events_add_work(struct sd_events *events, struct sd_trace_lane *lane, struct sd_work work,
                        int64_t start, int64_t duration, uint32_t correlation)
{
    if (!sd_times_are_sound(start, duration)) {
        sd_push(&events->unfinished, correlation);
        lane->track.lost++;
        return false;
    }
    work.start = start;
    work.end = start + duration;
    work.correlation = correlation;
    work.track = (uint16_t)(lane - events->lanes.at);
    work.size = work.size < 0 ? SD_UNKNOWN : work.size;
    sd_push(&events->batch.work, work);
    sd_push(&events->batch.origins, sd_unknown_origin());
    return true;
}

struct sd_range sd_events_range(struct sd_events *events, uint32_t thread, int64_t start,
                                int64_t duration, struct sd_call call)
{
    call.launched = start;
    sd_push(&events->batch.calls, call);
    return (struct sd_range){start, start + duration, thread, (uint32_t)events->batch.calls.len - 1,
                             1};
}

static enum sd_api stream_api_of(struct sd_slice name)
{
    if (sd_take(&name, "BeginCapture"))
        return SD_API_BEGINS_CAPTURE;
    if (sd_take(&name, "EndCapture"))
        return SD_API_ENDS_CAPTURE;
    bool idle = sd_take(&name, "WaitEvent") || sd_take(&name, "IsCapturing") ||
                sd_take(&name, "Get") || sd_take(&name, "Synchronize") || sd_take(&name, "Query");
    return idle ? SD_API_IDLE : SD_API_OTHER;
}

/* Only what is known to be idle is dropped: the call that issues batched copies has no name. */
enum sd_api sd_api_of(struct sd_slice name)
{
    if (!sd_take(&name, "cuda") && !sd_take(&name, "cu") && !sd_take(&name, "hip"))
        return SD_API_OTHER;
    if (sd_take(&name, "Stream"))
        return stream_api_of(name);
    sd_take(&name, "Ext");
    sd_take(&name, "Module");
    if (sd_take(&name, "LaunchKernel") || sd_take(&name, "LaunchCooperative") ||
        sd_take(&name, "GraphLaunch"))
        return SD_API_LAUNCHES;
    bool idle = sd_take(&name, "Event") || sd_take(&name, "Occupancy") || sd_take(&name, "Get") ||
                sd_take(&name, "Func") || sd_take(&name, "DeviceGet") ||
                sd_take(&name, "Pointer") || sd_take(&name, "PeekAt") ||
                sd_take(&name, "ThreadExchange") || sd_take(&name, "KernelGet");
    return idle ? SD_API_IDLE : SD_API_OTHER;
}

void sd_events_add_api_call(struct sd_events *events, enum sd_api api, uint32_t thread, int64_t at,
                            int64_t duration, uint32_t correlation)
{
    if (api == SD_API_IDLE || !sd_times_are_sound(at, 0))
        return;
    struct sd_launch launch = {at, correlation, events->threads.at[thread].process, thread};
    launch.ns = (uint32_t)SD_MIN(SD_MAX(duration, 0), UINT32_MAX);
    launch.promises_work = api == SD_API_LAUNCHES || api == SD_API_ENDS_CAPTURE;
    if (api == SD_API_BEGINS_CAPTURE || api == SD_API_ENDS_CAPTURE)
        sd_push(&events->captures, launch);
    else if (correlation != SD_NO_ID)
        sd_push(&events->batch.launches, launch);
}

struct sd_scope *sd_events_add_scope(struct sd_events *events, enum sd_key kind, uint32_t thread,
                                     struct sd_slice name, int64_t start, int64_t duration)
{
    name.len = SD_MIN(name.len, LONGEST_SCOPE_NAME);
    if (!name.len || !sd_times_are_sound(start, duration) ||
        !sd_scope_is_wanted(events->batch.keys, kind, name))
        return NULL;
    struct sd_scope scope = {start,
                             start + duration,
                             thread,
                             events->threads.at[thread].process,
                             .kind = kind,
                             .cause = sd_cause_of(kind, name),
                             .phase = sd_phase_of(kind, name)};
    if (kind == SD_BY_MODULE) {
        events->scratch.len = 0;
        sd_fold_numbers(name, &events->scratch);
        name = (struct sd_slice){events->scratch.at, events->scratch.len};
    }
    scope.name = sd_names_add(&events->source->names, name.at, name.len);
    sd_push(&events->batch.scopes, scope);
    return sd_last(&events->batch.scopes);
}

size_t sd_profiler_step(struct sd_slice label, int64_t *number)
{
    enum {
        MOST_DIGITS = 18
    };
    struct sd_slice rest = label;
    if (!sd_take(&rest, "ProfilerStep#"))
        return 0;
    size_t digits = 0;
    for (*number = 0; digits < SD_MIN(rest.len, MOST_DIGITS); digits++) {
        if (!isdigit((unsigned char)rest.at[digits]))
            break;
        *number = *number * 10 + (rest.at[digits] - '0');
    }
    return digits ? label.len - rest.len + digits : 0;
}

void sd_events_add_step(struct sd_events *events, uint32_t thread, int64_t number, int64_t start,
                        int64_t duration)
{
    if (number >= 0 && sd_times_are_sound(start, duration))
        sd_push(&events->steps, (struct sd_host_step){{number, start, start + duration}, thread});
}

enum sd_copy_kind sd_copy_kind_in(struct sd_slice name)
{
    static const struct {
        const char *kineto, *xla;
        enum sd_copy_kind kind;
    } kinds[] = {
        {"DtoD", "D2D", SD_COPY_ON_DEVICE},
        {"HtoD", "H2D", SD_COPY_TO_DEVICE},
        {"DtoH", "D2H", SD_COPY_TO_HOST},
        {"PtoP", "P2P", SD_COPY_TO_PEER},
    };
    for (size_t i = 0; i < SD_COUNT(kinds); i++)
        if (sd_slice_find(name, kinds[i].kineto) || sd_slice_find(name, kinds[i].xla))
            return kinds[i].kind;
    return SD_COPY_OTHER;
}

int64_t sd_times_known(int64_t a, int64_t b)
{
    int64_t product;
    return a < 0 || b < 0 || __builtin_mul_overflow(a, b, &product) ? SD_UNKNOWN : product;
}

char *sd_worker_name(const char *path)
{
    enum {
        SHORTEST_STAMP = 10
    };
    static const char *const extensions[] = {".gz", ".json",   ".trace",  ".pt",
                                             ".pb", ".xplane", ".sqlite", ".nsys-rep"};
    char *name = sd_path_name(path);
    for (size_t i = 0; i < SD_COUNT(extensions); i++)
        if (sd_ends_with(name, extensions[i]))
            name[strlen(name) - strlen(extensions[i])] = '\0';
    char *dot = strrchr(name, '.');
    if (dot && dot > name && strlen(dot + 1) >= SHORTEST_STAMP &&
        strspn(dot + 1, "0123456789") == strlen(dot + 1))
        *dot = '\0';
    return name;
}

void sd_add_count_fact(struct sd_source *source, const char *name, int64_t count)
{
    char *text = count > 0 ? sd_format("%lld", (long long)count) : NULL;
    sd_fact_add(&source->facts, name, text);
    free(text);
}
