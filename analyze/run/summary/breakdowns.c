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
    return totals;
}

static const struct sd_totals *totals_of(const struct sd_summary *summary,
                                         const struct sd_breakdown *breakdown)
{
    const struct sd_totals *totals = summary->breakdowns.at;
    while (totals->breakdown != breakdown)
        totals++;
    return totals;
}

static struct sd_totals regroup(const struct sd_totals *finer, const struct sd_breakdown *breakdown)
{
    struct sd_totals totals = {breakdown};
    struct sd_names groups = {0};
    SD_EACH (row, &finer->rows) {
        const char *group = breakdown->group_of(row->name);
        if (!group)
            continue;
        uint32_t place = sd_intern(&groups, group);
        if (place == totals.rows.len)
            sd_push(&totals.rows, (struct sd_total){sd_strdup(group), breakdown->shorten(group)});
        for (size_t i = 0; i < breakdown->measure_count; i++)
            sd_add(&totals.rows.at[place].measures[i], row->measures[i]);
    }
    sd_names_free(&groups);
    return totals;
}

void sd_sum_breakdowns(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    for (size_t i = 0; sd_breakdowns[i]; i++) {
        const struct sd_breakdown *breakdown = sd_breakdowns[i];
        struct sd_totals totals = breakdown->regroups
                                      ? regroup(totals_of(summary, breakdown->regroups), breakdown)
                                      : fold(coverage, breakdown);
        sd_sort(&totals.rows, longest_first);
        sd_push(&summary->breakdowns, totals);
    }
    SD_EACH (kernel, &totals_of(summary, &sd_kernels_breakdown)->rows) {
        sd_add(&summary->gpu.kernels, kernel->measures[SD_MEASURE_COUNT]);
        sd_add(&summary->gpu.kernel_ns, kernel->measures[SD_MEASURE_TIME]);
    }
}
