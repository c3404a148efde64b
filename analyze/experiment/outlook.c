#include "analyze/experiment/outlook.h"

#include <math.h>

#include "analyze/experiment/history.h"
#include "analyze/experiment/in_run.h"
#include "analyze/experiment/schedule.h"
#include "analyze/experiment/screen.h"
#include "analyze/report/results.h"
#include "analyze/stats/switchback.h"

/* Where the user has given no noise, examples assume this much. */
static const double EXAMPLE_NOISE_PCT = 0.6;

enum {
    MOST_PRINTED_WAVES = 100,
    USUAL_ROUNDS = 30,
};

struct outlook {
    int64_t runs, waves;
    bool is_bound; /* results decide how many of those runs are made */
    bool knows_noise;
    double noise_pct;
    double deviations, detectable_pct; /* NAN if the design gives no interval */
    struct sd_better_design better;    /* zeroed if this design will do */
};

/* Describes the design by its arm with the fewest runs. */
static struct sd_outline outline_of(const struct sd_plan *plan, struct outlook *outlook)
{
    int64_t free_runs =
        plan->budget_s > 0 && !plan->max_waves ? SD_USUAL_MOST_WAVES : sd_most_waves(plan);
    struct sd_outline outline = {
        .runs_an_arm = INT64_MAX, .waves = plan->waves, .steady = plan->criteria.policy.steady};
    for (size_t i = 1; i < (plan->screen ? 2 : plan->arms.len); i++) {
        const struct sd_planned_arm *arm = &plan->arms.at[i];
        int64_t runs = arm->waves.len ? (int64_t)arm->waves.len : free_runs;
        if (arm->parts.len)
            continue;
        outline.arms++;
        outline.runs_an_arm = SD_MIN(outline.runs_an_arm, runs);
        outline.waves = SD_MAX(outline.waves, runs);
        SD_EACH (wave, &arm->waves)
            outline.waves = SD_MAX(outline.waves, *wave);
        outlook->runs += runs;
    }
    int64_t stack_runs = plan->waves || sd_plan_is_sequential(plan)
                             ? free_runs
                             : SD_MIN(SD_CONFIRMING_WAVES, free_runs);
    outlook->waves = outline.waves + (plan->stack ? stack_runs : 0);
    outlook->runs += outlook->waves + (plan->stack ? stack_runs : 0);
    return outline;
}

static struct outlook outlook_of(const struct sd_plan *plan)
{
    size_t metrics;
    const struct sd_criteria *criteria = &plan->criteria;
    struct sd_prior prior = sd_planned_prior(criteria, &metrics);
    struct outlook outlook = {.is_bound = sd_plan_is_sequential(plan) || plan->stack,
                              .knows_noise = prior.df > 0,
                              .noise_pct = EXAMPLE_NOISE_PCT};
    if (outlook.knows_noise)
        outlook.noise_pct =
            100 * prior.deviation * (criteria->history ? sd_noise_allowance(prior.df) : 1);
    struct sd_outline outline = outline_of(plan, &outlook);
    outline.prior_df = prior.df;
    outline.risk = (struct sd_risk){
        sd_alpha_of(&criteria->policy),
        metrics * (size_t)(outline.arms + (plan->stack && sd_plan_is_sequential(plan))),
        sd_plan_is_sequential(plan)};
    outlook.deviations = sd_outline_detects(outline);
    outlook.detectable_pct = outlook.deviations * outlook.noise_pct;
    struct sd_better_design better =
        sd_find_better_design(outline, outlook.noise_pct, sd_margin_of(&criteria->policy));
    if (!(outlook.detectable_pct <= better.gain_pct) && criteria->policy.rule == SD_RULE_INTERVAL)
        outlook.better = better;
    return outlook;
}

