/*
 * Is each arm better than the control? The result holds all that a report shows. A real that is
 * not known is NAN, an integer SD_UNKNOWN, and a pointer NULL.
 */
#ifndef SD_COMPARE_VERDICT_VERDICT_H
#define SD_COMPARE_VERDICT_VERDICT_H

#include "analyze/compare/diff/diff.h"
#include "analyze/stats/noise.h"
#include "analyze/stats/power.h"
#include "formats/model/measurements.h"

enum sd_rule {
    SD_RULE_INTERVAL,
    SD_RULE_SPREAD,
};

/* How to judge. A zeroed one asks for the defaults. */
struct sd_policy {
    double alpha;      /* 0 for 0.05 */
    double margin_pct; /* 0 for 1 */
    enum sd_rule rule;
    sd_expectations expectations;
    bool gate; /* warn of the arms that fail the gate, and settle none before the gate is decided */
    bool steady; /* the control does not drift, so an arm is compared with all its runs */
};

#define SD_USUAL_ALPHA 0.05

/* These give the default where the policy has none. */
double sd_alpha_of(const struct sd_policy *policy);
double sd_margin_of(const struct sd_policy *policy);

/* The first that applies. */
enum sd_result {
    SD_RESULT_FAILED,
    SD_RESULT_INVALID,
    SD_RESULT_NOT_ENGAGED,
    SD_RESULT_BETTER,
    SD_RESULT_WORSE,
    SD_RESULT_SAME,
    SD_RESULT_INCONCLUSIVE,
    SD_RESULTS
};

/* "not_engaged": as options and JSON spell it. */
const char *sd_result_name(enum sd_result result);

struct sd_confidence_interval {
    double low, high;
};

/* One run's score in one comparison. */
struct sd_run_score {
    const struct sd_measured_run *run;
    const struct sd_measurement *measurement;
    /* On the axis of the interval: an arm's against its own wave's controls, if it has some. */
    double change_pct;
    bool stalled;
    bool set_aside; /* it stalled, and the estimate does without it */
};

typedef SD_VEC(struct sd_run_score) sd_run_scores;

/* A figure that is shown and never tested: MFU, tokens a second, bus bandwidth. */
struct sd_shown {
    const char *metric, *unit;
    double value, control_value;
};

typedef SD_VEC(struct sd_shown) sd_shown_figures;

/* One arm against the control, in one cell and metric: an entry of the JSON's `arms`. */
struct sd_comparison {
    size_t arm;                     /* in `sd_verdict.arms` */
    const char *name;               /* the arm's */
    const struct sd_metric *source; /* NULL if nothing could be compared */
    const char *cell;               /* NULL for steps */
    const char *metric, *unit;
    bool higher_is_better;
    int64_t runs, control_runs; /* usable ones, with any that were set aside */
    double score, control_score;
    double spread_pct, control_spread_pct; /* (max - min) / median; NAN of one run */
    enum sd_result result;
    double change_pct;
    struct sd_confidence_interval interval_pct; /* at 1 - alpha over the whole report */
    double p_value;                             /* adjusted likewise */
    double detectable_pct; /* the smallest change that such runs find 4 times in 5 */
    int64_t runs_needed;   /* per arm, in all; only when inconclusive */
    bool has_beats_spread, beats_spread;
    bool stalls_alone;       /* two or more of the arm's runs stalled, and no control did */
    bool confounded;         /* no wave holds both sides */
    bool no_worse;           /* the interval shows that it is not worse by more than the margin */
    bool within_waves;       /* compared wave by wave */
    double order_effect_pct; /* of running one place later in a wave, where that was fitted */
    sd_run_scores scores[SD_ROLES];
    struct sd_confidence_interval control_band_pct; /* the range of the controls not set aside */
    struct sd_contrast contrast;                    /* of the scores' logarithms */
    sd_shown_figures shown;                         /* of this cell */

    /* The rest is set only in an in-run design. */
    int64_t rounds;                      /* that hold both sides, in all runs */
    sd_reals round_changes_pct;          /* the change in each of them */
    int64_t rounds_needed, steps_needed; /* in one run; only when inconclusive */
    bool has_patterned_order;            /* the turns were not random, so there is no interval */
    double mean_change_pct;              /* of the mean of the scored steps */
    struct sd_confidence_interval mean_interval_pct; /* at 1 - alpha by itself */
};

