#include "formats/model/experiment.h"

struct sd_entry *sd_experiment_add(struct sd_experiment *experiment, const char *arm)
{
    struct sd_entry *entry = sd_append(&experiment->entries);
    entry->arm = sd_strdup(arm);
    return entry;
}

void sd_entry_free(struct sd_entry *entry)
{
    free(entry->arm);
    free(entry->wave);
    free(entry->node);
    free(entry->label);
    free(entry->failure);
    free(entry->path);
    if (entry->columns)
        sd_step_stats_free(entry->columns);
    free(entry->columns);
}

void sd_experiment_free(struct sd_experiment *experiment)
{
    SD_EACH (entry, &experiment->entries)
        sd_entry_free(entry);
    sd_vec_free(&experiment->entries);
    free(experiment->default_control);
    free(experiment->metric);
    sd_screen_free(&experiment->screen);
    sd_setups_free(&experiment->setups);
    sd_warnings_free(&experiment->warnings);
    sd_strings_free(&experiment->kept);
    *experiment = (struct sd_experiment){0};
}
