#include "analyze/experiment/progress.h"

#include <math.h>
#include <stdio.h>

#include "analyze/report/figure.h"

void sd_tell(const char *format, ...)
{
    struct sd_text text = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&text, format, arguments);
    va_end(arguments);
    char *line = sd_printable(text.at);
    fprintf(stderr, "%s\n", line);
    free(line);
    free(text.at);
}

static struct sd_figure roughly(double seconds)
{
    return seconds < 100    ? sd_figure("%.*f s", seconds < 10, seconds)
           : seconds < 6000 ? sd_figure("%.0f min", seconds / 60)
                            : sd_figure("%.1f h", seconds / 3600);
}

void sd_tell_of_run(const struct sd_plan *plan, struct sd_ledger *ledger,
                    const struct sd_verdict *verdict, int64_t wave, const struct sd_wave_run *entry)
{
    int64_t runs = sd_runs_left(plan, ledger, verdict);
    double spent = sd_seconds_spent(ledger);
    double left = spent / (double)sd_finished_runs(ledger) * (double)runs;
    if (plan->budget_s > 0)
        left = fmin(left, fmax(plan->budget_s - spent, 0));
    struct sd_figure outlook =
        sd_figure("; %s %s left", plan->waves ? "about" : "at most", roughly(left).text);
    const char *failure = entry->outcome.failure;
    char *path = sd_store_run_path(sd_ledger_store(ledger), (struct sd_run_name){entry->arm, wave});
    const char *name = plan->in_run ? "the run" : entry->arm;
    if (failure)
        sd_tell("wave %lld: %s failed: %s; see %s", (long long)wave, name, failure, path);
    else
        sd_tell("wave %lld: %s took %s%s", (long long)wave, name,
                roughly(entry->outcome.seconds).text,
                runs && !plan->is_bisection && ledger->waves.at[wave - 1].purpose != SD_WAVE_SCREENS
                    ? outlook.text
                    : "");
    free(path);
}

void sd_tell_of_verdict(const struct sd_verdict *verdict, int64_t wave)
{
    struct sd_text results = {0};
    for (size_t i = 1; i < verdict->arms.len; i++) {
        const struct sd_arm *arm = &verdict->arms.at[i];
        sd_text_printf(&results, "%s%s %s", i > 1 ? ", " : "", arm->name,
                       sd_result_name(arm->result));
        if (!isnan(arm->change_pct))
            sd_text_printf(&results, " (%s)", sd_percent_change(arm->change_pct).text);
    }
    if (results.len)
        sd_tell("after wave %lld: %s", (long long)wave, results.at);
    free(results.at);
}

void sd_tell_of_doubted(const struct sd_verdict *verdict)
{
    for (size_t i = 1; i < verdict->arms.len; i++) {
        const struct sd_arm *arm = &verdict->arms.at[i];
        if (arm->result == SD_RESULT_BETTER && !arm->stackable)
            sd_tell("%s is better, but is not stacked: %s", arm->name,
                    arm->reason ? arm->reason : "one of its guards is still undecided");
    }
}
