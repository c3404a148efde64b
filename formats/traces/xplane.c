/* XLA's XSpace: a protobuf of planes, walked in place, with pages let go once they are read. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/io/protobuf.h"
#include "formats/reader.h"
#include "formats/traces/pools.h"
#include "formats/traces/xla.h"

#define LARGEST_PIPED_BYTES (INT64_C(8) << 30)

enum {
    SPACE_PLANES = 1,
    SPACE_ERRORS = 2,
    SPACE_WARNINGS = 3,
    PLANE_NAME = 2,
    PLANE_LINES = 3,
    PLANE_EVENT_KINDS = 4,
    PLANE_STAT_KINDS = 5,
    PLANE_STATS = 6,
    MAP_KEY = 1,
    MAP_VALUE = 2,
    KIND_NAME = 2,
    KIND_STATS = 5,
    LINE_NAME = 2,
    LINE_TIMESTAMP = 3,
    LINE_EVENTS = 4,
    EVENT_KIND = 1,
    EVENT_OFFSET = 2,
    EVENT_DURATION = 3,
    EVENT_STATS = 4,
    STAT_KIND = 1,
    STAT_REFERENCE = 7,

    LONGEST_QUOTE = 300,
    KEPT_BYTES = 8 << 20, /* of the file, in memory at a time */
};

struct stats {
    uint32_t present; /* a bit for each enum sd_xla_stat */
    int64_t numbers[SD_XLA_STATS];
    struct sd_slice texts[SD_XLA_STATS];
};

/* An entry of a plane's metadata: a kind of event, or of statistic. */
struct kind {
    struct sd_slice name, message;
    enum sd_xla_stat stat;
    uint32_t kernel_name; /* plus one, once interned */
    bool has_stats, shows_cause;
};

struct kinds {
    struct sd_names ids;
    SD_VEC(struct kind) list;
};

struct walk {
    struct sd_events events;
    struct sd_slice file;
    const char *released; /* where pages were last let go */
    uint32_t process, planes, lines;
    int64_t pid;
    bool is_damaged;
    /* Of the plane in hand. */
    struct kinds event_kinds, stat_kinds;
    int64_t gpu, memory_size;
};

static void release_pages(struct walk *walk, const char *at)
{
    if (llabs(at - walk->released) < KEPT_BYTES)
        return;
    madvise((void *)walk->file.at, walk->file.len, MADV_DONTNEED);
    walk->released = at;
}

static bool next(struct walk *walk, struct sd_fields *fields)
{
    if (sd_next_field(fields)) {
        release_pages(walk, fields->rest.at - fields->bytes.len);
        return true;
    }
    walk->is_damaged |= fields->rest.len > 0;
    return false;
}

static struct kind *find_kind(const struct kinds *kinds, uint64_t id)
{
    uint32_t number = sd_names_find(&kinds->ids, &id, sizeof id);
    return number == SD_NO_NAME ? NULL : &kinds->list.at[number];
}

static void add_kind(struct kinds *kinds, struct sd_slice entry)
{
    uint64_t id = sd_field(entry, MAP_KEY).number;
    struct sd_slice message = sd_field(entry, MAP_VALUE).bytes;
    struct sd_slice name = sd_field(message, KIND_NAME).bytes;
    if (sd_names_add(&kinds->ids, &id, sizeof id) == kinds->list.len)
        sd_push(&kinds->list, (struct kind){name, message, sd_xla_stat_named(name), 0,
                                            sd_field(message, KIND_STATS).field != 0,
                                            sd_scope_is_wanted(0, SD_KEYS, name)});
}

static void free_kinds(struct kinds *kinds)
{
    sd_names_free(&kinds->ids);
    sd_vec_free(&kinds->list);
}

static void add_stat(const struct walk *walk, struct sd_slice message, struct stats *stats)
{
    const struct kind *kind = NULL;
    struct sd_fields value = {0};
    for (struct sd_fields fields = {message}; sd_next_field(&fields);) {
        if (fields.field != STAT_KIND)
            value = fields;
        else if (!(kind = find_kind(&walk->stat_kinds, fields.number)) ||
                 kind->stat == SD_XLA_STATS)
            return;
    }
    if (!kind)
        return;
    const struct kind *referred =
        value.field == STAT_REFERENCE ? find_kind(&walk->stat_kinds, value.number) : NULL;
    stats->present |= 1U << kind->stat;
    stats->texts[kind->stat] = referred ? referred->name : value.bytes;
    stats->numbers[kind->stat] =
        value.type == SD_WIRE_VARINT && !referred ? (int64_t)value.number : SD_UNKNOWN;
}

