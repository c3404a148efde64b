#include "analyze/experiment/progress.h"

#include <math.h>
#include <stdio.h>

#include "analyze/report/figure.h"
#include "analyze/report/report.h"

enum {
    MOST_PRINTED_WAVES = 100
};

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
    if (failure)
        sd_tell("wave %lld: %s failed: %s; see %s", (long long)wave, entry->arm, failure, path);
    else
        sd_tell("wave %lld: %s took %s%s", (long long)wave, entry->arm,
                roughly(entry->outcome.seconds).text,
                runs && !plan->is_bisection ? outlook.text : "");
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
                    arm->reason ? arm->reason : "a guard has not cleared it");
    }
}

static void list_waves(struct sd_document *document, const struct sd_ledger *ledger)
{
    struct sd_grid *grid = sd_add_grid(document, ">wave|order|finished");
    SD_EACH (wave, &ledger->waves) {
        struct sd_text order = {0};
        size_t finished = 0;
        SD_EACH (entry, &wave->runs) {
            sd_text_printf(&order, "%s%s", order.len ? " " : "", entry->arm);
            finished += entry->finished;
        }
        sd_putf(grid, "%td", wave - ledger->waves.at + 1);
        sd_put(grid, order.at);
        sd_put(grid, finished ? sd_figure("%zu of %zu", finished, wave->runs.len).text : "");
        free(order.at);
    }
}

int sd_print_schedule(const struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err)
{
    for (int i = 0; i < MOST_PRINTED_WAVES && sd_schedule_wave(plan, ledger, NULL); i++)
        continue;
    struct sd_document document = {0};
    struct sd_grid *grid = sd_add_grid(&document, "arm|runs with");
    sd_put(grid, SD_CONTROL_NAME);
    sd_put(grid, ledger->command.text);
    SD_EACH (arm, &ledger->arms) {
        sd_put(grid, arm->name);
        sd_put(grid, *arm->fingerprint.text ? arm->fingerprint.text : "(no change)");
    }
    list_waves(&document, ledger);
    sd_say(&document, SD_BLOCK_NOTE, "The order comes from --seed %lld.%s%s",
           (long long)ledger->seed,
           sd_plan_is_sequential(plan) ? " An arm leaves as soon as it is decided." : "",
           plan->stack ? " The winners are then stacked, and run again." : "");
    return sd_report_write(&(struct sd_report){NULL, &document}, &(struct sd_destination){0}, err);
}
