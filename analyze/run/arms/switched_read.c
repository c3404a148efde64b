/* Reads one run whose arms took turns: a table, or the recordings of a sweep's job. */
#include <math.h>

#include "analyze/run/arms/switched.h"
#include "analyze/run/ranks.h"
#include "analyze/run/summary/coverage.h"
#include "analyze/run/summary/marked.h"
#include "analyze/stats/switchback.h"
#include "formats/native/choices.h"
#include "formats/store/round_table.h"

/* Steps are timed on the GPU only if at least this share of them has such a time. */
static const double LEAST_TRACED_SHARE = 0.9;

/* One step, over all ranks. */
struct joined_step {
    uint32_t turn;
    struct sd_slot slot;
    int64_t number, slowest_ns;
    bool is_spoiled;
    struct sd_step_tally tally;
};

/* Enough of a rank's marks to recognise its profile. */
struct marks_of_rank {
    size_t count;
    int64_t first_number, last_ns;
    uint32_t first_turn;
};

struct joining {
    struct sd_switched_entry *read;
    struct sd_names turns;
    SD_VEC(struct joined_step) steps;
    SD_VEC(struct marks_of_rank) ranks;
    bool has_recording, steps_are_counted;
};

static void join_rank(const struct sd_rank_choices *rank, struct joining *joining)
{
    SD_EACH (own, &rank->steps) {
        uint32_t place = sd_names_add(&joining->turns, &own->turn, sizeof own->turn);
        if (place == joining->steps.len)
            sd_push(&joining->steps, (struct joined_step){own->turn, own->slot, own->number});
        struct joined_step *step = &joining->steps.at[place];
        step->slowest_ns = SD_MAX(step->slowest_ns, own->end - own->begin);
        step->is_spoiled |= !own->is_pure || own->slot.arm != step->slot.arm;
        for (int kind = 0; kind < SD_TALLY_KINDS; kind++)
            step->tally.of[kind] += own->tally.of[kind];
    }
    if (rank->steps.len == 0)
        return;
    const struct sd_choice *first = rank->steps.at, *last = sd_last(&rank->steps);
    sd_push(&joining->ranks, (struct marks_of_rank){rank->steps.len, first->number,
                                                    last->end - last->begin, first->turn});
}

static int join_recording(const char *path, struct joining *joining, struct sd_error *err)
{
    struct sd_switched_entry *read = joining->read;
    struct sd_process_choices *choices = sd_alloc(1, sizeof *choices);
    int rc = sd_choices_read(path, choices, err);
    if (rc == 0 && choices->has_rotation) {
        joining->has_recording = true;
        joining->steps_are_counted |= choices->steps_are_counted;
        read->has_tuner |= choices->tuner_version > 0;
        if (!read->site_tuner)
            read->site_tuner = sd_strdup(choices->site_tuner);
        if (!read->refusal && choices->refusals.len > 0)
            read->refusal = sd_strdup(choices->refusals.at[0]);
        SD_EACH (refusal, &choices->refusals)
            sd_warn(&read->run.warnings, SD_WARN_NOT_SWITCHED, "switching was refused: %s",
                    *refusal);
        *read->rotation = choices->rotation;
        SD_EACH (rank, &choices->ranks)
            join_rank(rank, joining);
    }
    sd_choices_free(choices);
    free(choices);
    return rc;
}

static int by_turn(const void *left, const void *right)
{
    return SD_ORDER(((const struct joined_step *)left)->turn,
                    ((const struct joined_step *)right)->turn);
}

static const struct marks_of_rank *rank_of(const struct joining *joining,
                                           const struct sd_steps *steps)
{
    SD_EACH (rank, &joining->ranks)
        if (steps->len == rank->count + 1 && sd_last(steps)->duration_ns == rank->last_ns)
            return rank;
    return NULL;
}

/*
 * Gives each step one number, by which its turn, its GPU work and its line of the log are joined.
 * Returns whether the log's numbers are known to be those.
 */
static bool number_steps(struct joining *joining)
{
    bool rises = true, is_matched = !joining->steps_are_counted;
    for (size_t i = 1; i < joining->steps.len; i++)
        rises &= joining->steps.at[i].number > joining->steps.at[i - 1].number;
    int64_t lead = 0;
    SD_EACH (profile, &joining->read->run.profiles) {
        const struct marks_of_rank *rank = rank_of(joining, profile->steps);
        /* Steps that the collector counted have since been renumbered to follow the log. */
        if (rank && rises && !is_matched)
            lead = profile->steps->at[1].number - rank->first_number;
        is_matched |= rank != NULL;
        bool keeps_numbers = rises && (rank || !joining->steps_are_counted);
        for (size_t i = 1; i < profile->steps->len && !keeps_numbers; i++) {
            profile->steps->at[i].number = (rank ? rank->first_turn : 0) + (int64_t)i - 1;
            profile->steps->at[i].incomplete |= !rank;
        }
    }
    SD_EACH (step, &joining->steps)
        step->number = rises ? step->number + lead : step->turn;
    return rises && is_matched;
}

