#include "analyze/experiment/history.h"

#include <strings.h>

#include "analyze/experiment/listing.h"
#include "formats/base/files.h"
#include "formats/store/score_table.h"
#include "formats/store/sweep/ledger.h"

static int list_directory(const char *path, struct sd_experiment *experiment, struct sd_error *err)
{
    static const char *const controls[] = {"control", "baseline"};
    char *directory = sd_strdup(path);
    for (size_t i = 0; i < SD_COUNT(controls) && sd_same(directory, path); i++) {
        char *inner = sd_path_join(path, controls[i]);
        bool is_there = sd_is_directory(inner);
        free(is_there ? directory : inner);
        directory = is_there ? inner : directory;
    }
    int rc = sd_experiment_read_arm(experiment, directory, SD_CONTROL_NAME, err);
    free(directory);
    return rc;
}

/* Where there are several arms, only the control's runs are of the unchanged job. */
static int keep_controls(struct sd_experiment *experiment, const char *asked, struct sd_error *err)
{
    const char *first = experiment->entries.at[0].arm, *control = NULL;
    bool has_arms = false;
    SD_EACH (entry, &experiment->entries) {
        has_arms |= !sd_same(entry->arm, first);
        if (strcasecmp(entry->arm, asked ? asked : "control") == 0 ||
            (!control && strcasecmp(entry->arm, "baseline") == 0))
            control = entry->arm;
    }
    if (has_arms && !control)
        return sd_fail(err, "it has several arms, and none is named control or baseline");
    char *name = sd_strdup(control ? control : first);
    size_t kept = 0;
    SD_EACH (entry, &experiment->entries) {
        if (!sd_same(entry->arm, name)) {
            sd_entry_free(entry);
            continue;
        }
        free(entry->arm);
        entry->arm = sd_strdup(SD_CONTROL_NAME);
        experiment->entries.at[kept++] = *entry;
    }
    experiment->entries.len = kept;
    free(name);
    return 0;
}

static const char *start_of(const struct sd_measured_run *run)
{
    return run->summary ? sd_fact(&run->summary->facts, SD_FACT_STARTED) : NULL;
}

static int by_start(const void *left, const void *right)
{
    const struct sd_measured_run *a = left, *b = right;
    int order = strcmp(start_of(a) ? start_of(a) : "", start_of(b) ? start_of(b) : "");
    return order ? order : SD_ORDER(a->entry, b->entry);
}

static void sort_by_start(struct sd_measurements *all)
{
    size_t dated = 0, undated = 0;
    SD_EACH (run, &all->runs) {
        dated += start_of(run) != NULL;
        undated += !start_of(run) && !run->failure;
    }
    all->is_dated = dated > 0 && undated == 0;
    if (all->is_dated)
        sd_sort(&all->runs, by_start);
    else if (dated > 0)
        sd_warn(&all->warnings, SD_WARN_HISTORY_ORDER,
                "%zu of the runs do not say when they began, so all are taken in the order of "
                "their names",
                undated);
}

static int measure(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                   bool sorts, struct sd_measurements *all, struct sd_error *err)
{
    *all = (struct sd_measurements){0};
    if (experiment->source && !sd_is_sweep_directory(experiment->source))
        sd_warn_all(&all->warnings, NULL, &experiment->warnings);
    sd_append(&all->arms)->name = sd_strdup(SD_CONTROL_NAME);
    if (sd_load_runs(experiment, &criteria->reading, &criteria->scoring, criteria->cache, all,
                     err) < 0)
        return -1;
    if (sorts)
        sort_by_start(all);
    bool any_usable = false;
    SD_EACH (run, &all->runs) {
        any_usable |= !run->failure;
        if (run->entry->label || !run->label) {
            free(run->label);
            run->label = run->entry->label ? sd_strdup(run->entry->label)
                                           : sd_format("run %td", run - all->runs.at + 1);
        }
    }
    int rc = any_usable ? sd_measure_runs(experiment, &criteria->scoring, all, err)
                        : sd_fail(err, "it holds no usable run");
    return rc < 0 && experiment->source ? sd_fail_within(err, "%s", experiment->source) : rc;
}

int sd_measure_job(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
                   struct sd_measurements *all, struct sd_error *err)
{
    return measure(experiment, criteria, false, all, err);
}

int sd_read_history(const char *path, const struct sd_criteria *criteria,
                    struct sd_measurements *all, struct sd_error *err)
{
    *all = (struct sd_measurements){0};
    struct sd_experiment experiment = {.source = path};
    /* A sweep fills in how its own runs are scored, where the user has not said. */
    struct sd_criteria own = {.reading = criteria->reading, .scoring = criteria->scoring};
    own.reading.counted = (sd_strings){0};
    bool is_sweep = sd_is_sweep_directory(path), is_plain = !is_sweep && sd_is_directory(path);
    int rc = is_sweep   ? sd_sweep_list(path, &experiment, &own, err)
             : is_plain ? list_directory(path, &experiment, err)
                        : sd_read_history_table(&experiment, path, own.reading.metric, err);
    if (rc == 0 && keep_controls(&experiment, criteria->control, err) < 0)
        rc = sd_fail_within(err, "%s", path);
    if (rc == 0)
        rc = measure(&experiment, &own, is_plain, all, err);
    sd_criteria_free(&own);
    sd_experiment_free(&experiment);
    return rc;
}
