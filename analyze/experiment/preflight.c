#include "analyze/experiment/preflight.h"

#include <unistd.h>

#include "analyze/experiment/commits.h"
#include "analyze/experiment/listing.h"
#include "analyze/experiment/wrappers.h"
#include "analyze/launch/settings/lint.h"
#include "formats/base/files.h"

/* With any of these, sbatch would not start exactly one job that the sweep can find again. */
static const struct {
    const char *name, *letter;
} refused_sbatch_options[] = {
    {"--job-name", "-J"}, {"--array", "-a"},  {"--wait", "-W"}, {"--clusters", "-M"},
    {"--quiet", "-Q"},    {"--output", "-o"}, {"--wrap", NULL}, {"--test-only", NULL},
};

static int check_sbatch_options(const struct sd_plan *plan, struct sd_error *err)
{
    if (plan->sbatch_options.len && (plan->mode == SD_WAVE_LOCAL || plan->mode == SD_WAVE_LAUNCHER))
        return sd_fail(err, "--sbatch needs --slurm jobs or --slurm allocation");
    SD_EACH (word, &plan->sbatch_options) {
        struct sd_slice name = {*word, strcspn(*word, "=")};
        for (size_t i = 0; i < SD_COUNT(refused_sbatch_options); i++) {
            const char *letter = refused_sbatch_options[i].letter;
            if (sd_slice_is(name, refused_sbatch_options[i].name) ||
                (letter && sd_starts_with(*word, letter)))
                return sd_fail(err,
                               "--sbatch: with %s, the sweep could not keep track of its jobs%s",
                               refused_sbatch_options[i].name,
                               sd_same(letter, "-M") ? "; set SBATCH_CLUSTERS instead" : "");
        }
    }
    return 0;
}

static int check_expectations(const struct sd_plan *plan, struct sd_error *err)
{
    SD_EACH (expectation, &plan->criteria.policy.expectations) {
        if (!expectation->arm || sd_plan_arm(plan, expectation->arm))
            continue;
        struct sd_suggestion suggestion = {.typed = expectation->arm};
        SD_EACH (arm, &plan->arms)
            sd_suggest(&suggestion, arm->name);
        if (suggestion.best)
            return sd_fail(err, "--expect: there is no arm %s; did you mean %s?", expectation->arm,
                           suggestion.best);
        return sd_fail(err, "--expect: there is no arm %s", expectation->arm);
    }
    return 0;
}

static bool mentions(const sd_strings *words, const char *text)
{
    SD_EACH (word, words)
        if (strstr(*word, text))
            return true;
    return false;
}

static int check_via_changes(const sd_changes *changes, struct sd_error *err)
{
    SD_EACH (change, changes)
        if (sd_change_is_secret(change))
            return sd_fail(err,
                           "--via: %s looks like a secret, and {} is visible on a command line; "
                           "export it in your shell and let the wrapper pass it on, as with "
                           "docker run -e %s or ssh -o SendEnv=%s",
                           change->name, change->name, change->name);
    return 0;
}

static int check_via(const struct sd_plan *plan, struct sd_error *err)
{
    if (!mentions(&plan->via, "{}"))
        return sd_fail(err, "--via needs {} where the job goes, as in 'ssh node7 {}' or "
                            "'docker run IMAGE sh -c {}'");
    if (plan->launcher.len)
        return sd_fail(err, "give either --via or --launcher; a launcher can start a container");
    SD_EACH (arm, &plan->arms)
        if (check_via_changes(&arm->changes, err) < 0)
            return -1;
    return check_via_changes(&plan->changes, err);
}

