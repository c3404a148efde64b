#include "analyze/run/arms/switched.h"

#include <math.h>
#include <strings.h>

#include "analyze/run/summary/sections.h"
#include "analyze/run/summary/selection.h"
#include "formats/base/words.h"

enum {
    MOST_GROUPS = 12
};

struct share_coverage {
    struct sd_coverage coverage; /* first, so that a pointer to it leads to the share */
    const struct sd_share *share;
};

static bool is_of_share(const struct sd_coverage *coverage, const struct sd_step *step)
{
    return sd_find_scored_step(((const struct share_coverage *)coverage)->share, step->number);
}

/* The arm's settings come first, since they override what the job was started with. */
static void add_facts(const sd_setups *setups, const char *arm, const struct sd_run *run,
                      struct sd_summary *summary)
{
    for (size_t i = 1; i < setups->len; i++) {
        if (!sd_same(setups->at[i].arm, arm))
            continue;
        SD_EACH (setting, &setups->at[i].settings) {
            char *value = sd_strdup(*setting), *name = strsep(&value, "=");
            sd_fact_add(&summary->facts, name, value);
            free(name);
        }
    }
    sd_facts_add_all(&summary->facts, &run->facts);
}

/* Memory, clocks and power belong to the whole run, so an arm's summary leaves them unknown. */
static void add_gpu_figures(const struct sd_run *run, const struct sd_share *share,
                            struct sd_summary *summary)
{
    struct share_coverage own = {{.run = run, .accepts = is_of_share}, share};
    sd_sum_gpu(&own.coverage, summary);
    sd_sum_breakdowns(&own.coverage, summary);
    sd_choose_typical_step(&own.coverage, summary);
    sd_sum_collectives(&own.coverage, summary);
    sd_sum_memory(&(struct sd_run){0}, &summary->memory);
    sd_telemetry_figures(&(struct sd_telemetry){0}, NAN, summary->telemetry);
}

static struct sd_round_group sum_group(const struct sd_run *run, const struct sd_share *steps)
{
    struct share_coverage own = {{.run = run, .accepts = is_of_share}, steps};
    struct sd_summary summary = {0};
    sd_sum_gpu(&own.coverage, &summary);
    sd_sum_idle_causes(&own.coverage, &summary);
    double per_step = summary.gpu.steps > 0 ? sd_per_rank_step(&summary, 1) : NAN;
    struct sd_round_group group = {.part_ns[SD_PARTS] = (double)summary.gpu.span_ns * per_step};
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        group.part_ns[part] = (double)summary.gpu.part_ns[part] * per_step;
    for (enum sd_cause cause = 0; cause < SD_CAUSES; cause++)
        group.cause_ns[cause] = sd_cause_idle_ns(&summary, cause, NAN) * per_step;
    sd_summary_free(&summary);
    return group;
}

/* Steps overlap on the GPU, so its time is summed for groups of rounds rather than for each. */
static void sum_groups(const struct sd_run *run, const struct sd_share *share,
                       struct sd_measured_run *measured)
{
    size_t rounds = measured->rounds.len, count = SD_MIN(rounds, MOST_GROUPS), next = 0;
    for (size_t group = 0; group < count && measured->summary->gpu.ranks > 0; group++) {
        struct sd_share part = {.steps.at = share->steps.at + next};
        for (; next < share->steps.len && share->steps.at[next].round * count / rounds == group;
             next++)
            part.steps.len++;
        sd_push(&measured->groups, sum_group(run, &part));
    }
}

static struct sd_summary *summarize(const struct sd_switched_request *request,
                                    const struct sd_measured_share *share, const char *arm,
                                    const struct sd_series *own)
{
    const struct sd_run *run = &share->read->run;
    struct sd_summary *summary = sd_alloc(1, sizeof *summary);
    *summary = (struct sd_summary){.path = sd_strdup(arm), .has_trace = run->has_trace};
    SD_EACH (format, &run->formats)
        sd_push(&summary->formats, sd_strdup(*format));
    add_facts(request->setups, arm, run, summary);
    struct sd_scoring every_step = {.has_skip = true,
                                    .direction = request->scoring->direction,
                                    .statistic = request->scoring->statistic};
    /* Drift and stalls strike all arms alike, so warnings about them would only mislead. */
    sd_warnings unwanted = {0};
    struct sd_error none;
    sd_score_series(own, &every_step, false, &summary->steps, &unwanted, &none);
    sd_warnings_free(&unwanted);
    add_gpu_figures(run, share->share, summary);
    return summary;
}

