#include "analyze/timeline/reducer.h"

#include "analyze/timeline/marks.h"
#include "analyze/timeline/samples.h"

/* An earlier time than the year 2001 is not a Unix time, but counts from a boot or a recording. */
#define EARLIEST_UNIX_TIME INT64_C(1000000000000000000)

struct sd_rank_reducer {
    struct sd_overlap overlap;
    struct sd_names steps;         /* numbers the profile's totals by their step */
    struct sd_step_totals *recent; /* the totals that were last added to, or NULL */
};

struct sd_carried_work {
    struct sd_work work;
    struct sd_origin origin;
};

static void begin(struct sd_reducer *reducer, struct sd_source *source)
{
    size_t count = reducer->track_count = source->tracks.len;
    reducer->ranks = sd_alloc(count, sizeof *reducer->ranks);
    reducer->calls = sd_alloc(count, sizeof *reducer->calls);
    sd_reserve(&source->profiles, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t holder = source->tracks.at[i].steps_holder;
        bool shares_steps = holder < i && !sd_lacks_marks(source, i);
        struct sd_steps *steps = shares_steps ? source->profiles.at[holder].steps : NULL;
        reducer->ranks[i].overlap.profile = sd_profiles_add(&source->profiles, steps);
        reducer->ranks[i].overlap.sketcher =
            sd_sketcher_new(source->tracks.at[i].identity.rank, source->is_window);
        reducer->calls[i].overlap = &reducer->ranks[i].overlap;
    }
    for (const struct sd_breakdown *const *breakdown = sd_breakdowns; *breakdown; breakdown++)
        if (!(*breakdown)->regroups)
            sd_push(&reducer->tallies,
                    (struct sd_breakdown_tally){*breakdown, source->profiles.at});
}

static inline struct sd_step_totals *totals_of(struct sd_rank_reducer *rank, uint32_t step)
{
    if (rank->recent && rank->recent->step == step)
        return rank->recent;
    struct sd_profile *profile = rank->overlap.profile;
    uint32_t number = sd_names_add(&rank->steps, &step, sizeof step);
    if (number == profile->totals.len)
        sd_push(&profile->totals, sd_empty_totals(step));
    return rank->recent = &profile->totals.at[number];
}

static void count_work(struct sd_rank_reducer *rank, const struct sd_work *work, unsigned place)
{
    struct sd_step_totals *totals = totals_of(rank, work->step);
    if (totals->first_start == SD_UNKNOWN || work->start < totals->first_start)
        totals->first_start = work->start;
    totals->last_end = SD_MAX(totals->last_end, work->end);

    enum sd_part part = work->is_collective ? SD_PART_EXPOSED_COMM : SD_PART_COMPUTE;
    if (work->kind == SD_WORK_MEMSET) {
        totals->memsets++;
    } else if (work->kind == SD_WORK_COPY) {
        part = SD_PART_COPIES;
        totals->copies++;
        sd_add(&totals->copy_ns, work->end - work->start);
    }
    sd_push(&rank->overlap.waiting,
            (struct sd_busy_interval){work->start, work->end, work->step, part, place});
}

static struct sd_idle_gap gap_before(const struct sd_reducer *reducer, size_t place)
{
    const struct sd_batch *batch = reducer->host.batch;
    if (place < reducer->carried.len)
        return (struct sd_idle_gap){&reducer->carried.at[place].work,
                                    &reducer->carried.at[place].origin};
    place -= reducer->carried.len;
    return (struct sd_idle_gap){&batch->work.at[place], &batch->origins.at[place]};
}

static void charge_gap(void *context, struct sd_interval times, size_t place)
{
    struct sd_reducer *reducer = context;
    /* Only a file that could not be read to its end leaves work behind its last batch. */
    if (!reducer->host.batch)
        return;
    struct sd_idle_gap gap = gap_before(reducer, place);
    const struct sd_work *work = gap.work;
    gap.times = times;
    gap.is_lead = work->start == totals_of(&reducer->ranks[work->track], work->step)->first_start;
    gap.host = &reducer->host;
    SD_EACH (tally, &reducer->charged)
        (*tally)->breakdown->charge(*tally, &gap);
    struct sd_sketcher *sketcher = &reducer->ranks[work->track].overlap.sketcher;
    if (sd_sketcher_wants(sketcher, work->step)) {
        sketcher->explained_until = times.begin;
        sd_explain_gap(&reducer->host, times, work, gap.origin, sd_sketch_idle, sketcher);
    }
}

