/* Turns a recording's backlogs into the model's batches. */
#include "formats/model/lookup.h"
#include "formats/native/scopes.h"

enum {
    MOST_GAPS_SEARCHED = 64
};

struct emitter {
    struct sd_source *source;
    struct sd_batch batch;
    bool has_scopes; /* a recording from before they were stored has no evidence of any cause */
    struct sd_scope_stream scopes;
};

/* Whether tracing stopped, and began again before this time. */
static bool has_resumed(const struct sd_recording *recording, int64_t time)
{
    /* Gaps are sorted by cause, and those of dropped records come first. */
    for (size_t back = 1; back <= SD_MIN(recording->gaps.len, MOST_GAPS_SEARCHED); back++) {
        const struct sd_gap_event *gap = &recording->gaps.at[recording->gaps.len - back];
        if (gap->cause != SD__PB__GAP__CAUSE__DROPPED && gap->end <= time)
            return true;
    }
    return false;
}

/*
 * Every launch of a graph is recorded, so a graph's work must match exactly one launch. Before
 * 13.1 Update 1, CUPTI can give graphs wrong correlation ids once tracing has been restarted.
 */
static bool is_misnumbered(const struct sd_recording *recording, const sd_launches *launches,
                           const struct sd_work *work)
{
    if (!work->graph || work->correlation == SD_UNKNOWN || !recording->is_whole ||
        !has_resumed(recording, work->start))
        return false;
    size_t from = sd_launch_from(launches, work->correlation, 0);
    return sd_launch_from(launches, work->correlation + 1, from) != from + 1;
}

/* Work that CUPTI gave no times is a gap around its launch. */
static void add_untimed(struct sd_recording *recording, const sd_launches *launches,
                        int64_t correlation)
{
    if (correlation == SD_UNKNOWN) {
        recording->out_of_range++;
        return;
    }
    struct sd_interval bounds =
        sd_launch_bounds(launches, sd_launch_from(launches, correlation, 0));
    sd_push(&recording->untimed,
            (struct sd_gap_event){bounds.begin, bounds.end, 1, SD__PB__GAP__CAUSE__DROPPED});
}

static void add_work(struct sd_recording *recording, const struct sd_backlog *backlog,
                     struct emitter *emitter)
{
    struct sd_batch *batch = &emitter->batch;
    sd_reserve(&batch->work, backlog->work.len);
    SD_EACH (recorded, &backlog->work) {
        const struct sd_recorded_shape *shape = &recording->shapes.at[recorded->shape];
        uint32_t lane = recording->shares_device ? sd_lane_of_work(recording, backlog, recorded)
                                                 : recording->device_lanes[shape->device];
        if (shape->is_untimed) {
            add_untimed(recording, &backlog->launches, recorded->correlation);
            continue;
        }
        if (lane == SD_NO_LANE) {
            recording->strays++;
            continue;
        }
        struct sd_work *work = &batch->work.at[batch->work.len++];
        *work = shape->work;
        work->start = recorded->start;
        work->end = recorded->end;
        work->correlation = recorded->correlation;
        work->track = (uint16_t)lane;
        if (is_misnumbered(recording, &backlog->launches, work)) {
            recording->misnumbered++;
            work->launched = work->start;
        }
        if (emitter->has_scopes)
            sd_push(&batch->origins, sd_recorded_origin(&emitter->scopes, recorded->shape, work));
    }
}

static int by_communicator(const void *left, const void *right)
{
    const struct sd_communicator_event *a = left, *b = right;
    return SD_ORDER(a->id, b->id);
}

int sd_compare_members(const void *left, const void *right)
{
    const struct sd_communicator_event *a = left, *b = right;
    return a->id != b->id ? SD_ORDER(a->id, b->id) : SD_ORDER(a->rank, b->rank);
}

static const struct sd_communicator_event *find_member(const struct sd_recording *recording,
                                                       const struct sd_recorded_call *call)
{
    struct sd_communicator_event key = {.id = call->communicator, .rank = call->rank};
    if (!recording->communicators.len)
        return NULL;
    return bsearch(&key, recording->communicators.at, recording->communicators.len, sizeof key,
                   call->rank < 0 ? by_communicator : sd_compare_members);
}

