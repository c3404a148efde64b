#include "analyze/experiment/listing.h"

#include <math.h>

#include "analyze/experiment/ledger.h"
#include "analyze/experiment/words.h"
#include "formats/base/files.h"

bool sd_is_sweep_directory(const char *path)
{
    char *ledger = sd_path_join(path, SD_LEDGER_FILE);
    bool exists = sd_exists(ledger);
    free(ledger);
    return exists;
}

static void list_wave(const struct sd_ledger *ledger, int64_t number,
                      struct sd_experiment *experiment)
{
    const struct sd_wave *wave = &ledger->waves.at[number - 1];
    SD_EACH (slot, &wave->slots) {
        if (!slot->finished)
            continue;
        struct sd_entry *entry = sd_experiment_add(experiment, slot->arm);
        entry->wave = sd_format("%lld", (long long)number);
        entry->order = wave->launcher == SD_LAUNCH_JOBS ? 0 : slot - wave->slots.at + 1;
        entry->node = sd_strdup(slot->outcome.node);
        entry->failure = sd_strdup(slot->outcome.failure);
        if (!entry->failure)
            entry->path =
                sd_store_run_path(sd_ledger_store(ledger), (struct sd_run_name){slot->arm, number});
    }
}

/* A wave is meant to share its moment if its runs are concurrent, and its nodes if they are not. */
static bool is_split(const struct sd_wave *wave)
{
    const struct sd_wave_slot *control = sd_wave_slot(wave, SD_CONTROL_NAME);
    const struct sd_outcome *base = &control->outcome;
    SD_EACH (slot, &wave->slots) {
        const struct sd_outcome *own = &slot->outcome;
        if (!control->finished || !slot->finished || base->failure || own->failure)
            continue;
        double gap = fmax(own->start_s, base->start_s) -
                     fmin(own->start_s + own->seconds, base->start_s + base->seconds);
        if (wave->launcher == SD_LAUNCH_JOBS ? gap > fmax(base->seconds, 60)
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
        sd_warn(warnings, "wave-split",
                "in wave %s an arm ran neither on its control's nodes in turn nor at the same "
                "time, so differences of place or time count as noise",
                split.at);
    free(split.at);
    if (ledger->extended && !ledger->sequential)
        sd_warn(warnings, "sweep-extended",
                "--waves was raised after a verdict; if its result was the reason, a false word "
                "is likelier than stated. Without --waves the sweep allows for repeated looks");
}

static int64_t count_planned_arms(const struct sd_ledger *ledger)
{
    bool has_stack = false;
    SD_EACH (arm, &ledger->arms)
        has_stack |= arm->parts.len > 0;
    return (int64_t)ledger->arms.len + (ledger->will_stack && !has_stack);
}

static bool has_entry(const struct sd_experiment *experiment, const char *arm)
{
    SD_EACH (entry, &experiment->entries)
        if (sd_same(entry->arm, arm))
            return true;
    return false;
}

static const char *keep(struct sd_experiment *experiment, const char *text)
{
    sd_push(&experiment->kept, sd_strdup(text));
    return *sd_last(&experiment->kept);
}

static void fill_criteria(const struct sd_criteria *told, struct sd_experiment *experiment,
                          struct sd_criteria *criteria)
{
    criteria->alpha = criteria->alpha > 0 ? criteria->alpha : told->alpha;
    criteria->margin_pct = criteria->margin_pct > 0 ? criteria->margin_pct : told->margin_pct;
    criteria->rule = criteria->rule ? criteria->rule : told->rule;
    /* The direction belongs to the metric that it was given for. */
    if (!criteria->reading.metric && !criteria->scoring.direction)
        criteria->scoring.direction = told->scoring.direction;
    if (!criteria->reading.metric && told->reading.metric)
        criteria->reading.metric = keep(experiment, told->reading.metric);
    if (!criteria->reading.pattern && told->reading.pattern)
        criteria->reading.pattern = keep(experiment, told->reading.pattern);
    if (!criteria->reading.counted.len)
        sd_copy_words(&criteria->reading.counted, &told->reading.counted);
    if (!criteria->scoring.has_range && !criteria->scoring.has_skip) {
        enum sd_direction direction = criteria->scoring.direction;
        criteria->scoring = told->scoring;
        criteria->scoring.direction = direction;
    }
    if (criteria->expectations.len)
        return;
    SD_EACH (one, &told->expectations)
        if (!one->arm || has_entry(experiment, one->arm))
            sd_push(&criteria->expectations,
                    (struct sd_expectation){sd_strdup(one->arm), one->op, one->path});
}

int sd_sweep_list(const char *path, struct sd_experiment *experiment, struct sd_criteria *criteria,
                  struct sd_error *err)
{
    struct sd_ledger ledger;
    int rc = sd_ledger_load(&ledger, path, err);
    for (size_t i = 0; i < ledger.waves.len && rc == 0; i++)
        list_wave(&ledger, (int64_t)i + 1, experiment);
    if (rc == 0 && !experiment->entries.len)
        rc = sd_fail(err, "%s: no run of this sweep has finished yet", path);
    if (rc == 0) {
        experiment->default_control = sd_strdup(SD_CONTROL_NAME);
        experiment->design = (struct sd_design){ledger.sequential, count_planned_arms(&ledger)};
        warn_of_design(&ledger, &experiment->warnings);
        fill_criteria(&ledger.criteria, experiment, criteria);
    }
    sd_ledger_free(&ledger);
    return rc;
}