/* Copies the work that the sweep has not reached, since its batch is about to go. */
static void carry_waiting_work(struct sd_reducer *reducer)
{
    __typeof__(reducer->carried) carried = {0};
    for (size_t i = 0; i < reducer->track_count; i++) {
        SD_EACH (interval, &reducer->ranks[i].overlap.waiting) {
            if (interval->work == SD_NO_WORK)
                continue;
            struct sd_idle_gap gap = gap_before(reducer, interval->work);
            interval->work = (unsigned)carried.len;
            sd_push(&carried, (struct sd_carried_work){*gap.work, *gap.origin});
        }
    }
    sd_vec_free(&reducer->carried);
    reducer->carried = carried;
}

static int settle(struct sd_reducer *reducer, int64_t watermark, struct sd_error *err)
{
    for (size_t i = 0; i < reducer->track_count; i++) {
        sd_rank_calls_flush(&reducer->calls[i], watermark);
        if (sd_overlap_sweep(&reducer->ranks[i].overlap, watermark, charge_gap, reducer, err) < 0)
            return -1;
    }
    return 0;
}

static int reduce(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                  struct sd_error *err)
{
    struct sd_reducer *reducer = (struct sd_reducer *)sink;
    if (!reducer->ranks)
        begin(reducer, source);
    for (size_t i = 0; i < batch->work.len; i++)
        count_work(&reducer->ranks[batch->work.at[i].track], &batch->work.at[i],
                   batch->origins.len ? (unsigned)SD_MIN(reducer->carried.len + i, SD_NO_WORK)
                                      : SD_NO_WORK);
    reducer->charged.len = 0;
    SD_EACH (tally, &reducer->tallies) {
        sd_tally_batch(tally, batch);
        if (tally->breakdown->charge && sd_is_asked_for(tally->breakdown, batch->keys))
            sd_push(&reducer->charged, tally);
    }
    sd_time_calls(batch, reducer->calls);
    sd_host_activity_open(&reducer->host, source, batch);
    int rc = settle(reducer, batch->watermark, err);
    carry_waiting_work(reducer);
    sd_host_activity_free(&reducer->host);
    /* After a failure, nothing may still refer to this batch. */
    for (size_t i = 0; rc < 0 && i < reducer->track_count; i++)
        reducer->ranks[i].overlap.waiting.len = 0;
    return rc;
}

static int take(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                struct sd_error *err)
{
    return sd_infer_steps(&((struct sd_reducer *)sink)->finder, sink, source, batch, err);
}

static int by_begin(const void *left, const void *right)
{
    const struct sd_interval *a = left, *b = right;
    return SD_ORDER(a->begin, b->begin);
}

static void add_steps(struct sd_track *track, const sd_step_marks *marks, struct sd_steps *steps)
{
    sd_sort(&track->gaps, by_begin);
    sd_push(steps, (struct sd_step){SD_UNKNOWN, 0, track->gaps.len > 0});
    size_t gap = 0;
    SD_EACH (mark, marks) {
        while (gap < track->gaps.len && track->gaps.at[gap].end <= mark->begin)
            gap++;
        bool incomplete = gap < track->gaps.len && track->gaps.at[gap].begin < mark->end;
        sd_push(steps, (struct sd_step){mark->number, mark->end - mark->begin, incomplete});
    }
}

