/* Drops copies of a run, which would make the noise between runs look smaller than it is. */
#include <math.h>
#include <sys/stat.h>

#include "analyze/run/arms/arms.h"
#include "formats/base/files.h"

/*
 * What two copies of one run have in common, or NULL. Runs with constant steps, or from different
 * waves or launches, may well be equal and still be two.
 */
static char *identity_of(const struct sd_measured_run *run)
{
    const struct sd_summary *summary = run->summary;
    const char *run_id = sd_fact(&summary->facts, SD_FACT_RUN_ID);
    struct sd_text identity = {0};
    if (summary->steps.count > 2 && summary->steps.stdev > summary->steps.resolution)
        sd_text_printf(&identity, "steps %llx ", (unsigned long long)summary->steps.fingerprint);
    if (summary->log.cells.len > 2)
        SD_EACH (cell, &summary->log.cells)
            sd_text_printf(&identity, "%a ", cell->value);
    if (summary->gpu.ranks > 0)
        sd_text_printf(&identity, "gpu %lld %lld ", (long long)summary->gpu.span_ns,
                       (long long)summary->gpu.kernel_ns);
    struct stat status;
    if (identity.len == 0 && stat(run->label, &status) == 0)
        sd_text_printf(&identity, "file %llu %llu ", (unsigned long long)status.st_dev,
                       (unsigned long long)status.st_ino);
    if (identity.len > 0 && run_id)
        sd_text_puts(&identity, run_id);
    return identity.at;
}

/* Warns that `run` is `first` again, and says whether its arm then holds it twice. */
static bool repeats_within_arm(const struct sd_measured_run *first,
                               const struct sd_measured_run *run, sd_warnings *warnings)
{
    bool same_arm = sd_same(run->entry->arm, first->entry->arm);
    sd_warn(warnings, SD_WARN_DUPLICATE_RUN, "%s of %s is the same run as %s of %s%s", run->label,
            run->entry->arm, first->label, first->entry->arm, same_arm ? ", and counts once" : "");
    return same_arm;
}

/* Whether every printed result is a saved one, rounded. The two may name their cells differently.
 */
static bool prints_results_of(const struct sd_log *printed, const struct sd_log *saved)
{
    SD_EACH (cell, &printed->cells) {
        bool found = false;
        SD_EACH (exact, &saved->cells)
            found = found || (fabs(exact->value - cell->value) <= 0.51 * cell->resolution &&
                              sd_same(exact->metric, cell->metric));
        if (!found)
            return false;
    }
    return printed->cells.len > 0;
}

static bool is_usable_file(const struct sd_measured_run *run)
{
    return run->entry && run->entry->origin != SD_PATH_ORIGIN_LAUNCHED && run->summary &&
           !run->failure;
}

/* A serving benchmark prints its results and saves them too. Only the saved ones count. */
static void drop_printouts(struct sd_measurements *all)
{
    SD_EACH (printed, &all->runs) {
        if (!is_usable_file(printed) || !printed->summary->log.is_printout)
            continue;
        SD_EACH (saved, &all->runs) {
            if (!is_usable_file(saved) || saved->summary->log.is_printout ||
                !sd_same(saved->entry->arm, printed->entry->arm) ||
                !prints_results_of(&printed->summary->log, &saved->summary->log))
                continue;
            repeats_within_arm(saved, printed, &all->warnings);
            printed->entry = NULL;
            break;
        }
    }
}

static bool is_timed_by_clock(const struct sd_measured_run *run)
{
    return sd_warned(&run->summary->warnings, SD_WARN_DERIVED_STEPS);
}

/* In an arm's directory, a console log beside files that log their speed is their runs' output. */
static void drop_console_logs(struct sd_measurements *all)
{
    struct sd_names timed_arms = {0};
    SD_EACH (run, &all->runs)
        if (is_usable_file(run) && run->summary->steps.count > 0 && !is_timed_by_clock(run))
            sd_intern(&timed_arms, run->entry->arm);
    SD_EACH (run, &all->runs) {
        if (!is_usable_file(run) || run->entry->origin != SD_PATH_ORIGIN_FOUND ||
            !is_timed_by_clock(run) || sd_is_directory(run->label) ||
            sd_names_find(&timed_arms, run->entry->arm, strlen(run->entry->arm)) == SD_NO_NAME)
            continue;
        sd_warn(&all->warnings, SD_WARN_NOT_A_RUN,
                "%s is ignored: it has only time stamps, while other files of its arm log their "
                "step times",
                run->label);
        run->entry = NULL;
    }
    sd_names_free(&timed_arms);
}

void sd_drop_duplicates(struct sd_measurements *all)
{
    drop_console_logs(all);
    drop_printouts(all);
    struct sd_names identities = {0};
    SD_VEC(size_t) latest = {0};
    size_t kept = 0;
    SD_EACH (run, &all->runs) {
        char *identity = is_usable_file(run) ? identity_of(run) : NULL;
        uint32_t number = identity ? sd_intern(&identities, identity) : SD_NO_NAME;
        free(identity);
        const struct sd_measured_run *first =
            number < latest.len ? &all->runs.at[latest.at[number]] : NULL;
        if (!run->entry || (first && repeats_within_arm(first, run, &all->warnings))) {
            sd_measured_run_free(run);
            continue;
        }
        if (number == latest.len)
            sd_push(&latest, kept);
        else if (number < latest.len)
            latest.at[number] = kept;
        all->runs.at[kept++] = *run;
    }
    all->runs.len = kept;
    sd_vec_free(&latest);
    sd_names_free(&identities);
}
