/* Lines of one kind in the runs' logs, as metrics. */
#include "analyze/run/arms/arms.h"

/* Runs this long are treated as soak tests, even if their logs show no sign of NCCL. */
static const double SOAK_HOURS = 2;

static void add_count(struct sd_measurements *all, size_t run, const struct sd_count *count)
{
    struct sd_metric like = {.name = count->text,
                             .unit = "",
                             .better = SD_LOWER_IS_BETTER,
                             .use = count->is_error ? SD_USE_TESTED : SD_USE_SHOWN,
                             .is_count = true};
    sd_add_measurement(sd_add_metric(all, like),
                       (struct sd_measurement){all->runs.at[run].arm, run, (double)count->count,
                                               .events = (double)count->events});
}

/* A soak without a single error has a result too: a count of none. */
static void add_absent_errors(struct sd_measurements *all, const struct sd_measured_arm *arm)
{
    bool timed = true, long_enough = true, with_nccl_lines = true, has_errors = false;
    const struct sd_measured_arm *sides[] = {&all->arms.at[SD_CONTROL_ARM], arm};
    for (size_t i = 0; i < SD_COUNT(sides); i++) {
        SD_EACH (run, &sides[i]->usable) {
            const struct sd_log *log = &all->runs.at[*run].summary->log;
            timed &= log->hours > 0;
            long_enough &= log->hours >= SOAK_HOURS;
            with_nccl_lines &= log->has_nccl_lines;
            SD_EACH (count, &log->counts)
                has_errors |= count->is_error;
        }
    }
    bool is_soak = long_enough || (with_nccl_lines && timed);
    if (is_soak && !has_errors)
        add_count(all, arm->usable.at[0], &(struct sd_count){"NCCL errors", .is_error = true});
    if ((is_soak || has_errors) && !with_nccl_lines)
        sd_warn(&all->warnings, SD_WARN_ERRORS_UNLOGGED,
                "some logs have no line from NCCL, so their lack of errors may mean only that "
                "logging was off; set NCCL_DEBUG=WARN for every run");
}

void sd_measure_counts(struct sd_measurements *all)
{
    SD_EACH (arm, &all->arms) {
        SD_EACH (run, &arm->usable) {
            const struct sd_log *log = &all->runs.at[*run].summary->log;
            all->runs.at[*run].hours = log->hours;
            SD_EACH (count, &log->counts)
                add_count(all, *run, count);
        }
    }
    for (size_t arm = SD_CONTROL_ARM + 1; arm < all->arms.len; arm++)
        if (all->arms.at[arm].usable.len > 0)
            add_absent_errors(all, &all->arms.at[arm]);
}
