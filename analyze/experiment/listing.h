/* A sweep's directory as an experiment. The sweep itself and `stepdiff verdict` both judge this. */
#ifndef SD_EXPERIMENT_LISTING_H
#define SD_EXPERIMENT_LISTING_H

#include "analyze/experiment/evaluation.h"
#include "formats/store/sweep/ledger.h"

bool sd_is_sweep_directory(const char *path);
/* Whether --metric asks for the time of the whole command. No log is read then. */
bool sd_is_wall_metric(const char *metric);

/*
 * Lists the finished runs in the order of the schedule, sets the design, and fills in whatever
 * the user left zero in `criteria` with what the sweep was told. The criteria then borrow strings
 * from the experiment. A sweep may be running meanwhile.
 */
int sd_sweep_list(const char *path, struct sd_experiment *experiment, struct sd_criteria *criteria,
                  struct sd_error *err);
/* Lists the finished runs of a screen as the control's, each with its own arm as its label. */
void sd_list_screen(const struct sd_ledger *ledger, const char *metric,
                    struct sd_experiment *experiment);

#endif
