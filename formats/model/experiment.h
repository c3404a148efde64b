/* What is to be judged: a list of runs, each with its arm and its place in the design. */
#ifndef SD_MODEL_EXPERIMENT_H
#define SD_MODEL_EXPERIMENT_H

#include "formats/model/screen.h"
#include "formats/model/setup.h"
#include "formats/model/step_stats.h"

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
    char *label;   /* from a table of one job's history */
    bool is_rerun; /* it checks a lone run that seemed worse */
    enum sd_path_origin origin;
    /* One of these three. */
    char *failure; /* why the run failed, in a few words; nothing is read then */
    char *path;
    double score;       /* from a table, in the experiment's unit */
    double resolution;  /* the rounding of that score */
    int64_t peak_bytes; /* from a table */
    /* A row's other numbers, for guards: only `series`, `loss` and the batch are set. May be NULL.
     */
    struct sd_step_stats *columns;
};

/* How the number of runs was chosen. A zeroed one means that it was fixed beforehand. */
struct sd_design {
    /*
     * The verdict is looked at after every wave, and arms that are decided run no more. Intervals
     * widen so that the chance of a false verdict at any look, however many follow, is still
     * alpha. An arm is judged on the waves up to its last, so later waves do not change its result.
     */
    bool sequential;
    /* Arms that share alpha, if more than are listed: some have not run yet, or will be stacked. */
    int64_t planned_arms;
    /* The arms took turns inside each run. An entry is then one whole run, and has no arm. */
    bool in_run;
    /* The rest is for such a design. */
    bool is_randomized; /* a sweep drew the order of the turns, which a table's author may not have
                         */
    int64_t block;      /* the steps of one turn; 0 if only the runs themselves tell */
    int64_t washout;    /* the first steps of a turn, which are not scored */
};

/* A zeroed one is empty. */
struct sd_experiment {
    SD_VEC(struct sd_entry) entries;
    struct sd_design design;
    const char *source; /* the directory or table that lists the runs, if errors should name it */
    char *default_control;
    sd_setups setups; /* of a sweep's arms */
    sd_screen screen;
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
void sd_entry_free(struct sd_entry *entry);
void sd_experiment_free(struct sd_experiment *experiment);

#endif
