/*
 * A comparison of few runs estimates its noise poorly. This file improves the estimate with the
 * runs of the other arms, and with a prior from --noise or --history.
 */
#include "analyze/stats/noise.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>

#include "analyze/compare/verdict/judging.h"

/* The levels at which runs contradict a prior, and at which an arm is too noisy for the pool. */
static const double PRIOR_ALPHA = 0.05, POOL_ALPHA = 0.005;
/* Lone runs that scatter this many times as widely as a prior says also contradict it. */
static const double MOST_SCATTER = 3;

enum {
    /* With fewer runs, the arms' true effects would be mistaken for noise. */
    FEWEST_RUNS_FOR_FLOOR = 8
};

typedef SD_VEC(struct sd_comparison *) comparisons;

/* The comparisons of one metric. */
struct family {
    struct sd_verdict *verdict;
    const struct sd_metric *metric;
    comparisons lone, pooled, others;
};

static struct sd_noise own_noise(const struct sd_comparison *comparison)
{
    const struct sd_contrast *contrast = &comparison->contrast;
    double weight = contrast->sides[SD_CONTROL].weight + contrast->sides[SD_TREATED].weight;
    if (isnan(contrast->error))
        return (struct sd_noise){0};
    return (struct sd_noise){contrast->error * contrast->error / weight, contrast->df};
}

static void add_logarithms(const sd_run_scores *scores, sd_reals *values)
{
    SD_EACH (score, scores)
        if (!score->set_aside)
            sd_push(values, log(score->measurement->value));
}

/* Returns the controls' variance. The fit of a rerun arm is paired and lacks it, so it is
 * recomputed. */
static struct sd_noise noise_of_controls(const struct sd_comparison *comparison)
{
    const struct sd_contrast *contrast = &comparison->contrast;
    if (contrast->runs[SD_TREATED] == 1)
        return isnan(contrast->error) ? (struct sd_noise){0}
                                      : (struct sd_noise){contrast->control_variance, contrast->df};
    sd_reals values = {0};
    add_logarithms(&comparison->scores[SD_CONTROL], &values);
    struct sd_noise noise = {0, (double)values.len - 1};
    if (values.len > 1)
        noise.variance = gsl_stats_variance(values.at, 1, values.len);
    sd_vec_free(&values);
    return noise;
}

static struct sd_noise prior_of(const struct family *family)
{
    return (struct sd_noise){pow(family->metric->prior.deviation, 2), family->metric->prior.df};
}

static void drop_prior(const struct family *family, double variance)
{
    struct sd_verdict *verdict = family->verdict;
    const char *cell = family->metric->cell;
    if (!sd_warned(&verdict->warnings, SD_WARN_PRIOR_DROPPED))
        sd_warn(&verdict->warnings, SD_WARN_PRIOR_DROPPED,
                "%s puts the noise between runs at %.2g%%, but it is %.2g%% here%s%s, so these "
                "runs are judged without that figure",
                verdict->measured->history_runs ? "--history" : "--noise",
                100 * family->metric->prior.deviation, 100 * sqrt(variance), cell ? " at " : "",
                cell ? cell : "");
}

/* Blends in the prior, if there is one that the runs do not contradict. Returns whether it did. */
static bool add_prior(const struct family *family, struct sd_noise *noise)
{
    struct sd_noise prior = prior_of(family);
    if (!(prior.df > 0))
        return false;
    if (sd_noise_exceeds(*noise, prior, PRIOR_ALPHA)) {
        drop_prior(family, noise->variance);
        return false;
    }
    *noise = sd_blend_noise(*noise, prior);
    return true;
}

/* Gives a comparison the shared estimate of the noise, unless its own estimate is larger. */
static void lend(const struct family *family, struct sd_comparison *comparison,
                 struct sd_noise noise, size_t sharers, bool has_prior)
{
    struct sd_contrast *contrast = &comparison->contrast;
    bool is_repeated = contrast->runs[SD_TREATED] > 1;
    if (is_repeated)
        noise.variance = fmax(noise.variance, own_noise(comparison).variance);
    sd_set_noise(contrast, noise.variance, noise.df);
    contrast->sharers = sharers;
    contrast->is_guarded = is_repeated || has_prior;
    contrast->prior_df = has_prior ? family->metric->prior.df : 0;
    if (has_prior)
        family->verdict->prior_pct =
            fmax(family->verdict->prior_pct, 100 * family->metric->prior.deviation);
}

