#include "analyze/timeline/join/join.h"

#include "analyze/timeline/join/labels.h"
#include "analyze/timeline/join/losses.h"
#include "analyze/timeline/marks.h"
#include "formats/model/kernel_name.h"
#include "formats/model/lookup.h"

struct sd_kernel_class {
    bool is_known, is_collective, is_nccl;
    uint8_t op;
};

/* Work that was launched within a range. */
struct claim {
    uint32_t group; /* the range's first call */
    uint32_t order; /* the track, for a profiler's range; else the place of the range */
    int64_t launched;
    size_t work;
    const struct sd_range *range;
};

struct joining {
    struct sd_join *join;
    struct sd_batch *batch;
    SD_VEC(struct claim) claims;
    sd_replayed_list replayed;
    size_t from; /* the latest result of sd_launch_from */
};

static void classify(struct sd_join *join, struct sd_work *work)
{
    while (join->classes.len <= work->name)
        sd_append(&join->classes);
    struct sd_kernel_class *class = &join->classes.at[work->name];
    if (!class->is_known) {
        struct sd_communication found =
            sd_communication_of(sd_name(&join->source->names, work->name));
        *class = (struct sd_kernel_class){true, found.library != NULL,
                                          sd_same(found.library, SD_LIBRARY_NCCL), found.op};
    }
    work->is_collective = class->is_collective;
    work->is_nccl = class->is_nccl;
    work->op = class->op;
}

/*
 * Recording every launch would slow the job, so the collector records few. But correlation ids rise
 * with each call of CUDA, and the collector makes a recorded call on each side of every step mark,
 * so any other launch lies between two known times in one step. The estimate is the latest time
 * that is possible, which is close whenever the GPU was waiting for the host.
 */
static int64_t estimate_launch(const struct joining *joining, const struct sd_work *work,
                               struct sd_origin *origin)
{
    if (work->correlation == SD_UNKNOWN) {
        origin->thread = SD_NO_THREAD;
        return work->start;
    }
    struct sd_interval bounds = sd_launch_bounds(&joining->batch->launches, joining->from);
    int64_t latest = SD_MAX(bounds.begin, SD_MIN(work->start, bounds.end));
    origin->doubt_ns = latest - bounds.begin;
    return latest;
}

/* Sets the work's launch time. Returns its launch if that was recorded. */
static const struct sd_launch *find_launch(struct joining *joining, struct sd_work *work,
                                           struct sd_origin *origin)
{
    const sd_launches *launches = &joining->batch->launches;
    if (work->launched != SD_UNKNOWN)
        return NULL;
    size_t from = joining->from = sd_launch_from(launches, work->correlation, joining->from);
    struct sd_launch *launch = NULL;
    if (from < launches->len && launches->at[from].correlation == work->correlation)
        launch = sd_launch_of(launches, from, joining->join->source->tracks.at[work->track].process,
                              work);
    if (launch) {
        launch->has_work = true;
        work->launched = launch->at;
        origin->thread = launch->thread;
        origin->launch_ns = launch->ns;
    } else if (joining->batch->is_from_collector) {
        work->launched = estimate_launch(joining, work, origin);
    } else {
        joining->join->unlaunched_work += launches->len > 0;
    }
    return launch;
}

static int by_place_in_interval(const void *time, const void *element)
{
    const struct sd_interval *interval = element;
    int64_t at = *(const int64_t *)time;
    return at <= interval->begin ? -1 : at >= interval->end;
}

static bool is_untraced(const sd_intervals *untraced, const struct sd_work *work)
{
    return untraced->len && bsearch(&work->launched, untraced->at, untraced->len,
                                    sizeof *untraced->at, by_place_in_interval);
}

static void claim(struct joining *joining, size_t index, const struct sd_launch *launch)
{
    const struct sd_batch *batch = joining->batch;
    const struct sd_work *work = &batch->work.at[index];
    if (batch->is_from_collector && !work->is_nccl && work->kind != SD_WORK_COPY)
        return;
    if (work->graph) {
        sd_push(&joining->replayed, (struct sd_replayed){work->correlation, work->node,
                                                         launch ? launch->thread : 0, index});
        return;
    }
    const struct sd_range *range =
        launch ? sd_range_at(&batch->ranges, launch->thread, launch->at) : NULL;
    if (!range)
        return;
    uint32_t order = batch->is_from_collector ? (uint32_t)(range - batch->ranges.at) : work->track;
    sd_push(&joining->claims, (struct claim){range->first_call, order, launch->at, index, range});
}

