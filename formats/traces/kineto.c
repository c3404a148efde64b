#include "formats/traces/kineto.h"

#include <strings.h>

#include "formats/base/words.h"
#include "formats/model/kernel_name.h"
#include "formats/model/lookup.h"
#include "formats/traces/pools.h"

enum category {
    KERNEL = SD_WORK_KERNEL,
    COPY = SD_WORK_COPY,
    MEMSET = SD_WORK_MEMSET,
    API_CALL,
    DERIVED, /* repeats a host range on the GPU's rows */
    HOST,
};

/* c10::DeviceType */
enum {
    DEVICE_CUDA = 1,
    DEVICE_HIP = 6,
};

static inline bool is_word(struct sd_slice text, const char *word)
{
    return text.len == strlen(word) && (*text.at | 0x20) == *word &&
           (memcmp(text.at, word, text.len) == 0 || strncasecmp(text.at, word, text.len) == 0);
}

/* The second spellings are those of 2021. */
static enum category category_of(struct sd_slice cat)
{
    if (sd_slice_is(cat, "cpu_op"))
        return HOST;
    if (is_word(cat, "cuda_runtime") || is_word(cat, "runtime") || is_word(cat, "cuda_driver"))
        return API_CALL;
    if (is_word(cat, "kernel"))
        return KERNEL;
    if (is_word(cat, "gpu_memcpy") || is_word(cat, "memcpy"))
        return COPY;
    if (is_word(cat, "gpu_memset") || is_word(cat, "memset"))
        return MEMSET;
    return is_word(cat, "gpu_user_annotation") ? DERIVED : HOST;
}

/* Also takes the prefix off a module's name. Older files call some annotations operators. */
static enum sd_key kind_of_scope(struct sd_slice cat, struct sd_slice *name)
{
    if (sd_slice_is(cat, "cpu_op"))
        return sd_slice_starts(*name, "enumerate(") || sd_slice_starts(*name, "Optimizer.")
                   ? SD_BY_RANGE
                   : SD_BY_OP;
    if (sd_slice_is(cat, "user_annotation"))
        return SD_BY_RANGE;
    if (is_word(cat, "operator"))
        return sd_names_operator(*name) ? SD_BY_OP : SD_BY_RANGE;
    return sd_take(name, "nn.Module: ") ? SD_BY_MODULE : SD_KEYS;
}

bool sd_kineto_wants(unsigned keys, struct sd_slice cat, struct sd_slice name)
{
    enum category category = category_of(cat);
    if (category == API_CALL)
        return sd_api_of(name) != SD_API_IDLE || sd_scope_is_wanted(keys, SD_KEYS, name);
    if (category != HOST)
        return category != DERIVED;
    if (sd_slice_starts(name, "nccl:") || sd_slice_starts(name, "ProfilerStep#") ||
        sd_slice_is(name, "record_param_comms") || sd_slice_is(name, "[memory]"))
        return true;
    enum sd_key kind = kind_of_scope(cat, &name);
    return sd_scope_is_wanted(keys, kind, name);
}

static uint32_t thread_of(struct sd_kineto *kineto, const struct sd_chrome_event *event)
{
    uint32_t process = sd_events_process(&kineto->events, event->pid.text);
    return sd_events_thread(&kineto->events, process, sd_chrome_id(event->tid));
}

static int64_t ctas_of(const struct sd_json *outer, struct sd_json_value grid)
{
    if (grid.kind != SD_JSON_ARRAY)
        return SD_UNKNOWN;
    struct sd_json json = sd_json_within(outer, grid);
    if (!sd_json_open(&json, '['))
        return SD_UNKNOWN;
    int64_t ctas = 1;
    do
        ctas = sd_times_known(ctas, sd_json_integer(sd_json_item(&json), SD_UNKNOWN));
    while (sd_json_next(&json, ']'));
    return ctas;
}

/* A collective's kernel may describe its own call. */
static void describe_kernel(struct sd_kineto *kineto, const struct sd_chrome_event *event)
{
    struct sd_batch *batch = &kineto->events.batch;
    struct sd_work *kernel = sd_last(&batch->work);
    struct sd_call call;
    /* Looking for the key first is much quicker than the other two tests. */
    if (!sd_slice_find(event->args.text, "\"Collective name\"") ||
        !sd_communication_of(sd_name(&kineto->events.source->names, kernel->name)).library ||
        !sd_kineto_describe(kineto, event, &call))
        return;
    kernel->call = (uint32_t)batch->calls.len;
    sd_push(&batch->calls, call);
}