static void list_turns(const struct joining *joining)
{
    struct sd_switched_entry *read = joining->read;
    struct sd_switched_run *run = &read->steps;
    run->scored = (struct sd_series){
        .metric = sd_strdup("step_time"), .unit = "s", .direction = SD_LOWER_IS_BETTER};
    SD_EACH (step, &joining->steps) {
        if (step->slot.round == SD_WARMUP_ROUND || step->slot.arm >= run->arms.len)
            continue;
        sd_push(&run->turns,
                (struct sd_turn){step->number, step->slot.round, step->slot.arm, step->is_spoiled});
        sd_push(&read->tallies, step->tally);
        if (step->slowest_ns > 0)
            sd_series_add(&run->scored,
                          (struct sd_point){step->number, (double)step->slowest_ns / 1e9});
    }
}

/* Whether the GPU had work for most of the time that the marks span. */
static bool is_gpu_bound(const struct sd_run *run)
{
    double marked = 0, worked = 0;
    SD_EACH (profile, &run->profiles) {
        for (struct sd_step_walk walk = {profile}; sd_next_step(&walk);) {
            if (walk.index == SD_NO_STEP || !walk.has_work)
                continue;
            marked += (double)walk.step->duration_ns;
            worked += (double)walk.totals->last_end - (double)walk.totals->first_start;
        }
    }
    return worked > marked / 2;
}

/*
 * A CPU that queues work without waiting for it pays for one arm's kernels during a later arm's
 * steps. The ends of the steps' GPU work have no such lag. They do charge the CPU's last work in a
 * step to the next one, which matters only if a block's first step is scored.
 */
static void time_on_gpu(const struct sd_design *design, struct sd_switched_entry *read)
{
    struct sd_series ends;
    sd_series_of_gpu_ends(&read->run, &ends);
    bool has_washout = design->washout > 0 && design->block > 1;
    bool is_bound = is_gpu_bound(&read->run);
    bool is_traced =
        (double)sd_series_length(&ends) >= LEAST_TRACED_SHARE * (double)read->steps.turns.len;
    read->is_timed_on_gpu = is_traced && (has_washout || is_bound);
    if (is_bound && !is_traced)
        sd_warn(&read->run.warnings, SD_WARN_HOST_RUNS_AHEAD,
                "too few steps have a whole trace, so steps are timed on the CPU; unless the job "
                "waits for the GPU in every step, that understates the differences between arms");
    sd_series_free(read->is_timed_on_gpu ? &read->steps.scored : &ends);
    if (read->is_timed_on_gpu)
        read->steps.scored = ends;
}

/* Takes the log's series, of which --metric may have chosen one to be scored. */
static void take_log(bool is_asked_for, bool is_joined, struct sd_switched_entry *read)
{
    struct sd_log *log = &read->run.log;
    if (is_asked_for && log->series.len > 0 && is_joined) {
        sd_series_free(&read->steps.scored);
        read->steps.scored = log->series.at[--log->series.len];
        read->is_timed_on_gpu = false;
    } else if (is_asked_for && log->series.len > 0) {
        read->failure = sd_strdup("the steps of its log cannot be matched with its step marks, so "
                                  "--metric cannot be used; pass the log's numbers to the marks");
    }
    sd_series_list *lists[] = {&log->series, &log->other_series};
    for (size_t i = 0; i < SD_COUNT(lists); i++) {
        SD_EACH (series, lists[i]) {
            if (!is_joined && series->role == SD_VALUE_BATCH)
                sd_warn(&read->run.warnings, SD_WARN_GUARD_UNCHECKED,
                        "the steps of the log cannot be matched with the step marks, so nothing "
                        "checks that all arms have the same %s",
                        series->metric);
            if (!is_joined)
                sd_series_clear(series);
            sd_push(&read->steps.others, *series);
        }
        lists[i]->len = 0;
    }
}

