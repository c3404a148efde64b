#include "analyze/experiment/screen.h"

#include <math.h>

#include "analyze/experiment/opening.h"
#include "analyze/experiment/progress.h"
#include "formats/io/shell.h"

int sd_screen_check(struct sd_plan *plan, struct sd_error *err)
{
    if (!plan->screen)
        return 0;
    if (!sd_screen_rows(plan->arms.len - 1))
        return sd_fail(err, "--screen takes 2 to %d settings, and this sweep has %zu",
                       SD_MOST_SCREENED, plan->arms.len - 1);
    SD_EACH (arm, &plan->arms) {
        if (arm->waves.len)
            return sd_fail(err, "--screen plans the waves itself, so %s cannot have --wave",
                           arm->name);
        if (sd_starts_with(arm->name, SD_SCREEN_PREFIX) || sd_same(arm->name, SD_STACK_NAME))
            return sd_fail(err, "--screen needs the name %s for a run of its own", arm->name);
    }
    plan->stack = false;
    if (!plan->waves && !plan->max_waves && !(plan->budget_s > 0))
        plan->waves = SD_CONFIRMING_WAVES;
    return 0;
}

int sd_screen_open(const struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err)
{
    size_t count = plan->screen ? plan->arms.len - 1 : 0;
    if (!ledger->waves.len) {
        sd_screen_free(&ledger->screen);
        for (size_t j = 0; j < count; j++)
            sd_push(&ledger->screen,
                    (struct sd_screened){sd_strdup(plan->arms.at[j + 1].name), NAN});
    }
    if (!count != !ledger->screen.len)
        return sd_fail(err, "%s was begun %s --screen; give a new directory", plan->directory,
                       count ? "without" : "with");
    bool is_same = count == ledger->screen.len;
    for (size_t j = 0; j < count && is_same; j++)
        is_same = sd_same(plan->arms.at[j + 1].name, ledger->screen.at[j].name);
    return is_same ? 0
                   : sd_fail(err, "the settings of a screen, and their order, cannot change once "
                                  "it has begun; give a new directory");
}

void sd_screen_begin(struct sd_screening *screening)
{
    const struct sd_planned_arm *settings = screening->plan->arms.at + 1;
    screening->settings = screening->ledger->screen.len;
    for (size_t i = 0; i < screening->settings; i++)
        for (size_t j = 0; j < screening->settings; j++)
            if (i != j && sd_arms_clash(&settings[i], &settings[j]))
                screening->excludes[i] |= sd_setting(j);
    sd_design_screen(screening->settings, screening->excludes, &screening->design);
}

static void name_settings(const struct sd_screening *screening, sd_settings on, sd_strings *names)
{
    for (size_t j = 0; j < screening->settings; j++)
        if (on & sd_setting(j))
            sd_push(names, sd_strdup(screening->ledger->screen.at[j].name));
}

static int add_arm(const struct sd_screening *screening, const char *name, sd_settings on,
                   struct sd_error *err)
{
    sd_strings parts = {0};
    name_settings(screening, on, &parts);
    int rc = sd_plan_arm(screening->plan, name)
                 ? 0
                 : sd_sweep_add_stack(screening->plan, screening->ledger, name, &parts, err);
    sd_strings_free(&parts);
    return rc;
}

/* Frees the names. Returns whether there were any. */
static int add_wave(const struct sd_screening *screening, sd_strings *names)
{
    bool any = names->len > 0;
    if (any)
        sd_add_wave(screening->plan, screening->ledger, names)->purpose = SD_WAVE_SCREENS;
    sd_strings_free(names);
    return any;
}

/* The first row has no setting on, and is the control. */
static char *name_row(size_t row, const char *suffix)
{
    return row ? sd_format(SD_SCREEN_PREFIX "%zu%s", row + 1, suffix) : sd_strdup(SD_CONTROL_NAME);
}

static size_t count_tries(const struct sd_screening *screening, const char *name)
{
    size_t tries = 0;
    SD_EACH (wave, &screening->ledger->waves)
        tries += wave->purpose == SD_WAVE_SCREENS && sd_wave_find(wave, name);
    return tries;
}

/* Adds to `names` the run of a row, unless it has been tried that often. */
static int list_row(const struct sd_screening *screening, size_t row, sd_settings on,
                    bool is_repeat, sd_strings *names, struct sd_error *err)
{
    char *name = name_row(row, is_repeat ? "-again" : "");
    if (names->len == SD_SCREEN_WAVE_RUNS || count_tries(screening, name) > (is_repeat && !row)) {
        free(name);
        return 0;
    }
    sd_push(names, name);
    return add_arm(screening, name, on, err);
}