static int add_work(struct sd_kineto *kineto, const struct sd_chrome_event *event,
                    enum sd_work_kind kind, struct sd_error *err)
{
    enum {
        DEVICE,
        STREAM,
        CORRELATION,
        SIZE,
        ARGS
    };
    const struct sd_slice keys[ARGS] = {SD_JSON_KEY("device"), SD_JSON_KEY("stream"),
                                        SD_JSON_KEY("correlation"),
                                        sd_slice_of(kind == SD_WORK_KERNEL ? "grid" : "bytes")};
    struct sd_json_value args[ARGS];
    sd_chrome_args(event, keys, args);

    struct sd_work work = sd_work_of(kind);
    work.stream = (uint32_t)sd_chrome_id(args[STREAM].kind ? args[STREAM] : event->tid);
    work.size = sd_json_integer(args[SIZE], SD_UNKNOWN);
    if (kind == SD_WORK_KERNEL) {
        work.size = ctas_of(event->json, args[SIZE]);
        struct sd_slice name = sd_json_text(event->name, &kineto->scratch);
        if (sd_events_name(&kineto->events, &work, name, err) < 0)
            return -1;
    } else if (kind == SD_WORK_COPY) {
        work.copy_kind = (uint8_t)sd_copy_kind_in(event->name.text);
    }
    /* A copy between two GPUs has no `device`; it lies in the row of the one that ran it. */
    int64_t row = sd_chrome_id(event->pid);
    int32_t device = (int32_t)sd_json_integer(args[DEVICE], row);
    if (work.copy_kind == SD_COPY_TO_PEER)
        work.peer =
            (int16_t)sd_json_integer(sd_json_member(event->json, event->args, "toDevice"), -1);

    struct sd_lane_key key = {SD_NO_ID, (uint32_t)row, device};
    struct sd_trace_lane *lane = sd_events_lane(&kineto->events, key, err);
    if (!lane)
        return -1;
    /* CUPTI leaves the times of an unfinished record at 0. */
    int64_t start = sd_chrome_ns(event->ts);
    uint32_t correlation = (uint32_t)sd_json_integer(args[CORRELATION], SD_NO_ID);
    bool added = sd_events_add_work(&kineto->events, lane, work, start ? start : SD_UNKNOWN,
                                    sd_chrome_ns(event->dur), correlation);
    if (added && kind == SD_WORK_KERNEL)
        describe_kernel(kineto, event);
    return 0;
}

static void add_api_call(struct sd_kineto *kineto, const struct sd_chrome_event *event)
{
    struct sd_json_value correlation = sd_json_member(event->json, event->args, "correlation");
    uint32_t thread = thread_of(kineto, event);
    int64_t start = sd_chrome_ns(event->ts), duration = sd_chrome_ns(event->dur);
    enum sd_api api = sd_api_of(event->name.text);
    sd_events_add_api_call(&kineto->events, api, thread, start, duration,
                           (uint32_t)sd_json_integer(correlation, SD_NO_ID));
    if (api != SD_API_LAUNCHES)
        sd_events_add_scope(&kineto->events, SD_KEYS, thread, event->name.text, start, duration);
}

static void add_scope(struct sd_kineto *kineto, const struct sd_chrome_event *event, int64_t start,
                      int64_t duration)
{
    struct sd_slice name = sd_json_text(event->name, &kineto->scratch);
    enum sd_key kind = kind_of_scope(event->cat.text, &name);
    struct sd_scope *scope =
        sd_events_add_scope(&kineto->events, kind, thread_of(kineto, event), name, start, duration);
    if (!scope || kind != SD_BY_OP || !(kineto->events.batch.keys >> SD_BY_MODULE & 1))
        return;
    struct sd_json_value sequence = sd_json_member(event->json, event->args, "Sequence number");
    scope->sequence = (uint32_t)sd_json_integer(sequence, -1) + 1;
}

