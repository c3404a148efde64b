/* Counts in an arm and in the control, as rates. */
#include "analyze/stats/rates.h"

#include <math.h>

#include "analyze/compare/verdict/judging.h"

static bool is_timed(const struct sd_measurements *all, size_t arm)
{
    SD_EACH (run, &all->arms.at[arm].usable)
        if (!(all->runs.at[*run].hours > 0))
            return false;
    return true;
}

static struct sd_rate rate_of(const struct sd_verdict *verdict, const struct sd_metric *metric,
                              size_t arm)
{
    const struct sd_measurements *all = verdict->measured;
    bool timed = is_timed(all, SD_CONTROL_ARM) && is_timed(all, arm);
    sd_event_tallies tallies = {0};
    double lines[SD_ROLES] = {0}, exposures[SD_ROLES] = {0};
    for (int role = 0; role < SD_ROLES; role++) {
        size_t side = role == SD_CONTROL ? SD_CONTROL_ARM : arm, next = 0;
        struct sd_arm_measurements counts = sd_measurements_of(metric, side);
        SD_EACH (run, &all->arms.at[side].usable) {
            bool has_count = next < counts.len && counts.at[next].run == *run;
            struct sd_measurement count =
                has_count ? counts.at[next++] : (struct sd_measurement){0};
            double exposure = timed ? all->runs.at[*run].hours : 1;
            sd_push(&tallies, (struct sd_event_tally){(enum sd_role)role, count.events, exposure});
            lines[role] += count.value;
            exposures[role] += exposure;
        }
    }
    bool none = lines[SD_CONTROL] + lines[SD_TREATED] == 0;
    struct sd_rate rate = {
        .text = metric->name,
        .is_error = metric->use == SD_USE_TESTED,
        .count = (int64_t)lines[SD_TREATED],
        .control_count = (int64_t)lines[SD_CONTROL],
        .per_hour = timed,
        .exposure = exposures[SD_TREATED],
        .control_exposure = exposures[SD_CONTROL],
        .rate = lines[SD_TREATED] / exposures[SD_TREATED],
        .control_rate = lines[SD_CONTROL] / exposures[SD_CONTROL],
        .result = none ? SD_RESULT_SAME : SD_RESULT_INCONCLUSIVE,
        .p_value = none ? NAN : sd_rates_p_value(&tallies),
        .missed_rate = none ? sd_missed_rate(exposures[SD_TREATED], verdict->alpha) : NAN,
    };
    sd_vec_free(&tallies);
    return rate;
}

void sd_compare_rates(const struct sd_verdict *verdict, struct sd_arm *arm)
{
    SD_EACH (metric, &verdict->measured->metrics)
        if (metric->is_count && arm->runs > 0 &&
            (sd_measurements_of(metric, SD_CONTROL_ARM).len ||
             sd_measurements_of(metric, arm->number).len))
            sd_push(&arm->rates, rate_of(verdict, metric, arm->number));
}