void sd_measure_share(struct sd_measurements *all, const struct sd_measured_share *share,
                      struct sd_metric like, const struct sd_series *own, enum sd_block_score kind)
{
    const struct sd_measured_run *run = &all->runs.at[share->run];
    if (own->points.len == 0)
        return;
    sd_add_measurement(sd_add_metric(all, like),
                       (struct sd_measurement){
                           .arm = run->arm,
                           .run = share->run,
                           .value = sd_score_points(own, kind),
                           .rounding = own->resolution,
                           .by_round = sd_score_blocks(own, share->share, run->rounds.len, kind),
                       });
}

static struct sd_metric score_metric(const struct sd_switched_request *request,
                                     const struct sd_series *scored)
{
    enum sd_direction asked = request->scoring->direction;
    return (struct sd_metric){scored->metric, NULL, scored->unit,
                              asked ? asked : scored->direction};
}

static void measure_scores(const struct sd_switched_request *request,
                           const struct sd_measured_share *share, const struct sd_series *own,
                           struct sd_measurements *all)
{
    /* Tables may spell the metric differently, and the first one names it. */
    struct sd_metric like = score_metric(request, own);
    like.name = all->metrics.len > 0 ? all->metrics.at->name : like.name;
    enum sd_block_score mean =
        like.better == SD_HIGHER_IS_BETTER ? SD_BY_HARMONIC_MEAN : SD_BY_MEAN;
    sd_measure_share(all, share, like, own, all->scored_by == SD_MEAN ? mean : SD_BY_MEDIAN);
    like.name = "mean";
    like.use = SD_USE_GUARD;
    like.guard.rule = SD_GUARD_MEAN;
    if (all->scored_by != SD_MEAN)
        sd_measure_share(all, share, like, own, mean);
    all->first_step = all->first_step == SD_UNKNOWN ? own->points.at->step
                                                    : SD_MIN(all->first_step, own->points.at->step);
    all->last_step = SD_MAX(all->last_step, sd_last(&own->points)->step);
}

static size_t number_arm(struct sd_measurements *all, const char *name)
{
    SD_EACH (arm, &all->arms)
        if (strcasecmp(arm->name, name) == 0)
            return (size_t)(arm - all->arms.at);
    sd_append(&all->arms)->name = sd_strdup(name);
    return all->arms.len - 1;
}

static size_t add_run(struct sd_measurements *all, const struct sd_entry *entry, const char *name,
                      const char *failure)
{
    size_t number = all->runs.len, arm = number_arm(all, name);
    sd_push(&all->runs, (struct sd_measured_run){
                            .arm = arm,
                            .block = all->blocks,
                            .label = entry->path ? sd_strdup(entry->path)
                                                 : sd_format("the run of wave %s", entry->wave),
                            .wave = sd_strdup(entry->wave),
                            .node = sd_strdup(entry->node),
                            .failure = sd_strdup(failure),
                            .peak_bytes = SD_UNKNOWN,
                        });
    sd_run_numbers *list = failure ? &all->arms.at[arm].failed : &all->arms.at[arm].usable;
    sd_push(list, number);
    if (!failure)
        sd_push(&all->usable, number);
    return number;
}

static int add_share(const struct sd_switched_request *request,
                     const struct sd_switched_entry *read, const struct sd_blocks *blocks,
                     size_t arm, struct sd_measurements *all, struct sd_error *err)
{
    struct sd_measured_share share = {read, &blocks->shares.at[arm]};
    struct sd_series own = sd_series_of_share(&read->steps.scored, share.share);
    const char *name = read->steps.arms.at[arm];
    share.run = add_run(all, read->entry, name,
                        own.points.len ? NULL : "it has no scored step in a finished round");
    int rc = 0;
    if (own.points.len > 0) {
        struct sd_measured_run *run = &all->runs.at[share.run];
        for (size_t round = 0; round < blocks->rounds; round++)
            sd_push(&run->rounds, share.share->first_steps[round]);
        run->summary = request->skips_summaries ? NULL : summarize(request, &share, name, &own);
        if (run->summary)
            sum_groups(&read->run, share.share, run);
        run->use = sd_find_arm_use(read, blocks, arm);
        measure_scores(request, &share, &own, all);
        rc = sd_guard_share(all, &share, request->guards, err);
    }
    sd_series_free(&own);
    return rc;
}

static int check_metric(const struct sd_switched_request *request, const struct sd_series *scored,
                        const struct sd_measurements *all, struct sd_error *err)
{
    struct sd_metric own = score_metric(request, scored);
    const struct sd_metric *first = all->metrics.len > 0 ? all->metrics.at : &own;
    if (own.better == SD_DIRECTION_UNKNOWN)
        return sd_fail(err,
                       "it is not known whether a higher '%s' is better; give --higher-is-better "
                       "or --lower-is-better",
                       own.name);
    if (!sd_same(first->unit, own.unit) || first->better != own.better ||
        (!*own.unit && !sd_same_name(sd_slice_of(first->name), own.name)))
        return sd_fail(err,
                       "it is scored by '%s', but an earlier run by '%s'; choose with --metric",
                       own.name, first->name);
    return 0;
}

