/* The stages of sd_judge, in their order, and what they hand to each other. */
#ifndef SD_COMPARE_VERDICT_JUDGING_H
#define SD_COMPARE_VERDICT_JUDGING_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/stats/inference.h"

#define SD_CONTROL_ARM 0

/* One run's answer to a question. */
struct sd_measure {
    double value; /* 0 if the run has none */
    double own_error, resolution;
};

/* The steps, or one metric of one cell. Its strings belong to the verdict. */
struct sd_question {
    const char *cell, *metric, *unit;
    uint32_t cell_number; /* equal for equal cells */
    bool higher_is_better, tested;
    struct sd_measure *measures; /* one for each of the verdict's runs */
};

struct sd_judging {
    const struct sd_experiment *experiment;
    const struct sd_criteria *criteria;
    struct sd_verdict *verdict;
    SD_VEC(struct sd_question) questions;
    SD_VEC(struct sd_contrast) contrasts; /* one for each comparison */
};

/* load.c: fills `runs`, one for each entry, less stray files and further ranks of one job. */
int sd_load_runs(struct sd_judging *judging, struct sd_error *err);
void sd_free_run(struct sd_judged_run *run);
/* duplicates.c */
void sd_drop_duplicates(const struct sd_judging *judging);
/* questions.c: finds what the control measured, and which runs are usable. */
int sd_pose_questions(struct sd_judging *judging, struct sd_error *err);
/* compare.c: adds the comparisons, complete but for what depends on alpha. */
void sd_compare_arms(struct sd_judging *judging);
/* explain.c: memory and shown figures of all arms; engagement and the split of one. */
void sd_describe_arms(struct sd_verdict *verdict);
void sd_explain_arm(struct sd_judging *judging, size_t number);
/* counts.c: adds an arm's rates, with p-values that are not yet adjusted. */
void sd_compare_counts(struct sd_verdict *verdict, size_t number);
/* words.c: shares out alpha, and gives every interval and word. */
void sd_decide(struct sd_judging *judging);
/* design_warnings.c, run_warnings.c: what spoils a comparison. */
void sd_warn_of_runs(struct sd_judging *judging);
void sd_warn_of_design(struct sd_judging *judging);

/* Gives an arm a word that no timing can change, unless it has one. Takes the reason. */
void sd_rule_out(struct sd_arm *arm, enum sd_word word, char *reason);

static inline bool sd_is_ruled_out(const struct sd_arm *arm)
{
    return arm->word < SD_WORD_BETTER;
}

typedef SD_VEC(double) sd_values;

/* Sorts them. NAN if there are none. */
double sd_median_of(sd_values *values);

#endif
