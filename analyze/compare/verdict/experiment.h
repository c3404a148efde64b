/* What is to be judged: a list of runs, each with its arm and its place in the design. */
#ifndef SD_COMPARE_VERDICT_EXPERIMENT_H
#define SD_COMPARE_VERDICT_EXPERIMENT_H

#include "analyze/compare/diff/engagement.h"
#include "formats/reader.h"

/* How a path came to be listed, which decides what becomes of one that holds no run. */
enum sd_path_origin {
    SD_PATH_ORIGIN_LAUNCHED, /* it is one whole run, which has failed if it left nothing */
    SD_PATH_ORIGIN_NAMED,    /* by the user, who is told of the mistake */
    SD_PATH_ORIGIN_FOUND,    /* in an arm's directory, where stray files are passed over */
};

/* One run. It owns its strings, and all but `arm` may be NULL or 0. */
struct sd_entry {
    char *arm;
    char *wave;    /* any label; waves are taken to have run in the order of their first entries */
    int64_t order; /* its position in the wave, from 1; 0 if unknown, or if all ran at once */
    char *node;
    enum sd_path_origin origin;
    /* One of these three. */
    char *failure; /* why the run failed, in a few words; nothing is read then */
    char *path;
    double score;       /* from a table, in the experiment's unit */
    double resolution;  /* the rounding of that score */
    int64_t peak_bytes; /* from a table */
};

/* How the number of runs was chosen. A zeroed one means that it was fixed beforehand. */
struct sd_design {
    /*
     * The verdict is looked at after every wave, and arms that are decided run no more. Intervals
     * widen so that the chance of a false verdict at any look, however many follow, is still
     * alpha. An arm is judged on the waves up to its last, so later waves leave its word alone.
     */
    bool sequential;
    /* Arms that share alpha, if more than are listed: some have not run yet, or will be stacked. */
    int64_t planned_arms;
};

enum sd_rule {
    SD_RULE_INTERVAL,
    SD_RULE_SPREAD,
};

/* Summaries of launched runs, kept from one verdict to the next. A zeroed one is empty. */
struct sd_summary_cache {
    struct sd_names paths;
    SD_VEC(struct sd_summary *) summaries;
};

void sd_summary_cache_free(struct sd_summary_cache *cache);

struct sd_policy {
    double alpha, margin_pct;
    enum sd_rule rule;
    sd_expectations expectations;
};

/* What the user asks. A zeroed one asks for the defaults. */
struct sd_criteria {
    const char *control; /* else the arm named control or baseline, else `default_control` */
    union {
        struct sd_policy policy;
        struct {
            double alpha, margin_pct;
            enum sd_rule rule;
            sd_expectations expectations;
        };
    };
    struct sd_read_options reading;
    struct sd_scoring scoring;
    /* Optional. It must outlive the verdict, and always see the same `reading` and `scoring`. */
    struct sd_summary_cache *cache;
};

/* A zeroed one is empty. */
struct sd_experiment {
    SD_VEC(struct sd_entry) entries;
    struct sd_design design;
    char *default_control;
    /* Of the scores in a table. */
    char *metric;
    const char *unit;
    enum sd_direction direction;
    sd_warnings warnings; /* these go into the verdict */
    sd_strings kept;      /* for criteria to borrow */
};

enum {
    SD_RUN_LIMIT = 200000,
    SD_ARM_LIMIT = 2000,
};

/* Appends a run of `arm`, for the caller to fill in. */
struct sd_entry *sd_experiment_add(struct sd_experiment *experiment, const char *arm);
void sd_experiment_free(struct sd_experiment *experiment);

/* Lists the runs of DIR/ARM/RUN. */
int sd_experiment_read_directory(struct sd_experiment *experiment, const char *path,
                                 struct sd_error *err);
/* Lists the runs of a table of scores or of paths. */
int sd_experiment_read_table(struct sd_experiment *experiment, const char *path,
                             const struct sd_criteria *criteria, struct sd_error *err);

#endif
