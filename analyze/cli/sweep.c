#include "analyze/cli/sweep.h"

#include <signal.h>
#include <unistd.h>

#include "analyze/cli/by.h"
#include "analyze/cli/common.h"
#include "analyze/cli/verdict.h"
#include "analyze/experiment/attempt.h"
#include "analyze/experiment/commits.h"
#include "analyze/experiment/grid.h"
#include "analyze/experiment/history.h"
#include "analyze/experiment/in_run.h"
#include "analyze/experiment/opening.h"
#include "analyze/experiment/outlook.h"
#include "analyze/experiment/preflight.h"
#include "analyze/experiment/progress.h"
#include "analyze/experiment/screen.h"
#include "analyze/experiment/sweep.h"
#include "formats/base/files.h"

static void say_how_to_resume(int number)
{
    static const char message[] = "\nstepdiff: interrupted; the same command resumes the sweep\n";
    ssize_t unchecked = write(STDERR_FILENO, message, sizeof message - 1);
    (void)unchecked;
    sd_die_without_drafts(number); /* NOLINT(bugprone-signal-handler): it is async-signal-safe */
}

/* The budget can end a sweep before the wave that an arm is pinned to. The verdict cannot know. */
static bool gate_misses_an_arm(const struct sd_plan *plan, struct sd_verdict *verdict)
{
    if (plan->screen) {
        if (plan->criteria.policy.gate && !verdict->arms.len)
            sd_warn(&verdict->warnings, SD_WARN_GATE_FAILED,
                    "the screen kept nothing to pass the gate");
        return plan->criteria.policy.gate && !verdict->arms.len;
    }
    bool misses = false;
    SD_EACH (planned, &plan->arms) {
        bool is_covered = !plan->criteria.policy.gate || planned->parts.len;
        SD_EACH (arm, &verdict->arms)
            is_covered |= sd_same(arm->name, planned->name);
        if (!is_covered)
            sd_warn(&verdict->warnings, SD_WARN_GATE_FAILED,
                    "%s does not pass the gate: it has not run", planned->name);
        misses |= !is_covered;
    }
    return misses;
}

static int carry_out(struct sd_sweep_request *request, struct sd_ledger *ledger,
                     struct sd_error *err)
{
    struct sd_sweep sweep = {&request->plan, ledger};
    int rc = sd_sweep_run(&sweep, err);
    bool is_incomplete = rc == 0 && gate_misses_an_arm(&request->plan, &sweep.evaluation.verdict);
    if (rc == 0) {
        sd_print_report_warnings(&sweep.evaluation.verdict.warnings, &request->to);
        sd_tell("%s", "");
        rc = sd_sweep_report(&sweep, &request->to, err);
    }
    if (rc == 0)
        rc = is_incomplete || sd_verdict_status(&sweep.evaluation.verdict, request->fail_on);
    sd_sweep_free(&sweep);
    return rc;
}

int sd_begin_request(struct sd_sweep_request *request, struct sd_ledger *ledger,
                     struct sd_error *err)
{
    struct sd_plan *plan = &request->plan;
    *ledger = (struct sd_ledger){0};
    if (sd_destination_check(&request->to, err) < 0 || sd_in_run_check(plan, err) < 0 ||
        sd_screen_check(plan, err) < 0 || sd_plan_check(plan, err) < 0 ||
        sd_learn_noise(&plan->criteria, err) < 0 || sd_resolve_commits(plan, err) < 0 ||
        (!request->dry_run && (sd_plan_check_program(plan, err) < 0 ||
                               (plan->in_run && sd_in_run_check_collector(err) < 0) ||
                               sd_sweep_lock(plan->directory, err) < 0)))
        return -1;
    sd_plan_lint(plan, &plan->warnings);
    if (!plan->is_bisection && !plan->in_run)
        sd_warn_of_weak_design(plan, &plan->warnings);
    int rc = sd_sweep_open(plan, ledger, &plan->warnings, err);
    if (rc == 0 && !(request->dry_run && sd_destination_shows_warnings(&request->to)))
        sd_print_warnings(&plan->warnings);
    if (signal(SIGINT, SIG_IGN) != SIG_IGN)
        signal(SIGINT, say_how_to_resume);
    return rc;
}

