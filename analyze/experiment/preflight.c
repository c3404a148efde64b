#include "analyze/experiment/preflight.h"

#include <unistd.h>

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
    if (plan->sbatch_options.len && plan->mode == SD_WAVE_LOCAL)
        return sd_fail(err, "--sbatch needs --slurm jobs or --slurm allocation");
    SD_EACH (word, &plan->sbatch_options) {
        struct sd_slice name = {*word, strcspn(*word, "=")};
        for (size_t i = 0; i < SD_COUNT(refused_sbatch_options); i++) {
            const char *letter = refused_sbatch_options[i].letter;
            if (sd_slice_is(name, refused_sbatch_options[i].name) ||
                (letter && sd_starts_with(*word, letter)))
                return sd_fail(err, "--sbatch: with %s the sweep could not follow its jobs%s",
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

int sd_plan_check(const struct sd_plan *plan, struct sd_error *err)
{
    const struct sd_planned_arm *control = &plan->arms.at[0];
    if (control->changes.len || control->arguments.len || control->waves.len)
        return sd_fail(err, "the control is the unchanged command and runs in every wave; give "
                            "what all runs share with --env or in the command");
    if (plan->waves && (plan->max_waves || plan->budget_s > 0))
        return sd_fail(err, "--waves runs exactly that many waves, so it cannot go with %s",
                       plan->max_waves ? "--max-waves" : "--budget");
    if (plan->no_trace && plan->trace_steps)
        return sd_fail(err, "give either --no-trace or --trace-steps, not both");
    if (plan->criteria.policy.rule == SD_RULE_SPREAD && sd_plan_is_sequential(plan))
        return sd_fail(err, "--rule spread cannot tell when to stop; give --waves N with it");
    return check_expectations(plan, err) < 0 ? -1 : check_sbatch_options(plan, err);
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

int sd_plan_check_program(const struct sd_plan *plan, struct sd_error *err)
{
    const char *program = plan->command.at[0];
    /* A compute node may have what the login node lacks. */
    if (plan->mode != SD_WAVE_LOCAL)
        return 0;
    if (strchr(program, '='))
        return sd_fail(err, "the command starts with a variable; give that with --env");
    if (strchr(program, ' ') && !is_program(program))
        return sd_fail(err, "the whole command is one word; leave out the quotes around it");
    if (strchr(program, '/'))
        return is_program(program) ? 0 : sd_fail(err, "%s: not a program that can be run", program);
    char *search = sd_changed_value(&plan->changes, "PATH", getenv("PATH"));
    bool found = is_on_path(program, search ? search : "/bin:/usr/bin");
    free(search);
    return found ? 0 : sd_fail(err, "%s: no such command", program);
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
    bool is_same = arm->changes.len && !arm->arguments.len;
    SD_EACH (change, &arm->changes) {
        char *before = sd_changed_value(&plan->changes, change->name, getenv(change->name));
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
            sd_warn(warnings, "arm-changes-nothing",
                    "%s: the control has the same values already, from --env or from your shell",
                    arm->name);
        if (arm->arguments.len && drops_arguments(&plan->command))
            sd_warn(warnings, "arm-arguments-lost",
                    "%s: its arguments follow a shell's -c script, which takes the first as $0; "
                    "write sh -c '... \"$@\"' sh",
                    arm->name);
    }
    sd_warnings_free(&shared);
}