static char *why_no_round(const struct joining *joining, const struct sd_switched_request *request)
{
    const struct sd_rotation *rotation = joining->read->rotation;
    struct sd_risk risk = {request->alpha, SD_MAX(rotation->count, 2) - 1};
    long long rounds = sd_fewest_rounds(risk), steps = (long long)joining->steps.len;
    long long needed = (long long)sd_round_start(rotation, (uint64_t)rounds);
    if (!joining->has_recording)
        return sd_format("the job marked no steps, or its recordings are missing; a verdict takes "
                         "%lld steps or more, each ended by stepdiff.step() or stepdiff_step() in "
                         "a process that has the collector, as stepdiff-in-run(7) shows",
                         needed);
    if (steps == 0)
        return sd_format("the job marked no steps; a verdict takes %lld steps or more, so end each "
                         "with stepdiff.step() or stepdiff_step(), as stepdiff-in-run(7) shows",
                         needed);
    if (steps < (long long)sd_round_start(rotation, 1))
        return sd_format("the job ended after %lld step%s, before its first round was over; a "
                         "verdict takes at least %lld rounds, or %lld steps",
                         steps, sd_plural(steps), rounds, needed);
    return NULL;
}

static int join_run(const struct sd_switched_request *request, struct joining *joining,
                    struct sd_error *err)
{
    struct sd_switched_entry *read = joining->read;
    struct sd_listing listing;
    int rc = sd_listing_open(&listing, read->entry->path, request->reading, err);
    if (rc == 0)
        rc = sd_run_load_listing(&read->run, &listing, NULL, NULL, err);
    /* A job's own arms need no GPU, so a job that never opened one lacks nothing. */
    if (rc == 0 && sd_fact(&read->run.facts, SD_FACT_GPU))
        sd_warn_of_missing_ranks(&read->run, &read->run.warnings);
    SD_EACH (file, &listing.files)
        if (rc == 0 && !file->refusal && sd_ends_with(file->path, ".stepdiff"))
            rc = join_recording(file->path, joining, err);
    sd_listing_free(&listing);
    sd_sort(&joining->steps, by_turn);
    return rc;
}

/* The recordings name the arms that the job was told of. Until then, the sweep's list stands in. */
static void plan_rotation(const struct sd_switched_request *request, struct sd_rotation *rotation)
{
    sd_rotation_init(rotation, 0);
    rotation->block = (uint32_t)request->design->block;
    for (size_t i = 1; i < request->setups->len; i++)
        if (request->setups->at[i].arm)
            sd_rotation_add_arm(rotation, request->setups->at[i].arm);
}

static int read_recordings(const struct sd_switched_request *request,
                           struct sd_switched_entry *read, struct sd_error *err)
{
    struct joining joining = {read};
    read->rotation = sd_alloc(1, sizeof *read->rotation);
    plan_rotation(request, read->rotation);
    read->failure = sd_strdup(read->entry->failure);
    int rc = read->failure ? 0 : join_run(request, &joining, err);
    for (uint32_t arm = 0; arm < read->rotation->count; arm++)
        sd_push(&read->steps.arms, sd_strdup(read->rotation->arms[arm].name));
    if (rc == SD_FOREIGN && err->kind != SD_ERROR_NO_SUCH_METRIC)
        rc = 0;
    if (rc == 0 && !read->failure)
        read->failure = why_no_round(&joining, request);
    if (rc == 0 && !read->failure) {
        bool is_joined = number_steps(&joining);
        read->steps.warm_up_steps = (int64_t)sd_round_start(read->rotation, 0);
        list_turns(&joining);
        time_on_gpu(request->design, read);
        take_log(request->reading->metric || request->reading->pattern, is_joined, read);
    }
    sd_names_free(&joining.turns);
    sd_vec_free(&joining.steps);
    sd_vec_free(&joining.ranks);
    return rc < 0 ? -1 : 0;
}

int sd_read_switched(const struct sd_switched_request *request, const struct sd_entry *entry,
                     struct sd_switched_entry *read, struct sd_error *err)
{
    *read = (struct sd_switched_entry){entry};
    if (entry->origin == SD_PATH_ORIGIN_LAUNCHED)
        return read_recordings(request, read, err);
    return sd_read_round_table(entry->path, request->reading->metric, request->scoring->direction,
                               &read->steps, err);
}

void sd_switched_entry_free(struct sd_switched_entry *read)
{
    sd_switched_run_free(&read->steps);
    sd_run_free(&read->run);
    sd_vec_free(&read->tallies);
    free(read->rotation);
    free(read->site_tuner);
    free(read->refusal);
    free(read->failure);
}
