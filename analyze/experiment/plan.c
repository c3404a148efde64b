#include "analyze/experiment/plan.h"

#include <strings.h>

#include "formats/io/shell.h"

void sd_plan_init(struct sd_plan *plan)
{
    *plan = (struct sd_plan){.seed = -1};
    sd_append(&plan->arms)->name = sd_strdup(SD_CONTROL_NAME);
}

void sd_plan_free(struct sd_plan *plan)
{
    SD_EACH (arm, &plan->arms) {
        free(arm->name);
        sd_changes_free(&arm->changes);
        sd_strings_free(&arm->arguments);
        sd_vec_free(&arm->waves);
        sd_strings_free(&arm->parts);
        free(arm->commit);
        free(arm->directory);
        free(arm->build_failure);
    }
    sd_vec_free(&plan->arms);
    sd_strings_free(&plan->command);
    sd_changes_free(&plan->changes);
    sd_strings_free(&plan->sbatch_options);
    sd_strings_free(&plan->via);
    sd_strings_free(&plan->launcher);
    sd_strings_free(&plan->server);
    sd_strings_free(&plan->ready);
    sd_strings_free(&plan->build);
    sd_strings_free(&plan->grids);
    sd_warnings_free(&plan->warnings);
    sd_criteria_free(&plan->criteria);
}

static int check_new_name(const struct sd_plan *plan, const char *name, struct sd_error *err)
{
    SD_EACH (arm, &plan->arms)
        if (strcasecmp(arm->name, name) == 0)
            return sd_fail(err, "there is already an arm named %s", arm->name);
    if (plan->arms.len > SD_MOST_ARMS)
        return sd_fail(err, "a sweep takes at most %d arms", SD_MOST_ARMS);
    return sd_check_arm_name(name, err);
}

struct sd_planned_arm *sd_plan_add_arm(struct sd_plan *plan, const char *name, struct sd_error *err)
{
    if (strcasecmp(name, SD_CONTROL_NAME) == 0)
        return &plan->arms.at[0];
    if (check_new_name(plan, name, err) < 0)
        return NULL;
    sd_append(&plan->arms)->name = sd_strdup(name);
    return sd_last(&plan->arms);
}

struct sd_planned_arm *sd_plan_arm(const struct sd_plan *plan, const char *name)
{
    SD_EACH (arm, &plan->arms)
        if (sd_same(arm->name, name))
            return arm;
    return plan->in_run && sd_same(name, SD_ALL_ARMS_NAME) ? plan->arms.at : NULL;
}

bool sd_arm_is_pinned_to(const struct sd_planned_arm *arm, int64_t wave)
{
    SD_EACH (pinned, &arm->waves)
        if (*pinned == wave)
            return true;
    return false;
}

bool sd_arms_clash(const struct sd_planned_arm *a, const struct sd_planned_arm *b)
{
    SD_EACH (one, &a->changes)
        SD_EACH (other, &b->changes)
            if (sd_same(one->name, other->name) && !(one->extends && other->extends) &&
                !sd_same(one->value, other->value))
                return true;
    return a->commit && b->commit && !sd_same(a->commit, b->commit);
}

bool sd_plan_is_sequential(const struct sd_plan *plan)
{
    for (size_t i = 1; i < plan->arms.len && !plan->waves; i++)
        if (!plan->arms.at[i].waves.len && !plan->arms.at[i].parts.len)
            return true;
    return false;
}

bool sd_plan_is_far(const struct sd_plan *plan)
{
    return plan->via.len || plan->launcher.len;
}

bool sd_plan_has_commits(const struct sd_plan *plan)
{
    SD_EACH (arm, &plan->arms)
        if (arm->commit)
            return true;
    return false;
}

const sd_strings *sd_plan_subject(const struct sd_plan *plan)
{
    return plan->server.len ? &plan->server : &plan->command;
}

const char *sd_plan_commit(const struct sd_plan *plan, const struct sd_planned_arm *arm)
{
    return arm->commit ? arm->commit : plan->arms.at[0].commit;
}

void sd_plan_changes(const struct sd_plan *plan, const struct sd_planned_arm *arm,
                     sd_changes *changes)
{
    sd_changes_add_all(changes, &plan->changes);
    sd_changes_add_all(changes, &arm->changes);
}

void sd_plan_command(const struct sd_plan *plan, const struct sd_planned_arm *arm,
                     sd_strings *command)
{
    sd_copy_words(command, sd_plan_subject(plan));
    sd_copy_words(command, &arm->arguments);
}

void sd_plan_recording(const struct sd_plan *plan, sd_strings *options)
{
    if (plan->no_trace)
        sd_push(options, sd_strdup("--no-trace"));
    if (plan->trace_steps)
        sd_push(options, sd_format("--trace-steps=%s", plan->trace_steps));
    if (plan->ops)
        sd_push(options, sd_strdup("--ops"));
    if (plan->no_memsets)
        sd_push(options, sd_strdup("--no-memsets"));
}
