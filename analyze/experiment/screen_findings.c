/* What the runs of a screen show: which settings crash the job, and which seem to help. */
#include <math.h>

#include "analyze/compare/trend/scores.h"
#include "analyze/experiment/history.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/screen.h"
#include "formats/io/shell.h"

enum {
    /* One crash may be bad luck. */
    CRASHES_OF_A_PAIR = 2
};

static sd_settings settings_of(const struct sd_screening *screening, const char *arm)
{
    const struct sd_known_arm *known = sd_ledger_arm(screening->ledger, arm);
    sd_settings on = 0;
    for (size_t j = 0; known && j < screening->settings; j++) {
        const char *name = screening->ledger->screen.at[j].name;
        on |= sd_same(name, arm) || sd_has_word(&known->parts, name) ? sd_setting(j) : 0;
    }
    return on;
}

/* Returns SIZE_MAX for a setting that was tried alone. */
static size_t row_of(const char *arm)
{
    if (sd_starts_with(arm, SD_SCREEN_PREFIX))
        return strtoull(arm + strlen(SD_SCREEN_PREFIX), NULL, 10) - 1;
    return sd_same(arm, SD_CONTROL_NAME) ? 0 : SIZE_MAX;
}

/* A repeated run counts in the wave of the run that it replaces. */
static void add_run(const struct sd_screening *screening, const struct sd_measured_run *run,
                    double cost, struct sd_screen_findings *findings)
{
    sd_settings on = settings_of(screening, run->label);
    size_t row = row_of(run->label);
    if (row == SIZE_MAX && on) {
        findings->tried_alone |= on;
        char **failure = &findings->failures[__builtin_ctz(on)];
        free(*failure);
        *failure = sd_strdup(run->failure);
    }
    if (isnan(cost)) {
        sd_push(&findings->failed, on);
        return;
    }
    sd_push(&findings->passed, on);
    if (row < screening->design.len) {
        findings->scored_rows |= (uint64_t)1 << row;
        sd_push(&findings->rows, (struct sd_screen_row){on, screening->design.at[row].wave, cost});
    }
}

/* The crashes that had both settings on and are not yet explained; 0 if they also ran well. */
static size_t crashes_of_pair(const struct sd_screen_findings *findings, sd_settings pair,
                              size_t settings)
{
    size_t crashes = 0;
    SD_EACH (on, &findings->passed)
        if ((*on & pair) == pair)
            return 0;
    SD_EACH (on, &findings->failed) {
        bool is_explained = *on & findings->culprits;
        for (size_t j = 0; j < settings; j++)
            is_explained |= *on & sd_setting(j) && *on & findings->crashes_with[j];
        crashes += !is_explained && (*on & pair) == pair;
    }
    return crashes;
}

static void blame(size_t settings, struct sd_screen_findings *findings)
{
    findings->culprits = findings->tried_alone;
    SD_EACH (on, &findings->passed)
        findings->culprits &= ~*on;
    for (;;) {
        size_t most = 0, first = 0, second = 0;
        for (size_t i = 0; i < settings; i++) {
            for (size_t j = i + 1; j < settings; j++) {
                size_t crashes = crashes_of_pair(findings, sd_setting(i) | sd_setting(j), settings);
                if (crashes > most) {
                    most = crashes;
                    first = i;
                    second = j;
                }
            }
        }
        if (most < CRASHES_OF_A_PAIR)
            return;
        findings->crashes_with[first] |= sd_setting(second);
        findings->crashes_with[second] |= sd_setting(first);
    }
}

int sd_read_screen(const struct sd_screening *screening, struct sd_screen_findings *findings,
                   struct sd_error *err)
{
    struct sd_experiment experiment = {0};
    struct sd_criteria criteria = screening->plan->criteria;
    criteria.cache = screening->cache;
    sd_list_screen(screening->ledger, criteria.reading.metric, &experiment);
    struct sd_measurements all;
    int rc = sd_measure_job(&experiment, &criteria, &all, err);
    struct sd_run_costs found = sd_cost_runs(&all);
    if (rc == 0 && !found.first)
        rc = sd_fail(err, "the runs have no score to screen by; see --metric");
    findings->sign = found.sign;
    bool has_usable_run = false;
    for (size_t run = 0; run < all.runs.len; run++) {
        has_usable_run |= !all.runs.at[run].failure;
        if (rc == 0)
            add_run(screening, &all.runs.at[run], found.costs.at[run], findings);
    }
    if (!has_usable_run && all.runs.len)
        sd_error_set(err, "%s", sd_last(&all.runs)->failure);
    blame(screening->settings, findings);
    sd_vec_free(&found.costs);
    sd_measurements_free(&all);
    sd_experiment_free(&experiment);
    return has_usable_run ? rc : 0;
}

void sd_screen_findings_free(struct sd_screen_findings *findings)
{
    sd_vec_free(&findings->rows);
    sd_vec_free(&findings->passed);
    sd_vec_free(&findings->failed);
    for (size_t j = 0; j < SD_MOST_SCREENED; j++)
        free(findings->failures[j]);
}

static void add_clause(struct sd_text *note, const char *clause, sd_settings others,
                       const sd_screen *screen)
{
    const char *before = note->len ? "; " : "";
    for (size_t j = 0; j < screen->len; j++) {
        if (others & sd_setting(j)) {
            sd_text_printf(note, "%s%s%s", before, clause, screen->at[j].name);
            before = ", ";
            clause = "";
        }
    }
}

sd_settings sd_conclude_screen(const struct sd_screening *screening,
                               const struct sd_screen_findings *findings)
{
    struct sd_screen_effect effects[SD_MOST_SCREENED];
    sd_settings excludes[SD_MOST_SCREENED];
    sd_screen *screen = &screening->ledger->screen;
    sd_fit_screen(&findings->rows, screening->settings, effects);
    for (size_t j = 0; j < screening->settings; j++)
        excludes[j] = screening->excludes[j] | findings->crashes_with[j];
    sd_settings kept = sd_keep_settings(effects, screening->settings, excludes);
    for (size_t j = 0; j < screening->settings; j++) {
        struct sd_text note = {0};
        bool is_culprit = findings->culprits & sd_setting(j);
        if (is_culprit)
            sd_text_printf(&note, "the job fails with this setting alone: %s",
                           findings->failures[j] ? findings->failures[j] : "it lacks results");
        else if (isnan(effects[j].size))
            sd_text_puts(&note, "too many runs failed to estimate its effect");
        add_clause(&note, "the job fails when it is combined with ", findings->crashes_with[j],
                   screen);
        add_clause(&note, "it excludes ", screening->excludes[j], screen);
        free(screen->at[j].note);
        screen->at[j] = (struct sd_screened){
            screen->at[j].name, 100 * expm1(findings->sign * effects[j].size), kept & sd_setting(j),
            is_culprit || findings->crashes_with[j] || isnan(effects[j].size), note.at};
    }
    return kept;
}