static int check_placement(const struct sd_plan *plan, struct sd_error *err)
{
    if (plan->launcher.len && plan->mode != SD_WAVE_LAUNCHER)
        return sd_fail(err, "give either --launcher or --slurm, not both");
    if (plan->parallel && plan->mode == SD_WAVE_ALLOCATION)
        return sd_fail(err,
                       "the runs of an allocation take turns; give --parallel with --slurm jobs");
    if (plan->server.len && !plan->ready.len)
        return sd_fail(err, "--serve needs --ready, a command that succeeds once the server "
                            "answers, as in 'curl -sf localhost:8000/health'");
    if (plan->ready.len && !plan->server.len)
        return sd_fail(err, "--ready needs --serve");
    if (plan->build.len && !sd_plan_has_commits(plan))
        return sd_fail(err, "--build needs --commit, since nothing is built in your own checkout");
    const struct sd_criteria *criteria = &plan->criteria;
    if (sd_is_wall_metric(criteria->reading.metric) &&
        (criteria->guards.len || criteria->reading.counted.len ||
         criteria->policy.expectations.len))
        return sd_fail(
            err, "--metric wall reads no log, so it cannot go with --guard, --count or --expect");
    return plan->via.len ? check_via(plan, err) : 0;
}

int sd_plan_check(const struct sd_plan *plan, struct sd_error *err)
{
    const struct sd_planned_arm *control = &plan->arms.at[0];
    if (control->changes.len || control->arguments.len || control->waves.len)
        return sd_fail(err, "the control is the unchanged command and runs in every wave; give "
                            "what all runs share with --env or in the command");
    if (plan->waves && (plan->max_waves || plan->budget_s > 0))
        return sd_fail(err, "--waves runs exactly that many waves, so it cannot go with %s",
                       plan->max_waves ? "--max-waves" : "--budget");
    if (plan->no_trace && (plan->trace_steps || plan->ops))
        return sd_fail(err, "give either --no-trace or %s, not both",
                       plan->ops ? "--ops" : "--trace-steps");
    if (plan->criteria.policy.rule == SD_RULE_SPREAD && sd_plan_is_sequential(plan))
        return sd_fail(
            err, "with --rule spread, a sweep cannot decide when to stop; give --waves N with it");
    if (check_expectations(plan, err) < 0 || check_placement(plan, err) < 0)
        return -1;
    return check_sbatch_options(plan, err);
}

static bool is_program(const char *path)
{
    return access(path, X_OK) == 0 && !sd_is_directory(path);
}

static bool is_on_path(const char *program, const char *search)
{
    bool found = false;
    for (const char *at = search; at && !found; at = strchr(at, ':'), at = at ? at + 1 : NULL) {
        int len = (int)strcspn(at, ":");
        char *path = sd_format("%.*s%s%s", len, at, len ? "/" : "", program);
        found = is_program(path);
        free(path);
    }
    return found;
}

/* Checks that the command, if there is one, can be started here with these variables. */
static int check_program(const sd_strings *command, const sd_changes *changes, struct sd_error *err)
{
    if (!command->len)
        return 0;
    const char *program = command->at[0];
    if (strchr(program, '='))
        return sd_fail(err, "the command starts with a variable; give that with --env");
    if (strchr(program, ' ') && !is_program(program))
        return sd_fail(err, "the whole command is one word; leave out the quotes around it");
    if (strchr(program, '/'))
        return is_program(program) ? 0 : sd_fail(err, "%s: not a program that can be run", program);
    char *search = sd_changed_value(changes, "PATH", getenv("PATH"));
    bool found = is_on_path(program, search ? search : "/bin:/usr/bin");
    free(search);
    return found ? 0 : sd_fail(err, "%s: no such command", program);
}

int sd_plan_check_program(const struct sd_plan *plan, struct sd_error *err)
{
    if (check_program(&plan->via, &(sd_changes){0}, err) < 0 && plan->mode == SD_WAVE_LOCAL)
        return sd_fail_within(err, "--via");
    if (check_program(&plan->launcher, &(sd_changes){0}, err) < 0)
        return sd_fail_within(err, "--launcher");
    /* A compute node may have what the login node lacks, and a build may make the program. */
    if (plan->mode != SD_WAVE_LOCAL || plan->via.len || sd_plan_has_commits(plan))
        return 0;
    if (check_program(&plan->server, &plan->changes, err) < 0)
        return sd_fail_within(err, "--serve");
    if (check_program(&plan->ready, &plan->changes, err) < 0)
        return sd_fail_within(err, "--ready");
    return check_program(&plan->command, &plan->changes, err);
}

