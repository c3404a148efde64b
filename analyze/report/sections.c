#include "analyze/report/sections.h"

/* clang-format off */
#define SECTIONS(ROW) \
    ROW(steps) ROW(cells) ROW(typical_step) ROW(gpu_time) ROW(idle_causes) ROW(scopes) \
    ROW(step_chart) ROW(ranks) ROW(rank_chart) ROW(collectives) ROW(collective_changes) \
    ROW(breakdowns) ROW(memory) ROW(memory_chart) ROW(telemetry) ROW(counts) ROW(facts)
/* clang-format on */

#define DECLARE(name) extern const struct sd_section sd_##name##_section;
#define ADDRESS(name) &sd_##name##_section,

SECTIONS(DECLARE)
static const struct sd_section *const sections[] = {SECTIONS(ADDRESS) NULL};

void sd_add_summary_sections(cJSON *json, const struct sd_summary *summary)
{
    for (size_t i = 0; sections[i]; i++)
        if (sections[i]->summary_data)
            sections[i]->summary_data(json, summary);
}

void sd_show_summary_sections(struct sd_document *document, const struct sd_summary *summary)
{
    for (size_t i = 0; sections[i]; i++)
        if (sections[i]->summary_page)
            sections[i]->summary_page(document, summary);
}

static bool suits(const struct sd_section *section, const struct sd_sides *sides)
{
    return (sides->are_single_runs || !section->is_of_single_runs) &&
           !(sides->omits_charts && section->is_chart);
}

void sd_add_change_sections(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    for (size_t i = 0; sections[i]; i++)
        if (sections[i]->change_data && suits(sections[i], sides))
            sections[i]->change_data(json, diff, sides);
}

void sd_show_change_sections(struct sd_document *document, const struct sd_diff *diff,
                             const struct sd_sides *sides)
{
    for (size_t i = 0; sections[i]; i++)
        if (sections[i]->change_page && suits(sections[i], sides))
            sections[i]->change_page(document, diff, sides);
}
