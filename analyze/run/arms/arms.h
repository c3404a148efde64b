/* Finds the runs of an experiment's arms, reads them, and turns them into measurements. */
#ifndef SD_RUN_ARMS_ARMS_H
#define SD_RUN_ARMS_ARMS_H

#include "analyze/run/summary/summary.h"
#include "formats/model/measurements.h"

/* Summaries of launched runs, kept from one verdict to the next. A zeroed one is empty. */
struct sd_summary_cache {
    struct sd_names paths;
    SD_VEC(struct sd_summary *) summaries;
};

void sd_summary_cache_free(struct sd_summary_cache *cache);

/* Lists the runs of DIR/RUN as those of `arm`. */
int sd_experiment_read_arm(struct sd_experiment *experiment, const char *directory, const char *arm,
                           struct sd_error *err);
/* Lists the runs of DIR/ARM/RUN. */
int sd_experiment_read_directory(struct sd_experiment *experiment, const char *path,
                                 struct sd_error *err);

/*
 * Reads the entries in parallel, and adds a run for each. Stray files, further ranks of one job and
 * copies of a run are left out. A run that crashed is a result, and no error. `cache` may be NULL.
 */
int sd_load_runs(const struct sd_experiment *experiment, const struct sd_read_options *reading,
                 const struct sd_scoring *scoring, struct sd_summary_cache *cache,
                 struct sd_measurements *all, struct sd_error *err);

/* Measures the loaded runs of the listed arms. Fails if the control has no usable run. */
int sd_measure_runs(const struct sd_experiment *experiment, const struct sd_scoring *scoring,
                    struct sd_measurements *all, struct sd_error *err);

/* A batch size derived from rounded figures is a little off, and loss scaling skips a few steps. */
#define SD_BATCH_LIMIT_PCT 1.0
#define SD_SKIPPED_LIMIT_PCT 2.0
/* Rounding alone moves the loss of runs with one seed by less than this. */
#define SD_LOSS_TOLERANCE_PCT 0.5

/* Whether a score ignores the size of a step, as its time does and tokens a second do not. */
bool sd_is_per_step(const struct sd_metric *score);

/* Parses METRIC=LIMIT. The metric's name is borrowed from the text. */
int sd_parse_guard(const char *text, struct sd_slice *metric, struct sd_guard *guard,
                   struct sd_error *err);
/* Adds the default guards and the user's. Fails if the control lacks a metric that is guarded. */
int sd_measure_guards(const sd_strings *asked, struct sd_measurements *all, struct sd_error *err);

/* The rest are parts of the functions above. */
typedef SD_VEC(struct sd_run *) sd_fragments;
/* Joins files that are of one run. A fragment that joins another is zeroed and leaves the list. */
int sd_join_fragments(sd_fragments *fragments, struct sd_error *err);
/* Also drops the runs whose entry has been cleared. */
void sd_drop_duplicates(struct sd_measurements *all);
void sd_measure_counts(struct sd_measurements *all);
/* `asked` is the user's guard, or NULL for the default test. */
void sd_measure_loss(struct sd_measurements *all, const struct sd_guard *asked);

/* What a run logged beside its score, or what its row of a table holds. Never NULL. */
static inline const struct sd_step_stats *sd_figures_of(const struct sd_measured_run *run)
{
    static const struct sd_step_stats none;
    return run->summary ? &run->summary->steps : run->entry->columns ? run->entry->columns : &none;
}

#endif
