/*
 * What --noise and --history say of the noise. What is learned from a history is kept as JSON, so
 * that a sweep can store it and be judged alike after the history has grown or gone.
 */
#include <math.h>

#include "analyze/compare/diff/comparable.h"
#include "analyze/experiment/history.h"
#include "analyze/stats/noise.h"
#include "formats/store/stored.h"

/* A history is of another job if the control is this far from its latest runs, and far beyond its
 * noise. */
static const double MOST_LEVEL_GAP = 0.1, LEVEL_DEVIATIONS = 6;

enum {
    FEWEST_RUNS = 6,
    LATEST_RUNS = 5,
};

static const char *const job_facts[] = {SD_FACT_GPU, SD_FACT_WORLD_SIZE, SD_FACT_BENCHMARK,
                                        SD_FACT_MODEL};

static bool is_tested(const struct sd_metric *metric)
{
    return metric->use == SD_USE_TESTED && !metric->is_count;
}

static const char *latest_fact(const struct sd_measurements *all, const char *name)
{
    const struct sd_summary *run = all->runs.at[*sd_last(&all->arms.at->usable)].summary;
    return run ? sd_fact(&run->facts, name) : NULL;
}

static double latest_level(const struct sd_metric *metric)
{
    struct sd_arm_measurements runs = sd_measurements_of(metric, SD_CONTROL_ARM);
    sd_reals latest = {0};
    for (size_t i = runs.len - SD_MIN(runs.len, LATEST_RUNS); i < runs.len; i++)
        sd_push(&latest, runs.at[i].value);
    double level = sd_median(&latest);
    sd_vec_free(&latest);
    return level;
}

static void describe_metric(const struct sd_metric *metric, cJSON *item)
{
    sd_reals series = {0};
    double rounding = 1e-7;
    SD_EACH (measurement, &metric->measurements) {
        sd_push(&series, log(measurement->value));
        rounding = fmax(rounding, measurement->rounding / measurement->value);
    }
    struct sd_noise noise = sd_noise_of_series(&series);
    sd_vec_free(&series);
    sd_put_string(item, "name", metric->name);
    sd_put_string(item, "cell", metric->cell);
    sd_put_string(item, "unit", metric->unit);
    cJSON_AddNumberToObject(item, "level", latest_level(metric));
    cJSON_AddNumberToObject(item, "deviation",
                            sqrt(fmax(noise.variance, rounding * rounding / 12)));
    cJSON_AddNumberToObject(item, "df", noise.df);
}

static int describe_history(const struct sd_measurements *all, cJSON *history, struct sd_error *err)
{
    size_t most_runs = 0;
    cJSON *metrics = cJSON_AddArrayToObject(history, "metrics");
    SD_EACH (metric, &all->metrics) {
        if (!is_tested(metric))
            continue;
        most_runs = SD_MAX(most_runs, metric->measurements.len);
        if (metric->measurements.len >= FEWEST_RUNS)
            describe_metric(metric, sd_put_item(metrics));
    }
    if (most_runs < FEWEST_RUNS)
        return sd_fail(err,
                       "it has %zu scored run%s of the control, too few to learn the noise from; "
                       "give at least %d, or state the noise with --noise",
                       most_runs, sd_plural((long long)most_runs), FEWEST_RUNS);
    cJSON_AddNumberToObject(history, "runs", (double)most_runs);
    for (size_t i = 0; i < SD_COUNT(job_facts); i++)
        sd_put_string(history, job_facts[i], latest_fact(all, job_facts[i]));
    return 0;
}

int sd_learn_noise(struct sd_criteria *criteria, struct sd_error *err)
{
    if (!criteria->history_path)
        return 0;
    if (criteria->noise_pct > 0)
        return sd_fail(err, "--noise and --history both give the noise; choose one");
    struct sd_measurements all;
    int rc = sd_read_history(criteria->history_path, criteria, &all, err);
    if (rc == 0 && describe_history(&all, criteria->history = cJSON_CreateObject(), err) < 0)
        rc = sd_fail_within(err, "%s", criteria->history_path);
    sd_measurements_free(&all);
    return rc < 0 ? sd_fail_within(err, "--history") : 0;
}