static int list_design_wave(const struct sd_screening *screening, sd_settings culprits,
                            sd_strings *names, struct sd_error *err)
{
    for (size_t row = 0; row < screening->design.len; row++)
        if (list_row(screening, row, screening->design.at[row].on & ~culprits, false, names, err) <
            0)
            return -1;
    return 0;
}

/* Lists the settings that were on in an unexplained crash, and in no run that succeeded. */
static void list_suspects(const struct sd_screening *screening,
                          const struct sd_screen_findings *findings, sd_strings *names)
{
    sd_settings cleared = findings->tried_alone, chosen = 0;
    SD_EACH (on, &findings->passed)
        cleared |= *on;
    for (int slot = 0; slot < SD_SCREEN_WAVE_RUNS; slot++) {
        size_t most = 0, likeliest = 0;
        for (size_t j = 0; j < screening->settings; j++) {
            size_t crashes = 0;
            SD_EACH (on, &findings->failed)
                crashes += !(*on & findings->culprits) && *on & sd_setting(j) & ~cleared & ~chosen;
            likeliest = crashes > most ? j : likeliest;
            most = SD_MAX(most, crashes);
        }
        chosen |= most ? sd_setting(likeliest) : 0;
    }
    name_settings(screening, chosen, names);
    if (chosen)
        sd_tell("a run crashed, so the settings that may be to blame are tried one by one");
}

/* A failed run is repeated without the settings known to crash, and with one or the other of a pair
 * that crashes. */
static int list_lost_rows(const struct sd_screening *screening,
                          const struct sd_screen_findings *findings, sd_strings *names,
                          struct sd_error *err)
{
    size_t splits = 0;
    for (size_t row = 0; row < screening->design.len; row++) {
        sd_settings on = screening->design.at[row].on & ~findings->culprits;
        for (size_t j = 0; j < screening->settings; j++)
            if (on & sd_setting(j) && on & findings->crashes_with[j])
                on &= ~(splits++ % 2 ? sd_setting(j) : findings->crashes_with[j]);
        if (!(findings->scored_rows >> row & 1) &&
            list_row(screening, row, on, true, names, err) < 0)
            return -1;
    }
    return 0;
}

static int conclude(const struct sd_screening *screening, const struct sd_screen_findings *findings,
                    struct sd_error *err)
{
    sd_settings kept = sd_conclude_screen(screening, findings);
    sd_strings names = {0};
    struct sd_text list = {0};
    name_settings(screening, kept, &names);
    sd_quote_words(&list, &names);
    if (kept)
        sd_tell("the screen keeps %s; their combination is now judged on fresh runs", list.at);
    free(list.at);
    sd_strings_free(&names);
    screening->ledger->is_screened = true;
    return kept ? add_arm(screening, SD_STACK_NAME, kept, err) : 0;
}

/* If even the run with no setting fails twice, the fault is the job's. `err` says how it failed. */
static int retry_control(struct sd_screening *screening, sd_strings *names, struct sd_error *err)
{
    if (screening->has_retried_control)
        return sd_fail_within(err, "the job fails even with none of the settings applied");
    screening->has_retried_control = true;
    sd_push(names, sd_strdup(SD_CONTROL_NAME));
    return 0;
}

int sd_screen_advance(struct sd_screening *screening, struct sd_error *err)
{
    struct sd_screen_findings findings = {0};
    sd_strings names = {0};
    bool has_begun = screening->ledger->waves.len > 0;
    int rc = has_begun ? sd_read_screen(screening, &findings, err) : 0;
    if (rc == 0 && has_begun && !findings.passed.len)
        rc = retry_control(screening, &names, err);
    if (rc == 0 && !names.len)
        list_suspects(screening, &findings, &names);
    if (rc == 0 && !names.len)
        rc = list_design_wave(screening, findings.culprits, &names, err);
    if (rc == 0 && !names.len)
        rc = list_lost_rows(screening, &findings, &names, err);
    if (rc == 0)
        rc = add_wave(screening, &names) ? 1 : conclude(screening, &findings, err);
    sd_strings_free(&names);
    sd_screen_findings_free(&findings);
    return rc;
}

int sd_screen_schedule(struct sd_screening *screening, struct sd_error *err)
{
    sd_strings names = {0};
    int rc;
    while ((rc = list_design_wave(screening, 0, &names, err)) == 0 && add_wave(screening, &names))
        continue;
    sd_strings_free(&names);
    return rc;
}
