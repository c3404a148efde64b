/* What a Kineto trace says of its job, outside the events. */
#include "formats/traces/kineto.h"

static void add_fact(struct sd_kineto *kineto, const char *name, struct sd_json_value value)
{
    enum {
        LONGEST_FACT = 256
    };
    char *text = value.text.len <= LONGEST_FACT ? sd_json_dup(value) : NULL;
    sd_fact_add(&kineto->events.source->facts, name, text);
    free(text);
}

static void read_distributed(struct sd_kineto *kineto, const struct sd_json *json,
                             struct sd_json_value object)
{
    int64_t rank = sd_json_integer(sd_json_member(json, object, "rank"), SD_UNKNOWN);
    kineto->rank = rank < 0 || rank > INT32_MAX ? SD_UNKNOWN : rank;
    int64_t world_size = sd_json_integer(sd_json_member(json, object, "world_size"), 0);
    if (world_size <= INT32_MAX)
        sd_add_count_fact(kineto->events.source, SD_FACT_WORLD_SIZE, world_size);
    add_fact(kineto, SD_FACT_NCCL, sd_json_member(json, object, "nccl_version"));
}

static void read_devices(struct sd_kineto *kineto, const struct sd_json *outer,
                         struct sd_json_value array)
{
    struct sd_json json = sd_json_within(outer, array);
    bool more = array.kind == SD_JSON_ARRAY && sd_json_open(&json, '[');
    for (; more && kineto->devices.len < SD_MOST_LANES; more = sd_json_next(&json, ']')) {
        struct sd_json_value object = sd_json_item(&json);
        struct sd_kineto_device device = {
            .id = sd_json_integer(sd_json_member(outer, object, "id"), SD_UNKNOWN),
            .sm_count = sd_json_integer(sd_json_member(outer, object, "numSms"), 0),
            .memory = sd_json_integer(sd_json_member(outer, object, "totalGlobalMem"), 0),
            .name = sd_json_dup(sd_json_member(outer, object, "name")),
        };
        sd_push(&kineto->devices, device);
    }
}

/* CUDA spells 12.8 as 12080. */
static void read_cuda_version(struct sd_kineto *kineto, struct sd_json_value value)
{
    long long version = sd_json_integer(value, 0);
    char *text = version > 0 ? sd_format("%lld.%lld", version / 1000, version % 1000 / 10) : NULL;
    sd_fact_add(&kineto->events.source->facts, SD_FACT_CUDA, text);
    free(text);
}

/* Some builds copy the profiler's own log into the trace. */
static void read_log(struct sd_kineto *kineto, struct sd_slice lines)
{
    if (!sd_slice_find(lines, "Exceeded max GPU buffer"))
        return;
    kineto->events.lost++;
    sd_warn(&kineto->events.source->warnings, SD_WARN_PROFILER_DROPPED_EVENTS,
            "the profiler ran out of GPU buffers and stopped early; trace fewer steps");
}

void sd_kineto_member(struct sd_kineto *kineto, const struct sd_json *json, struct sd_slice key,
                      struct sd_json_value value)
{
    if (sd_slice_is(key, "distributedInfo"))
        read_distributed(kineto, json, value);
    else if (sd_slice_is(key, "deviceProperties"))
        read_devices(kineto, json, value);
    else if (sd_slice_is(key, "baseTimeNanoseconds"))
        kineto->events.source->clock_zero = SD_MAX(sd_json_integer(value, 0), 0);
    else if (sd_slice_is(key, "cuda_runtime_version"))
        read_cuda_version(kineto, value);
    else if (sd_slice_is(key, "host_name"))
        add_fact(kineto, SD_FACT_HOST, value);
    else if (sd_slice_is(key, "WARNING") || sd_slice_is(key, "ERROR"))
        read_log(kineto, value.text);
}

/* ROCm's ids do not match those of the events, which does not matter where all GPUs are alike. */
static const struct sd_kineto_device *device_of(const struct sd_kineto *kineto, int64_t id)
{
    bool all_alike = true;
    SD_EACH (device, &kineto->devices) {
        if (device->id == id)
            return device;
        all_alike = all_alike && sd_same(device->name, kineto->devices.at[0].name);
    }
    return all_alike ? kineto->devices.at : NULL;
}

void sd_kineto_describe_devices(const struct sd_kineto *kineto)
{
    struct sd_source *source = kineto->events.source;
    SD_EACH (track, &source->tracks) {
        const struct sd_kineto_device *device = device_of(kineto, track->device);
        if (!device)
            continue;
        sd_fact_add(&source->facts, SD_FACT_GPU, device->name);
        sd_add_count_fact(source, SD_FACT_SM_COUNT, device->sm_count);
        if (device->memory > 0)
            track->memory_limit = device->memory;
    }
}
