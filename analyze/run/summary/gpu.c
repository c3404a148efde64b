#include <math.h>

#include "analyze/run/summary/sections.h"

static void add_parts(const struct sd_coverage *coverage, const struct sd_profile *profile,
                      struct sd_gpu_totals *gpu)
{
    const struct sd_activity *member = profile->activities.at;
    SD_EACH (bucket, &profile->buckets) {
        uint32_t part = SD_PART_IDLE;
        for (uint32_t i = 0; i < bucket->members; i++, member++)
            if (member->part < part && sd_covers(coverage, profile, member->step))
                part = member->part;
        if (part != SD_PART_IDLE) {
            /* Work of no step may run between the steps, and that time is not a gap. */
            if (bucket->members == 1 && member[-1].step == SD_NO_STEP)
                sd_add(&gpu->step_gap_ns, -bucket->ns);
            sd_add(&gpu->part_ns[part], bucket->ns);
            sd_add(&gpu->busy_ns, bucket->ns);
        }
    }
}

static void add_spans(const struct sd_coverage *coverage, const struct sd_profile *profile,
                      struct sd_gpu_totals *gpu)
{
    int64_t counted_until = 0;
    struct sd_span span;
    for (struct sd_step_walk walk = {profile}; sd_next_span(coverage, &walk, &span);) {
        sd_add(&gpu->span_ns,
               SD_MAX(span.times.end, counted_until) - SD_MAX(span.times.begin, counted_until));
        counted_until = SD_MAX(span.times.end, counted_until);
    }
}

/* Adds the times from the end of one covered step's work to the start of the next one's. */
static void add_step_gaps(const struct sd_coverage *coverage, const struct sd_profile *profile,
                          struct sd_gpu_totals *gpu)
{
    int64_t end = SD_UNKNOWN;
    for (struct sd_step_walk walk = {profile}; sd_next_step(&walk);) {
        if (!sd_is_step(walk.step) || !walk.has_work || !sd_covers(coverage, profile, walk.index)) {
            end = SD_UNKNOWN;
            continue;
        }
        if (end != SD_UNKNOWN) {
            gpu->step_gaps++;
            sd_add(&gpu->step_gap_ns, SD_MAX(walk.totals->first_start - end, 0));
        }
        end = SD_MAX(end, walk.totals->last_end);
    }
}

/* Returns the steps that it added. */
static int64_t add_steps(const struct sd_coverage *coverage, const struct sd_profile *profile,
                         struct sd_gpu_totals *gpu, struct sd_names *numbers)
{
    int64_t steps = 0;
    for (struct sd_step_walk walk = {profile}; sd_next_step(&walk);) {
        if (!sd_covers(coverage, profile, walk.index) || !walk.is_traced)
            continue;
        if (walk.totals) {
            sd_add(&gpu->copies, walk.totals->copies);
            sd_add(&gpu->copy_ns, walk.totals->copy_ns);
            sd_add(&gpu->memsets, walk.totals->memsets);
        }
        gpu->incomplete |= walk.step->incomplete;
        if (!sd_is_step(walk.step))
            continue;
        int64_t number = walk.step->number;
        bool is_first = sd_names_count(numbers) == 0;
        gpu->first_step = is_first ? number : SD_MIN(gpu->first_step, number);
        gpu->last_step = is_first ? number : SD_MAX(gpu->last_step, number);
        sd_names_add(numbers, &number, sizeof number);
        steps++;
    }
    return steps;
}

static void add_rank(const struct sd_coverage *coverage, const struct sd_rank *rank,
                     struct sd_gpu_totals *gpu, struct sd_names *numbers)
{
    int64_t steps = 0;
    for (size_t i = rank->first; i < rank->first + rank->count; i++) {
        const struct sd_profile *profile = &coverage->run->profiles.at[i];
        steps += add_steps(coverage, profile, gpu, numbers);
        add_parts(coverage, profile, gpu);
        add_spans(coverage, profile, gpu);
        add_step_gaps(coverage, profile, gpu);
        gpu->incomplete |= profile->lost > 0;
    }
    gpu->ranks++;
    gpu->rank_steps += steps;
}

/* Lists what a rank added to the totals. */
static void list_rank(const struct sd_run *run, const struct sd_rank *rank,
                      const struct sd_gpu_totals *before, struct sd_summary *summary)
{
    const struct sd_gpu_totals *gpu = &summary->gpu;
    struct sd_rank_totals own = {rank->number, sd_strdup(run->profiles.at[rank->first].host),
                                 gpu->rank_steps - before->rank_steps};
    for (enum sd_part part = 0; part < SD_PART_IDLE; part++)
        own.part_ns[part] = gpu->part_ns[part] - before->part_ns[part];
    own.part_ns[SD_PART_IDLE] =
        SD_MAX(gpu->span_ns - before->span_ns - (gpu->busy_ns - before->busy_ns), 0);
    sd_telemetry_figures(&(struct sd_telemetry){0}, NAN, own.telemetry);
    sd_push(&summary->ranks, own);
}

void sd_sum_gpu(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    struct sd_gpu_totals *gpu = &summary->gpu;
    struct sd_names numbers = {0};
    SD_EACH (rank, &coverage->run->ranks) {
        if (!rank->has_work)
            continue;
        struct sd_gpu_totals before = *gpu;
        add_rank(coverage, rank, gpu, &numbers);
        list_rank(coverage->run, rank, &before, summary);
    }
    gpu->steps = (int64_t)sd_names_count(&numbers);
    sd_names_free(&numbers);
    if (!gpu->steps)
        gpu->rank_steps = gpu->ranks;
    gpu->span_ns = SD_MAX(gpu->span_ns, gpu->busy_ns);
    gpu->part_ns[SD_PART_IDLE] = gpu->span_ns - gpu->busy_ns;
    gpu->step_gap_ns = SD_MIN(SD_MAX(gpu->step_gap_ns, 0), gpu->part_ns[SD_PART_IDLE]);
}