static struct sd_prior prior_in(const cJSON *item)
{
    struct sd_prior prior = {sd_get_number(item, "deviation"), sd_get_number(item, "df")};
    bool is_sound = prior.deviation > 0 && prior.deviation < 1e3 && prior.df >= 1 && prior.df < 1e3;
    return is_sound ? prior : (struct sd_prior){0};
}

/* Finds the metric that a history's entry describes. A table may name it differently, and gives
 * rates no unit. */
static struct sd_metric *metric_like(const cJSON *item, const struct sd_measurements *all)
{
    const char *name = sd_get_string(item, "name"), *unit = sd_get_string(item, "unit");
    struct sd_metric like = {name, sd_get_string(item, "cell"), unit};
    if (!name || !unit || !all->metrics.len)
        return NULL;
    struct sd_metric *metric = like.cell ? sd_find_metric(all, like) : all->metrics.at;
    bool fits = metric && is_tested(metric) && sd_same(metric->cell, like.cell) &&
                (sd_same(metric->unit, unit) || !*unit || !*metric->unit);
    return fits ? metric : NULL;
}

static char *differing_fact(const cJSON *history, const struct sd_measurements *all)
{
    for (size_t i = 0; i < SD_COUNT(job_facts); i++) {
        const char *then = sd_get_string(history, job_facts[i]);
        const char *now = latest_fact(all, job_facts[i]);
        if (sd_facts_differ(then, now))
            return sd_format("its %s is %s and the control's is %s", job_facts[i], then, now);
    }
    return NULL;
}

/* Returns NULL, or a clause that says why some or all of the history does not apply. */
static char *apply_history(const cJSON *history, struct sd_measurements *all)
{
    char *misfit = differing_fact(history, all);
    if (misfit)
        return misfit;
    for (const cJSON *item = sd_get_items(history, "metrics"); item; item = item->next) {
        struct sd_metric *metric = metric_like(item, all);
        if (!metric)
            continue;
        double then = sd_get_number(item, "level"), now = latest_level(metric);
        struct sd_prior prior = prior_in(item);
        if (fabs(log(now / then)) <= fmax(MOST_LEVEL_GAP, LEVEL_DEVIATIONS * prior.deviation)) {
            metric->prior = prior;
            all->history_runs = sd_get_count(history, "runs");
        } else if (!misfit) {
            misfit = sd_format("its latest runs score %.4g and the control %.4g in %s%s%s", then,
                               now, metric->name, metric->cell ? " at " : "",
                               metric->cell ? metric->cell : "");
        }
    }
    return misfit || all->history_runs
               ? misfit
               : sd_strdup("it has no metric or cell in common with the control");
}

void sd_apply_priors(const struct sd_criteria *criteria, struct sd_measurements *all)
{
    SD_EACH (metric, &all->metrics)
        if (criteria->noise_pct > 0 && is_tested(metric))
            metric->prior = (struct sd_prior){criteria->noise_pct / 100, SD_STATED_DF};
    char *misfit = criteria->history ? apply_history(criteria->history, all) : NULL;
    if (misfit)
        sd_warn(&all->warnings, SD_WARN_HISTORY_UNUSED,
                "--history seems to be of another job, and is not used%s: %s",
                all->history_runs ? " in some cells" : "", misfit);
    free(misfit);
}

struct sd_prior sd_planned_prior(const struct sd_criteria *criteria, size_t *metrics)
{
    struct sd_prior noisiest = {criteria->noise_pct / 100,
                                criteria->noise_pct > 0 ? SD_STATED_DF : 0};
    size_t count = 0;
    for (const cJSON *item = sd_get_items(criteria->history, "metrics"); item; item = item->next) {
        count++;
        if (prior_in(item).deviation > noisiest.deviation)
            noisiest = prior_in(item);
    }
    *metrics = SD_MAX(count, 1);
    return noisiest;
}
