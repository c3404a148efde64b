#include "analyze/stats/max_t.h"

#include <gsl/gsl_cdf.h>
#include <gsl/gsl_sf_gamma.h>
#include <math.h>
#include <stddef.h>

static const double POWER = 0.8;
/* Beyond this, more degrees of freedom change no printed digit. */
static const double MOST_DF = 1e4;

enum {
    HALVINGS = 40,
    REMEMBERED = 16,
};

struct question {
    struct sd_max_t family;
    double t, shift;
};

/* The chance of an event, given that the estimated noise is `ratio` times the true noise. */
typedef double conditional(const struct question *question, double ratio);

static double any_exceeds(const struct question *question, double ratio)
{
    return -expm1(question->family.tests * log1p(-erfc(question->t * ratio / M_SQRT2)));
}

static double shifted_exceeds(const struct question *question, double ratio)
{
    return erfc((question->t * ratio - question->shift) / M_SQRT2) / 2;
}

/*
 * Averages over the ratio, whose square is chi-squared over its degrees of freedom. The density of
 * its logarithm is smooth and vanishes at both ends, so the trapezoid rule converges very fast.
 */
static double average(conditional *chance, const struct question *question)
{
    double df = fmin(question->family.df, MOST_DF), width = 1 / sqrt(df);
    double step = fmin(0.1, 0.4 * width);
    double first = -log(fmax(question->t * width, 1)) - 25 / df - 6 * width;
    double scale = M_LN2 + df / 2 * log(df / 2) - gsl_sf_lngamma(df / 2), sum = 0;
    for (int i = (int)floor(first / step); i * step < fmin(2.5, 6 * width); i++) {
        double ratio = exp(i * step);
        sum += exp(scale + df * (i * step - ratio * ratio / 2)) * chance(question, ratio);
    }
    return fmin(sum * step, 1);
}

double sd_max_t_tail(struct sd_max_t family, double t)
{
    if (family.tests <= 1 || !isfinite(t))
        return 2 * gsl_cdf_tdist_Q(t, family.df);
    return average(any_exceeds, &(struct question){family, t});
}

/* The critical value lies between that of one test and Bonferroni's. */
static struct sd_thresholds solve(struct sd_max_t family, double alpha)
{
    double low = gsl_cdf_tdist_Qinv(alpha / 2, family.df);
    double high = gsl_cdf_tdist_Qinv(alpha / 2 / family.tests, family.df);
    for (int i = 0; i < HALVINGS && family.tests > 1; i++) {
        double middle = (low + high) / 2;
        *(sd_max_t_tail(family, middle) > alpha ? &low : &high) = middle;
    }
    struct question question = {family, high};
    low = 0;
    high = 2 * question.t + 2;
    for (int i = 0; i < HALVINGS / 2; i++) {
        question.shift = (low + high) / 2;
        *(average(shifted_exceeds, &question) < POWER ? &low : &high) = question.shift;
    }
    return (struct sd_thresholds){question.t, high};
}

/* Every arm and cell of a report asks the same few questions, so the answers are kept. */
struct sd_thresholds sd_max_t_thresholds(struct sd_max_t family, double alpha)
{
    static _Thread_local struct answer {
        struct sd_max_t family;
        double alpha;
        struct sd_thresholds thresholds;
    } answers[REMEMBERED];
    static _Thread_local size_t next;
    family.df = round(family.df * 1e6) / 1e6;
    for (const struct answer *at = answers; at < answers + REMEMBERED; at++)
        if (at->alpha == alpha && at->family.tests == family.tests && at->family.df == family.df)
            return at->thresholds;
    struct answer *answer = &answers[next++ % REMEMBERED];
    *answer = (struct answer){family, alpha, solve(family, alpha)};
    return answer->thresholds;
}
