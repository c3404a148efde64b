/* Runs of one job without arms: earlier controls, nightly runs, or the runs of a screen. */
#ifndef SD_EXPERIMENT_HISTORY_H
#define SD_EXPERIMENT_HISTORY_H

#include "analyze/experiment/evaluation.h"

/*
 * Reads a directory of runs, a table, or the controls of a sweep or of a directory of arms. The
 * runs are in the order in which they were made. Free the measurements whatever the result.
 */
int sd_read_history(const char *path, const struct sd_criteria *criteria,
                    struct sd_measurements *all, struct sd_error *err);

/* Measures the entries, which are all of the arm `control`, in the order of the list. */
int sd_measure_job(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                   struct sd_measurements *all, struct sd_error *err);

/* Reads `criteria->history_path`, if there is one, into `criteria->history`. */
int sd_learn_noise(struct sd_criteria *criteria, struct sd_error *err);
/* Gives the tested metrics their priors. Warns of a history that belongs to another job. */
void sd_apply_priors(const struct sd_criteria *criteria, struct sd_measurements *all);
/* For a plan: the prior of the noisiest metric, and how many metrics there are, if that is known.
 */
struct sd_prior sd_planned_prior(const struct sd_criteria *criteria, size_t *metrics);

#endif