static void place_work(struct joining *joining)
{
    struct sd_batch *batch = joining->batch;
    const struct sd_track *tracks = joining->join->source->tracks.at;
    size_t kept = 0;
    uint32_t step = SD_NO_STEP;
    struct sd_origin unused;
    SD_EACH (work, &batch->work) {
        if (work->kind == SD_WORK_KERNEL)
            classify(joining->join, work);
        struct sd_origin *origin =
            batch->origins.len ? &batch->origins.at[work - batch->work.at] : &unused;
        const struct sd_launch *launch = find_launch(joining, work, origin);
        if (is_untraced(&batch->untraced, work))
            continue;
        /* The GPU lags the host, so a start stands in only for a launch that was not seen. */
        int64_t at = work->launched != SD_UNKNOWN ? work->launched : work->start;
        work->step = step = sd_step_at(&tracks[tracks[work->track].steps_holder], at, step);
        if (work->call != SD_NO_CALL && batch->calls.at[work->call].launched == SD_UNKNOWN)
            batch->calls.at[work->call].launched = work->launched;
        if (work != &batch->work.at[kept]) {
            batch->work.at[kept] = *work;
            *(batch->origins.len ? &batch->origins.at[kept] : &unused) = *origin;
        }
        claim(joining, kept++, launch);
    }
    batch->work.len = kept;
    batch->origins.len = SD_MIN(batch->origins.len, kept);
}

static int by_group(const void *left, const void *right)
{
    const struct claim *a = left, *b = right;
    if (a->group != b->group)
        return SD_ORDER(a->group, b->group);
    if (a->order != b->order)
        return SD_ORDER(a->order, b->order);
    return a->launched != b->launched ? SD_ORDER(a->launched, b->launched)
                                      : SD_ORDER(a->work, b->work);
}

static void count_empty_groups(struct joining *joining)
{
    bool *has_work = sd_alloc(joining->batch->calls.len, sizeof *has_work);
    SD_EACH (claim, &joining->claims)
        has_work[claim->group] = true;
    SD_EACH (range, &joining->batch->ranges)
        joining->join->empty_groups += range->promises_work && !has_work[range->first_call];
    free(has_work);
}

static void share_claimed_work(struct joining *joining, struct sd_group *group)
{
    sd_sort(&joining->claims, by_group);
    SD_EACH (claim, &joining->claims) {
        const struct claim *next = claim == sd_last(&joining->claims) ? NULL : claim + 1;
        if (!claim->range->owns_last_only || !next || next->range != claim->range)
            sd_push(&group->work, claim->work);
        if (!next || next->group != claim->group)
            sd_group_share(group, &joining->batch->calls, claim->range);
    }
}

void sd_join_batch(struct sd_join *join, struct sd_batch *batch)
{
    struct joining joining = {join, batch};
    struct sd_group group = {join->source, batch};
    sd_launches_sort(&batch->launches);
    sd_captures_take(&join->captures, batch);
    sd_ranges_nest(&batch->ranges);
    place_work(&joining);
    sd_label_work(join->source, batch);
    count_empty_groups(&joining);
    share_claimed_work(&joining, &group);
    sd_share_replayed_work(&join->captures, &joining.replayed, &group);
    join->empty_launches += sd_add_gaps_for_lost_work(join->source, &batch->launches);
    sd_group_free(&group);
    sd_vec_free(&joining.claims);
    sd_vec_free(&joining.replayed);
}

void sd_join_finish(struct sd_join *join)
{
    sd_warnings *warnings = &join->source->warnings;
    bool has_steps = false;
    SD_EACH (track, &join->source->tracks)
        has_steps |= track->steps.len > 0;
    if (join->empty_launches)
        sd_warn(warnings, SD_WARN_LAUNCHES_WITHOUT_WORK,
                "the trace lacks the GPU work of %lld kernel or graph launch%s: the profiler "
                "stopped first, ran out of buffers or was not tracing the GPU",
                (long long)join->empty_launches, join->empty_launches == 1 ? "" : "es");
    if (join->empty_groups)
        sd_warn(warnings, SD_WARN_LAUNCHES_WITHOUT_WORK,
                "%lld of NCCL's launches could not be tied to their work, so calls may be missing",
                (long long)join->empty_groups);
    if (join->unlaunched_work && has_steps)
        sd_warn(warnings, SD_WARN_WORK_WITHOUT_LAUNCH,
                "%lld GPU event%s launched before the trace began or without a record, so the "
                "time of running decides the step",
                (long long)join->unlaunched_work, join->unlaunched_work == 1 ? " was" : "s were");
    sd_vec_free(&join->classes);
    sd_captures_free(&join->captures);
}
