/* A plan file's keys are the long options of `sweep`, and its other names are variables. */
#include <ctype.h>
#include <strings.h>

#include "analyze/cli/sweep.h"
#include "analyze/experiment/plan_file.h"
#include "formats/base/files.h"
#include "formats/io/shell.h"

/* Takes `text`, which then lasts as long as the request. */
static const char *keep(struct sd_sweep_request *request, char *text)
{
    sd_push(&request->kept, text);
    return text;
}

static int take(struct sd_sweep_request *request, const char *name, const char *value,
                struct sd_error *err)
{
    return sd_take_setting(request->command, request->groups, name, value, err);
}

static int take_heading(struct sd_sweep_request *request, const char *heading, struct sd_error *err)
{
    request->arm = SIZE_MAX;
    if (strcasecmp(heading, "sweep") == 0)
        return 0;
    if (strncasecmp(heading, "arm", 3) != 0 || !isblank((unsigned char)heading[3]))
        return sd_fail(err, "a heading is [sweep] or [arm NAME]");
    return take(request, "arm", heading + 3 + strspn(heading + 3, " \t"), err);
}

static int take_variable(struct sd_sweep_request *request, const char *key, const char *value,
                         struct sd_error *err)
{
    if (sd_starts_with(key, "export "))
        key += strlen("export ");
    int len = (int)strcspn(key, " \t+");
    if (key[len + strspn(key + len, " \t+")])
        return sd_fail(err, "a variable's name has no blanks");
    const char *word =
        keep(request, sd_format("%.*s%s=%s", len, key, strchr(key, '+') ? "+" : "", value));
    return request->arm == SIZE_MAX ? take(request, "env", word, err)
                                    : sd_take_arm_change(request, word, err);
}

static int take_arm_key(struct sd_sweep_request *request, const char *name, const char *value,
                        struct sd_error *err)
{
    const char *arm = request->plan.arms.at[request->arm].name;
    if (sd_same(name, "env"))
        return sd_take_arm_change(request, value, err);
    if (sd_same(name, "expect"))
        return take(request, name, keep(request, sd_format("%s:%s", arm, value)), err);
    if (sd_same(name, "args") || sd_same(name, "wave") || sd_same(name, "commit"))
        return take(request, name, value, err);
    return sd_fail(err, "an arm takes variables, env, args, commit, expect and wave; '%s' is none",
                   name);
}

static bool is_one_of(const char *name, const char *const *names)
{
    while (*names && !sd_same(name, *names))
        names++;
    return *names != NULL;
}

static int take_entry(struct sd_sweep_request *request, const struct sd_plan_line *line,
                      struct sd_error *err)
{
    static const char *const of_words[] = {"command", "args",  "sbatch", "via",
                                           "serve",   "ready", "build",  NULL};
    static const char *const of_arms[] = {"env", "args", "expect", "wave", "waves", "commit", NULL};
    char *name = sd_strdup(line->key);
    bool has_capitals = false;
    for (char *letter = name; *letter; letter++) {
        has_capitals |= isupper((unsigned char)*letter) != 0;
        *letter = (char)(*letter == '_' ? '-' : tolower((unsigned char)*letter));
    }
    keep(request, name);
    bool in_arm = request->arm != SIZE_MAX;
    bool is_key = in_arm
                      ? is_one_of(name, of_arms)
                      : sd_same(name, "command") || sd_option_named(request->groups, name).options;
    char *value = is_key && is_one_of(name, of_words) ? sd_strdup(line->value)
                                                      : sd_unquote_value(line->value, err);
    if (!value)
        return -1;
    keep(request, value);
    if (!is_key && has_capitals)
        return take_variable(request, line->key, value, err);
    if (in_arm)
        return take_arm_key(request, sd_same(name, "waves") ? "wave" : name, value, err);
    if (sd_same(name, "plan") || sd_same(name, "arm"))
        return sd_fail(err, "a plan cannot hold '%s'; begin an arm with [arm NAME]", name);
    if (!sd_same(name, "command"))
        return take(request, name, value, err);
    sd_strings_free(&request->plan.command);
    return sd_split_words(value, &request->plan.command, err);
}

int sd_take_plan_file(void *field, const char *value, struct sd_error *err)
{
    struct sd_sweep_request *request = field;
    sd_plan_lines lines = {0};
    int rc = sd_plan_file_read(value, &lines, err);
    request->base = keep(request, sd_path_parent(value));
    request->arm = SIZE_MAX;
    for (size_t i = 0; i < lines.len && rc == 0; i++) {
        const struct sd_plan_line *line = &lines.at[i];
        if ((line->key ? take_entry(request, line, err)
                       : take_heading(request, line->heading, err)) < 0)
            rc = sd_fail_within(err, "%s: line %lld", value, (long long)line->number);
    }
    request->base = NULL;
    request->arm = SIZE_MAX;
    sd_plan_lines_free(&lines);
    return rc;
}
