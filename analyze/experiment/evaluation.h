/* From a list of runs to a verdict: reads the runs, measures them and calls the judge. */
#ifndef SD_EXPERIMENT_EVALUATION_H
#define SD_EXPERIMENT_EVALUATION_H

#include "analyze/compare/verdict/verdict.h"

struct sd_evaluation {
    struct sd_verdict verdict;
};

int sd_evaluate(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                struct sd_evaluation *evaluation, struct sd_error *err);
void sd_evaluation_free(struct sd_evaluation *evaluation);
void sd_criteria_free(struct sd_criteria *criteria);

#endif
