/* The page of a verdict: the answer, then the evidence, then what to do next. */
#include "analyze/report/pages/verdict.h"

#include <math.h>

#include "analyze/report/pages/in_run.h"
#include "analyze/report/results.h"
#include "analyze/report/screen.h"
#include "analyze/report/setups.h"

static int tier_of(const struct sd_arm *arm)
{
    static const int tiers[SD_RESULTS] = {
        [SD_RESULT_BETTER] = 1, [SD_RESULT_SAME] = 2,        [SD_RESULT_INCONCLUSIVE] = 2,
        [SD_RESULT_WORSE] = 3,  [SD_RESULT_NOT_ENGAGED] = 4, [SD_RESULT_INVALID] = 5,
        [SD_RESULT_FAILED] = 6,
    };
    return arm->stackable ? 0 : tiers[arm->result];
}

static double gain_of(const struct sd_arm *arm)
{
    return isnan(arm->mean_gain_pct) ? -INFINITY : arm->mean_gain_pct;
}

static int best_first(const void *left, const void *right)
{
    const struct sd_arm *const *a = left, *const *b = right;
    int order = SD_ORDER(tier_of(*a), tier_of(*b));
    if (!order)
        order = SD_ORDER(gain_of(*b), gain_of(*a));
    return order ? order : SD_ORDER((*a)->number, (*b)->number);
}

static sd_ranking rank_arms(const struct sd_verdict *verdict)
{
    sd_ranking ranking = {0};
    for (size_t arm = SD_CONTROL_ARM + 1; arm < verdict->arms.len; arm++)
        sd_push(&ranking, &verdict->arms.at[arm]);
    sd_sort(&ranking, best_first);
    return ranking;
}

static void show_answer(struct sd_document *document, const struct sd_verdict *verdict,
                        const sd_ranking *ranking)
{
    bool has_headline = ranking->len > SD_FEW_ARMS;
    if (verdict->gate && ranking->len)
        sd_say_gate(document, verdict);
    if (has_headline)
        sd_say_headline(document, verdict, ranking);
    else
        SD_EACH (arm, ranking)
            sd_say_arm(document, verdict, *arm);
    sd_say_conditions(document, verdict);
    if (!verdict->has_cells && ranking->len)
        sd_show_arms(document, verdict, ranking);
    else if (ranking->len > 1)
        sd_show_arms_over_cells(document, verdict, ranking);
    if (has_headline)
        sd_say_notable_arms(document, verdict, ranking);
}

void sd_verdict_document(struct sd_document *document, const struct sd_verdict *verdict)
{
    document->title = sd_strdup("stepdiff verdict");
    sd_ranking ranking = rank_arms(verdict);
    show_answer(document, verdict, &ranking);
    SD_EACH (arm, &ranking)
        if (verdict->has_cells)
            sd_show_cells(document, verdict, *arm);
    sd_show_in_run(document, verdict, &ranking);
    sd_chart_sizes(document, verdict, &ranking);
    sd_explain_arms(document, verdict, &ranking);
    sd_show_checks(document, verdict, &ranking);
    sd_show_screen(document, &verdict->measured->screen);
    sd_show_setups(document, &verdict->measured->setups);
    /* A report of arms within one run ends with the command that would confirm it. */
    if (!verdict->design.in_run)
        sd_say_advice(document, verdict, &ranking);
    sd_say_in_html(document, SD_BLOCK_HEADING, "Method");
    if (verdict->design.in_run) {
        sd_say_in_run_method(document, verdict);
        sd_say_advice(document, verdict, &ranking);
    } else {
        sd_say_method(document, verdict);
    }
    sd_vec_free(&ranking);
}