static bool has(const struct stats *stats, enum sd_xla_stat stat)
{
    return stats->present >> stat & 1;
}

static int64_t number_of(const struct stats *stats, enum sd_xla_stat stat)
{
    return has(stats, stat) ? stats->numbers[stat] : SD_UNKNOWN;
}

static struct sd_slice text_of(const struct stats *stats, enum sd_xla_stat stat)
{
    return has(stats, stat) ? stats->texts[stat] : sd_slice_of("");
}

struct event {
    struct kind *kind;
    int64_t start, duration;
    uint32_t correlation;
    struct stats stats;
};

static int64_t to_ns(uint64_t picoseconds)
{
    return (int64_t)picoseconds < 0 ? -1 : (int64_t)((picoseconds + 500) / 1000);
}

static bool read_event(struct walk *walk, struct sd_slice message, int64_t base,
                       struct event *event)
{
    uint64_t id = 0, offset = 0, duration = 0;
    event->stats.present = 0;
    for (struct sd_fields fields = {message}; next(walk, &fields);) {
        id = fields.field == EVENT_KIND ? fields.number : id;
        offset = fields.field == EVENT_OFFSET ? fields.number : offset;
        duration = fields.field == EVENT_DURATION ? fields.number : duration;
        if (fields.field == EVENT_STATS)
            add_stat(walk, fields.bytes, &event->stats);
    }
    event->kind = find_kind(&walk->event_kinds, id);
    if (!event->kind)
        return false;
    for (struct sd_fields fields = {event->kind->message};
         event->kind->has_stats && sd_next_field(&fields);)
        if (fields.field == KIND_STATS)
            add_stat(walk, fields.bytes, &event->stats);
    /* An event may begin before its line does. */
    int64_t lead = (int64_t)offset < 0 ? (int64_t)offset / 1000 : to_ns(offset);
    event->start = sd_times_are_sound(base, 0) ? base + lead : -1;
    event->duration = to_ns(duration);
    int64_t correlation = number_of(&event->stats, SD_XLA_CORRELATION_ID);
    event->correlation = correlation == SD_UNKNOWN ? SD_NO_ID : (uint32_t)correlation;
    return true;
}

static int take_work(struct walk *walk, const struct event *event, int64_t stream,
                     struct sd_error *err)
{
    enum sd_xla_stat stat = SD_XLA_MEMCPY_DETAILS;
    while (stat <= SD_XLA_KERNEL_DETAILS && !has(&event->stats, stat))
        stat++;
    if (stat > SD_XLA_KERNEL_DETAILS)
        return 0;
    struct sd_work work = sd_xla_work(stat, event->stats.texts[stat], event->kind->name);
    work.stream = (uint32_t)stream;
    if (work.kind == SD_WORK_KERNEL && !event->kind->kernel_name) {
        if (sd_events_name(&walk->events, &work, event->kind->name, err) < 0)
            return -1;
        event->kind->kernel_name = work.name + 1;
    }
    work.name = work.kind == SD_WORK_KERNEL ? event->kind->kernel_name - 1 : SD_NO_NAME;
    struct sd_lane_key key = {walk->process, walk->planes, (int32_t)walk->gpu};
    struct sd_trace_lane *lane = sd_events_lane(&walk->events, key, err);
    if (!lane)
        return -1;
    lane->track.memory_limit = walk->memory_size > 0 ? walk->memory_size : SD_UNKNOWN;
    if (sd_events_add_work(&walk->events, lane, work, event->start, event->duration,
                           event->correlation))
        *sd_last(&walk->events.batch.origins) =
            sd_xla_origin(&walk->events, text_of(&event->stats, SD_XLA_HLO_OP),
                          text_of(&event->stats, SD_XLA_NAME_STACK));
    return 0;
}