void sd_warn_of_weak_design(const struct sd_plan *plan, sd_warnings *warnings)
{
    struct outlook outlook = outlook_of(plan);
    if (outlook.better.gain_pct > 0 && outlook.knows_noise && !isnan(outlook.deviations))
        sd_warn(warnings, SD_WARN_WEAK_DESIGN,
                "at a noise of %.2g%%, this sweep is likely to detect only changes of %.1f%% or "
                "more; --dry-run suggests a design that detects %g%%",
                outlook.noise_pct, outlook.detectable_pct, outlook.better.gain_pct);
}

static void add_in_run_outlook(struct sd_report *report, const struct sd_plan *plan)
{
    struct sd_rotation *rotation = sd_rotation_of(plan, 1);
    struct sd_risk risk = {sd_alpha_of(&plan->criteria.policy), plan->arms.len - 1};
    int64_t rounds = sd_fewest_rounds(risk);
    int64_t warm_up = (int64_t)sd_round_start(rotation, 0);
    int64_t round_steps = (int64_t)sd_round_start(rotation, 1) - warm_up;
    free(rotation);
    sd_answer(report->document, SD_TONE_PLAIN, "This sweep takes %lld run%s.",
              (long long)plan->waves, sd_plural(plan->waves));
    sd_say_more(report->document,
                "After a warm-up of %lld steps, the arms take turns in rounds of %lld steps. A "
                "verdict takes at least %lld rounds, so the job must run for %lld steps or more; "
                "%d rounds, or %lld steps, usually detect a change that is about as large as the "
                "noise between steps.",
                (long long)warm_up, (long long)round_steps, (long long)rounds,
                (long long)warm_up + rounds * round_steps, USUAL_ROUNDS,
                (long long)warm_up + USUAL_ROUNDS * round_steps);
    cJSON *json = sd_json_add_object(report->json, "plan");
    sd_json_add_integer(json, "runs", plan->waves);
    sd_json_add_integer(json, "waves", plan->waves);
    static const char *const unknown[] = {"detectable_pct", "detectable_deviations", "noise_pct",
                                          "better_design"};
    for (size_t i = 0; i < SD_COUNT(unknown); i++)
        sd_json_add_null(json, unknown[i]);
    sd_json_add_integer(json, "steps_needed", warm_up + rounds * round_steps);
}

static void say_outlook(struct sd_document *document, const struct sd_plan *plan,
                        const struct outlook *outlook)
{
    sd_answer(document, SD_TONE_PLAIN, "This sweep takes %s%s runs in %s wave%s%s.",
              outlook->is_bound ? "up to " : "", sd_count((double)outlook->runs).text,
              sd_count((double)outlook->waves).text, sd_plural(outlook->waves),
              plan->budget_s > 0 && !plan->max_waves ? ", or as many as the budget allows" : "");
    if (isnan(outlook->deviations))
        sd_say_more(document, "It has too few runs to decide anything%s.",
                    outlook->knows_noise ? "" : ", unless --noise or --history gives the noise");
    else if (outlook->knows_noise)
        sd_say_more(
            document, "At a noise of %s%s, it is likely to detect a change of %s or more%s.",
            sd_percent(outlook->noise_pct).text,
            plan->criteria.history ? " (the history's, with an allowance for its error)" : "",
            sd_percent(outlook->detectable_pct).text, plan->screen ? " in the stack" : "");
    else
        sd_say_more(
            document,
            "It is likely to detect a change of %.1f times the noise between runs, which is %s if "
            "the noise is %s. Give your job's noise with --noise or --history.",
            outlook->deviations, sd_percent(outlook->detectable_pct).text,
            sd_percent(outlook->noise_pct).text);
    sd_say_better_design(document, &outlook->better);
}

static void add_outlook(cJSON *parent, const struct sd_plan *plan, const struct outlook *outlook)
{
    cJSON *json = sd_json_add_object(parent, "plan");
    bool is_open = plan->budget_s > 0 && !plan->max_waves;
    sd_json_add_integer(json, "runs", is_open ? SD_UNKNOWN : outlook->runs);
    sd_json_add_integer(json, "waves", is_open ? SD_UNKNOWN : outlook->waves);
    sd_json_add_real(json, "detectable_pct", outlook->knows_noise ? outlook->detectable_pct : NAN);
    sd_json_add_real(json, "detectable_deviations", outlook->deviations);
    sd_json_add_real(json, "noise_pct", outlook->knows_noise ? outlook->noise_pct : NAN);
    sd_better_design_json(json, &outlook->better);
    sd_json_add_null(json, "steps_needed");
}

