#include "analyze/compare/diff/clocks.h"

#include <math.h>

/* Clocks move in steps of 15 MHz, under 1% of a busy GPU's, so a single step is not reported. */
static const double NOTABLE_PCT = 1;
/* Under its power cap a GPU's clock wanders widely. Medians in this ratio differ all the same. */
static const double BEYOND_WANDERING = 1.1;

/* Over the runs of a side that have the figure. All are NAN if none has. */
struct extent {
    double low, mean, high;
};

static struct extent extent_of(struct sd_side side, enum sd_telemetry_figure figure)
{
    struct extent extent = {NAN, NAN, NAN};
    double sum = 0, runs = 0;
    for (size_t i = 0; i < side.count; i++) {
        double value = side.runs[i]->telemetry[figure];
        if (isnan(value))
            continue;
        sum += value;
        runs++;
        extent = (struct extent){fmin(extent.low, value), sum / runs, fmax(extent.high, value)};
    }
    return extent;
}

/* Whether the usual clocks of every run of one side lie below those of every run of the other. */
static bool is_slower(struct sd_side side, struct sd_side other)
{
    double highest = NAN, lowest = NAN;
    for (size_t i = 0; i < side.count; i++)
        highest = fmax(highest, side.runs[i]->clock_range_mhz[1]);
    for (size_t i = 0; i < other.count; i++)
        lowest = fmin(lowest, other.runs[i]->clock_range_mhz[0]);
    return highest < lowest;
}

/* A process that every run has is likely one of the job's own that does no GPU work. */
static void warn_of_sharing(struct sd_side base, struct sd_side new, sd_warnings *warnings)
{
    struct extent before = extent_of(base, SD_OTHER_PROCESSES),
                  after = extent_of(new, SD_OTHER_PROCESSES);
    double fewest = fmin(before.low, after.low);
    const struct sd_summary *shared = NULL;
    for (size_t i = 0; i < base.count + new.count; i++) {
        const struct sd_summary *run = i < base.count ? base.runs[i] : new.runs[i - base.count];
        if (run->telemetry[SD_OTHER_PROCESSES] > fewest)
            shared = run;
    }
    if (shared)
        sd_warn(warnings, SD_WARN_SHARED_GPU,
                "another process was on the GPU during %s; if it ran any work, it slowed that run, "
                "so repeat the run on a GPU of its own",
                shared->path);
}

void sd_diff_clocks(struct sd_side base, struct sd_side new, struct sd_diff *diff)
{
    for (enum sd_telemetry_figure figure = 0; figure < SD_TELEMETRY_FIGURES; figure++)
        diff->telemetry[figure] =
            (struct sd_pair){extent_of(base, figure).mean, extent_of(new, figure).mean};
    warn_of_sharing(base, new, &diff->warnings);
    struct extent before = extent_of(base, SD_SM_MHZ), after = extent_of(new, SD_SM_MHZ);
    bool are_apart = is_slower(base, new) || is_slower(new, base) ||
                     BEYOND_WANDERING * fmin(before.high, after.high) < fmax(before.low, after.low);
    if (are_apart && fabs(sd_change_pct(diff->telemetry[SD_SM_MHZ])) >= NOTABLE_PCT)
        sd_warn(
            &diff->warnings, SD_WARN_DIFFERENT_CLOCKS,
            "the SM clock went from %.0f MHz to %.0f MHz; unless the change itself caused that, "
            "by drawing more or less power, the machine affected the comparison",
            before.mean, after.mean);
}
