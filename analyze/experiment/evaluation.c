#include "analyze/experiment/evaluation.h"

int sd_evaluate(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                struct sd_evaluation *evaluation, struct sd_error *err)
{
    return sd_judge(experiment, criteria, &evaluation->verdict, err);
}

void sd_evaluation_free(struct sd_evaluation *evaluation)
{
    sd_verdict_free(&evaluation->verdict);
}

void sd_criteria_free(struct sd_criteria *criteria)
{
    sd_expectations_free(&criteria->policy.expectations);
    sd_strings_free(&criteria->reading.counted);
}
