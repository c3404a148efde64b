#include "analyze/timeline/timeline.h"

#include "analyze/timeline/calls.h"
#include "analyze/timeline/marks.h"

/* An earlier time than the year 2001 is no Unix time, but counts from a boot or a recording. */
#define EARLIEST_UNIX_TIME INT64_C(1000000000000000000)

/* What is remembered of a kernel's name, so that most kernels need no lookup. */
struct known_name {
    uint32_t total; /* its latest entry in the profile, plus one; 0 while it is unseen */
    bool is_collective;
};

struct reduction {
    const struct sd_names *names;
    struct sd_profile *profile;
    struct known_name *known;
    struct sd_names totals; /* numbers the kernel totals by slot and name */
    struct sd_call_join join;
    sd_busy_intervals intervals;
};

static void add_slot(struct sd_profile *profile, int64_t step, int64_t duration_ns)
{
    struct sd_slot slot = {step, duration_ns, SD_UNKNOWN, SD_UNKNOWN};
    for (int figure = 0; figure < SD_MEMORY_FIGURES; figure++)
        slot.peak_bytes[figure] = SD_UNKNOWN;
    sd_push(&profile->slots, slot);
}

static int gaps_by_begin(const void *left, const void *right)
{
    const struct sd_gap *a = left, *b = right;
    return SD_ORDER(a->begin, b->begin);
}

static void add_slots(struct sd_track *track, struct sd_profile *profile)
{
    sd_order_marks(track);
    sd_sort(&track->gaps, gaps_by_begin);
    add_slot(profile, SD_UNKNOWN, 0);
    profile->slots.at[SD_NO_STEP_SLOT].incomplete = track->gaps.len > 0;
    size_t gap = 0;
    SD_EACH (mark, &track->steps) {
        add_slot(profile, mark->number, mark->end - mark->begin);
        while (gap < track->gaps.len && track->gaps.at[gap].end <= mark->begin)
            gap++;
        sd_last(&profile->slots)->incomplete =
            gap < track->gaps.len && track->gaps.at[gap].begin < mark->end;
    }
}

/* Returns whether it is a collective's kernel. */
static bool count_kernel(struct reduction *reduction, const struct sd_work *work, uint32_t slot)
{
    struct sd_profile *profile = reduction->profile;
    struct known_name *known = &reduction->known[work->name];
    if (!known->total)
        known->is_collective = sd_is_collective_kernel(sd_name(reduction->names, work->name));
    if (!known->total || profile->kernels.at[known->total - 1].slot != slot) {
        uint32_t key[] = {slot, work->name};
        known->total = sd_names_add(&reduction->totals, key, sizeof key) + 1;
        if (known->total > profile->kernels.len)
            sd_push(&profile->kernels, (struct sd_kernel_total){slot, work->name});
    }
    struct sd_kernel_total *total = &profile->kernels.at[known->total - 1];
    total->count++;
    sd_add(&total->ns, work->end - work->start);
    return known->is_collective;
}

static void count_work(struct reduction *reduction, const struct sd_work *work, uint32_t number)
{
    struct sd_slot *slot = &reduction->profile->slots.at[number];
    if (slot->first_start == SD_UNKNOWN || work->start < slot->first_start)
        slot->first_start = work->start;
    slot->last_end = SD_MAX(slot->last_end, work->end);

    enum sd_part part = SD_PART_COMPUTE;
    if (work->kind == SD_WORK_KERNEL && count_kernel(reduction, work, number)) {
        part = SD_PART_EXPOSED_COMM;
    } else if (work->kind == SD_WORK_MEMSET) {
        slot->memsets++;
    } else if (work->kind == SD_WORK_COPY) {
        part = SD_PART_COPIES;
        slot->copies++;
        sd_add(&slot->copy_ns, work->end - work->start);
    }
    sd_push(&reduction->intervals,
            (struct sd_busy_interval){work->start, work->end, {number, part}});
    if (part == SD_PART_EXPOSED_COMM || work->call != SD_NO_CALL)
        sd_join_work(&reduction->join, work, number, part == SD_PART_EXPOSED_COMM);
}

static int reduce_work(const struct sd_track *track, const struct sd_names *names,
                       struct sd_profile *profile, struct sd_error *err)
{
    struct reduction reduction = {names, profile, .join = {track, names}};
    reduction.known = sd_alloc(sd_names_count(names), sizeof *reduction.known);
    sd_reserve(&reduction.intervals, track->work.len + track->calls.len);
    uint32_t slot = SD_NO_STEP_SLOT;
    SD_EACH (work, &track->work) {
        /* The GPU lags the host, so a start stands in only for a launch that was not seen. */
        slot = sd_slot_at(track, work->launched != SD_UNKNOWN ? work->launched : work->start, slot);
        count_work(&reduction, work, slot);
    }
    sd_join_finish(&reduction.join, profile, &reduction.intervals);
    int rc = sd_find_stretches(&reduction.intervals, profile, err);
    free(reduction.known);
    sd_names_free(&reduction.totals);
    sd_vec_free(&reduction.intervals);
    return rc;
}

static void reduce_memory(const struct sd_track *track, struct sd_profile *profile)
{
    uint32_t slot = SD_NO_STEP_SLOT;
    SD_EACH (sample, &track->memory) {
        slot = sd_slot_at(track, sample->at, slot);
        int64_t *peak = &profile->slots.at[slot].peak_bytes[sample->figure];
        if (sample->bytes >= 0)
            *peak = SD_MAX(*peak, sample->bytes);
    }
    SD_EACH (blocks, &track->live)
        sd_push(&profile->live, *blocks);
}

static void place_in_time(struct sd_profile *profile, int64_t clock_zero)
{
    int64_t began = INT64_MAX, ended = SD_UNKNOWN;
    SD_EACH (slot, &profile->slots) {
        if (slot->first_start != SD_UNKNOWN)
            began = SD_MIN(began, slot->first_start);
        ended = SD_MAX(ended, slot->last_end);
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

int sd_reduce_track(const struct sd_source *source, struct sd_track *track, sd_profiles *profiles,
                    struct sd_error *err)
{
    struct sd_profile *profile = sd_append(profiles);
    profile->identity = track->identity;
    track->identity.process = NULL;
    profile->memory_limit = track->memory_limit;
    profile->lost = track->lost;
    add_slots(track, profile);
    reduce_memory(track, profile);
    int rc = reduce_work(track, &source->names, profile, err);
    place_in_time(profile, source->clock_zero);
    sd_track_free(track);
    return rc;
}

int sd_reduce_source(struct sd_source *source, struct sd_error *err)
{
    SD_EACH (track, &source->tracks)
        if (sd_reduce_track(source, track, &source->profiles, err) < 0)
            return -1;
    return 0;
}