static void add_host_range(struct sd_kineto *kineto, const struct sd_chrome_event *event)
{
    int64_t start = sd_chrome_ns(event->ts);
    int64_t duration = sd_chrome_ns(event->dur);
    if (!sd_times_are_sound(start, duration))
        return;
    struct sd_events *events = &kineto->events;
    struct sd_slice name = event->name.text;
    struct sd_call call;
    int64_t step;
    if (name.len && sd_profiler_step(name, &step) == name.len) {
        sd_events_add_step(events, thread_of(kineto, event), step, start, duration);
        return;
    }
    add_scope(kineto, event, start, duration);
    if (sd_slice_starts(name, "nccl:")) {
        call = sd_kineto_annotated_call(event);
        sd_push(&events->batch.ranges,
                sd_events_range(events, thread_of(kineto, event), start, duration, call));
    } else if (sd_slice_is(name, "record_param_comms") &&
               sd_kineto_describe(kineto, event, &call)) {
        sd_push(&kineto->details,
                sd_events_range(events, thread_of(kineto, event), start, duration, call));
    }
}

static void add_memory(struct sd_kineto *kineto, const struct sd_chrome_event *event)
{
    enum {
        TYPE,
        DEVICE,
        ALLOCATED,
        RESERVED,
        ADDRESS,
        BYTES,
        ARGS
    };
    static const struct sd_slice keys[ARGS] = {
        SD_JSON_KEY("Device Type"),    SD_JSON_KEY("Device Id"), SD_JSON_KEY("Total Allocated"),
        SD_JSON_KEY("Total Reserved"), SD_JSON_KEY("Addr"),      SD_JSON_KEY("Bytes"),
    };
    struct sd_json_value args[ARGS];
    sd_chrome_args(event, keys, args);
    int64_t type = sd_json_integer(args[TYPE], 0);
    if ((type != DEVICE_CUDA && type != DEVICE_HIP) || !args[ALLOCATED].kind)
        return;
    uint32_t process = sd_events_process(&kineto->events, event->pid.text);
    struct sd_pool *pool =
        sd_events_pool(&kineto->events, process, sd_json_integer(args[DEVICE], 0));
    if (!pool)
        return;
    int64_t at = sd_chrome_ns(event->ts);
    sd_pool_level(pool, SD_MEMORY_ALLOCATOR, at, sd_json_integer(args[ALLOCATED], SD_UNKNOWN));
    sd_pool_level(pool, SD_MEMORY_RESERVED, at, sd_json_integer(args[RESERVED], SD_UNKNOWN));
    sd_pool_allocation(pool, SD_MEMORY_ALLOCATOR,
                       (struct sd_allocation){at, sd_json_integer(args[ADDRESS], SD_UNKNOWN),
                                              sd_json_integer(args[BYTES], 0)});
}

int sd_kineto_event(struct sd_kineto *kineto, const struct sd_chrome_event *event,
                    struct sd_error *err)
{
    if (event->phase != 'X') {
        if (sd_slice_is(event->name.text, "[memory]"))
            add_memory(kineto, event);
        return 0;
    }
    enum category category = category_of(event->cat.text);
    if (category == API_CALL)
        add_api_call(kineto, event);
    else if (category == HOST)
        add_host_range(kineto, event);
    else if (category != DERIVED)
        return add_work(kineto, event, (enum sd_work_kind)category, err);
    return 0;
}

static void describe_calls(struct sd_kineto *kineto)
{
    sd_ranges_nest(&kineto->details);
    struct sd_call *calls = kineto->events.batch.calls.at;
    SD_EACH (range, &kineto->events.batch.ranges) {
        const struct sd_range *detail = sd_range_at(&kineto->details, range->thread, range->begin);
        if (!detail)
            continue;
        struct sd_call call = calls[detail->first_call];
        call.launched = range->begin;
        sd_call_complete(&call, &calls[range->first_call]);
        calls[range->first_call] = call;
    }
    sd_vec_free(&kineto->details);
}

int sd_kineto_finish(struct sd_kineto *kineto, const char *worker, struct sd_error *err)
{
    describe_calls(kineto);
    if (sd_events_finish(&kineto->events, &(struct sd_trace_author){worker, kineto->rank}, err) < 0)
        return -1;
    sd_kineto_describe_devices(kineto);
    sd_fact_add(&kineto->events.source->facts, SD_FACT_PROFILER, "torch.profiler");
    return 0;
}

void sd_kineto_free(struct sd_kineto *kineto)
{
    sd_events_free(&kineto->events);
    sd_vec_free(&kineto->details);
    SD_EACH (device, &kineto->devices)
        free(device->name);
    sd_vec_free(&kineto->devices);
    free(kineto->scratch.at);
}
