/* Folds the tables of a run's profiles over its ranks and the steps that are covered. */
#include "analyze/timeline/breakdowns.h"

#include "analyze/run/summary/sections.h"

static int longest_first(const void *left, const void *right)
{
    const struct sd_total *a = left, *b = right;
    int order =
        SD_ORDER((double)b->measures[SD_MEASURE_TIME] + (double)b->measures[SD_MEASURE_IDLE],
                 (double)a->measures[SD_MEASURE_TIME] + (double)a->measures[SD_MEASURE_IDLE]);
    return order ? order : strcmp(a->name ? a->name : "", b->name ? b->name : "");
}

/* The gap before the first work of a span lies outside it. */
static bool *find_openers(const struct sd_coverage *coverage, const struct sd_profile *profile)
{
    bool *opens = sd_alloc(profile->steps->len, sizeof *opens);
    struct sd_span span;
    for (struct sd_step_walk walk = {profile}; sd_next_span(coverage, &walk, &span);)
        opens[span.opener] = true;
    return opens;
}

static void add_table(const struct sd_coverage *coverage, const struct sd_profile *profile,
                      const struct sd_breakdown_table *table, struct sd_total *by_name)
{
    bool *opens = table->breakdown->charge ? find_openers(coverage, profile) : NULL;
    SD_EACH_ROW (cursor, &table->rows) {
        uint32_t step = (uint32_t)cursor.row[SD_TABLE_STEP];
        bool is_lead = opens && cursor.row[table->rows.columns - 1];
        if (!sd_covers(coverage, profile, step) || (is_lead && opens[step]))
            continue;
        struct sd_total *total = &by_name[cursor.row[SD_TABLE_NAME]];
        for (size_t i = 0; i < table->breakdown->measure_count; i++)
            sd_add(&total->measures[i], cursor.row[SD_TABLE_MEASURES + i]);
        if (is_lead && step != SD_NO_STEP)
            sd_add(&total->between_steps_ns, cursor.row[SD_TABLE_MEASURES + SD_MEASURE_IDLE]);
    }
    free(opens);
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
        if (!total.measures[SD_MEASURE_COUNT] && !total.measures[SD_MEASURE_IDLE])
            continue;
        total.name = sd_strdup(sd_name(&run->names, name));
        total.short_name = breakdown->shorten(total.name);
        sd_push(&totals.rows, total);
    }
    free(by_name);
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
        if (place >= totals.rows.len)
            sd_push(&totals.rows, (struct sd_total){sd_strdup(group), breakdown->shorten(group)});
        for (size_t i = 0; i < breakdown->measure_count; i++)
            sd_add(&totals.rows.at[place].measures[i], row->measures[i]);
    }
    sd_names_free(&groups);
    return totals;
}

static void count_kernels(const struct sd_totals *kernels, struct sd_gpu_totals *gpu)
{
    SD_EACH (kernel, &kernels->rows) {
        sd_add(&gpu->kernels, kernel->measures[SD_MEASURE_COUNT]);
        sd_add(&gpu->kernel_ns, kernel->measures[SD_MEASURE_TIME]);
    }
}

/* Adds the row without a name, which holds all that the others leave of the run's totals. */
static void add_rest(struct sd_totals *totals, const struct sd_gpu_totals *gpu)
{
    bool has_kernels = totals->breakdown->measure;
    struct sd_total rest = {.measures = {has_kernels ? gpu->kernels : 0,
                                         has_kernels ? gpu->kernel_ns : 0,
                                         gpu->part_ns[SD_PART_IDLE]},
                            .between_steps_ns = gpu->step_gap_ns};
    SD_EACH (row, &totals->rows) {
        for (size_t i = 0; i <= SD_MEASURE_IDLE; i++)
            rest.measures[i] = SD_MAX(rest.measures[i] - row->measures[i], 0);
        sd_add(&rest.between_steps_ns, -row->between_steps_ns);
    }
    sd_push(&totals->rows, rest);
}

static void warn_of_no_scopes(const struct sd_run *run, enum sd_key key, sd_warnings *warnings)
{
    static const char *const advice[SD_KEYS] = {
        [SD_BY_OP] =
            "use `stepdiff record --ops`, torch.profiler with CPU activities, jax.profiler, "
            "or Nsight Systems inside torch.autograd.profiler.emit_nvtx",
        [SD_BY_PHASE] = "trace a step that has a backward pass with `stepdiff record` (and --ops "
                        "for JAX), torch.profiler with CPU activities, or jax.profiler",
        [SD_BY_MODULE] = "use `stepdiff record --ops`, torch.profiler with with_stack=True, or "
                         "jax.profiler; JAX needs Flax modules or jax.named_scope",
        [SD_BY_RANGE] = "put NVTX ranges or jax.profiler.TraceAnnotation in the job and use "
                        "`stepdiff record`, or use torch.profiler and record_function",
    };
    sd_warn(warnings, SD_WARN_NO_SCOPES, "nothing in the run tells the %s of its GPU work; %s",
            sd_scope_breakdowns[key].noun,
            run->lacks_scopes ? "make the digest again from its trace" : advice[key]);
}

static void sum_breakdown(const struct sd_coverage *coverage, const struct sd_breakdown *breakdown,
                          struct sd_summary *summary)
{
    const struct sd_run *run = coverage->run;
    struct sd_totals totals = breakdown->regroups
                                  ? regroup(sd_totals_of(summary, breakdown->regroups), breakdown)
                                  : fold(coverage, breakdown);
    if (breakdown == &sd_kernels_breakdown)
        count_kernels(&totals, &summary->gpu);
    if (breakdown->role == SD_ROLE_SCOPES && !totals.rows.len)
        warn_of_no_scopes(run, breakdown->by, &summary->warnings);
    if (breakdown->role != SD_ROLE_LIST && !totals.rows.len &&
        (run->lacks_scopes || !summary->gpu.ranks))
        return;
    if (breakdown->role != SD_ROLE_LIST)
        add_rest(&totals, &summary->gpu);
    sd_sort(&totals.rows, longest_first);
    sd_push(&summary->breakdowns, totals);
}

void sd_sum_breakdowns(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    for (size_t i = 0; sd_breakdowns[i]; i++)
        if (sd_is_asked_for(sd_breakdowns[i], coverage->run->keys))
            sum_breakdown(coverage, sd_breakdowns[i], summary);
}

void sd_sum_idle_causes(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    sum_breakdown(coverage, &sd_causes_breakdown, summary);
}
