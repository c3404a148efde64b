#include "analyze/experiment/grid.h"

#include <strings.h>

/* A variable's values, each as a change. */
typedef sd_changes axis;
typedef SD_VEC(axis) axes;

static int parse_axis(const char *text, axis *values, struct sd_error *err)
{
    const char *equals = strchr(text, '=');
    if (!equals || *text == '@')
        return sd_fail(err, "give a variable and its values, as in NCCL_PROTO=LL,LL128,Simple");
    char *list = sd_strdup(equals + 1);
    int rc = 0;
    for (char *rest = list; rest && rc == 0 && values->len <= SD_MOST_ARMS;) {
        struct sd_slice value = sd_slice_trim(sd_slice_of(strsep(&rest, ",")));
        char *word = sd_format("%.*s=%.*s", (int)(equals - text), text, (int)value.len, value.at);
        sd_changes parsed = {0};
        rc = value.len ? sd_changes_parse(&parsed, word, NULL, err)
                       : sd_fail(err, "%.*s has an empty value", (int)(equals - text), text);
        free(word);
        SD_EACH (known, values)
            if (rc == 0 && sd_same(known->value, parsed.at->value))
                rc = sd_fail(err, "%s lists a value twice", known->name);
        SD_EACH (change, &parsed)
            sd_push(values, *change);
        sd_vec_free(&parsed);
    }
    free(list);
    return rc;
}

static bool is_free_name(const struct sd_plan *plan, const char *name)
{
    struct sd_error ignored;
    if (!name)
        return false;
    SD_EACH (arm, &plan->arms)
        if (strcasecmp(arm->name, name) == 0)
            return false;
    return sd_check_arm_name(name, &ignored) == 0;
}

/* Tries VAR-VALUE+VAR-VALUE, then VALUE+VALUE, and then a number. A secret never names an arm. */
static char *name_arm(const struct sd_plan *plan, const axis *point)
{
    struct sd_text names[2] = {0};
    bool is_secret = false;
    SD_EACH (change, point) {
        const char *plus = change == point->at ? "" : "+";
        sd_text_printf(&names[0], "%s%s-%s", plus, change->name, change->value);
        sd_text_printf(&names[1], "%s%s", plus, change->value);
        is_secret |= sd_change_is_secret(change);
    }
    char *name = NULL;
    for (size_t i = 0; i < SD_COUNT(names); i++) {
        if (!name && !is_secret && is_free_name(plan, names[i].at))
            name = sd_strdup(names[i].at);
        free(names[i].at);
    }
    return name ? name : sd_format("grid-%zu", plan->arms.len);
}

/* Adds an arm for each way to extend `point` by a value of each axis from `next` to `end`. */
static int add_arms(struct sd_plan *plan, axis *point, const axis *next, const axis *end,
                    struct sd_error *err)
{
    int rc = 0;
    if (next == end) {
        char *name = name_arm(plan, point);
        struct sd_planned_arm *arm = sd_plan_add_arm(plan, name, err);
        free(name);
        rc = arm ? 0 : -1;
        for (size_t i = 0; i < point->len && rc == 0; i++)
            rc = sd_changes_add(&arm->changes, point->at[i].name, point->at[i].value,
                                point->at[i].extends, err);
        return rc;
    }
    for (size_t i = 0; i < next->len && rc == 0; i++) {
        sd_push(point, next->at[i]);
        rc = add_arms(plan, point, next + 1, end, err);
        point->len--;
    }
    return rc;
}

int sd_expand_grids(struct sd_plan *plan, struct sd_error *err)
{
    axes all = {0};
    axis point = {0};
    int rc = plan->grids.len > SD_MOST_ARMS ? sd_fail(err, "the grids give too many arms") : 0;
    for (size_t i = 0; i < plan->grids.len && rc == 0; i++) {
        rc = parse_axis(plan->grids.at[i], sd_append(&all), err);
        for (size_t j = 0; j < i && rc == 0; j++)
            if (sd_same(all.at[j].at->name, all.at[i].at->name))
                rc = sd_fail(err, "%s is in two grids", all.at[i].at->name);
    }
    size_t width = plan->screen ? 1 : all.len;
    for (size_t i = 0; i < all.len && rc == 0; i += width)
        rc = add_arms(plan, &point, all.at + i, all.at + i + width, err);
    SD_EACH (values, &all)
        sd_changes_free(values);
    sd_vec_free(&all);
    sd_vec_free(&point);
    return rc < 0 ? sd_fail_within(err, "--grid") : 0;
}