static int sweep(struct sd_sweep_request *request, struct sd_error *err)
{
    struct sd_ledger ledger;
    int rc = sd_begin_request(request, &ledger, err);
    if (rc == 0)
        rc = request->dry_run ? sd_report_dry_run(&request->plan, &ledger, &request->to, err)
                              : carry_out(request, &ledger, err);
    sd_ledger_free(&ledger);
    return rc;
}

static int run(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_sweep_request request = {.arm = SIZE_MAX, .command = self};
    struct sd_plan *plan = &request.plan;
    sd_plan_init(plan);
    const struct sd_option_group groups[] = {
        {sd_sweep_options, &request},
        {sd_running_options, &request},
        {sd_criteria_options, &plan->criteria},
        {sd_washout_options, &plan->criteria},
        {sd_noise_options, &plan->criteria},
        {sd_gate_options, &request.fail_on},
        {sd_expect_options, &plan->criteria.policy.expectations},
        {sd_scoring_options, &plan->criteria.scoring},
        {sd_reading_options, &plan->criteria.reading},
        {sd_by_options, &plan->criteria.reading},
        {0},
    };
    request.groups = groups;
    char **command = NULL;
    struct sd_arguments arguments = {groups, sd_take_arm_change, &request, &command};
    int rc = sd_parse_arguments(self, &arguments, argc, argv, err);
    if (command && *command)
        sd_strings_free(&plan->command);
    for (; command && *command; command++)
        sd_push(&plan->command, sd_strdup(*command));
    if (rc == 0)
        rc = sd_expand_grids(plan, err);
    const char *lack = !plan->directory     ? "-o must name the sweep's directory"
                       : plan->arms.len < 2 ? "name at least one arm"
                       : !plan->command.len ? "no command to run"
                                            : NULL;
    if (rc == 0)
        rc = lack ? sd_fail_usage(self, lack, err) : sweep(&request, err);
    sd_plan_free(plan);
    sd_strings_free(&request.kept);
    return rc;
}

const struct sd_command sd_sweep_command = {
    .name = "sweep",
    .about = "run a control and some arms in balanced waves, until there is a verdict",
    .usage = "-o DIR --arm NAME [VAR=VALUE]... ... [OPTION]... -- COMMAND...\n"
             "-o DIR --in-run --arm NAME [VAR=VALUE]... ... [OPTION]... -- COMMAND...\n"
             "-o DIR --plan FILE [OPTION]...",
    .example = "stepdiff sweep -o proto --arm ll128 NCCL_PROTO=LL128 -- torchrun train.py\n"
               "stepdiff sweep -o wave1 --plan nccl.plan --slurm jobs --sbatch '--nodes 16'\n"
               "stepdiff sweep -o pr --commit main --arm pr --commit HEAD --build make -- ./bench",
    .run = run,
};

static int run_one(const struct sd_command *self, int argc, char **argv, struct sd_error *err)
{
    struct sd_attempt attempt = {0};
    if (argc < 8 || sd_take_count(&attempt.run.wave, argv[4], err) < 0 ||
        sd_take_real(&attempt.timeout_s, argv[5], err) < 0)
        return sd_fail_usage(self, "this command is for the sweep itself", err);
    attempt.store = (struct sd_store){argv[1], argv[2]};
    attempt.run.arm = argv[3];
    attempt.recording = argv + 6;
    return sd_attempt_make(&attempt, err);
}

/* It has no `about`, so the help does not list it. */
const struct sd_command sd_sweep_run_command = {
    .name = "sweep-run",
    .usage = "DIR ID ARM WAVE TIMEOUT [OPTION]... -- COMMAND...",
    .run = run_one,
};
