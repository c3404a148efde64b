/* Turns the events of a trace into tracks. */
#include "formats/traces/launches.h"
#include "formats/traces/pools.h"
#include "formats/traces/ranges.h"

/* Steps and gaps are copied to every lane of their process. */
#define MOST_COPIED_MARKS (1 << 24)

/* The range's call in this lane's track. One call can put work on several devices. */
static uint32_t place_call(struct sd_events *events, struct sd_range *range, uint32_t lane)
{
    if (range->lane == lane)
        return range->placed;
    struct sd_track *track = &events->lanes.at[lane].track;
    bool riders_are_placed = range->lane != SD_NO_ID;
    range->lane = lane;
    range->placed = (uint32_t)track->calls.len;
    sd_push(&track->calls, range->call);
    for (uint32_t i = 0; i < range->riders && !riders_are_placed; i++) {
        sd_push(&track->calls, events->riders.at[range->first_rider + i]);
        sd_last(&track->calls)->rides_with = range->placed;
    }
    return range->placed;
}

static void use_descriptions(struct sd_trace_lane *lane)
{
    struct sd_track *track = &lane->track;
    SD_EACH (described, &lane->described) {
        struct sd_work *work = &track->work.at[described->work];
        if (work->call == SD_NO_CALL) {
            work->call = (uint32_t)track->calls.len;
            described->call.launched = work->launched;
            sd_push(&track->calls, described->call);
        }
        sd_call_complete(&track->calls.at[work->call], &described->call);
    }
}

/* Each payload copy of an all-gather on copy engines is one rank's input. The rest are flags. */
static void size_copied_gathers(struct sd_track *track)
{
    int64_t *largest = sd_alloc(track->calls.len, sizeof *largest);
    SD_EACH (work, &track->work) {
        if (work->call == SD_NO_CALL || largest[work->call] < 0)
            continue;
        if (work->kind == SD_WORK_KERNEL)
            largest[work->call] = -1;
        else if (work->copy_kind == SD_COPY_ON_DEVICE || work->copy_kind == SD_COPY_TO_PEER)
            largest[work->call] = SD_MAX(largest[work->call], work->size);
    }
    for (size_t i = 0; i < track->calls.len; i++) {
        struct sd_call *call = &track->calls.at[i];
        bool has_riders = i + 1 < track->calls.len && call[1].rides_with == i;
        if (call->op == SD_OP_ALL_GATHER && call->bytes < 0 && largest[i] > 0 && !has_riders)
            call->bytes = largest[i];
    }
    free(largest);
}

/* Returns how much of the lane's work has no launch. */
static int64_t join_lane(struct sd_events *events, uint32_t number)
{
    struct sd_trace_lane *lane = &events->lanes.at[number];
    int64_t unlaunched = 0;
    SD_EACH (work, &lane->track.work) {
        struct sd_launch *launch = sd_launch_of(events, lane->key.process, work->call, work->start);
        work->call = SD_NO_CALL;
        if (!launch) {
            unlaunched++;
            continue;
        }
        launch->has_work = true;
        work->launched = launch->at;
        struct sd_range *range = sd_range_at(&events->ranges, launch->thread, launch->at);
        if (range)
            work->call = place_call(events, range, number);
    }
    use_descriptions(lane);
    size_copied_gathers(&lane->track);
    return unlaunched;
}

static void warn_of_losses(struct sd_events *events, int64_t unlaunched, int64_t unfulfilled)
{
    sd_warnings *warnings = &events->source->warnings;
    long long unfinished = (long long)events->unfinished.len;
    if (unfinished)
        sd_warn(warnings, "unfinished-records",
                "left out %lld GPU record%s that the profiler never completed with valid times",
                unfinished, sd_plural(unfinished));
    if (unfulfilled)
        sd_warn(warnings, "launches-without-work",
                "the trace lacks the GPU work of %lld kernel or graph launch%s: the profiler "
                "stopped first, ran out of buffers or was not tracing the GPU",
                (long long)unfulfilled, unfulfilled == 1 ? "" : "es");
    if (unlaunched)
        sd_warn(warnings, "work-without-launch",
                "%lld GPU event%s launched before the trace began or without a record, so the "
                "time of running decides the step",
                (long long)unlaunched, unlaunched == 1 ? " was" : "s were");
}

static void take_marks(const struct sd_events *events, struct sd_trace_lane *lane,
                       const sd_losses *losses)
{
    SD_EACH (step, &events->steps) {
        const struct sd_thread *thread = &events->threads.at[step->thread];
        bool of_another_rank =
            thread->is_rank && lane->rank_thread != SD_NO_ID && step->thread != lane->rank_thread;
        if (thread->process == lane->key.process && !of_another_rank)
            sd_push(&lane->track.steps, step->mark);
    }
    SD_EACH (loss, losses)
        if (loss->process == lane->key.process)
            sd_push(&lane->track.gaps, loss->gap);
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
                                   const struct sd_trace_author *origin, uint32_t process,
                                   int32_t lane)
{
    bool one_process = events->lanes.at[0].key.process == sd_last(&events->lanes)->key.process;
    struct sd_identity identity = {one_process ? origin->rank : SD_UNKNOWN, NULL, lane};
    if (identity.rank != SD_UNKNOWN)
        return identity;
    if ((origin->names_process || !one_process) && process < sd_names_count(&events->process_ids))
        identity.process = sd_format("%s:%s", origin->name, sd_name(&events->process_ids, process));
    else
        identity.process = sd_strdup(origin->name);
    return identity;
}

static void make_tracks(struct sd_events *events, const struct sd_trace_author *origin,
                        const sd_losses *losses)
{
    sd_sort(&events->lanes, by_rank);
    int32_t place = 0;
    SD_EACH (lane, &events->lanes) {
        uint32_t process = lane->key.process;
        place = lane > events->lanes.at && lane[-1].key.process == process ? place + 1 : 0;
        bool is_last = lane == sd_last(&events->lanes) || lane[1].key.process != process;
        take_marks(events, lane, losses);
        sd_lane_take_memory(events, lane, place == 0 && is_last);
        lane->track.identity = identify(events, origin, process, place);
        lane->track.lost += events->lost;
        *sd_source_add_track(events->source) = lane->track;
        lane->track = (struct sd_track){0};
    }
}

int sd_events_finish(struct sd_events *events, const struct sd_trace_author *origin,
                     struct sd_error *err)
{
    events->source->is_window = true;
    /* A trace without GPU work still has its steps. */
    if (events->lanes.len == 0)
        sd_events_lane(events, (struct sd_lane_key){SD_NO_ID}, err);
    sd_find_lane_processes(events);
    sd_ranges_nest(&events->ranges);
    int64_t unlaunched = 0;
    for (uint32_t lane = 0; lane < events->lanes.len; lane++)
        unlaunched += join_lane(events, lane);
    if (events->steps.len == 0 || events->launches.len == 0)
        unlaunched = 0;

    sd_losses losses = {0};
    warn_of_losses(events, unlaunched, sd_find_lost_launches(events, &losses));
    int rc = 0;
    if ((events->lanes.len - 1) * (events->steps.len + losses.len) > MOST_COPIED_MARKS)
        rc = sd_fail(err, "%zu steps and gaps on %zu GPUs are too many for one file",
                     events->steps.len + losses.len, events->lanes.len);
    else
        make_tracks(events, origin, &losses);
    sd_vec_free(&losses);
    return rc;
}
