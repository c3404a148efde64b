#include "analyze/experiment/listing.h"

#include <math.h>

#include "analyze/experiment/criteria.h"
#include "formats/base/files.h"

bool sd_is_sweep_directory(const char *path)
{
    char *ledger = sd_path_join(path, SD_LEDGER_FILE);
    bool exists = sd_exists(ledger);
    free(ledger);
    return exists;
}

bool sd_is_wall_metric(const char *metric)
{
    return metric && strcasecmp(metric, "wall") == 0;
}

static void list_wave(const struct sd_ledger *ledger, int64_t number, bool scores_wall,
                      struct sd_experiment *experiment)
{
    const struct sd_wave *wave = &ledger->waves.at[number - 1];
    SD_EACH (run, &wave->runs) {
        if (run->is_damaged)
            sd_warn(&experiment->warnings, SD_WARN_SWEEP_RUN_DAMAGED,
                    "runs/%s/%lld is left out, since its outcome is damaged; resuming the sweep "
                    "runs it again",
                    run->arm, (long long)number);
        if (!run->finished)
            continue;
        bool is_screen = wave->purpose == SD_WAVE_SCREENS;
        struct sd_entry *entry =
            sd_experiment_add(experiment, is_screen ? SD_CONTROL_NAME : run->arm);
        entry->label = sd_strdup(is_screen ? run->arm : NULL);
        entry->is_rerun = wave->purpose == SD_WAVE_RERUNS;
        entry->wave = sd_format("%lld", (long long)number);
        entry->order = sd_wave_is_concurrent(wave) ? 0 : run - wave->runs.at + 1;
        entry->node = sd_strdup(run->outcome.node);
        entry->failure = sd_strdup(run->outcome.failure);
        if (scores_wall)
            entry->score =
                run->outcome.command_s > 0 ? run->outcome.command_s : run->outcome.seconds;
        else if (!entry->failure)
            entry->path =
                sd_store_run_path(sd_ledger_store(ledger), (struct sd_run_name){run->arm, number});
    }
}

static void list_waves(const struct sd_ledger *ledger, const char *metric, bool of_screen,
                       struct sd_experiment *experiment)
{
    bool scores_wall = sd_is_wall_metric(metric);
    if (scores_wall) {
        experiment->metric = sd_strdup("wall");
        experiment->unit = "s";
        experiment->direction = SD_LOWER_IS_BETTER;
    }
    for (size_t i = 0; i < ledger->waves.len; i++)
        if ((ledger->waves.at[i].purpose == SD_WAVE_SCREENS) == of_screen)
            list_wave(ledger, (int64_t)i + 1, scores_wall, experiment);
}

void sd_list_screen(const struct sd_ledger *ledger, const char *metric,
                    struct sd_experiment *experiment)
{
    list_waves(ledger, metric, true, experiment);
}

static const char *why_empty(const struct sd_ledger *ledger)
{
    if (!ledger->screen.len)
        return "no run of this sweep has finished yet";
    return ledger->is_screened && !sd_ledger_arm(ledger, SD_STACK_NAME)
               ? "its screen kept no setting, so there is no arm to judge; see its report.md"
               : "its screen has not finished, so there is no arm to judge yet";
}

/* Concurrent runs should overlap in time, and runs that take turns should share their nodes. */
static bool is_split(const struct sd_wave *wave)
{
    const struct sd_wave_run *control = sd_wave_find(wave, SD_CONTROL_NAME);
    if (!control || wave->parallel > 1)
        return false;
    const struct sd_outcome *base = &control->outcome;
    SD_EACH (run, &wave->runs) {
        const struct sd_outcome *own = &run->outcome;
        if (!control->finished || !run->finished || base->failure || own->failure)
            continue;
        double gap = fmax(own->start_s, base->start_s) -
                     fmin(own->start_s + own->seconds, base->start_s + base->seconds);
        if (sd_wave_is_concurrent(wave) ? gap > fmax(base->seconds, 60)
                                        : !sd_same(own->node, base->node))
            return true;
    }
    return false;
}

static void warn_of_design(const struct sd_ledger *ledger, sd_warnings *warnings)
{
    struct sd_text split = {0};
    SD_EACH (wave, &ledger->waves)
        if (is_split(wave))
            sd_text_printf(&split, "%s%td", split.len ? ", " : "", wave - ledger->waves.at + 1);
    if (split.len)
        sd_warn(warnings, SD_WARN_WAVE_SPLIT,
                "in wave %s an arm ran neither on its control's nodes in turn nor at the same "
                "time, so differences between nodes or times add to the noise",
                split.at);
    free(split.at);
    if (ledger->extended && !ledger->sequential)
        sd_warn(warnings, SD_WARN_SWEEP_EXTENDED,
                "--waves was raised after a verdict was shown; if that verdict was the reason, a "
                "false one is likelier than stated. Without --waves, the sweep corrects for "
                "judging after every wave");
}

static int64_t count_planned_arms(const struct sd_ledger *ledger)
{
    if (ledger->screen.len)
        return 1;
    bool has_stack = false;
    SD_EACH (arm, &ledger->arms)
        has_stack |= arm->parts.len > 0;
    return (int64_t)ledger->arms.len + (ledger->will_stack && !has_stack);
}

int sd_sweep_list(const char *path, struct sd_experiment *experiment, struct sd_criteria *criteria,
                  struct sd_error *err)
{
    struct sd_ledger ledger;
    int rc = sd_ledger_load(&ledger, path, err);
    const char *metric = criteria->reading.metric;
    if (rc == 0)
        list_waves(&ledger, metric ? metric : sd_get_string(ledger.criteria, "metric"), false,
                   experiment);
    if (rc == 0 && !experiment->entries.len)
        rc = sd_fail(err, "%s: %s", path, why_empty(&ledger));
    if (rc == 0) {
        experiment->default_control = sd_strdup(SD_CONTROL_NAME);
        experiment->design = (struct sd_design){ledger.sequential, count_planned_arms(&ledger),
                                                .in_run = ledger.block > 0, .is_randomized = true,
                                                .block = ledger.block};
        sd_screen_add_all(&experiment->screen, &ledger.screen);
        sd_warn_of_screen(&ledger.screen, &experiment->warnings);
        sd_setups_add_all(&experiment->setups, &ledger.setups);
        sd_warn_all(&experiment->warnings, NULL, &ledger.warnings);
        warn_of_design(&ledger, &experiment->warnings);
        if (sd_criteria_restore(ledger.criteria, experiment, criteria, err) < 0)
            rc = sd_fail_within(err, "%s/" SD_LEDGER_FILE, path);
    }
    sd_ledger_free(&ledger);
    return rc;
}
