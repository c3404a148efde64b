#include "analyze/stats/trend.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

#include "formats/base/macros.h"

double sd_median_of_few(const double *values, size_t count)
{
    double copy[SD_MOST_TREND_VALUES];
    return gsl_stats_median(memcpy(copy, values, count * sizeof *values), 1, count);
}

static struct sd_trend with_residuals(struct sd_trend trend, const double *values, size_t count)
{
    double residuals[SD_MOST_TREND_VALUES];
    for (size_t i = 0; i < count; i++) {
        double progress =
            trend.change_point ? i >= trend.change_point : (double)i / (double)(count - 1);
        residuals[i] = fabs(values[i] - trend.before - progress * (trend.after - trend.before));
        trend.misfit += residuals[i] / (double)count;
    }
    trend.noise = SD_SIGMAS_PER_MAD * gsl_stats_median(residuals, 1, count);
    return trend;
}

/* Tukey's resistant line, through the medians of the outer thirds. */
static struct sd_trend fit_line(const double *values, size_t count)
{
    size_t third = (count + 1) / 3;
    double left = sd_median_of_few(values, third);
    double right = sd_median_of_few(values + count - third, third);
    double overhang = (right - left) / (double)(count - third) * (double)(third - 1) / 2;
    return with_residuals((struct sd_trend){0, left - overhang, right + overhang}, values, count);
}

struct sd_trend sd_fit_trend(const double *values, size_t count)
{
    struct sd_trend best = fit_line(values, count);
    size_t shortest = SD_MAX(4, count / 20);
    for (size_t at = shortest; at + shortest <= count; at++) {
        struct sd_trend shift = {at, sd_median_of_few(values, at),
                                 sd_median_of_few(values + at, count - at)};
        shift = with_residuals(shift, values, count);
        if (shift.misfit < best.misfit)
            best = shift;
    }
    return best;
}
