/* The difference between two sides of an experiment, and how far noise may have moved it. */
#ifndef SD_STATS_CONTRAST_H
#define SD_STATS_CONTRAST_H

#include <stdbool.h>

#include "formats/base/vec.h"

enum sd_role {
    SD_CONTROL,
    SD_TREATED,
    SD_ROLES
};

/* One run. */
struct sd_observation {
    double value;
    enum sd_role role;
    size_t wave;      /* a small number; 0 throughout where there are no waves */
    double order;     /* its position in the wave; 0 if unknown */
    double own_error; /* the standard error that its own steps give it; 0 if unknown */
    double rounding;  /* one unit of the value's last digit */
    bool set_aside;
    double averaged; /* how many runs it is the mean of; 0 for one */
};

typedef SD_VEC(struct sd_observation) sd_observations;

struct sd_contrast {
    double difference; /* treated less control */
    double error, df;  /* its standard error and degrees of freedom; NAN of one run against one */
    double pair_sd;    /* the noise of one run less one control run, likewise */
    size_t runs[SD_ROLES];   /* that the difference rests on */
    size_t shared_waves;     /* that hold both sides; with none, waves could not be used */
    size_t look;             /* how many waves a sequential experiment has seen of both sides */
    double order_effect;     /* of running one place later; NAN unless it was fitted */
    bool limited_by_steps;   /* a lone run's own steps are noisier than the runs around it */
    double control_variance; /* of one control run; NAN like `error` */
    struct {
        double weight; /* what it adds to the difference's variance if a run's variance is 1 */
        double least;  /* what it adds in any case, for its rounding and a lone run's steps */
    } sides[SD_ROLES];

    /* The rest is 0 unless the noise was borrowed from beyond these runs. */
    size_t sharers;  /* the tests that rest on the same estimate of it, with this one */
    bool is_guarded; /* the estimate is the larger of two */
    double prior_df; /* the part of `df` that was known beforehand */
    /* The sign of the differences that one unlucky run can fake, which get a stricter test. */
    int skewed_side;
};

/* Each side has an observation that is not set aside. */
struct sd_contrast sd_contrast_of(const sd_observations *observations);
/* Gives the contrast the error that follows from another estimate of one run's variance. */
void sd_set_noise(struct sd_contrast *contrast, double variance, double df);

#endif
