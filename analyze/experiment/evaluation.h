/* From a list of runs to a verdict: reads the runs, measures them and calls the judge. */
#ifndef SD_EXPERIMENT_EVALUATION_H
#define SD_EXPERIMENT_EVALUATION_H

#include <cjson/cJSON.h>

#include "analyze/compare/verdict/verdict.h"
#include "analyze/run/arms/arms.h"

/* What the user asks. A zeroed one asks for the defaults. */
struct sd_criteria {
    const char *control; /* else the arm named control or baseline, else `default_control` */
    struct sd_policy policy;
    sd_strings guards; /* as typed: "loss=0.5%" */
    double noise_pct;
    const char *history_path;
    cJSON *history; /* what sd_learn_noise found there, or what a sweep stored of it */
    bool has_washout;
    int64_t washout; /* of an in-run design */
    struct sd_read_options reading;
    struct sd_scoring scoring;
    /* Optional. It must outlive the verdict, and always see the same `reading` and `scoring`. */
    struct sd_summary_cache *cache;
};

void sd_criteria_free(struct sd_criteria *criteria);

/* Gives the default where the criteria have none. */
int64_t sd_washout_of(const struct sd_criteria *criteria);

/* An option that makes no sense with --in-run. */
struct sd_clash {
    bool is_given;
    const char *option, *reason;
};

/* Fails if any of them is given. */
int sd_refuse_with_in_run(const struct sd_clash *clashes, size_t count, struct sd_error *err);
/* Refuses the criteria that make no sense for arms within one run. Call it before sd_evaluate. */
int sd_check_in_run_criteria(const struct sd_criteria *criteria, struct sd_error *err);

/* Lists the runs of a table of scores or of paths. */
int sd_experiment_read_table(struct sd_experiment *experiment, const char *path,
                             const struct sd_criteria *criteria, struct sd_error *err);

/* The verdict points into the measurements, so this is never copied. */
struct sd_evaluation {
    struct sd_measurements measurements;
    struct sd_verdict verdict;
};

/*
 * Fails on input that cannot be read or has no usable control run. The evaluation borrows nothing
 * from the arguments but a cache. Free it whatever the result.
 */
int sd_evaluate(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                struct sd_evaluation *evaluation, struct sd_error *err);
void sd_evaluation_free(struct sd_evaluation *evaluation);

/* Part of sd_evaluate: adds what is wrong with single runs, and with their settings. */
void sd_warn_of_runs(const struct sd_measurements *all, sd_warnings *warnings);

#endif
