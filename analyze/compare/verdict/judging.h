/* The parts of sd_judge, in their order. */
#ifndef SD_COMPARE_VERDICT_JUDGING_H
#define SD_COMPARE_VERDICT_JUDGING_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/stats/switchback.h"

/* compare.c: lists the metrics of one cell that are only shown. */
void sd_gather_shown(const struct sd_measurements *all, size_t arm, uint32_t cell_number,
                     sd_shown_figures *figures);
/* compare.c: adds the comparisons, complete but for what depends on alpha. */
void sd_compare_arms(struct sd_verdict *verdict);
/* compare.c: lists the runs of an arm and of the control that measured a metric. */
void sd_gather_sides(const struct sd_verdict *verdict, const struct sd_metric *metric, size_t arm,
                     sd_run_scores sides[SD_ROLES]);
/* compare.c: as sd_contrast_of, but counts looks by runs where there are no waves. */
struct sd_contrast sd_contrast_in(const struct sd_verdict *verdict,
                                  const sd_observations *observations);
/* rounds.c: gives an in-run comparison its estimate and its rounds. */
void sd_estimate_rounds(const struct sd_verdict *verdict, struct sd_comparison *comparison);
/* rounds.c: returns the shift of the score's logarithm, with its interval. */
struct sd_shift sd_test_rounds(const struct sd_verdict *verdict,
                               const struct sd_comparison *comparison, struct sd_risk risk);
/* rounds.c: these two are for an inconclusive comparison. The reason may be NULL. */
void sd_count_rounds_needed(const struct sd_verdict *verdict, struct sd_shift shift,
                            struct sd_risk risk, struct sd_comparison *comparison);
char *sd_why_rounds_decide_nothing(struct sd_verdict *verdict,
                                   const struct sd_comparison *comparison);
/* rounds.c: how far chance moves an arm's mean from the control's, in percent; NAN if unknown. */
double sd_noise_of_rounds(const struct sd_verdict *verdict, const struct sd_metric *metric,
                          size_t arm, double one_sided_alpha);
/* rounds.c: sets the change in the mean, and returns whether it is clearly worse than the median's.
 */
bool sd_compare_means_of_rounds(const struct sd_verdict *verdict, const struct sd_metric *means,
                                struct sd_comparison *medians);
/* guards.c: checks every guard but that of the mean. */
void sd_check_guards(struct sd_verdict *verdict, struct sd_arm *arm);
/* guards.c: checks that one, once the arm's first comparison has a result, which it may change. */
void sd_check_mean(struct sd_verdict *verdict, struct sd_arm *arm);
/* explain.c: checks that an arm is comparable and engaged, and splits its change. */
void sd_explain_arm(struct sd_verdict *verdict, const sd_expectations *expectations,
                    struct sd_arm *arm);
/* switching.c: decides from the recordings whether an in-run arm engaged. It has its diff. */
void sd_check_switching(const struct sd_verdict *verdict, struct sd_arm *arm);
/* rates.c: adds an arm's rates, with p-values that are not yet adjusted. */
void sd_compare_rates(const struct sd_verdict *verdict, struct sd_arm *arm);
/* noise.c: lets the comparisons of arms that are not ruled out share what is known of noise. */
void sd_share_noise(struct sd_verdict *verdict);
/* decide.c: shares out alpha, and gives every interval and result. */
void sd_decide(struct sd_verdict *verdict);
/* gate.c: says what may be done with an arm that has its result. */
void sd_apply_gate(struct sd_verdict *verdict, struct sd_arm *arm);
/* design_warnings.c: warn of what spoils a comparison. */
void sd_warn_of_design(struct sd_verdict *verdict);
void sd_warn_of_stalls(struct sd_verdict *verdict);

/* Marks the arm failed, invalid or not engaged; the first mark stays. Frees or keeps `reason`. */
void sd_rule_out(struct sd_arm *arm, enum sd_result result, char *reason);

/* Adds a clause to the reason of an arm that is not ruled out. Frees `clause`, which may be NULL.
 */
void sd_add_reason(struct sd_arm *arm, char *clause);

static inline bool sd_is_ruled_out(const struct sd_arm *arm)
{
    return arm->result < SD_RESULT_BETTER;
}

/* The wave within which a run is compared. */
static inline size_t sd_wave_of(const struct sd_verdict *verdict, const struct sd_measured_run *run)
{
    return verdict->steady ? 0 : run->block;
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
