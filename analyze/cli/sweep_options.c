#include <math.h>

#include "analyze/cli/sweep.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

static struct sd_planned_arm *current_arm(struct sd_sweep_request *request, struct sd_error *err)
{
    if (request->arm != SIZE_MAX)
        return &request->plan.arms.at[request->arm];
    sd_error_set(err, "this belongs after --arm NAME; the job's command goes after --");
    return NULL;
}

static int take_arm(void *field, const char *value, struct sd_error *err)
{
    struct sd_sweep_request *request = field;
    const struct sd_planned_arm *arm = sd_plan_add_arm(&request->plan, value, err);
    request->arm = arm ? (size_t)(arm - request->plan.arms.at) : SIZE_MAX;
    return arm ? 0 : -1;
}

int sd_take_arm_change(void *field, const char *value, struct sd_error *err)
{
    struct sd_sweep_request *request = field;
    struct sd_planned_arm *arm = current_arm(request, err);
    return arm ? sd_changes_parse(&arm->changes, value, request->base, err) : -1;
}

static int take_shared_change(void *field, const char *value, struct sd_error *err)
{
    struct sd_sweep_request *request = field;
    return sd_changes_parse(&request->plan.changes, value, request->base, err);
}

static int take_arguments(void *field, const char *value, struct sd_error *err)
{
    struct sd_planned_arm *arm = current_arm(field, err);
    return arm ? sd_split_words(value, &arm->arguments, err) : -1;
}

static int take_count_up_to(int64_t *count, const char *value, int most, struct sd_error *err)
{
    if (sd_take_count(count, value, err) < 0 || *count < 1 || *count > most)
        return sd_fail(err, "'%s' is not a number from 1 to %d", value, most);
    return 0;
}

static int take_wave_count(void *field, const char *value, struct sd_error *err)
{
    return take_count_up_to(field, value, SD_MOST_WAVES, err);
}

static int take_pins(void *field, const char *value, struct sd_error *err)
{
    struct sd_planned_arm *arm = current_arm(field, err);
    char *list = sd_strdup(value), *rest = NULL;
    int rc = arm ? 0 : -1;
    for (char *item = strtok_r(list, ", ", &rest); item && rc == 0;
         item = strtok_r(NULL, ", ", &rest)) {
        int64_t first, last;
        if (sd_parse_range(item, &first, &last, err) < 0 || first < 1 || last > SD_MOST_WAVES)
            rc = sd_fail(err, "'%s' is not a list of waves such as 1,3-4", value);
        for (int64_t wave = first; rc == 0 && wave <= last; wave++)
            if (!sd_arm_is_pinned_to(arm, wave))
                sd_push(&arm->waves, wave);
    }
    free(list);
    return rc == 0 && !arm->waves.len ? sd_fail(err, "no wave is given") : rc;
}

static int take_duration(void *field, const char *value, struct sd_error *err)
{
    static const struct {
        const char *unit;
        double seconds;
    } units[] = {{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}, {"d", 86400}};
    char *rest;
    double number = strtod(value, &rest);
    for (size_t i = 0; i < SD_COUNT(units) && number >= 0.001 && number < 1e9; i++) {
        *(double *)field = number * units[i].seconds;
        if (strcasecmp(rest + strspn(rest, " "), units[i].unit) == 0)
            return 0;
    }
    return sd_fail(err, "'%s' is not a time such as 90s, 20m or 1.5h", value);
}

static int take_mode(void *field, const char *value, struct sd_error *err)
{
    for (enum sd_wave_mode mode = SD_WAVE_JOBS; mode <= SD_WAVE_ALLOCATION; mode++) {
        *(enum sd_wave_mode *)field = mode;
        if (strcasecmp(value, sd_wave_mode_names[mode]) == 0)
            return 0;
    }
    return sd_fail(err, "'%s' is neither jobs nor allocation", value);
}

static int take_words(void *field, const char *value, struct sd_error *err)
{
    return sd_split_words(value, field, err);
}

/* Unlike a list of options, a command replaces the one given before. */
static int take_command(void *field, const char *value, struct sd_error *err)
{
    sd_strings *words = field;
    sd_strings_free(words);
    if (sd_split_words(value, words, err) < 0)
        return -1;
    return words->len ? 0 : sd_fail(err, "no command is given");
}

static int take_launcher(void *field, const char *value, struct sd_error *err)
{
    struct sd_plan *plan = field;
    if (plan->mode == SD_WAVE_LOCAL)
        plan->mode = SD_WAVE_LAUNCHER;
    if (!sd_is_regular(value))
        return take_command(&plan->launcher, value, err);
    /* A path may hold blanks. */
    sd_strings_free(&plan->launcher);
    sd_push(&plan->launcher, sd_format("%s%s", strchr(value, '/') ? "" : "./", value));
    return 0;
}