void sd_warn_of_placement(const struct sd_plan *plan, sd_warnings *warnings)
{
    sd_warn_of_wrapper(plan, warnings);
    sd_warn_of_bypassed_commits(plan, warnings);
    if (plan->parallel > 1 && plan->mode == SD_WAVE_LOCAL && !mentions(&plan->via, "{slot}"))
        sd_warn(warnings, SD_WARN_RUNS_SHARE_MACHINE,
                "%lld runs at a time %s, so they may share a GPU and slow each other; give each "
                "its own by %s",
                (long long)plan->parallel,
                plan->via.len ? "go through the same wrapper" : "are made on this machine",
                plan->via.len ? "{slot} in --via, or by STEPDIFF_SLOT" : "STEPDIFF_SLOT");
}

static void lint(const struct sd_plan *plan, const struct sd_planned_arm *arm, sd_warnings *found)
{
    sd_changes changes = {0};
    sd_facts settings = {0};
    sd_plan_changes(plan, arm, &changes);
    sd_changes_settings(&changes, &settings);
    sd_warn_of_settings(&settings, NULL, found);
    sd_facts_free(&settings);
    sd_changes_free(&changes);
}

static bool has_message(const sd_warnings *warnings, const char *message)
{
    SD_EACH (warning, warnings)
        if (sd_same(warning->message, message))
            return true;
    return false;
}

/* Finds an arm whose variables have those values already. An arm with none is a deliberate A/A
 * test. */
static bool changes_nothing(const struct sd_plan *plan, const struct sd_planned_arm *arm)
{
    bool is_same = arm->changes.len && !arm->arguments.len && !arm->commit;
    SD_EACH (change, &arm->changes) {
        const char *inherited = sd_plan_is_far(plan) ? "(unknown)" : getenv(change->name);
        char *before = sd_changed_value(&plan->changes, change->name, inherited);
        char *after = sd_changed_value(&arm->changes, change->name, before);
        is_same &= sd_same(before, after);
        free(after);
        free(before);
    }
    return is_same;
}

/* `sh -c SCRIPT` takes the next word as $0, and ignores all of them unless the script asks. */
static bool drops_arguments(const sd_strings *command)
{
    return command->len >= 3 && sd_same(command->at[command->len - 2], "-c") &&
           sd_ends_with(command->at[command->len - 3], "sh");
}

void sd_plan_lint(const struct sd_plan *plan, sd_warnings *warnings)
{
    sd_warnings shared = {0};
    lint(plan, &plan->arms.at[0], &shared);
    sd_warn_all(warnings, NULL, &shared);
    for (size_t i = 1; i < plan->arms.len; i++) {
        const struct sd_planned_arm *arm = &plan->arms.at[i];
        sd_warnings own = {0};
        lint(plan, arm, &own);
        SD_EACH (warning, &own)
            if (!has_message(&shared, warning->message))
                sd_warn(warnings, warning->code, "%s: %s", arm->name, warning->message);
        sd_warnings_free(&own);
        if (changes_nothing(plan, arm))
            sd_warn(warnings, SD_WARN_ARM_CHANGES_NOTHING,
                    "%s: the control has the same values already, from --env or from your shell",
                    arm->name);
        if (arm->arguments.len && drops_arguments(sd_plan_subject(plan)))
            sd_warn(warnings, SD_WARN_ARM_ARGUMENTS_LOST,
                    "%s: its arguments follow a shell's -c script, which takes the first as $0; "
                    "write sh -c '... \"$@\"' sh",
                    arm->name);
    }
    sd_warnings_free(&shared);
}
