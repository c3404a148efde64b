#include "analyze/experiment/opening.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "analyze/experiment/fingerprint.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/preflight.h"
#include "analyze/experiment/screen.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"
#include "formats/wire/kept_settings.h"

static int check_directory(const char *directory, struct sd_error *err)
{
    if (!sd_exists(directory) || sd_is_sweep_directory(directory))
        return 0;
    sd_strings entries = {0};
    int rc = sd_list_directory(directory, &entries, err);
    if (entries.len)
        rc = sd_fail(err, "%s is not empty, and is not a sweep's directory; give a new directory",
                     directory);
    sd_strings_free(&entries);
    return rc;
}

/* SIGKILL can leave the draft of a report behind. */
static void remove_old_drafts(const char *path)
{
    DIR *directory = opendir(path);
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (sd_starts_with(entry->d_name, SD_DRAFT_PREFIX))
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

int sd_sweep_lock(const char *directory, struct sd_error *err)
{
    if (check_directory(directory, err) < 0 || sd_make_directory(directory, err) < 0)
        return -1;
    char *path = sd_path_join(directory, ".lock");
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    int rc = fd < 0 ? sd_fail_errno(err, path) : 0;
    /* A file system without locks is no reason to refuse. */
    if (rc == 0 && lockf(fd, F_TLOCK, 0) < 0 && (errno == EAGAIN || errno == EACCES))
        rc = sd_fail(err, "%s: another sweep is running in this directory", directory);
    if (rc == 0)
        remove_old_drafts(directory);
    free(path);
    return rc;
}

static void update_setup(struct sd_ledger *ledger, const struct sd_planned_arm *arm,
                         const sd_changes *changes, const sd_strings *words)
{
    struct sd_setup *setup = NULL;
    SD_EACH (known, &ledger->setups)
        if (sd_same(known->arm, arm->name))
            setup = known;
    if (!setup)
        (setup = sd_append(&ledger->setups))->arm = sd_strdup(arm->name);
    sd_strings_free(&setup->settings);
    sd_strings_free(&setup->arguments);
    free(setup->commit);
    setup->commit = sd_strdup(arm->commit);
    SD_EACH (change, changes) {
        const char *value = sd_change_is_secret(change) ? SD_WITHHELD : change->value;
        sd_push(&setup->settings,
                value ? sd_format("%s%s=%s", change->name, change->extends ? "+" : "", value)
                      : sd_strdup(change->name));
    }
    for (size_t i = 0; i < words->len; i++) {
        bool is_secret = sd_argument_is_secret(i ? words->at[i - 1] : NULL, words->at[i]);
        sd_push(&setup->arguments, sd_strdup(is_secret ? SD_WITHHELD : words->at[i]));
    }
}

static bool has_begun(const struct sd_ledger *ledger, const char *arm)
{
    SD_EACH (wave, &ledger->waves) {
        const struct sd_wave_run *entry =
            sd_wave_find(wave, ledger->block ? SD_ALL_ARMS_NAME : arm);
        if (entry && (entry->finished || wave->in_queue))
            return true;
    }
    return false;
}

/* Compares the texts up to the first withheld word, since an earlier release withheld less. */
static bool is_unchanged(const struct sd_fingerprint *known, const struct sd_fingerprint *now)
{
    const char *withheld = strstr(now->text, SD_WITHHELD);
    size_t shown = withheld ? (size_t)(withheld - now->text) : strlen(now->text) + 1;
    return known->text && strncmp(known->text, now->text, shown) == 0 && known->check == now->check;
}

/* Replaces `known` by `now`, which it takes over. Fails if what has already run would change. */
static int update_fingerprint(struct sd_fingerprint *known, struct sd_fingerprint now, bool has_run,
                              const char *what, const char *remedy, struct sd_error *err)
{
    int rc = 0;
    if (has_run && !is_unchanged(known, &now))
        rc =
            sd_same(known->text, now.text)
                ? sd_fail(err,
                          "a withheld value of %s [%s] has changed since it ran; restore it, or %s",
                          what, now.text, remedy)
                : sd_fail(err, "%s has run as [%s] and cannot become [%s]; %s", what, known->text,
                          now.text, remedy);
    free(known->text);
    *known = now;
    return rc;
}

int sd_sweep_update_arm(struct sd_ledger *ledger, const struct sd_planned_arm *arm,
                        struct sd_error *err)
{
    struct sd_known_arm *known = sd_ledger_arm(ledger, arm->name);
    if (!known) {
        known = sd_append(&ledger->arms);
        known->name = sd_strdup(arm->name);
        sd_copy_words(&known->parts, &arm->parts);
    }
    SD_EACH (wave, &arm->waves)
        if ((size_t)*wave <= ledger->waves.len &&
            !sd_wave_find(&ledger->waves.at[*wave - 1], arm->name))
            return sd_fail(err, "%s cannot join wave %lld, which has begun; the next is wave %zu",
                           arm->name, (long long)*wave, ledger->waves.len + 1);
    if (!ledger->screen.len || !sd_starts_with(arm->name, SD_SCREEN_PREFIX))
        update_setup(ledger, arm, &arm->changes, &arm->arguments);
    return update_fingerprint(&known->fingerprint, sd_fingerprint_of_arm(arm),
                              has_begun(ledger, arm->name), arm->name,
                              "give the changed arm a new name", err);
}

static void inherit_expectations(struct sd_plan *plan, const char *stack, const char *part)
{
    sd_expectations *all = &plan->criteria.policy.expectations;
    for (size_t i = 0, count = all->len; i < count; i++) {
        struct sd_expectation own = all->at[i];
        if (sd_same(own.arm, part))
            sd_push(all, (struct sd_expectation){sd_strdup(stack), own.op, own.path});
    }
}

int sd_sweep_add_stack(struct sd_plan *plan, struct sd_ledger *ledger, const char *name,
                       const sd_strings *parts, struct sd_error *err)
{
    struct sd_planned_arm *stack = sd_plan_add_arm(plan, name, err);
    if (!stack)
        return -1;
    sd_copy_words(&stack->parts, parts);
    SD_EACH (part, &stack->parts) {
        const struct sd_planned_arm *winner = sd_plan_arm(plan, *part);
        sd_changes_add_all(&stack->changes, &winner->changes);
        sd_copy_words(&stack->arguments, &winner->arguments);
        if (!stack->commit)
            stack->commit = sd_strdup(winner->commit);
        inherit_expectations(plan, name, *part);
    }
    return sd_sweep_update_arm(ledger, stack, err);
}

static int restore_stacks(struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err)
{
    for (size_t i = 0; i < ledger->arms.len && (plan->stack || plan->screen); i++) {
        const struct sd_known_arm *known = &ledger->arms.at[i];
        bool is_whole =
            known->parts.len > 0 || (plan->screen && sd_starts_with(known->name, SD_SCREEN_PREFIX));
        SD_EACH (part, &known->parts)
            is_whole &= sd_plan_arm(plan, *part) != NULL;
        if (is_whole && sd_sweep_add_stack(plan, ledger, known->name, &known->parts, err) < 0)
            return -1;
    }
    return 0;
}

/*
 * A token in --env may be renewed. A withheld argument may not, since it can be a whole script, and
 * the checksum cannot tell which of the two has changed.
 */
static void accept_renewed_secret(const struct sd_plan *plan, struct sd_fingerprint *known,
                                  const struct sd_fingerprint *now, sd_warnings *warnings)
{
    struct sd_fingerprint words = sd_fingerprint_of_job(plan, &(sd_changes){0});
    if (sd_same(known->text, now->text) && known->check != now->check &&
        strstr(now->text, SD_WITHHELD) && !strstr(words.text, SD_WITHHELD)) {
        sd_warn(warnings, SD_WARN_SWEEP_SECRET_CHANGED,
                "a withheld value of --env has changed since the sweep began; it is assumed to be "
                "a renewed credential, which does not affect speed");
        known->check = now->check;
    }
    free(words.text);
}

static int update_job(const struct sd_plan *plan, struct sd_ledger *ledger, sd_warnings *warnings,
                      struct sd_error *err)
{
    bool has_run = false;
    SD_EACH (wave, &ledger->waves)
        SD_EACH (entry, &wave->runs)
            has_run |= entry->finished || wave->in_queue;
    sd_strings options = {0};
    sd_plan_recording(plan, &options);
    struct sd_fingerprint recording = {ledger->recording};
    struct sd_fingerprint now = sd_fingerprint_of(&(sd_changes){0}, &options);
    sd_strings_free(&options);
    now.check = 0;
    int rc = update_fingerprint(&recording, now, has_run, "the recording",
                                "all runs must be traced alike", err);
    ledger->recording = recording.text;
    if (rc < 0)
        return -1;
    update_setup(ledger, &plan->arms.at[0], &plan->changes, sd_plan_subject(plan));
    now = sd_fingerprint_of_job(plan, &plan->changes);
    if (has_run)
        accept_renewed_secret(plan, &ledger->command, &now, warnings);
    rc = update_fingerprint(&ledger->command, now, has_run, "the command", "use a new directory",
                            err);
    if (rc == 0 && has_run && plan->seed >= 0 && plan->seed != ledger->seed)
        rc = sd_fail(err, "the sweep was begun with --seed %lld", (long long)ledger->seed);
    if (!has_run)
        ledger->seed = plan->seed >= 0
                           ? plan->seed
                           : (sd_checksum(plan->directory) ^ ledger->command.check) % 1000000;
    return rc;
}

static void update_surroundings(struct sd_ledger *ledger, sd_warnings *warnings)
{
    sd_facts settings = {0};
    sd_strings now = {0};
    sd_changes_settings(&(sd_changes){0}, &settings);
    SD_EACH (setting, &settings)
        sd_push(&now, sd_format("%s=%s", setting->name, setting->value));
    sd_facts_free(&settings);
    char *here = getcwd(NULL, 0);
    if (!ledger->working_directory) {
        ledger->working_directory = here;
        ledger->inherited = now;
        return;
    }
    bool is_same = sd_same(here, ledger->working_directory) && now.len == ledger->inherited.len;
    SD_EACH (setting, &now)
        is_same &= sd_has_word(&ledger->inherited, *setting);
    if (!is_same)
        sd_warn(warnings, SD_WARN_SWEEP_MOVED,
                "the working directory or the shell's GPU settings are not those that the sweep "
                "began with, so the control may have changed");
    free(here);
    sd_strings_free(&now);
}

static void update_design(const struct sd_plan *plan, struct sd_ledger *ledger)
{
    ledger->sequential |= sd_plan_is_sequential(plan);
    ledger->will_stack |= plan->stack;
    ledger->extended |= ledger->fixed_waves && plan->waves > ledger->fixed_waves &&
                        (int64_t)ledger->waves.len >= ledger->fixed_waves;
    ledger->fixed_waves = SD_MAX(ledger->fixed_waves, plan->waves);
}

/* An arm that was removed from the plan keeps its finished runs, and gets no more. */
static void drop_unplanned_runs(const struct sd_plan *plan, struct sd_wave *wave)
{
    size_t kept = 0;
    SD_EACH (entry, &wave->runs) {
        if (entry->finished || sd_plan_arm(plan, entry->arm))
            wave->runs.at[kept++] = *entry;
        else
            free(entry->arm);
    }
    wave->runs.len = kept;
}

static int check_kind(const struct sd_plan *plan, const struct sd_ledger *ledger,
                      struct sd_error *err)
{
    if (ledger->is_bisection != plan->is_bisection)
        return sd_fail(err, "%s is the directory of a %s; give a new one", plan->directory,
                       ledger->is_bisection ? "bisection" : "sweep");
    SD_EACH (wave, &ledger->waves)
        if (wave->in_queue && (wave->mode == SD_WAVE_LAUNCHER) != (plan->launcher.len > 0))
            return sd_fail(err, "wave %td may still have jobs, so resume it %s --launcher",
                           wave - ledger->waves.at + 1,
                           plan->launcher.len ? "without" : "with its");
    return 0;
}

/* Every run of an in-run sweep holds all its arms, so none can be added or removed later. */
static int update_in_run(const struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err)
{
    if (ledger->waves.len > 0 && (ledger->block > 0) != plan->in_run)
        return sd_fail(err, "%s was begun %s --in-run; give a new directory", plan->directory,
                       plan->in_run ? "without" : "with");
    if (!plan->in_run || !has_begun(ledger, SD_ALL_ARMS_NAME)) {
        ledger->block = plan->block;
        return 0;
    }
    if (ledger->block != plan->block)
        return sd_fail(err, "the sweep was begun with --block %lld", (long long)ledger->block);
    bool is_same = ledger->arms.len + 1 == plan->arms.len;
    SD_EACH (arm, &ledger->arms)
        is_same &= sd_plan_arm(plan, arm->name) != NULL;
    return is_same ? 0
                   : sd_fail(err,
                             "%s has run with other arms, and all runs of an in-run sweep hold the "
                             "same; give a new directory",
                             plan->directory);
}

int sd_sweep_open(struct sd_plan *plan, struct sd_ledger *ledger, sd_warnings *warnings,
                  struct sd_error *err)
{
    *ledger = (struct sd_ledger){0};
    if (!sd_is_sweep_directory(plan->directory)) {
        ledger->directory = sd_strdup(plan->directory);
        ledger->is_bisection = plan->is_bisection;
        ledger->id = sd_format("%llx%x", (long long)time(NULL), (unsigned)getpid());
    } else if (sd_ledger_load(ledger, plan->directory, err) < 0) {
        return -1;
    }
    if (check_directory(plan->directory, err) < 0 || check_kind(plan, ledger, err) < 0 ||
        update_in_run(plan, ledger, err) < 0 || sd_screen_open(plan, ledger, err) < 0 ||
        update_job(plan, ledger, warnings, err) < 0)
        return -1;
    plan->seed = ledger->seed;
    for (size_t i = 1; i < plan->arms.len; i++)
        if (sd_sweep_update_arm(ledger, &plan->arms.at[i], err) < 0)
            return -1;
    if (restore_stacks(plan, ledger, err) < 0)
        return -1;
    update_surroundings(ledger, warnings);
    update_design(plan, ledger);
    sd_warnings_free(&ledger->warnings);
    sd_warn_of_placement(plan, &ledger->warnings);
    sd_warn_all(warnings, NULL, &ledger->warnings);
    SD_EACH (wave, &ledger->waves)
        drop_unplanned_runs(plan, wave);
    return 0;
}
