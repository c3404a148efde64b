/* Turns the events of a trace into tracks. */
#include "formats/traces/launches.h"
#include "formats/traces/pools.h"

/* Every GPU of a process has all its steps, so the time to sum them grows with this product. */
#define MOST_GPUS_TIMES_STEPS (1 << 24)

static void take_marks(const struct sd_events *events, struct sd_trace_lane *lane)
{
    SD_EACH (step, &events->steps) {
        const struct sd_thread *thread = &events->threads.at[step->thread];
        bool of_another_rank =
            thread->is_rank && lane->rank_thread != SD_NO_ID && step->thread != lane->rank_thread;
        if (thread->process == lane->key.process && !of_another_rank)
            sd_push(&lane->track.steps, step->mark);
    }
}

static int by_rank(const void *left, const void *right)
{
    const struct sd_trace_lane *a = left, *b = right;
    if (a->key.process != b->key.process)
        return SD_ORDER(a->key.process, b->key.process);
    if (a->key.device != b->key.device)
        return SD_ORDER(a->key.device, b->key.device);
    return SD_ORDER(a->key.owner, b->key.owner);
}

static struct sd_identity identify(const struct sd_events *events,
                                   const struct sd_trace_author *author, uint32_t process,
                                   int32_t lane)
{
    bool one_process = events->lanes.at[0].key.process == sd_last(&events->lanes)->key.process;
    struct sd_identity identity = {one_process ? author->rank : SD_UNKNOWN, NULL, lane};
    if (identity.rank != SD_UNKNOWN)
        return identity;
    if ((author->names_process || !one_process) && process < sd_names_count(&events->process_ids))
        identity.process = sd_format("%s:%s", author->name, sd_name(&events->process_ids, process));
    else
        identity.process = sd_strdup(author->name);
    return identity;
}

/* Sorts the lanes by rank, and tells their work. */
static void order_lanes(struct sd_events *events)
{
    for (uint32_t i = 0; i < events->lanes.len; i++)
        events->lanes.at[i].number = i;
    sd_sort(&events->lanes, by_rank);
    uint16_t *places = sd_alloc(events->lanes.len, sizeof *places);
    for (size_t i = 0; i < events->lanes.len; i++)
        places[events->lanes.at[i].number] = (uint16_t)i;
    SD_EACH (work, &events->batch.work)
        work->track = places[work->track];
    free(places);
}

static void make_tracks(struct sd_events *events, const struct sd_trace_author *author)
{
    int32_t place = 0;
    SD_EACH (lane, &events->lanes) {
        uint32_t process = lane->key.process;
        place = lane > events->lanes.at && lane[-1].key.process == process ? place + 1 : 0;
        bool is_last = lane == sd_last(&events->lanes) || lane[1].key.process != process;
        struct sd_track *track = sd_source_add_track(events->source);
        bool shares_steps = place > 0 && lane[-1].rank_thread == lane->rank_thread;
        lane->track.steps_holder = shares_steps ? track[-1].steps_holder : track->steps_holder;
        if (!shares_steps)
            take_marks(events, lane);
        sd_lane_take_memory(events, lane, place == 0 && is_last);
        lane->track.identity = identify(events, author, process, place);
        lane->track.process = process;
        lane->track.lost += events->lost;
        *track = lane->track;
        lane->track = (struct sd_track){0};
    }
}

/* The thread that marks steps drives the others, and Python's garbage collector stops them all. */
static void mark_process_wide_scopes(struct sd_events *events)
{
    SD_EACH (step, &events->steps)
        events->threads.at[step->thread].marks_steps = true;
    /* Where several threads of a process mark steps, each is a rank that drives only itself. */
    uint32_t *markers = sd_alloc(sd_names_count(&events->process_ids), sizeof *markers);
    SD_EACH (thread, &events->threads)
        markers[thread->process] += thread->marks_steps;
    SD_EACH (scope, &events->batch.scopes) {
        bool drives = events->threads.at[scope->thread].marks_steps && markers[scope->process] == 1;
        scope->holds_up_process = drives || scope->cause == SD_CAUSE_GC;
    }
    free(markers);
}

int sd_events_finish(struct sd_events *events, const struct sd_trace_author *author,
                     struct sd_error *err)
{
    events->source->is_window = true;
    /* A trace without GPU work still has its steps. */
    if (events->lanes.len == 0)
        sd_events_lane(events, (struct sd_lane_key){SD_NO_ID}, err);
    if ((events->lanes.len - 1) * events->steps.len > MOST_GPUS_TIMES_STEPS)
        return sd_fail(err, "%zu steps on %zu GPUs are too many for one file", events->steps.len,
                       events->lanes.len);
    long long unfinished = (long long)events->unfinished.len;
    if (unfinished)
        sd_warn(&events->source->warnings, SD_WARN_UNFINISHED_RECORDS,
                "left out %lld GPU record%s that the profiler never completed with valid times",
                unfinished, sd_plural(unfinished));
    sd_find_lane_processes(events);
    sd_excuse_launches(events);
    mark_process_wide_scopes(events);
    order_lanes(events);
    make_tracks(events, author);
    events->batch.watermark = INT64_MAX;
    return sd_source_emit(events->source, &events->batch, err);
}