/* Returns 0 for constant steps, which may well be equal in two runs. Noisy ones are not. */
static uint64_t fingerprint_of(const struct sd_series *scored)
{
    uint64_t hash = 0;
    size_t changes = 0;
    double before = NAN;
    struct sd_selection all = sd_select_steps(scored, INT64_MIN, INT64_MAX, 0);
    for (struct sd_chunk chunk = {&all}; sd_next_chunk(&chunk);) {
        for (const struct sd_point *point = chunk.at; point < chunk.at + chunk.len; point++) {
            uint64_t bits;
            memcpy(&bits, &point->value, sizeof bits);
            hash = sd_mix(hash, bits);
            changes += point->value != before;
            before = point->value;
        }
    }
    sd_selection_free(&all);
    return changes > 1 ? hash : 0;
}

static const struct sd_measured_run *find_copy(const char *path, uint64_t fingerprint,
                                               const struct sd_measurements *all)
{
    SD_EACH (run, &all->runs)
        if (sd_same(run->label, path) || (fingerprint && run->fingerprint == fingerprint))
            return run;
    return NULL;
}

static void warn_of_run(const struct sd_switched_entry *read, struct sd_measurements *all)
{
    const struct sd_series *scored = &read->steps.scored;
    sd_warn_all(&all->warnings, read->entry->path, &read->run.warnings);
    if (scored->not_finite > 0)
        sd_warn(
            &all->warnings, SD_WARN_LINES_LEFT_OUT,
            "%s: %s is missing or not finite in %lld step%s, first in step %lld; the blocks are "
            "scored on their other steps",
            read->entry->path, scored->metric, (long long)scored->not_finite,
            sd_plural(scored->not_finite), (long long)scored->first_not_finite);
}

static int add_shares(const struct sd_switched_request *request,
                      const struct sd_switched_entry *read, const struct sd_blocks *blocks,
                      struct sd_measurements *all, struct sd_error *err)
{
    bool is_table = read->entry->origin != SD_PATH_ORIGIN_LAUNCHED;
    uint64_t fingerprint = is_table ? fingerprint_of(&read->steps.scored) : 0;
    const struct sd_measured_run *copy =
        is_table ? find_copy(read->entry->path, fingerprint, all) : NULL;
    if (copy) {
        sd_warn(&all->warnings, SD_WARN_DUPLICATE_RUN, "%s is the same run as %s, and counts once",
                read->entry->path, copy->label);
        return 0;
    }
    warn_of_run(read, all);
    all->warm_up_steps = SD_MAX(all->warm_up_steps, read->steps.warm_up_steps);
    all->round_steps = SD_MAX(all->round_steps, blocks->round_steps);
    all->is_timed_on_gpu |= read->is_timed_on_gpu;
    all->site_tuner = all->site_tuner ? all->site_tuner : sd_strdup(read->site_tuner);
    all->refusal = all->refusal ? all->refusal : sd_strdup(read->refusal);
    for (size_t arm = 0; arm < blocks->shares.len; arm++)
        if (add_share(request, read, blocks, arm, all, err) < 0)
            return -1;
    sd_last(&all->runs)->fingerprint = fingerprint;
    all->blocks++;
    return all->arms.len <= SD_ARM_LIMIT
               ? 0
               : sd_fail(err, "there are more than %d arms", SD_ARM_LIMIT);
}

void sd_begin_switched(const struct sd_scoring *scoring, struct sd_measurements *all)
{
    all->first_step = all->last_step = SD_UNKNOWN;
    all->memory_figure = SD_MEMORY_FIGURES;
    all->scored_by = scoring->statistic == SD_MEAN ? SD_MEAN : SD_MEDIAN;
}

int sd_measure_switched(const struct sd_switched_request *request,
                        const struct sd_switched_entry *read, struct sd_measurements *all,
                        struct sd_error *err)
{
    if (read->failure) {
        SD_EACH (arm, &read->steps.arms)
            add_run(all, read->entry, *arm, read->failure);
        all->blocks++;
        return 0;
    }
    struct sd_blocks blocks = {0};
    bool failed =
        check_metric(request, &read->steps.scored, all, err) < 0 ||
        sd_cut_blocks(&read->steps, request->design, request->scoring, &blocks, err) < 0 ||
        add_shares(request, read, &blocks, all, err) < 0;
    sd_blocks_free(&blocks);
    return failed ? sd_fail_within(err, "%s", read->entry->path) : 0;
}
