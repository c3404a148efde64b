/* What may be done with an arm once it has its result: merge it, stack it, or stop running it. */
#include "analyze/compare/verdict/judging.h"

static bool is_beyond_margin(const struct sd_verdict *verdict,
                             const struct sd_comparison *comparison)
{
    return comparison->higher_is_better ? comparison->interval_pct.high < -verdict->margin_pct
                                        : comparison->interval_pct.low > verdict->margin_pct;
}

/* Says why an arm fails the gate whatever further runs show, or returns NULL. */
static char *lasting_obstacle(const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    if (sd_is_ruled_out(arm))
        return sd_format("it is %s%s%s", sd_result_name(arm->result), arm->reason ? ": " : "",
                         arm->reason ? arm->reason : "");
    if (arm->doubted)
        return sd_strdup(arm->reason);
    if (arm->missing_cells > 0)
        return sd_format("it lacks %zu of the control's results", arm->missing_cells);
    SD_EACH (rate, &arm->rates)
        if (rate->result == SD_RESULT_WORSE)
            return sd_format("its rate of '%s' is worse", rate->text);
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *cell = &verdict->comparisons.at[arm->first_comparison + i];
        if (is_beyond_margin(verdict, cell))
            return sd_format("it is more than %g%% worse in %s%s%s", verdict->margin_pct,
                             cell->metric, cell->cell ? " at " : "", cell->cell ? cell->cell : "");
    }
    return NULL;
}

/* Says what the runs so far have not shown, or returns NULL. */
static char *open_question(const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    if (arm->guard_open)
        return sd_strdup(arm->reason);
    for (size_t i = 0; i < arm->comparison_count; i++) {
        const struct sd_comparison *cell = &verdict->comparisons.at[arm->first_comparison + i];
        if (!cell->no_worse)
            return sd_format("its runs do not rule out a regression of more than %g%% in %s%s%s",
                             verdict->margin_pct, cell->metric, cell->cell ? " at " : "",
                             cell->cell ? cell->cell : "");
    }
    return NULL;
}

void sd_apply_gate(struct sd_verdict *verdict, struct sd_arm *arm)
{
    char *obstacle = lasting_obstacle(verdict, arm);
    char *question = obstacle ? NULL : open_question(verdict, arm);
    arm->passes_gate = !obstacle && !question;
    arm->stackable = arm->result == SD_RESULT_BETTER && !arm->doubted && !arm->guard_open;
    arm->settled = sd_is_ruled_out(arm) || (arm->result != SD_RESULT_INCONCLUSIVE &&
                                            !arm->guard_open && !(verdict->gate && question));
    if (verdict->gate && !arm->passes_gate)
        sd_warn(&verdict->warnings, SD_WARN_GATE_FAILED, "%s does not pass the gate: %s", arm->name,
                obstacle ? obstacle : question);
    free(obstacle);
    free(question);
}
