#include "analyze/stats/power.h"

#include <gsl/gsl_cdf.h>
#include <math.h>

#include "analyze/stats/screening.h"

/* A gain that is worth finding, in margins. */
static const double PLAUSIBLE_GAIN = 2;
/* A screen keeps an effect beyond one standard error. A true effect of this many is kept nine times
 * in ten. */
static const double SCREENED_ERRORS = 2.3;

enum {
    MOST_WAVES = 1000
};

double sd_outline_detects(struct sd_outline outline)
{
    double runs = (double)outline.runs_an_arm, controls = (double)outline.waves;
    bool is_lone = outline.runs_an_arm == 1;
    bool is_pooled = !is_lone && outline.arms > 1 && !outline.risk.sequential &&
                     outline.runs_an_arm <= SD_MOST_POOLED_RUNS;
    double pooled_df = (double)outline.arms * (runs - 1);
    /* From four waves on, a paired test spends a degree of freedom on the order of the runs. */
    double own_df = outline.steady ? sd_df_cap(runs) : runs - 1 - (runs >= 4);
    struct sd_contrast contrast = {
        .error = sqrt(1 / runs + 1 / (outline.steady ? controls : runs)),
        .df = outline.prior_df + (is_lone     ? controls - 1
                                  : is_pooled ? pooled_df
                                              : own_df),
        .look = (size_t)outline.runs_an_arm,
        .sharers = is_lone || is_pooled ? (size_t)outline.arms : 1,
        .is_guarded = is_pooled || outline.prior_df > 0,
    };
    return contrast.df >= 1 ? sd_infer(&contrast, outline.risk).detectable : NAN;
}

/* Returns 0 if no number of waves will do. `goal` is in standard deviations between runs. */
static int64_t fewest_waves(struct sd_outline outline, double goal)
{
    for (int64_t waves = 1; waves <= MOST_WAVES; waves += 1 + waves / 25) {
        outline.waves = outline.runs_an_arm = waves;
        if (sd_outline_detects(outline) <= goal)
            return waves;
    }
    return 0;
}

struct sd_better_design sd_find_better_design(struct sd_outline now, double noise_pct,
                                              double margin_pct)
{
    struct sd_better_design design = {PLAUSIBLE_GAIN * margin_pct, noise_pct, now.arms};
    double goal = design.gain_pct / noise_pct;
    now.risk.sequential = false;
    design.waves = fewest_waves(now, goal);
    design.runs = design.waves * (now.arms + 1);

    int64_t rows = (int64_t)sd_screen_rows((size_t)now.arms);
    now.risk.tests = SD_MAX(now.risk.tests / (size_t)now.arms, 1);
    now.arms = 1;
    int64_t waves = fewest_waves(now, goal);
    bool keeps_gain = rows > 0 && SCREENED_ERRORS * 2 / sqrt((double)rows) <= goal;
    waves = waves ? SD_MAX(waves, SD_CONFIRMING_WAVES) : 0;
    if (keeps_gain && waves && rows + 2 * waves < design.runs) {
        design.screen_runs = rows + 2 * waves;
        design.confirming_waves = waves;
    }
    return design;
}

double sd_noise_allowance(double df)
{
    return sqrt(df / gsl_cdf_chisq_Pinv(0.2, df));
}
