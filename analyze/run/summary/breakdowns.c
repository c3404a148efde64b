/* Folds the tables of a run's profiles over its ranks and the steps that are covered. */
#include "analyze/timeline/breakdowns.h"

#include "analyze/run/summary/sections.h"

static int longest_first(const void *left, const void *right)
{
    const struct sd_total *a = left, *b = right;
    int order = SD_ORDER(b->measures[SD_MEASURE_TIME], a->measures[SD_MEASURE_TIME]);
    return order ? order : strcmp(a->name, b->name);
}

static void add_table(const struct sd_coverage *coverage, const struct sd_profile *profile,
                      const struct sd_breakdown_table *table, struct sd_total *by_name)
{
    SD_EACH_ROW (cursor, &table->rows) {
        if (!sd_covers(coverage, profile, (uint32_t)cursor.row[SD_TABLE_STEP]))
            continue;
        struct sd_total *total = &by_name[cursor.row[SD_TABLE_NAME]];
        for (size_t i = 0; i < table->breakdown->measure_count; i++)
            sd_add(&total->measures[i], cursor.row[SD_TABLE_MEASURES + i]);
    }
}

static struct sd_totals fold(const struct sd_coverage *coverage,
                             const struct sd_breakdown *breakdown)
{
    const struct sd_run *run = coverage->run;
    struct sd_total *by_name = sd_alloc(sd_names_count(&run->names), sizeof *by_name);
    SD_EACH (profile, &run->profiles)
        SD_EACH (table, &profile->tables)
            if (table->breakdown == breakdown)
                add_table(coverage, profile, table, by_name);
    struct sd_totals totals = {breakdown};
    for (uint32_t name = 0; name < sd_names_count(&run->names); name++) {
        struct sd_total total = by_name[name];
        if (!total.measures[SD_MEASURE_COUNT])
            continue;
        total.name = sd_strdup(sd_name(&run->names, name));
        total.short_name = breakdown->shorten(total.name);
        sd_push(&totals.rows, total);
    }
    free(by_name);
    sd_sort(&totals.rows, longest_first);
    return totals;
}

void sd_sum_breakdowns(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    for (const struct sd_breakdown *const *breakdown = sd_breakdowns; *breakdown; breakdown++) {
        sd_push(&summary->breakdowns, fold(coverage, *breakdown));
        if (*breakdown != &sd_kernels_breakdown)
            continue;
        SD_EACH (kernel, &sd_last(&summary->breakdowns)->rows) {
            sd_add(&summary->gpu.kernels, kernel->measures[SD_MEASURE_COUNT]);
            sd_add(&summary->gpu.kernel_ns, kernel->measures[SD_MEASURE_TIME]);
        }
    }
}
