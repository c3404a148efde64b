#include "analyze/experiment/criteria.h"

#include <math.h>

cJSON *sd_criteria_store(const struct sd_criteria *criteria)
{
    cJSON *object = cJSON_CreateObject();
    const struct sd_scoring *scoring = &criteria->scoring;
    if (criteria->policy.alpha > 0)
        cJSON_AddNumberToObject(object, "alpha", criteria->policy.alpha);
    if (criteria->policy.margin_pct > 0)
        cJSON_AddNumberToObject(object, "margin_pct", criteria->policy.margin_pct);
    if (criteria->noise_pct > 0)
        cJSON_AddNumberToObject(object, "noise_pct", criteria->noise_pct);
    if (criteria->history)
        cJSON_AddItemToObject(object, "history", cJSON_Duplicate(criteria->history, true));
    if (criteria->policy.steady)
        cJSON_AddTrueToObject(object, "steady");
    sd_put_string(object, "rule", criteria->policy.rule == SD_RULE_SPREAD ? "spread" : NULL);
    sd_put_string(object, "metric", criteria->reading.metric);
    sd_put_string(object, "pattern", criteria->reading.pattern);
    sd_put_strings(object, "count", &criteria->reading.counted);
    for (enum sd_key key = 0; key < SD_KEYS; key++)
        if (criteria->reading.keys & 1U << key)
            sd_put_string(object, "by", sd_key_name(key));
    sd_put_strings(object, "guard", &criteria->guards);
    sd_put_string(object, "score",
                  scoring->statistic ? sd_statistic_name(scoring->statistic) : NULL);
    if (scoring->has_range) {
        cJSON_AddNumberToObject(object, "first_step", (double)scoring->first);
        cJSON_AddNumberToObject(object, "last_step", (double)scoring->last);
    }
    if (criteria->has_washout)
        cJSON_AddNumberToObject(object, "washout", (double)criteria->washout);
    if (scoring->has_skip)
        cJSON_AddNumberToObject(object, "skip", (double)scoring->skip);
    if (scoring->direction != SD_DIRECTION_UNKNOWN)
        cJSON_AddBoolToObject(object, "higher_is_better",
                              scoring->direction == SD_HIGHER_IS_BETTER);
    sd_strings expected = {0};
    SD_EACH (one, &criteria->policy.expectations)
        sd_push(&expected, sd_format("%s%s%s=%s", one->arm ? one->arm : "", one->arm ? ":" : "",
                                     sd_op_name(one->op), sd_path_word(one->path)));
    sd_put_strings(object, "expect", &expected);
    sd_strings_free(&expected);
    return object;
}

static const char *keep(struct sd_experiment *experiment, const char *text)
{
    sd_push(&experiment->kept, sd_strdup(text));
    return *sd_last(&experiment->kept);
}

static void restore_scoring(const cJSON *stored, bool has_own_metric, struct sd_scoring *scoring)
{
    for (enum sd_statistic known = SD_MEAN; known <= SD_P99 && !scoring->statistic; known++)
        if (sd_same(sd_get_string(stored, "score"), sd_statistic_name(known)))
            scoring->statistic = known;
    /* The direction belongs to the metric that it was given for. */
    if (!has_own_metric && !scoring->direction && cJSON_HasObjectItem(stored, "higher_is_better"))
        scoring->direction =
            sd_get_flag(stored, "higher_is_better") ? SD_HIGHER_IS_BETTER : SD_LOWER_IS_BETTER;
    if (scoring->has_range || scoring->has_skip)
        return;
    scoring->has_range = cJSON_HasObjectItem(stored, "last_step");
    scoring->first = sd_get_count(stored, "first_step");
    scoring->last = sd_get_count(stored, "last_step");
    scoring->has_skip = cJSON_HasObjectItem(stored, "skip");
    scoring->skip = sd_get_count(stored, "skip");
}

static void restore_noise(const cJSON *stored, struct sd_criteria *criteria)
{
    criteria->policy.steady |= sd_get_flag(stored, "steady");
    /* What was known of one metric's noise says nothing of another's. */
    const char *metric = criteria->reading.metric;
    if (criteria->noise_pct > 0 || criteria->history_path ||
        (metric && !sd_same(metric, sd_get_string(stored, "metric"))))
        return;
    criteria->noise_pct = fmin(sd_get_number(stored, "noise_pct"), 100);
    criteria->history = cJSON_Duplicate(cJSON_GetObjectItem(stored, "history"), true);
}

/* Restores the --expect options, except those for an arm that has no finished run yet. */
static int restore_expectations(const cJSON *stored, const struct sd_experiment *experiment,
                                sd_expectations *expectations, struct sd_error *err)
{
    for (const cJSON *item = sd_get_items(stored, "expect"); item; item = item->next) {
        if (sd_expectations_add(expectations, cJSON_IsString(item) ? item->valuestring : "", err) <
            0)
            return -1;
        char *arm = sd_last(expectations)->arm;
        bool has_run = !arm || experiment->design.in_run;
        SD_EACH (entry, &experiment->entries)
            has_run |= sd_same(entry->arm, arm);
        if (!has_run) {
            free(arm);
            expectations->len--;
        }
    }
    return 0;
}

int sd_criteria_restore(const cJSON *stored, struct sd_experiment *experiment,
                        struct sd_criteria *criteria, struct sd_error *err)
{
    struct sd_read_options *reading = &criteria->reading;
    if (sd_get_number(stored, "alpha") >= 1)
        return sd_fail(err, "the stored alpha is not below 1");
    if (!(criteria->policy.alpha > 0))
        criteria->policy.alpha = sd_get_number(stored, "alpha");
    if (!(criteria->policy.margin_pct > 0))
        criteria->policy.margin_pct = sd_get_number(stored, "margin_pct");
    if (sd_same(sd_get_string(stored, "rule"), "spread"))
        criteria->policy.rule = SD_RULE_SPREAD;
    if (!criteria->has_washout) {
        criteria->has_washout = cJSON_HasObjectItem(stored, "washout");
        criteria->washout = sd_get_count(stored, "washout");
    }
    restore_noise(stored, criteria);
    restore_scoring(stored, reading->metric, &criteria->scoring);
    if (!reading->metric)
        reading->metric = keep(experiment, sd_get_string(stored, "metric"));
    if (!reading->pattern)
        reading->pattern = keep(experiment, sd_get_string(stored, "pattern"));
    for (enum sd_key key = 0; key < SD_KEYS && !reading->keys; key++)
        if (sd_same(sd_get_string(stored, "by"), sd_key_name(key)))
            reading->keys = 1U << key;
    if (!reading->counted.len)
        sd_get_strings(stored, "count", &reading->counted);
    if (!criteria->guards.len)
        sd_get_strings(stored, "guard", &criteria->guards);
    if (criteria->policy.expectations.len)
        return 0;
    return restore_expectations(stored, experiment, &criteria->policy.expectations, err);
}
