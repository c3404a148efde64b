/* A kind of experiment whose truth is known, and what the verdict made of many of them. */
#ifndef SD_TESTS_CALIBRATE_DESIGN_H
#define SD_TESTS_CALIBRATE_DESIGN_H

#include "analyze/compare/verdict/verdict.h"

enum shape {
    NORMAL,
    SKEWED, /* exponential: runs are often a little fast and sometimes much slower */
};

/* What a row counts, of all reports. */
enum event {
    CLAIM,   /* a better or a worse; if there is an effect, the right one */
    BETTER,  /* the first arm's last result is better */
    PASS,    /* the first arm passes the gate at some look */
    WORSE,   /* some arm is worse */
    TRIPPED, /* one of its guards trips */
};

/* A second figure of each run, which a guard watches. */
struct guarded {
    enum sd_guard_rule rule;
    double limit, noise, effect;
    /* Of a mean: the chance that a run has a stall, which raises its mean by up to 20%. */
    double stall_chance;
};

/* Sizes are percentages of the score. */
struct design {
    const char *name;
    /* A letter for each run: '.' is the control, a capital a run that stalls, and '|' begins a
     * wave. */
    const char *layout;
    int repeats;             /* of the whole layout; 0 for once */
    bool ordered;            /* the verdict is told each run's position */
    bool sequential;         /* it looks after each wave, and drops arms that are settled */
    double effect;           /* of every arm, in all cells but the first two */
    double cell_effects[2];  /* added to that in those two */
    double noise;            /* the standard deviation between runs; 0 for the usual */
    double arm_noise_factor; /* 0 for 1 */
    enum shape shape;
    double drift;        /* the standard deviation between waves */
    double order_effect; /* of running one place later */
    double stall_chance; /* that a run takes 10% to 200% longer, from 0 to 1 */
    double rounding;     /* of the scores */
    int cells;           /* each with noise of its own; 0 for a table of scores */
    double bursts;       /* of errors, in a run's soak; 0 if it is no soak */
    int burst_size;      /* their mean number of lines */
    /*
     * This many waves of one pair, with a look after each and no margin to stop at. The layout is
     * not used.
     */
    int endless_waves;
    struct guarded guarded; /* none if its noise is 0 */
    double first_effect;    /* of the first arm alone */
    double stated_noise;    /* as with --noise */
    size_t history;         /* earlier runs of the control, as with --history */
    bool steady;
    enum sd_rule rule;
    bool reruns; /* arms that seem worse are run once more, as by a sweep without --waves */
    const sd_reals *real_scores; /* if set, runs take these in a random order */
    enum event counted;
    /* The least share of reports that must have the event; it is only shown if this is 0. */
    double power;
    double at_most;      /* the largest share; of false claims it is always alpha */
    bool is_slow;        /* and far from its goal, so a tenth of the experiments will do */
    bool beyond_promise; /* it breaks an assumption, and shows what that costs */
};

struct outcome {
    int experiments;
    int events;
    int covered; /* reports in which every interval held the truth */
    int wins;    /* reports with a better */
    int runs;    /* in all reports */
};

/* The same design always gives the same outcome. */
struct outcome simulate(const struct design *design, int experiments, double alpha);

#endif
