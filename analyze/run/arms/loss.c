/*
 * One number for a run's loss: its geometric mean over the later half of the steps that an arm's
 * runs and the control's all have. The loss falls as training goes on, so other steps would not
 * compare.
 */
#include <math.h>

#include "analyze/run/arms/arms.h"

enum {
    STEPS_FOR_A_TEST = 10
};

struct curve {
    size_t run;
    const struct sd_step_stats *steps;
    double batch; /* what one step advances by */
    /* Over the steps that were last intersected. */
    double sum, positives, log_sum;
};

typedef SD_VEC(struct curve) curves;
typedef SD_VEC(int64_t) positions;

/* Where the batches differ, equal steps have seen different amounts of data, so count the data. */
static void weigh_steps(curves *list)
{
    bool tokens = true, samples = true, differ = false;
    SD_EACH (curve, list) {
        tokens &= curve->steps->batch_tokens > 0;
        samples &= curve->steps->batch_size > 0;
    }
    double least = INFINITY;
    SD_EACH (curve, list) {
        curve->batch = tokens ? curve->steps->batch_tokens : samples ? curve->steps->batch_size : 1;
        least = fmin(least, curve->batch);
    }
    SD_EACH (curve, list)
        differ |= curve->batch > 1.05 * least;
    SD_EACH (curve, list)
        curve->batch = differ ? curve->batch / least : 1;
}

/* In steps of the smallest batch. */
static int64_t position_of(const struct curve *curve, const struct sd_point *point)
{
    return curve->batch == 1 ? point->step
                             : llround(fmax(-1e18, fmin((double)point->step * curve->batch, 1e18)));
}

/* Keeps the positions that the curve has too, and sums its values there. Both lists rise. */
static void intersect(positions *shared, struct curve *curve)
{
    curve->sum = curve->positives = curve->log_sum = 0;
    size_t kept = 0, next = 0;
    SD_EACH (point, &curve->steps->loss.points) {
        int64_t position = position_of(curve, point);
        while (next < shared->len && shared->at[next] < position)
            next++;
        if (next == shared->len || shared->at[next] != position)
            continue;
        shared->at[kept++] = shared->at[next++];
        curve->sum += point->value;
        curve->positives += point->value > 0;
        curve->log_sum += point->value > 0 ? log(point->value) : 0;
    }
    shared->len = kept;
}

/*
 * Returns how many steps the curves share, and leaves the later half of them in `window`. A curve
 * lacks the steps of the warm-up, which count towards the first half.
 */
static size_t find_window(curves *list, positions *window)
{
    size_t warm_up = SIZE_MAX;
    SD_EACH (curve, list) {
        if (curve == list->at)
            SD_EACH (point, &curve->steps->loss.points)
                sd_push(window, position_of(curve, point));
        intersect(window, curve);
        warm_up = SD_MIN(warm_up, (size_t)curve->steps->left_out);
    }
    size_t scored = window->len;
    if (scored == 0)
        return 0;
    window->len = SD_MIN(scored, (scored + warm_up + 1) / 2);
    memmove(window->at, window->at + scored - window->len, window->len * sizeof *window->at);
    return scored + warm_up;
}

/* A run that died of a NaN has failed, and still shows what its arm does to the loss. */
static void sort_runs(const struct sd_measurements *all, size_t arm, curves *finite,
                      sd_run_numbers *not_finite)
{
    const sd_run_numbers lists[] = {all->arms.at[arm].usable, all->arms.at[arm].failed};
    for (size_t i = 0; i < SD_COUNT(lists); i++) {
        SD_EACH (run, &lists[i]) {
            const struct sd_step_stats *steps = sd_figures_of(&all->runs.at[*run]);
            if (steps->loss.not_finite > 0)
                sd_push(not_finite, *run);
            else if (steps->loss.points.len > 0 && !all->runs.at[*run].failure)
                sd_push(finite, (struct curve){*run, steps});
        }
    }
}

/* A batch with nothing to learn from has a loss of 0 now and then. Other losses have no logarithm.
 */
static bool is_positive(const struct curve *curve, const positions *window)
{
    return curve->positives >= 0.9 * (double)window->len;
}

static struct sd_guard default_guard(const struct sd_measurements *all, const curves *finite,
                                     const positions *window, size_t shared)
{
    /* A table gives one loss for each run, which is all there is to test. */
    bool is_testable =
        shared >= STEPS_FOR_A_TEST || !all->runs.at[all->arms.at->usable.at[0]].summary;
    SD_EACH (curve, finite)
        is_testable &= all->runs.at[curve->run].arm != SD_CONTROL_ARM || is_positive(curve, window);
    const struct sd_metric *score = all->metrics.len > 0 ? all->metrics.at : NULL;
    bool is_scored = score && score->use == SD_USE_TESTED &&
                     sd_meaning_of(sd_slice_of(score->name)).role == SD_VALUE_LOSS;
    return (struct sd_guard){SD_GUARD_LOSS,
                             is_testable && !is_scored ? SD_LOSS_TOLERANCE_PCT : INFINITY};
}

static double mean_of(const struct curve *curve, const positions *window)
{
    if (window->len == 0)
        return sd_last(&curve->steps->loss.points)->value;
    return is_positive(curve, window) ? exp(curve->log_sum / curve->positives)
                                      : curve->sum / (double)window->len;
}

static void measure_arm(struct sd_measurements *all, size_t arm, const struct sd_guard *asked)
{
    curves finite = {0};
    sd_run_numbers not_finite = {0};
    positions window = {0};
    sort_runs(all, SD_CONTROL_ARM, &finite, &not_finite);
    sort_runs(all, arm, &finite, &not_finite);
    weigh_steps(&finite);
    size_t shared = find_window(&finite, &window);
    SD_EACH (curve, &finite)
        intersect(&window, curve);
    struct sd_metric like = {"loss", NULL, "", SD_LOWER_IS_BETTER, SD_USE_GUARD};
    like.guard = asked ? *asked : default_guard(all, &finite, &window, shared);
    like.guard.only_arm = arm;
    struct sd_metric *metric = finite.len + not_finite.len > 0 ? sd_add_metric(all, like) : NULL;
    SD_EACH (run, &not_finite)
        sd_add_measurement(metric, (struct sd_measurement){all->runs.at[*run].arm, *run, NAN});
    SD_EACH (curve, &finite) {
        size_t its_arm = all->runs.at[curve->run].arm;
        /* With no step in common the arm has no loss to compare, though the control has one. */
        if (shared > 0 || its_arm == SD_CONTROL_ARM)
            sd_add_measurement(
                metric, (struct sd_measurement){its_arm, curve->run, mean_of(curve, &window)});
    }
    sd_vec_free(&finite);
    sd_vec_free(&not_finite);
    sd_vec_free(&window);
}

void sd_measure_loss(struct sd_measurements *all, const struct sd_guard *asked)
{
    for (size_t arm = SD_CONTROL_ARM + 1; arm < all->arms.len; arm++)
        measure_arm(all, arm, asked);
}