/* Completes a call with what its communicator says. */
static struct sd_call describe(const struct sd_recording *recording,
                               const struct sd_recorded_call *issued)
{
    const struct sd_communicator_event *member = find_member(recording, issued);
    struct sd_call call = issued->call;
    call.group_size = member ? member->size : 0;
    call.device = member && issued->rank >= 0 ? member->device : -1;
    if (issued->communicator) {
        char name[16];
        for (size_t i = 0; i < sizeof name; i++)
            name[i] = "0123456789abcdef"[issued->communicator >> (60 - 4 * i) & 15];
        call.communicator = sd_names_add(recording->names, name, sizeof name);
    }
    /* For these two, NCCL's count is that of one rank's part of the input. */
    bool is_part = call.op == SD_OP_REDUCE_SCATTER || call.op == SD_OP_ALL_TO_ALL;
    if (issued->argument_bytes == 0 || (issued->argument_bytes > 0 && (member || !is_part)))
        call.bytes = issued->argument_bytes * (is_part && member ? member->size : 1);
    return call;
}

static bool touches_any(const sd_gap_events *gaps, const struct sd_range *range)
{
    int64_t begin = range->owns_last_only ? range->end : range->begin;
    for (size_t i = 0; i < SD_MIN(gaps->len, MOST_GAPS_SEARCHED); i++)
        if (gaps->at[i].begin < range->end && gaps->at[i].end >= begin)
            return true;
    return gaps->len > MOST_GAPS_SEARCHED;
}

/* The spans of a group are consecutive. The last one answers for the group's having any work. */
static void add_ranges(struct sd_recording *recording, const struct sd_backlog *backlog,
                       struct sd_batch *batch)
{
    size_t first_call = 0;
    SD_EACH (span, &backlog->spans) {
        if (span == backlog->spans.at || span->group != span[-1].group) {
            first_call = batch->calls.len;
            for (size_t i = sd_first_of_group(backlog, span->group);
                 i < backlog->issued.len && backlog->issued.at[i].group == span->group; i++)
                sd_push(&batch->calls, describe(recording, &backlog->issued.at[i]));
        }
        struct sd_range range = span->range;
        range.first_call = (uint32_t)first_call;
        range.calls = (uint32_t)(batch->calls.len - first_call);
        if (!range.calls)
            continue;
        bool is_last = span == sd_last(&backlog->spans) || span[1].group != span->group;
        range.promises_work =
            is_last && recording->is_whole && batch->calls.at[first_call].plan != SD_UNPLANNED &&
            !touches_any(&recording->gaps, &range) && !touches_any(&recording->untimed, &range);
        sd_push(&batch->ranges, range);
    }
}

static int emit(struct sd_recording *recording, struct sd_backlog *backlog, int64_t watermark,
                void *context, struct sd_error *err)
{
    struct emitter *emitter = context;
    struct sd_batch *batch = &emitter->batch;
    batch->work.len = batch->origins.len = batch->calls.len = batch->ranges.len = 0;
    batch->launches = backlog->launches;
    batch->watermark = watermark;
    add_work(recording, backlog, emitter);
    add_ranges(recording, backlog, batch);
    if (emitter->has_scopes)
        sd_scope_stream_fill(&emitter->scopes, backlog, batch);
    int rc = sd_source_emit(emitter->source, batch, err);
    if (emitter->has_scopes)
        sd_scope_stream_advance(&emitter->scopes, batch);
    batch->launches = (sd_launches){0};
    for (size_t i = 0; !recording->is_whole && i < batch->work.len; i++)
        recording->latest_launch = SD_MAX(recording->latest_launch, batch->work.at[i].launched);
    return rc;
}

static int earliest_first(const void *left, const void *right)
{
    return SD_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

int sd_recording_emit(struct sd_recording *recording, struct sd_source *source,
                      struct sd_error *err)
{
    struct emitter emitter = {
        source, {.is_from_collector = true}, sd_fact(&recording->facts, SD_NATIVE_SCOPES) != NULL};
    sd_scope_stream_open(&emitter.scopes, recording, source);
    emitter.batch.keys = emitter.scopes.keys;
    sd_sort(&recording->backward_passes, earliest_first);
    emitter.batch.backward_passes = recording->backward_passes;
    SD_EACH (gap, &recording->gaps)
        if (gap->cause == SD__PB__GAP__CAUSE__OUTSIDE_WINDOW)
            sd_push(&emitter.batch.untraced, (struct sd_interval){gap->begin, gap->end});
    int rc = sd_recording_visit(recording, emit, &emitter, err);
    sd_scope_stream_free(&emitter.scopes);
    sd_batch_free(&emitter.batch);
    return rc;
}
