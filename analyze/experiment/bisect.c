#include "analyze/experiment/bisect.h"

#include "analyze/experiment/commits.h"
#include "analyze/experiment/criteria.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/opening.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/resuming.h"
#include "analyze/experiment/wave.h"
#include "analyze/launch/checkout.h"
#include "analyze/report/figure.h"

/* Each line is "HASH PARENT...<tab>SUBJECT". */
static int add_commits(struct sd_bisect *bisect, const char *range, const char *limit,
                       struct sd_error *err)
{
    char *log = sd_git((const char *[]){"rev-list", "--first-parent", "--reverse", limit,
                                        "--format=%H %P%x09%s", range, "--", NULL},
                       err);
    if (!log)
        return -1;
    for (char *rest = log, *line; (line = strsep(&rest, "\n"));) {
        char *hashes = strsep(&line, "\t");
        if (!line)
            continue;
        struct sd_history_commit *commit = sd_append(&bisect->history);
        commit->hash = sd_strdup(strsep(&hashes, " "));
        commit->is_merge = hashes && strchr(hashes, ' ');
        commit->subject = sd_strdup(line);
        commit->arm = sd_format("%.*s", SD_SHORT_HASH, commit->hash);
    }
    free(log);
    return 0;
}

static int list_history(struct sd_bisect *bisect, const char *good, const char *bad,
                        struct sd_error *err)
{
    char *from = sd_resolve_commit(good, err), *to = from ? sd_resolve_commit(bad, err) : NULL;
    char *base = to ? sd_git((const char *[]){"merge-base", from, to, NULL}, err) : NULL;
    int rc = to ? 0 : -1;
    if (rc == 0 && sd_same(from, to))
        rc = sd_fail(err, "%s and %s are the same commit", good, bad);
    if (rc == 0 && !sd_same(base, from))
        rc = sd_fail(err, "%s is not an ancestor of %s; give the older, good commit first", good,
                     bad);
    char *range = rc == 0 ? sd_format("%s..%s", from, to) : NULL;
    if (rc == 0 && (add_commits(bisect, from, "--max-count=1", err) < 0 ||
                    add_commits(bisect, range, "--topo-order", err) < 0))
        rc = -1;
    free(range);
    free(base);
    free(to);
    free(from);
    return rc;
}

static struct sd_planned_arm *
plan_commit(struct sd_plan *plan, const struct sd_history_commit *commit, struct sd_error *err)
{
    struct sd_planned_arm *arm = sd_plan_arm(plan, commit->arm);
    arm = arm ? arm : sd_plan_add_arm(plan, commit->arm, err);
    if (arm && !arm->commit)
        arm->commit = sd_strdup(commit->hash);
    return arm;
}

static void rename_arm(struct sd_history_commit *commit, const char *name)
{
    free(commit->arm);
    commit->arm = sd_strdup(name);
}

int sd_bisect_plan(struct sd_bisect *bisect, const char *good, const char *bad,
                   struct sd_error *err)
{
    struct sd_plan *plan = bisect->plan;
    plan->is_bisection = true;
    if (list_history(bisect, good, bad, err) < 0)
        return -1;
    /* With fixed names, a directory cannot be resumed with other ends. */
    rename_arm(bisect->history.at, SD_CONTROL_NAME);
    rename_arm(sd_last(&bisect->history), "bad");
    struct sd_ledger earlier = {0};
    int rc =
        sd_is_sweep_directory(plan->directory) ? sd_ledger_load(&earlier, plan->directory, err) : 0;
    SD_EACH (commit, &bisect->history) {
        bool is_end = commit == bisect->history.at || commit == sd_last(&bisect->history);
        if (rc == 0 && (is_end || sd_ledger_arm(&earlier, commit->arm)))
            rc = plan_commit(plan, commit, err) ? 0 : -1;
    }
    sd_ledger_free(&earlier);
    return rc;
}

static int add_wave(struct sd_bisect *bisect, const size_t *commits, size_t count,
                    struct sd_error *err)
{
    struct sd_wave *wave = sd_append(&bisect->ledger->waves);
    for (size_t i = 0; i < count; i++) {
        const struct sd_planned_arm *arm =
            plan_commit(bisect->plan, &bisect->history.at[commits[i]], err);
        if (!arm || (commits[i] && sd_sweep_update_arm(bisect->ledger, arm, err) < 0))
            return -1;
        sd_append(&wave->runs)->arm = sd_strdup(arm->name);
    }
    sd_place_wave(bisect->plan, bisect->ledger, (int64_t)bisect->ledger->waves.len);
    return 1;
}

static void tell_of_suspects(const struct sd_bisect *bisect)
{
    struct sd_suspects suspects = sd_likeliest(&bisect->search, bisect->chances);
    sd_tell("the good and bad commits differ by %s; the likeliest commit is %.*s (%.0f%%)",
            sd_percent_change(sd_bisect_change_pct(bisect, bisect->ends.change)).text,
            SD_SHORT_HASH, bisect->history.at[suspects.last].hash, 100 * suspects.chance);
}

/* Returns 1 if it has added a wave, 0 if the search is over, or -1. */
static int schedule(struct sd_bisect *bisect, struct sd_error *err)
{
    const struct sd_ledger *ledger = bisect->ledger;
    size_t commits[SD_MOST_SLOTS] = {0}, count = 0;
    if (bisect->ends.result == SD_ENDS_OPEN) {
        commits[1 - ledger->waves.len % 2] = bisect->history.len - 1;
        count = 2;
    } else if (bisect->ends.result == SD_ENDS_DIFFER) {
        size_t room = SD_MOST_ARMS - ledger->arms.len;
        size_t most = SD_MIN((size_t)SD_MAX(bisect->plan->parallel, 1), room);
        count =
            most ? sd_choose_probes(&bisect->search, &bisect->ends, bisect->chances, commits, most)
                 : 0;
        if (count)
            tell_of_suspects(bisect);
    }
    return count && ledger->waves.len < SD_MOST_WAVES ? add_wave(bisect, commits, count, err) : 0;
}

int sd_bisect_run(struct sd_bisect *bisect, struct sd_error *err)
{
    struct sd_ledger *ledger = bisect->ledger;
    cJSON_Delete(ledger->criteria);
    ledger->criteria = sd_criteria_store(&bisect->plan->criteria);
    if (sd_discard_damaged_runs(bisect->plan, ledger, err) < 0)
        return -1;
    for (int more = 1; more;) {
        for (int64_t wave; (wave = sd_next_unfinished_wave(ledger));)
            if (sd_waves_make(bisect->plan, ledger, wave, wave, NULL, err) < 0)
                return -1;
        if (sd_bisect_measure(bisect, err) < 0 || (more = schedule(bisect, err)) < 0)
            return -1;
    }
    sd_bisect_conclude(bisect);
    return 0;
}

void sd_bisect_free(struct sd_bisect *bisect)
{
    if (bisect->result.diff)
        sd_diff_free(&bisect->diff);
    sd_vec_free(&bisect->result.commits);
    sd_warnings_free(&bisect->result.warnings);
    SD_EACH (commit, &bisect->history) {
        free(commit->hash);
        free(commit->subject);
        free(commit->arm);
    }
    sd_vec_free(&bisect->history);
    sd_vec_free(&bisect->search.runs);
    free(bisect->is_skipped);
    free(bisect->chances);
    sd_evaluation_free(&bisect->evaluation);
    sd_summary_cache_free(&bisect->cache);
}
