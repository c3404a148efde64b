#include "formats/model/measurements.h"

static char *key_of(struct sd_metric like)
{
    char *key = sd_format("%d%d\n%s\n%s\n%s", like.use, like.is_count, like.cell ? like.cell : "",
                          like.name, like.unit);
    if (like.use != SD_USE_GUARD)
        return key;
    char *longer =
        sd_format("%s\n%d %g %zu", key, like.guard.rule, like.guard.limit, like.guard.only_arm);
    free(key);
    return longer;
}

struct sd_metric *sd_find_metric(const struct sd_measurements *all, struct sd_metric like)
{
    char *key = key_of(like);
    uint32_t number = sd_names_find(&all->metric_keys, key, strlen(key));
    free(key);
    return number == SD_NO_NAME ? NULL : &all->metrics.at[number];
}

struct sd_metric *sd_add_metric(struct sd_measurements *all, struct sd_metric like)
{
    char *key = key_of(like);
    uint32_t number = sd_intern(&all->metric_keys, key);
    free(key);
    if (number == all->metrics.len) {
        like.name = sd_strdup(like.name);
        like.cell = sd_strdup(like.cell);
        like.guard.fair_metric = sd_strdup(like.guard.fair_metric);
        if (like.cell && like.use != SD_USE_GUARD)
            like.cell_number = 1 + sd_intern(&all->cells, like.cell);
        while (all->shown.len <= like.cell_number)
            sd_append(&all->shown);
        if (like.use == SD_USE_SHOWN && !like.is_count)
            sd_push(&all->shown.at[like.cell_number], number);
        sd_push(&all->metrics, like);
    }
    return &all->metrics.at[number];
}

/* Finds the first measurement that does not come before this arm's and run's. */
static size_t place_of(const struct sd_metric *metric, size_t arm, size_t run)
{
    size_t low = 0, high = metric->measurements.len;
    while (low < high) {
        const struct sd_measurement *middle = &metric->measurements.at[(low + high) / 2];
        if (middle->arm < arm || (middle->arm == arm && middle->run < run))
            low = (low + high) / 2 + 1;
        else
            high = (low + high) / 2;
    }
    return low;
}

void sd_add_measurement(struct sd_metric *metric, struct sd_measurement measurement)
{
    size_t place = place_of(metric, measurement.arm, measurement.run);
    size_t after = metric->measurements.len - place;
    if (after == 0 || metric->measurements.at[place].run != measurement.run) {
        sd_append(&metric->measurements);
        struct sd_measurement *gap = &metric->measurements.at[place];
        memmove(gap + 1, gap, after * sizeof *gap);
    }
    metric->measurements.at[place] = measurement;
}

struct sd_arm_measurements sd_measurements_of(const struct sd_metric *metric, size_t arm)
{
    size_t first = place_of(metric, arm, 0), len = place_of(metric, arm + 1, 0) - first;
    return (struct sd_arm_measurements){len ? &metric->measurements.at[first] : NULL, len};
}

void sd_measured_run_free(struct sd_measured_run *run)
{
    free(run->label);
    free(run->wave);
    free(run->node);
    free(run->failure);
    sd_vec_free(&run->rounds);
    sd_vec_free(&run->groups);
    if (run->summary && !run->cached) {
        sd_summary_free(run->summary);
        free(run->summary);
    }
}

void sd_measurements_free(struct sd_measurements *all)
{
    SD_EACH (arm, &all->arms) {
        free(arm->name);
        free(arm->defect);
        sd_vec_free(&arm->usable);
        sd_vec_free(&arm->failed);
    }
    SD_EACH (run, &all->runs)
        sd_measured_run_free(run);
    SD_EACH (metric, &all->metrics) {
        free((char *)metric->name);
        free((char *)metric->cell);
        free((char *)metric->guard.fair_metric);
        SD_EACH (measurement, &metric->measurements)
            free(measurement->by_round);
        sd_vec_free(&metric->measurements);
    }
    SD_EACH (numbers, &all->shown)
        sd_vec_free(numbers);
    sd_vec_free(&all->shown);
    sd_vec_free(&all->usable);
    sd_vec_free(&all->arms);
    sd_vec_free(&all->runs);
    sd_vec_free(&all->metrics);
    sd_names_free(&all->metric_keys);
    sd_names_free(&all->cells);
    free(all->site_tuner);
    free(all->refusal);
    sd_screen_free(&all->screen);
    sd_setups_free(&all->setups);
    sd_warnings_free(&all->warnings);
    *all = (struct sd_measurements){0};
}