/* How often a kind of line occurs in the logs of an arm and of the control. */
struct sd_rate {
    const char *text;
    bool is_error; /* only errors are judged; the result of others is inconclusive */
    int64_t count, control_count;
    bool per_hour;                     /* else per run, since some log has no times */
    double exposure, control_exposure; /* hours, or runs */
    double rate, control_rate;
    enum sd_result result; /* better, worse or inconclusive; same where neither side has any */
    double p_value;
    double missed_rate; /* the upper confidence bound on the rate, if no line was seen */
};

/* One guard of an arm. */
struct sd_guard_check {
    const struct sd_metric *metric;
    double value, control_value; /* means over the runs */
    double change_pct;
    double threshold_pct; /* how large a change had to be to trip it */
    bool tripped;
};

struct sd_arm {
    size_t number; /* in `sd_verdict.arms` and in the measurements */
    const char *name;
    int64_t runs, failed_runs; /* usable ones, and the others */
    /*
     * Over all its comparisons and error rates, and meaningless for the control: worse if any is,
     * else better if any is, same if all are. In a sequential design it is better only once
     * every cell is cleared of a regression.
     */
    enum sd_result result;
    size_t missing_cells;        /* that the control has and the arm has not */
    int64_t results[SD_RESULTS]; /* how many of its comparisons have each */
    /* Of its one comparison; over cells, the geometric mean of the gains, positive when better. */
    double change_pct, mean_gain_pct;
    char *reason; /* a clause: why it failed, is invalid, is inconclusive or is doubted */
    SD_VEC(struct sd_guard_check) guards;
    bool doubted;     /* by a guard, which left its result alone */
    bool guard_open;  /* a guard is beyond its limit but not beyond noise, so more runs may tell */
    bool passes_gate; /* it is no worse than the margin in any cell, and nothing doubts it */
    bool stackable;   /* it is better, and nothing doubts it */
    bool settled;     /* a sequential sweep need not run it again */
    size_t first_comparison, comparison_count; /* in `sd_verdict.comparisons` */
    int64_t peak_bytes, peak_change_bytes;     /* its highest run's, and that less the control's */
    sd_shown_figures shown;                    /* of its steps */
    SD_VEC(struct sd_rate) rates;
    /* Engagement, comparability and the split. NULL for the control, and without summaries. */
    struct sd_diff *diff;
    struct sd_arm_use use; /* over all runs of an in-run design */
    /* The variables that do what the tuner did for this arm; empty if none can do so safely. */
    sd_strings settings_to_adopt;
    /* Around the diff's `delta_ns`, at 1 - alpha each. NAN unless there are runs to tell. */
    struct sd_confidence_interval span_interval_ns, part_intervals_ns[SD_PARTS];
    struct sd_confidence_interval cause_intervals_ns[SD_CAUSES]; /* at 1 - alpha together */
};

struct sd_verdict {
    const struct sd_measurements *measured; /* borrowed */
    struct sd_design design;
    double alpha, margin_pct;
    enum sd_rule rule;
    bool gate, steady;
    /* The evidence is the rounds of one or two in-run experiments, so it says nothing of others. */
    bool is_of_this_run;
    /* How often --rule spread makes a false claim in such a design; NAN under the other rule. */
    double spread_false_rate;
    double prior_pct; /* the largest noise from --noise or --history that an interval rests on */
    int64_t tests;    /* that share alpha */

    SD_VEC(struct sd_arm) arms; /* the control first, then the others as they were given */
    SD_VEC(struct sd_comparison) comparisons; /* by arm, then by cell */

    bool has_cells;
    double control_score, control_spread_pct; /* NAN where there are cells */
    struct sd_better_design better_design; /* for the inconclusive arms; zeroed if there is none */
    sd_warnings warnings;
};

/* The control has a usable run. The measurements must outlive the verdict. */
void sd_judge(const struct sd_measurements *measured, const struct sd_design *design,
              const struct sd_policy *policy, struct sd_verdict *verdict);
/* Fills in `better_design`. */
void sd_suggest_design(struct sd_verdict *verdict);
/* Fills in `spread_false_rate`. */
void sd_simulate_spread_rule(struct sd_verdict *verdict);
void sd_verdict_free(struct sd_verdict *verdict);

/* Whether any arm, comparison or error rate has a result of the set, which has bit 1 << result. */
bool sd_verdict_has_result(const struct sd_verdict *verdict, unsigned results);

#define sd_verdict_has_word sd_verdict_has_result

#endif