static void take_memory(struct walk *walk, const struct event *event)
{
    const struct stats *stats = &event->stats;
    bool is_allocation = sd_slice_is(event->kind->name, "MemoryAllocation");
    if (!has(stats, SD_XLA_ALLOCATOR_NAME) ||
        !sd_slice_starts(stats->texts[SD_XLA_ALLOCATOR_NAME], "GPU_") ||
        (!is_allocation && !sd_slice_is(event->kind->name, "MemoryDeallocation")))
        return;
    int64_t device = sd_xla_number_after(stats->texts[SD_XLA_ALLOCATOR_NAME], "GPU_");
    struct sd_pool *pool = device < 0 ? NULL : sd_events_pool(&walk->events, walk->process, device);
    if (!pool)
        return;
    sd_pool_level(pool, SD_MEMORY_ALLOCATOR, event->start,
                  number_of(stats, SD_XLA_BYTES_ALLOCATED));
    sd_pool_allocation(
        pool, SD_MEMORY_ALLOCATOR,
        (struct sd_allocation){event->start, number_of(stats, SD_XLA_ADDRESS),
                               is_allocation ? number_of(stats, SD_XLA_ALLOCATION_BYTES) : 0});
}

static void take_host_event(struct walk *walk, const struct event *event)
{
    if (!event->stats.present && !event->kind->shows_cause)
        return;
    uint32_t thread = sd_events_thread(&walk->events, walk->process, walk->lines);
    sd_events_add_step(&walk->events, thread, number_of(&event->stats, SD_XLA_STEP_NUM),
                       event->start, event->duration);
    sd_events_add_api_call(&walk->events, SD_API_OTHER, thread, event->start, event->duration,
                           event->correlation);
    if (event->kind->shows_cause)
        sd_events_add_scope(&walk->events, SD_KEYS, thread, event->kind->name, event->start,
                            event->duration);
    take_memory(walk, event);
}

static int read_line(struct walk *walk, struct sd_slice line, struct sd_error *err)
{
    struct sd_slice name = {"", 0};
    int64_t base = 0;
    for (struct sd_fields fields = {line}; next(walk, &fields);) {
        name = fields.field == LINE_NAME ? fields.bytes : name;
        base = fields.field == LINE_TIMESTAMP ? (int64_t)fields.number : base;
    }
    /* A GPU's other lines are derived from its streams, and repeat their time. */
    if (walk->gpu >= 0 && !sd_slice_starts(name, "Stream #"))
        return 0;
    int64_t stream = SD_MAX(sd_xla_number_after(name, "Stream #"), 0);
    walk->lines++;
    struct event event;
    for (struct sd_fields fields = {line}; next(walk, &fields);) {
        if (fields.field != LINE_EVENTS || !read_event(walk, fields.bytes, base, &event))
            continue;
        if (walk->gpu < 0)
            take_host_event(walk, &event);
        else if (take_work(walk, &event, stream, err) < 0)
            return -1;
    }
    return 0;
}

static void take_plane_stats(struct walk *walk, struct sd_slice plane)
{
    struct sd_source *source = walk->events.source;
    struct stats stats = {0};
    for (struct sd_fields fields = {plane}; next(walk, &fields);)
        if (fields.field == PLANE_STATS)
            add_stat(walk, fields.bytes, &stats);
    if (walk->gpu >= 0 && has(&stats, SD_XLA_GPU_DEVICE_NAME)) {
        char *name = sd_slice_dup(stats.texts[SD_XLA_GPU_DEVICE_NAME]);
        sd_fact_add(&source->facts, SD_FACT_GPU, name);
        free(name);
    }
    if (walk->gpu >= 0)
        sd_add_count_fact(source, SD_FACT_SM_COUNT, number_of(&stats, SD_XLA_CORE_COUNT));
    walk->memory_size = number_of(&stats, SD_XLA_MEMORY_SIZE);
    walk->pid = SD_MAX(walk->pid, number_of(&stats, SD_XLA_PROCESS_ID));
    if (sd_times_are_sound(number_of(&stats, SD_XLA_PROFILE_START_TIME), 0))
        source->clock_zero = stats.numbers[SD_XLA_PROFILE_START_TIME];
}

