/*
 * Candidate outliers are taken out one by one, worst first, and each is measured against the runs
 * that remain. The last one that proves an outlier takes the earlier ones with it, so that two
 * stalled runs cannot shield each other (as in Rosner's generalised test for outliers).
 */
#include "analyze/stats/stalls.h"

#include <math.h>

#include "analyze/stats/fit.h"

/* The less is known of the noise, the further out a run must lie. */
static const struct threshold {
    double excess, deviations, df;
    size_t others; /* the other runs of its side */
} thresholds[] = {
    {0.01, 20, 4, 3},
    {0.05, 8, 3, 2},
    {0.22, 15, 1, 1},
};

enum {
    MOST_SUSPECTS = 100
};

static const unsigned models[] = {SD_FIT_FLAT, SD_FIT_WAVES};

struct suspect {
    size_t index;
    double excess; /* over what the other runs predict, by the model that makes it least */
    struct sd_fitted rows[SD_COUNT(models)];
};

static double excess_in(const struct sd_fitted *row)
{
    return row->freedom > SD_NO_FREEDOM ? row->residual / row->freedom : NAN;
}

static struct suspect find_suspect(const sd_observations *observations,
                                   const size_t quotas[SD_ROLES], const struct sd_fit *fits)
{
    struct suspect worst = {0};
    for (size_t i = 0; i < observations->len; i++) {
        struct suspect suspect = {.index = i, .excess = NAN};
        for (size_t m = 0; m < SD_COUNT(models); m++) {
            if (i < fits[m].rows.len)
                suspect.rows[m] = fits[m].rows.at[i];
            suspect.excess = fmin(suspect.excess, excess_in(&suspect.rows[m]));
        }
        if (quotas[observations->at[i].role] > 0 && suspect.excess > worst.excess)
            worst = suspect;
    }
    return worst;
}

/* `rest` is the fit without the suspect, and `row` the suspect's in the fit with it. */
static bool is_outlier(const sd_observations *observations, const struct suspect *suspect,
                       const struct sd_fitted *row, const struct sd_fit *rest)
{
    const struct sd_observation *run = &observations->at[suspect->index];
    struct sd_scatter own = sd_scatter_of(observations, rest, run->role, false);
    struct sd_scatter other = sd_scatter_of(observations, rest, !run->role, false);
    double pooled = (own.squares + other.squares) / rest->df;
    double variance = fmax(fmax(pooled, sd_scatter_variance(own)), pow(run->rounding, 2) / 12);
    double deviations = excess_in(row) / sqrt(variance / row->freedom);
    for (size_t i = 0; i < SD_COUNT(thresholds); i++) {
        const struct threshold *least = &thresholds[i];
        if (suspect->excess >= least->excess && deviations >= least->deviations &&
            rest->df >= least->df && own.runs >= least->others)
            return true;
    }
    return false;
}

void sd_set_aside_stalls(sd_observations *observations)
{
    size_t runs[SD_ROLES] = {0}, quotas[SD_ROLES];
    SD_EACH (run, observations)
        runs[run->role]++;
    for (int role = 0; role < SD_ROLES; role++)
        quotas[role] = runs[role] == 2 ? 1 : runs[role] / 3;

    struct sd_fit fits[SD_COUNT(models)] = {0};
    size_t suspects[MOST_SUSPECTS], suspected = 0, confirmed = 0;
    for (size_t m = 0; m < SD_COUNT(models); m++)
        sd_fit(observations, models[m], &fits[m]);
    while (suspected < SD_MIN(observations->len, MOST_SUSPECTS)) {
        struct suspect suspect = find_suspect(observations, quotas, fits);
        if (suspect.excess < thresholds[0].excess)
            break;
        suspects[suspected++] = suspect.index;
        observations->at[suspect.index].set_aside = true;
        quotas[observations->at[suspect.index].role]--;
        for (size_t m = 0; m < SD_COUNT(models); m++)
            if (sd_fit(observations, models[m], &fits[m]) &&
                is_outlier(observations, &suspect, &suspect.rows[m], &fits[m]))
                confirmed = suspected;
    }
    while (suspected > confirmed)
        observations->at[suspects[--suspected]].set_aside = false;
    for (size_t m = 0; m < SD_COUNT(models); m++)
        sd_vec_free(&fits[m].rows);
}

bool sd_only_treated_stall(const sd_observations *observations)
{
    size_t stalled[SD_ROLES] = {0};
    SD_EACH (run, observations)
        stalled[run->role] += run->set_aside;
    if (stalled[SD_CONTROL] > 0 || stalled[SD_TREATED] != 1)
        return stalled[SD_CONTROL] == 0 && stalled[SD_TREATED] > 1;
    /* A small side may lose only one run, so a second stall has not been looked for yet. */
    sd_observations rest = {0};
    SD_EACH (run, observations)
        if (!run->set_aside)
            sd_push(&rest, *run);
    sd_set_aside_stalls(&rest);
    SD_EACH (run, &rest)
        stalled[run->role] += run->set_aside;
    sd_vec_free(&rest);
    return stalled[SD_CONTROL] == 0 && stalled[SD_TREATED] > 1;
}
