#include "analyze/experiment/in_run.h"

#include "analyze/experiment/listing.h"
#include "analyze/launch/record/attach.h"
#include "formats/base/files.h"

/* Returns NULL, or a new string that says which arm cannot be switched and why. */
static char *fill_rotation(const struct sd_plan *plan, struct sd_rotation *rotation)
{
    for (size_t i = 1; i < plan->arms.len; i++) {
        const struct sd_planned_arm *arm = &plan->arms.at[i];
        const char *option = arm->arguments.len ? "--args"
                             : arm->commit      ? "--commit"
                             : arm->waves.len   ? "--wave"
                                                : NULL;
        if (option)
            return sd_format("%s: %s needs a run of its own; use an ordinary sweep, without "
                             "--in-run",
                             arm->name, option);
        const char *fault = sd_rotation_add_arm(rotation, arm->name);
        if (fault)
            return sd_format("%s: %s", arm->name, fault);
        SD_EACH (change, &arm->changes) {
            char *setting = sd_format("%s=%s", change->name, change->value ? change->value : "");
            bool is_tuned = sd_setting_is_switchable(setting);
            fault = is_tuned && change->extends ? "give its whole value, with = rather than +="
                                                : sd_rotation_add_setting(rotation, setting);
            free(setting);
            if (fault && is_tuned)
                return sd_format("%s: %s=%s: %s", arm->name, change->name,
                                 change->value ? change->value : "", fault);
            if (fault)
                return sd_format("%s: %s: %s; use an ordinary sweep, without --in-run", arm->name,
                                 change->name, fault);
        }
    }
    return NULL;
}

static char *fault_of_arms(const struct sd_plan *plan)
{
    struct sd_rotation *rotation = sd_alloc(1, sizeof *rotation);
    sd_rotation_init(rotation, 0);
    char *fault = fill_rotation(plan, rotation);
    free(rotation);
    return fault;
}

static int check_options(const struct sd_plan *plan, struct sd_error *err)
{
    const char *const fixed = "the job's own length decides the number of rounds, and --waves that "
                              "of runs";
    const char *const combined = "give the combination as one more arm";
    const char *const traced = "the collector switches the arms and must see every step";
    const struct sd_clash clashes[] = {
        {plan->max_waves > 0, "--max-waves", fixed},
        {plan->budget_s > 0, "--budget", fixed},
        {plan->stack, "--stack", combined},
        {plan->screen, "--screen", combined},
        {plan->no_trace, "--no-trace", traced},
        {plan->trace_steps != NULL, "--trace-steps", traced},
        {plan->ops, "--ops", "its few steps cannot show every arm"},
        {plan->server.len > 0, "--serve", "a server's requests do not belong to single steps"},
        {sd_is_wall_metric(plan->criteria.reading.metric), "--metric wall",
         "all arms share one command"},
    };
    if (sd_refuse_with_in_run(clashes, SD_COUNT(clashes), err) < 0)
        return -1;
    return sd_check_in_run_criteria(&plan->criteria, err);
}

int sd_in_run_check_collector(struct sd_error *err)
{
    char *path = sd_collector_path();
    int rc = sd_exists(path) ? 0
                             : sd_fail(err,
                                       "--in-run needs the collector, and %s is missing; build "
                                       "stepdiff where the CUDA toolkit's headers are",
                                       path);
    free(path);
    return rc;
}

int sd_in_run_check(struct sd_plan *plan, struct sd_error *err)
{
    const struct sd_criteria *criteria = &plan->criteria;
    if (!plan->in_run && (plan->block || criteria->has_washout))
        return sd_fail(err, "%s needs --in-run", plan->block ? "--block" : "--washout");
    if (!plan->in_run)
        return 0;
    plan->block = plan->block ? plan->block : SD_DEFAULT_BLOCK;
    if (plan->block > 1 && sd_washout_of(criteria) >= plan->block)
        return sd_fail(err,
                       "--washout %lld leaves no step of a block of %lld; give a larger --block",
                       (long long)criteria->washout, (long long)plan->block);
    if (sd_plan_arm(plan, SD_ALL_ARMS_NAME) != plan->arms.at)
        return sd_fail(err, "with --in-run, no arm can be named " SD_ALL_ARMS_NAME);
    if (check_options(plan, err) < 0)
        return -1;
    plan->waves = plan->waves ? plan->waves : 1;
    char *fault = fault_of_arms(plan);
    int rc = fault ? sd_fail(err, "%s", fault) : 0;
    free(fault);
    return rc;
}

struct sd_rotation *sd_rotation_of(const struct sd_plan *plan, int64_t wave)
{
    struct sd_rotation *rotation = sd_alloc(1, sizeof *rotation);
    sd_rotation_init(rotation, (uint64_t)plan->seed * (SD_MOST_WAVES + 1) + (uint64_t)wave);
    rotation->block = (uint32_t)plan->block;
    free(fill_rotation(plan, rotation));
    return rotation;
}

void sd_add_rotation(const struct sd_plan *plan, int64_t wave, sd_changes *changes)
{
    char *text = NULL;
    if (plan->in_run) {
        struct sd_rotation *rotation = sd_rotation_of(plan, wave);
        text = sd_alloc(SD_ROTATION_BYTES, 1);
        sd_rotation_write(rotation, text);
        free(rotation);
    }
    if (text || getenv(SD_ROTATION_VARIABLE))
        sd_push(changes, (struct sd_change){sd_strdup(SD_ROTATION_VARIABLE), text});
}
