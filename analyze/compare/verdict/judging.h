/* The parts of sd_judge, in their order. */
#ifndef SD_COMPARE_VERDICT_JUDGING_H
#define SD_COMPARE_VERDICT_JUDGING_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/stats/inference.h"

/* compare.c: lists the metrics of one cell that are only shown. */
void sd_gather_shown(const struct sd_measurements *all, size_t arm, uint32_t cell_number,
                     sd_shown_figures *figures);
/* compare.c: adds the comparisons, complete but for what depends on alpha. */
void sd_compare_arms(struct sd_verdict *verdict);
/* explain.c: checks that an arm is comparable and engaged, and splits its change. */
void sd_explain_arm(struct sd_verdict *verdict, const sd_expectations *expectations,
                    struct sd_arm *arm);
/* rates.c: adds an arm's rates, with p-values that are not yet adjusted. */
void sd_compare_rates(const struct sd_verdict *verdict, struct sd_arm *arm);
/* decide.c: shares out alpha, and gives every interval and result. */
void sd_decide(struct sd_verdict *verdict);
/* design_warnings.c, compare.c: warn of what spoils a comparison. */
void sd_warn_of_design(struct sd_verdict *verdict);
void sd_warn_of_stalls(struct sd_verdict *verdict);

/* Marks the arm failed, invalid or not engaged; the first mark stays. Frees or keeps `reason`. */
void sd_rule_out(struct sd_arm *arm, enum sd_result result, char *reason);

static inline bool sd_is_ruled_out(const struct sd_arm *arm)
{
    return arm->result < SD_RESULT_BETTER;
}

static inline bool sd_is_tested_score(const struct sd_metric *metric)
{
    return metric->use == SD_USE_TESTED && !metric->is_count;
}

/* False where the runs have only counts. */
static inline bool sd_has_scores(const struct sd_measurements *all)
{
    return all->metrics.len > 0 && !all->metrics.at[0].is_count;
}

#endif
