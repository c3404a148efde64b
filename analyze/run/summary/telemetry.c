/* The clocks, throttling, energy and other users of a run's GPUs, over its scored steps. */
#include <math.h>

#include "analyze/run/summary/sections.h"

static bool is_scored(const struct sd_step_stats *scored, const struct sd_profile *profile,
                      int64_t index)
{
    const struct sd_step *step = &profile->steps->at[index];
    return index == SD_NO_STEP || !scored->count ||
           (step->number >= scored->first && step->number <= scored->last && !step->is_disturbed);
}

static double real(int64_t value)
{
    return value == SD_UNKNOWN ? NAN : (double)value;
}

/* The processes on one GPU: the most that NVML listed, and those that the run has recordings of. */
struct users {
    int64_t listed, recorded;
};

struct gpus {
    struct sd_names ids;
    SD_VEC(struct users) users;
};

static void add_profile(const struct sd_step_stats *scored, const struct sd_profile *profile,
                        struct sd_telemetry *telemetry, struct gpus *gpus)
{
    int64_t id = 0, listed = SD_UNKNOWN;
    SD_EACH_ROW (cursor, &profile->samples) {
        const int64_t *values = cursor.row + SD_SAMPLE_VALUES;
        id = cursor.row[SD_SAMPLE_GPU];
        if (!is_scored(scored, profile, cursor.row[SD_SAMPLE_STEP]))
            continue;
        struct sd_gpu_sample sample = {real(values[SD_READING_SM_MHZ]), NAN, NAN};
        if (is_scored(scored, profile, cursor.row[SD_SAMPLE_PREVIOUS_STEP])) {
            sample.watts = real(values[SD_READING_WATTS]);
            sample.throttled_share = real(values[SD_READING_THROTTLED]) / 1000;
        }
        sd_telemetry_add(telemetry, sample);
        listed = SD_MAX(listed, values[SD_READING_PROCESSES]);
    }
    if (!id)
        return;
    uint32_t gpu = sd_names_add(&gpus->ids, &id, sizeof id);
    if (gpu == gpus->users.len)
        sd_push(&gpus->users, (struct users){SD_UNKNOWN});
    struct users *users = &gpus->users.at[gpu];
    *users = (struct users){SD_MAX(users->listed, listed), users->recorded + 1};
}

static double most_other_processes(const struct gpus *gpus)
{
    double most = NAN;
    SD_EACH (users, &gpus->users)
        if (users->listed != SD_UNKNOWN)
            most = fmax(most, (double)SD_MAX(users->listed - users->recorded, 0));
    return most;
}

/* The recordings' own samples are used if there are any, since they know the scored steps. */
void sd_sum_telemetry(const struct sd_run *run, struct sd_summary *summary)
{
    const struct sd_step_stats *steps = &summary->steps;
    double step_seconds = steps->count && sd_same(steps->unit, "s") ? steps->mean : NAN;
    struct sd_telemetry all = {0};
    struct gpus gpus = {0};
    struct sd_rank_totals *totals = summary->ranks.at;
    SD_EACH (rank, &run->ranks) {
        struct sd_telemetry own = {0};
        for (size_t i = rank->first; i < rank->first + rank->count; i++)
            add_profile(steps, &run->profiles.at[i], &own, &gpus);
        if (rank->has_work)
            sd_telemetry_figures(&own, step_seconds, totals++->telemetry);
        sd_telemetry_merge(&all, &own);
        sd_vec_free(&own.samples_at_mhz);
    }
    bool has_own = all.samples_at_mhz.len || all.power_samples;
    const struct sd_telemetry *used = has_own ? &all : &run->log.telemetry;
    sd_telemetry_figures(used, step_seconds, summary->telemetry);
    sd_telemetry_clock_range(used, summary->clock_range_mhz);
    summary->telemetry[SD_OTHER_PROCESSES] = most_other_processes(&gpus);
    sd_vec_free(&all.samples_at_mhz);
    sd_names_free(&gpus.ids);
    sd_vec_free(&gpus.users);
}
