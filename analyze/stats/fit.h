/* Least squares for value = wave + side + slope x order, in time linear in the runs. */
#ifndef SD_STATS_FIT_H
#define SD_STATS_FIT_H

#include "analyze/stats/contrast.h"

/* Terms besides the side. */
enum {
    SD_FIT_FLAT = 0,
    SD_FIT_WAVES = 1,
    SD_FIT_ORDER = 2,
};

/* Degrees of freedom below this are zero but for rounding error. */
#define SD_NO_FREEDOM 1e-9

/* What the fit makes of one observation; all 0 if that is set aside. */
struct sd_fitted {
    double weight; /* the difference is the sum of weight x value */
    double residual;
    double freedom; /* its share of the residual degrees of freedom: 1 - leverage */
    bool compared;  /* its wave holds both sides */
};

struct sd_fit {
    SD_VEC(struct sd_fitted) rows; /* one for each observation */
    double difference, order_effect;
    double df;
    size_t shared_waves;
};

/* False if the design cannot tell the terms apart. `fit` may be reused; free its rows. */
bool sd_fit(const sd_observations *observations, unsigned terms, struct sd_fit *fit);

/* Sums over some rows of a fit. */
struct sd_scatter {
    double squares, df;
    size_t runs;
};

struct sd_scatter sd_scatter_of(const sd_observations *observations, const struct sd_fit *fit,
                                enum sd_role role, bool compared_only);
/* NAN without degrees of freedom. */
double sd_scatter_variance(struct sd_scatter scatter);

/* One more than the highest wave. */
size_t sd_wave_limit(const sd_observations *observations);

#endif