/* The variance of the controls and the lone runs together, which a few true effects hardly raise.
 */
static double scatter_of_lone_runs(const struct family *family)
{
    sd_reals values = {0};
    add_logarithms(&family->lone.at[0]->scores[SD_CONTROL], &values);
    SD_EACH (comparison, &family->lone)
        add_logarithms(&(*comparison)->scores[SD_TREATED], &values);
    double median = sd_median(&values);
    SD_EACH (value, &values)
        *value -= median;
    double deviation = values.len >= FEWEST_RUNS_FOR_FLOOR ? sd_pseudo_error(&values) : 0;
    sd_vec_free(&values);
    return deviation * deviation;
}

static bool is_same_noise(struct sd_noise a, struct sd_noise b)
{
    return fabs(a.df - b.df) < 1e-6 && fabs(a.variance - b.variance) <= 1e-6 * a.variance;
}

static void share_among_lone(const struct family *family)
{
    struct sd_noise usual = noise_of_controls(family->lone.at[0]), prior = prior_of(family);
    size_t sharers = 0;
    SD_EACH (comparison, &family->lone)
        sharers += is_same_noise(usual, noise_of_controls(*comparison));
    double scatter = prior.df > 0 ? scatter_of_lone_runs(family) : 0;
    bool is_contradicted = usual.df > 0 && scatter > pow(MOST_SCATTER, 2) * prior.variance;
    if (is_contradicted)
        drop_prior(family, scatter);
    SD_EACH (at, &family->lone) {
        struct sd_comparison *comparison = *at;
        struct sd_noise noise = noise_of_controls(comparison);
        size_t count = is_same_noise(usual, noise) ? sharers : 1;
        bool has_prior = !is_contradicted && add_prior(family, &noise);
        if (has_prior)
            noise.variance = fmax(noise.variance, scatter);
        if (noise.df > 0)
            lend(family, comparison, noise, count, has_prior);
        comparison->contrast.skewed_side = comparison->higher_is_better ? -1 : 1;
    }
}

/* Lists the runs of the pooled arms and of the control, in the waves that hold both. */
static void list_pool(const struct family *family, sd_pooled_runs *runs)
{
    const struct sd_verdict *verdict = family->verdict;
    unsigned *roles = sd_alloc(verdict->measured->blocks + 1, sizeof *roles);
    for (size_t side = 0; side <= family->pooled.len; side++) {
        enum sd_role role = side ? SD_TREATED : SD_CONTROL;
        SD_EACH (score, &family->pooled.at[side ? side - 1 : 0]->scores[role]) {
            if (score->set_aside)
                continue;
            size_t wave = sd_wave_of(verdict, score->run);
            roles[wave] |= 1U << role;
            sd_push(runs, (struct sd_pooled_run){log(score->measurement->value),
                                                 (double)score->run->order, side, wave});
        }
    }
    size_t kept = 0;
    SD_EACH (run, runs)
        if (roles[run->wave] == (1U << SD_ROLES) - 1)
            runs->at[kept++] = *run;
    runs->len = kept;
    free(roles);
}

static struct sd_noise pool(const struct family *family)
{
    bool fits_order = true;
    SD_EACH (comparison, &family->pooled)
        fits_order &= !isnan((*comparison)->contrast.order_effect);
    sd_pooled_runs runs = {0};
    list_pool(family, &runs);
    struct sd_noise noise = sd_pool_noise(&runs, fits_order);
    sd_vec_free(&runs);
    return noise;
}

static int by_own_noise(const void *left, const void *right)
{
    const struct sd_comparison *const *a = left, *const *b = right;
    int order = SD_ORDER(own_noise(*a).variance, own_noise(*b).variance);
    return order ? order : SD_ORDER((*a)->arm, (*b)->arm);
}

/* An arm that is far noisier than the rest would widen all their intervals, so it is tested by
 * itself. */