static void list_arms(struct sd_report *report, const struct sd_ledger *ledger)
{
    struct sd_grid *grid = sd_add_grid(report->document, "arm|runs with");
    sd_set_importance(report->document, SD_IMPORTANT);
    sd_put(grid, SD_CONTROL_NAME);
    sd_put(grid, ledger->command.text);
    cJSON *list = sd_json_add_list(report->json, "arms");
    SD_EACH (arm, &ledger->arms) {
        sd_put(grid, arm->name);
        const char *nothing = ledger->block ? "(what the job does for this arm)" : "(no change)";
        sd_put(grid, *arm->fingerprint.text ? arm->fingerprint.text : nothing);
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "name", arm->name);
        sd_json_add_text(item, "runs_with", arm->fingerprint.text);
    }
}

static void list_waves(struct sd_report *report, const struct sd_ledger *ledger)
{
    struct sd_grid *grid = sd_add_grid(report->document, ">wave|order|finished");
    cJSON *list = sd_json_add_list(report->json, "schedule");
    SD_EACH (wave, &ledger->waves) {
        cJSON *names = sd_json_add_list(sd_json_add_object(list, NULL), "order");
        struct sd_text order = {0};
        size_t finished = 0;
        SD_EACH (entry, &wave->runs) {
            sd_text_printf(&order, "%s%s", order.len ? " " : "", entry->arm);
            sd_json_add_text(names, NULL, entry->arm);
            finished += entry->finished;
        }
        sd_putf(grid, "%td", wave - ledger->waves.at + 1);
        sd_put(grid, ledger->block ? "random, in every round" : order.at);
        sd_put(grid, finished ? sd_figure("%zu of %zu", finished, wave->runs.len).text : "");
        free(order.at);
    }
}

static int schedule_screen(struct sd_plan *plan, struct sd_ledger *ledger, struct outlook *outlook,
                           struct sd_error *err)
{
    struct sd_screening screening = {plan, ledger};
    sd_screen_begin(&screening);
    outlook->runs += (int64_t)screening.design.len;
    outlook->waves += (int64_t)screening.design.len / SD_SCREEN_WAVE_RUNS;
    if (outlook->better.waves)
        outlook->better.runs += (int64_t)screening.design.len;
    int rc = sd_screen_schedule(&screening, err);
    sd_vec_free(&screening.design);
    return rc;
}

int sd_report_dry_run(struct sd_plan *plan, struct sd_ledger *ledger,
                      const struct sd_destination *to, struct sd_error *err)
{
    struct outlook outlook = outlook_of(plan);
    if (plan->screen && schedule_screen(plan, ledger, &outlook, err) < 0)
        return -1;
    for (int i = 0; i < MOST_PRINTED_WAVES && sd_schedule_wave(plan, ledger, NULL); i++)
        continue;
    struct sd_document document = {sd_strdup("stepdiff sweep"), .warnings = &plan->warnings};
    struct sd_report report = {sd_json_report("sweep", &plan->warnings), &document};
    outlook.better.suits_in_run = !plan->server.len && sd_setups_suit_in_run(&ledger->setups);
    if (plan->in_run)
        add_in_run_outlook(&report, plan);
    else
        add_outlook(report.json, plan, &outlook);
    if (!plan->in_run)
        say_outlook(&document, plan, &outlook);
    list_arms(&report, ledger);
    list_waves(&report, ledger);
    sd_say(&document, SD_BLOCK_NOTE, "The order comes from --seed %lld.%s%s",
           (long long)ledger->seed,
           sd_plan_is_sequential(plan) ? " An arm leaves as soon as it is decided." : "",
           plan->stack || plan->screen ? " The winners are then stacked, and run again." : "");
    return sd_report_write(&report, to, err);
}