/* The job's log can put the cost of starting or ending --ops into the step before or after. */
static void flag_detailed_steps(const struct sd_track *holder, struct sd_steps *steps)
{
    for (size_t i = 0; holder->detailed.end && i < holder->steps.len; i++) {
        int64_t end = holder->steps.at[i].end;
        if (end <= holder->detailed.begin || end > holder->detailed.end)
            continue;
        steps->at[i + 1].detailed_keys = (uint8_t)holder->detailed_keys;
        for (size_t near = SD_MAX(i, 1); near < SD_MIN(i + 3, steps->len); near++)
            steps->at[near].is_disturbed = true;
    }
}

static void add_memory(struct sd_rank_reducer *rank, const struct sd_track *track,
                       const struct sd_track *holder)
{
    uint32_t step = SD_NO_STEP;
    SD_EACH (sample, &track->memory) {
        step = sd_step_at(holder, sample->at, step);
        int64_t *peak = &totals_of(rank, step)->peak_bytes[sample->figure];
        if (sample->bytes >= 0)
            *peak = SD_MAX(*peak, sample->bytes);
    }
    SD_EACH (blocks, &track->live)
        sd_push(&rank->overlap.profile->live, *blocks);
}

static void place_in_time(struct sd_profile *profile, int64_t clock_zero)
{
    int64_t began = INT64_MAX, ended = SD_UNKNOWN;
    SD_EACH (totals, &profile->totals) {
        if (totals->first_start != SD_UNKNOWN)
            began = SD_MIN(began, totals->first_start);
        ended = SD_MAX(ended, totals->last_end);
    }
    profile->began = profile->ended = SD_UNKNOWN;
    if (ended == SD_UNKNOWN || clock_zero < 0)
        return;
    sd_add(&began, clock_zero);
    sd_add(&ended, clock_zero);
    if (began >= EARLIEST_UNIX_TIME) {
        profile->began = began;
        profile->ended = ended;
    }
}

static int by_step(const void *left, const void *right)
{
    const struct sd_step_totals *a = left, *b = right;
    return SD_ORDER(a->step, b->step);
}

static void finish_rank(struct sd_rank_reducer *rank, struct sd_source *source,
                        struct sd_track *track, const sd_step_marks *inferred)
{
    struct sd_profile *profile = rank->overlap.profile;
    profile->identity = track->identity;
    profile->identity.process = sd_strdup(track->identity.process);
    profile->memory_limit = track->memory_limit;
    profile->lost = track->lost;
    struct sd_track *holder = &source->tracks.at[track->steps_holder];
    profile->steps->are_inferred = inferred->len > 0;
    if (!profile->steps->len)
        add_steps(holder, inferred->len ? inferred : &holder->steps, profile->steps);
    flag_detailed_steps(holder, profile->steps);
    add_memory(rank, track, holder);
    sd_sort(&profile->totals, by_step);
    sd_place_samples(track, holder, profile);
    place_in_time(profile, source->clock_zero);
    sd_sketcher_finish(&rank->overlap.sketcher, profile);
    sd_profile_flush(profile);
    sd_overlap_free(&rank->overlap);
    sd_names_free(&rank->steps);
}

static int finish(struct sd_sink *sink, struct sd_source *source, struct sd_error *err)
{
    struct sd_reducer *reducer = (struct sd_reducer *)sink;
    if (!reducer->ranks)
        begin(reducer, source);
    int rc = sd_step_finder_flush(&reducer->finder, sink, source, err);
    if (rc == 0)
        rc = settle(reducer, INT64_MAX, err);
    SD_EACH (tally, &reducer->tallies)
        sd_tally_finish(tally);
    for (size_t i = 0; i < reducer->track_count; i++) {
        finish_rank(&reducer->ranks[i], source, &source->tracks.at[i],
                    sd_inferred_marks(&reducer->finder, i));
        sd_rank_calls_free(&reducer->calls[i]);
    }
    sd_step_finder_free(&reducer->finder);
    free(reducer->ranks);
    free(reducer->calls);
    sd_vec_free(&reducer->tallies);
    sd_vec_free(&reducer->charged);
    sd_vec_free(&reducer->carried);
    *reducer = sd_reducer_new();
    return rc;
}

struct sd_reducer sd_reducer_new(void)
{
    return (struct sd_reducer){{take, finish, sd_breakdowns}, {reduce}};
}