static void remove_noisy_arms(struct family *family)
{
    sd_sort(&family->pooled, by_own_noise);
    for (size_t spare = (family->pooled.len + 1) / 2; spare > 0; spare--) {
        struct sd_comparison *noisiest = family->pooled.at[--family->pooled.len];
        struct sd_noise rest =
            family->pooled.len > 1 ? pool(family) : own_noise(family->pooled.at[0]);
        if (!sd_noise_exceeds(own_noise(noisiest), rest, POOL_ALPHA)) {
            family->pooled.len++;
            return;
        }
        sd_push(&family->others, noisiest);
    }
}

static void share_among_repeated(struct family *family)
{
    if (family->pooled.len > 1)
        remove_noisy_arms(family);
    struct sd_noise pooled = family->pooled.len > 1 ? pool(family) : (struct sd_noise){0};
    bool has_prior = pooled.df > 0 && add_prior(family, &pooled);
    SD_EACH (comparison, &family->pooled) {
        if (pooled.df > 0)
            lend(family, *comparison, pooled, family->pooled.len, has_prior);
        else
            sd_push(&family->others, *comparison);
    }
    SD_EACH (comparison, &family->others) {
        struct sd_noise noise = own_noise(*comparison);
        if (add_prior(family, &noise))
            lend(family, *comparison, noise, 1, true);
    }
}

/* A sequential design shares nothing between arms, or later waves could change an early result. */
static comparisons *list_for(struct family *family, const struct sd_comparison *comparison)
{
    size_t runs = 0;
    SD_EACH (score, &comparison->scores[SD_TREATED])
        runs += !score->set_aside && !score->run->is_rerun;
    if (family->verdict->design.sequential || comparison->stalls_alone)
        return &family->others;
    if (runs == 1)
        return &family->lone;
    size_t paired = comparison->contrast.runs[SD_TREATED];
    return paired > 1 && runs <= SD_MOST_POOLED_RUNS ? &family->pooled : &family->others;
}

void sd_share_noise(struct sd_verdict *verdict)
{
    const struct sd_measurements *all = verdict->measured;
    struct family *families = sd_alloc(all->metrics.len, sizeof *families);
    for (size_t i = 0; i < all->metrics.len; i++)
        families[i] = (struct family){verdict, &all->metrics.at[i]};
    SD_EACH (comparison, &verdict->comparisons)
        if (comparison->source && !comparison->confounded &&
            !sd_is_ruled_out(&verdict->arms.at[comparison->arm])) {
            comparisons *list =
                list_for(&families[comparison->source - all->metrics.at], comparison);
            sd_push(list, comparison);
        }
    for (struct family *family = families; family < families + all->metrics.len; family++) {
        if (family->lone.len > 0)
            share_among_lone(family);
        share_among_repeated(family);
        sd_vec_free(&family->lone);
        sd_vec_free(&family->pooled);
        sd_vec_free(&family->others);
    }
    free(families);
}

void sd_suggest_design(struct sd_verdict *verdict)
{
    struct sd_outline now = {.steady = verdict->steady, .prior_df = INFINITY};
    sd_reals noises = {0};
    int64_t fewest_runs = INT64_MAX;
    size_t last_arm = SD_CONTROL_ARM;
    SD_EACH (comparison, &verdict->comparisons) {
        if (comparison->result != SD_RESULT_INCONCLUSIVE || isnan(comparison->contrast.pair_sd) ||
            verdict->arms.at[comparison->arm].result != SD_RESULT_INCONCLUSIVE)
            continue;
        now.arms += comparison->arm != last_arm;
        last_arm = comparison->arm;
        now.prior_df = fmin(now.prior_df, comparison->contrast.prior_df);
        fewest_runs = SD_MIN(fewest_runs, comparison->runs);
        sd_push(&noises, 100 * comparison->contrast.pair_sd / M_SQRT2);
    }
    now.risk = (struct sd_risk){verdict->alpha, noises.len};
    if (noises.len > 0 && verdict->rule == SD_RULE_INTERVAL) {
        struct sd_better_design design =
            sd_find_better_design(now, sd_median(&noises), verdict->margin_pct);
        if (design.waves > fewest_runs)
            verdict->better_design = design;
    }
    sd_vec_free(&noises);
    verdict->better_design.suits_in_run =
        !verdict->design.in_run && !verdict->has_cells &&
        sd_verdict_has_result(verdict, 1U << SD_RESULT_INCONCLUSIVE) &&
        sd_setups_suit_in_run(&verdict->measured->setups);
}
