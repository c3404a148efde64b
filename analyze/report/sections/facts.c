/* Where a run came from, and how the hardware, versions and settings of two sides differ. */
#include "analyze/report/sections.h"

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    sd_json_add_text(json, "path", summary->path);
    sd_json_add_texts(json, "formats", &summary->formats);
    cJSON *facts = sd_json_add_list(json, "facts");
    SD_EACH (fact, &summary->facts) {
        cJSON *item = sd_json_add_object(facts, NULL);
        sd_json_add_text(item, "name", fact->name);
        sd_json_add_text(item, "value", fact->value);
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    static const char *const facts[][2] = {{SD_FACT_GPU, "GPU "},
                                           {SD_FACT_DRIVER, "driver "},
                                           {SD_FACT_CUDA, "CUDA "},
                                           {SD_FACT_NCCL, "NCCL "}};
    sd_say(document, SD_BLOCK_NOTE, "Input:");
    const char *comma = "";
    SD_EACH (format, &summary->formats) {
        if (!*comma || (!sd_same(*format, "manifest") && !sd_same(*format, "marks")))
            sd_say_more(document, "%s%s", comma, *format);
        comma = ", ";
    }
    for (size_t i = 0; i < SD_COUNT(facts); i++)
        if (sd_fact(&summary->facts, facts[i][0]))
            sd_say_more(document, "; %s%s", facts[i][1], sd_fact(&summary->facts, facts[i][0]));
    sd_say_more(document, ".");
    if (summary->steps.coarse && summary->steps.scored_by == SD_MEAN)
        sd_say_more(document,
                    "The log rounds too coarsely for a median, so the score is the mean.");
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    (void)sides;
    sd_json_add_bool(json, "comparable", !diff->comparability.obstacle);
    sd_json_add_text(json, "obstacle", diff->comparability.obstacle);
    cJSON *differences = sd_json_add_list(json, "differences");
    SD_EACH (difference, &diff->comparability.differences) {
        cJSON *item = sd_json_add_object(differences, NULL);
        sd_json_add_text(item, "name", difference->name);
        sd_json_add_text(item, "base_value", difference->base);
        sd_json_add_text(item, "new_value", difference->new);
    }
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    if (sides->is_of_verdict)
        return;
    struct sd_grid *grid = sd_add_grid(document, "what differs");
    sd_grid_column(grid, SD_COLUMN_TEXT, sides->base);
    sd_grid_column(grid, SD_COLUMN_TEXT, sides->new);
    SD_EACH (difference, &diff->comparability.differences)
        sd_put_difference(grid, difference);
}

const struct sd_section sd_facts_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