static int take_commit(void *field, const char *value, struct sd_error *err)
{
    struct sd_sweep_request *request = field;
    struct sd_planned_arm *arm =
        &request->plan.arms.at[request->arm == SIZE_MAX ? 0 : request->arm];
    free(arm->commit);
    arm->commit = sd_strdup(value);
    return *value ? 0 : sd_fail(err, "no revision is given");
}

static int take_parallel(void *field, const char *value, struct sd_error *err)
{
    return take_count_up_to(field, value, SD_MOST_SLOTS, err);
}

static int take_block(void *field, const char *value, struct sd_error *err)
{
    return take_count_up_to(field, value, SD_LONGEST_BLOCK, err);
}

static int take_seed(void *field, const char *value, struct sd_error *err)
{
    if (sd_take_count(field, value, err) < 0)
        return -1;
    return *(int64_t *)field <= UINT32_MAX ? 0 : sd_fail(err, "%s is not below 2^32", value);
}

#define AT(field) offsetof(struct sd_sweep_request, field)

const struct sd_option sd_sweep_options[] = {
    {"plan", 0, "FILE", "take arms, options and the command from a plan file", sd_take_plan_file},
    {"arm", 0, "NAME", "an arm; its VAR=VALUE, VAR+=VALUE and @FILE follow", take_arm},
    {"args", 0, "WORDS", "more arguments for the command, in the preceding arm", take_arguments},
    {"commit", 0, "REV", "run the preceding arm, or else the control, in a checkout of REV",
     take_commit},
    {"wave", 0, "LIST", "run the preceding arm in these waves only, as in 1,3-4", take_pins},
    {"waves", 0, "N", "run each arm exactly N times, instead of until decided", take_wave_count,
     AT(plan.waves)},
    {"max-waves", 0, "N", "give up on an undecided arm after N waves (20)", take_wave_count,
     AT(plan.max_waves)},
    {"budget", 0, "TIME", "stop before the runs' total time would exceed TIME", take_duration,
     AT(plan.budget_s)},
    {"in-run", 0, NULL, "let the arms take turns inside one run, instead of a run each",
     sd_take_flag, AT(plan.in_run)},
    {"block", 0, "STEPS", "with --in-run, the steps of each turn (4)", take_block, AT(plan.block)},
    {"stack", 0, NULL, "combine the winners, and confirm that on fresh runs", sd_take_flag,
     AT(plan.stack)},
    {"screen", 0, NULL, "try many arms at once, then judge a combination of the promising ones",
     sd_take_flag, AT(plan.screen)},
    {"grid", 0, "VAR=A,B,C", "an arm for each value; several grids multiply", sd_take_list,
     AT(plan.grids)},
    {"seed", 0, "N", "the seed for the random order of the arms", take_seed, AT(plan.seed)},
    {"dry-run", 'n', NULL, "print the schedule and what it can detect, and run nothing",
     sd_take_flag, AT(dry_run)},
    {0},
};

const struct sd_option sd_running_options[] = {
    {"output", 'o', "DIR", "the directory for the runs: new, or one to resume", sd_take_string,
     AT(plan.directory)},
    {"env", 0, "VAR=VALUE", "a variable, or @FILE, for every run; may repeat", take_shared_change},
    {"timeout", 0, "TIME", "fail a run that takes longer", take_duration, AT(plan.timeout_s)},
    {"no-trace", 0, NULL, "do not attach the collector to any run", sd_take_flag,
     AT(plan.no_trace)},
    {"trace-steps", 0, "A-B", "trace only steps A to B of every run", sd_take_range,
     AT(plan.trace_steps)},
    {"ops", 0, NULL, "record operators and modules for three unscored steps of every run",
     sd_take_flag, AT(plan.ops)},
    {"no-memsets", 0, NULL, "do not trace memsets in any run", sd_take_flag, AT(plan.no_memsets)},
    {"build", 0, "WORDS", "the command that builds a checkout", take_command, AT(plan.build)},
    {"serve", 0, "WORDS", "start this server for each run; COMMAND is then its load", take_command,
     AT(plan.server)},
    {"ready", 0, "WORDS", "a command that succeeds once the server answers", take_command,
     AT(plan.ready)},
    {"via", 0, "WORDS", "start each run through a wrapper, as in 'ssh node7 {}'", take_command,
     AT(plan.via)},
    {"parallel", 0, "N", "make N runs at a time, in slots 0 to N-1", take_parallel,
     AT(plan.parallel)},
    {"launcher", 0, "PROGRAM", "submit each run to a scheduler through PROGRAM", take_launcher,
     AT(plan)},
    {"slurm", 0, "MODE", "jobs or allocation: a Slurm job for each run, or one for each wave",
     take_mode, AT(plan.mode)},
    {"sbatch", 0, "WORDS", "options for sbatch; may repeat", take_words, AT(plan.sbatch_options)},
    {"format", 0, "FORMAT", "text, json, md, html or csv: of the final report", sd_take_string,
     AT(to.format)},
    {"brief", 0, NULL, "print at most 15 lines of the final report", sd_take_flag, AT(to.brief)},
    {0},
};