/* Lines come before the metadata that names their events, hence the passes. */
static int read_plane(struct walk *walk, struct sd_slice plane, struct sd_error *err)
{
    struct sd_slice name = {"", 0};
    for (struct sd_fields fields = {plane}; next(walk, &fields);) {
        name = fields.field == PLANE_NAME ? fields.bytes : name;
        if (fields.field == PLANE_EVENT_KINDS || fields.field == PLANE_STAT_KINDS)
            add_kind(fields.field == PLANE_EVENT_KINDS ? &walk->event_kinds : &walk->stat_kinds,
                     fields.bytes);
    }
    walk->planes++;
    walk->gpu = sd_xla_number_after(name, "/device:GPU:");
    take_plane_stats(walk, plane);
    int rc = 0;
    bool has_events = walk->gpu >= 0 || sd_slice_starts(name, "/host:");
    for (struct sd_fields fields = {plane}; has_events && rc == 0 && next(walk, &fields);)
        if (fields.field == PLANE_LINES)
            rc = read_line(walk, fields.bytes, err);
    free_kinds(&walk->event_kinds);
    free_kinds(&walk->stat_kinds);
    return rc;
}

/* XLA puts CUPTI's failure among the errors, and the events that it dropped among the warnings. */
static void take_complaint(struct walk *walk, const struct sd_fields *field)
{
    bool tells_of_loss = field->field == SPACE_ERRORS ||
                         (field->field == SPACE_WARNINGS && sd_slice_find(field->bytes, "dropped"));
    if (!tells_of_loss || walk->events.lost++)
        return;
    sd_warn(&walk->events.source->warnings, SD_WARN_PROFILER_DROPPED_EVENTS,
            "GPU work is missing, and counts as idle time; XLA says: %.*s",
            (int)SD_MIN(field->bytes.len, LONGEST_QUOTE), field->bytes.at);
}

static int read_space(struct walk *walk, const char *path, struct sd_error *err)
{
    struct sd_fields fields = {walk->file};
    while (next(walk, &fields)) {
        take_complaint(walk, &fields);
        if (fields.field == SPACE_PLANES && read_plane(walk, fields.bytes, err) < 0)
            return -1;
    }
    long long offset = fields.rest.at - walk->file.at;
    if (walk->is_damaged && !walk->events.lanes.len)
        return sd_fail(err, "byte %lld: the profile is cut or damaged before any GPU work", offset);
    if (walk->is_damaged)
        sd_warn(
            &walk->events.source->warnings, SD_WARN_CUT_TRACE,
            "the profile is cut or damaged; its whole planes are used, and work may be missing");
    walk->events.lost += walk->is_damaged;
    sd_fact_add(&walk->events.source->facts, SD_FACT_PROFILER, "xla");
    char *worker = sd_worker_name(path);
    char *process = walk->pid > 0 ? sd_format("%s:%lld", worker, (long long)walk->pid) : NULL;
    int rc = sd_events_finish(
        &walk->events, &(struct sd_trace_author){process ? process : worker, SD_UNKNOWN}, err);
    free(process);
    free(worker);
    return rc;
}

static int read_xplane(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    (void)options;
    const char *path = sd_input_as_file(input, LARGEST_PIPED_BYTES, err);
    if (!path)
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    void *bytes = fd >= 0 && fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    int rc = bytes == MAP_FAILED ? sd_fail_errno(err, NULL) : 0;
    if (fd >= 0)
        close(fd);
    if (rc < 0)
        return -1;
    struct walk walk = {sd_events_of(source), {bytes, (size_t)status.st_size}, bytes};
    walk.process = sd_events_process(&walk.events, sd_slice_of(""));
    rc = read_space(&walk, sd_input_path(input), err);
    sd_events_free(&walk.events);
    munmap(bytes, walk.file.len);
    return rc;
}

/* A first plane, whose name follows its id at the most. */
static int probe(struct sd_slice head)
{
    uint64_t len;
    struct sd_slice rest = {head.at + 1, head.len - 1};
    if (*head.at != (SPACE_PLANES << 3 | SD_WIRE_BYTES) || !sd_take_varint(&rest, &len))
        return SD_BID_NONE;
    struct sd_fields fields = {rest};
    if (!sd_next_field(&fields) || (fields.field == 1 && !sd_next_field(&fields)))
        return SD_BID_NONE;
    bool is_plane = fields.field == PLANE_NAME && (sd_slice_starts(fields.bytes, "/") ||
                                                   sd_slice_is(fields.bytes, "Task Environment") ||
                                                   sd_slice_starts(fields.bytes, "Host "));
    return is_plane && fields.bytes.len < 100 ? SD_BID_CERTAIN : SD_BID_NONE;
}

const struct sd_reader sd_xplane_reader = {"xplane", probe, read_xplane};
