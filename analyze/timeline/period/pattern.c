#include "analyze/timeline/period/pattern.h"

#include <gsl/gsl_statistics_uint.h>
#include <math.h>

#include "analyze/timeline/period/candidates.h"

enum {
    FEWEST_KERNELS = 8,
    /* Of two repeats only the first can be timed, and that one is the warm-up. */
    FEWEST_STEPS = 3,
    STEPS_FOR_QUOTAS = 9,
    /* More repeats than this in a row are not the layers of a model. */
    MOST_LAYERS = 128,
    LONGEST_LAYER = 64,
    /* A pause parts steps if it is this long, and this many times any other in its step. */
    PARTING_PAUSE_NS = 16000,
    PARTING_RATIO = 3,
    /* Work that is this many steps' time away is not the rest of the same step. */
    DISTANT_STEPS = 5,
};

/* What a period makes of the sequence. */
struct trial {
    struct sd_cutter cutter;
    size_t first, end; /* the places of its first whole step, and of what follows its last */
    size_t steps, kernels;
    size_t exact; /* steps whose length is within 2% of the period */
    int64_t kernel_ns;
    size_t parted;        /* steps that the host visibly begins */
    size_t interruptions; /* runs of other kernels after the first step */
    size_t pause;         /* the place of the longest pause in the last step */
};

/* A kernel's quota is its median count between some of the candidate's regular places. */
static void set_quotas(const sd_sequence *sequence, const struct sd_candidate *candidate,
                       struct sd_cutter *cutter)
{
    size_t names = cutter->quotas.len, taken = SD_MIN(candidate->regular, STEPS_FOR_QUOTAS);
    size_t passed = (candidate->regular - taken) / 2, column = 0;
    unsigned *counts = sd_alloc(names * taken, sizeof *counts);
    for (const uint32_t *place = candidate->places.at; column < passed + taken; place++) {
        if (!sd_is_near_period(place[1] - place[0], candidate->period) || column++ < passed)
            continue;
        for (size_t i = place[0]; i < place[1]; i++)
            counts[sequence->at[i].name * taken + column - passed - 1]++;
    }
    for (size_t name = 0; name < names; name++) {
        unsigned median = gsl_stats_uint_select(counts + name * taken, 1, taken, (taken - 1) / 2);
        cutter->quotas.at[name].each_step = median;
        cutter->period += median;
    }
    free(counts);
}

/* Returns where the loop begins: a step's kernels may precede the first regular place. */
static size_t start_of_loop(const sd_sequence *sequence, const struct sd_candidate *candidate,
                            const struct sd_cutter *cutter)
{
    const uint32_t *place = candidate->places.at;
    while (!sd_is_near_period(place[1] - place[0], candidate->period))
        place++;
    size_t first = *place;
    while (first && sd_quota_of(cutter, sequence->at[first - 1].name))
        first--;
    while (first && sequence->at[first].is_mid_graph)
        first--;
    return first;
}

static uint32_t choose_opener(const sd_sequence *sequence, size_t first,
                              const struct sd_cutter *cutter)
{
    uint32_t opener = SD_NO_NAME, fewest = UINT32_MAX;
    for (size_t i = first; i < SD_MIN(first + cutter->period, sequence->len); i++) {
        uint32_t name = sequence->at[i].name, quota = sd_quota_of(cutter, name);
        if (quota && quota < fewest && !sequence->at[i].is_mid_graph) {
            opener = name;
            fewest = quota;
        }
    }
    return opener;
}

static void add_step(const sd_sequence *sequence, size_t end, size_t length, struct trial *trial)
{
    const struct sd_sequenced *kernels = sequence->at;
    size_t begin = end - length, pause = begin;
    uint32_t second_ns = 0;
    bool has_upload = false, is_one_graph = length > 1;
    for (size_t i = begin; i < end; i++) {
        trial->kernel_ns += kernels[i].ns;
        has_upload |= kernels[i].follows_upload;
        if (i == begin)
            continue;
        is_one_graph &= kernels[i].is_mid_graph;
        second_ns = SD_MAX(second_ns, SD_MIN(kernels[i].idle_ns, kernels[pause].idle_ns));
        pause = kernels[i].idle_ns > kernels[pause].idle_ns ? i : pause;
    }
    bool has_pause = length > 1 && kernels[pause].idle_ns >= PARTING_PAUSE_NS &&
                     kernels[pause].idle_ns / PARTING_RATIO >= second_ns;
    trial->parted += has_upload || is_one_graph || has_pause;
    trial->pause = has_pause ? pause : begin;
    trial->first = trial->steps++ ? trial->first : begin;
    trial->end = end;
    trial->kernels += length;
    size_t period = trial->cutter.period;
    trial->exact += SD_MAX(length, period) - SD_MIN(length, period) <= period / 50;
}

static struct trial cut_from(const sd_sequence *sequence, struct sd_cutter cutter, size_t first)
{
    sd_cutter_rewind(&cutter);
    cutter.opener = choose_opener(sequence, first, &cutter);
    struct trial trial = {cutter};
    size_t runs = 0;
    bool was_foreign = false;
    for (size_t i = first; i <= sequence->len; i++) {
        size_t ended = 0;
        if (i < sequence->len)
            sd_cut_at(&trial.cutter, &sequence->at[i], &ended);
        else
            ended = sd_whole_step(&trial.cutter);
        if (ended) {
            add_step(sequence, i, ended, &trial);
            trial.interruptions = runs;
        }
        bool is_foreign = i < sequence->len && !sd_quota_of(&cutter, sequence->at[i].name);
        runs += trial.steps && is_foreign && !was_foreign;
        was_foreign = is_foreign;
    }
    return trial;
}

/* Whether little else lies between the steps. */
static bool is_dense(const struct trial *trial)
{
    return 5 * trial->kernels >= 4 * (trial->end - trial->first);
}

/* Cuts again so that a step begins at `place`, and as many steps before it as there may be. */
static struct trial cut_around(const sd_sequence *sequence, const struct trial *earlier,
                               size_t place)
{
    size_t period = earlier->cutter.period;
    size_t first = earlier->first + (place - earlier->first) % period;
    while (first >= period && first + period > earlier->first)
        first -= period;
    return cut_from(sequence, earlier->cutter, first);
}

/* Steps begin where the loop begins or ends, if that leaves no part over; else at their pause. */
static struct trial try_period(const sd_sequence *sequence, size_t names,
                               const struct sd_candidate *candidate)
{
    struct sd_cutter cutter = {{sd_alloc(names, sizeof *cutter.quotas.at), names, names}};
    set_quotas(sequence, candidate, &cutter);
    if (!cutter.period)
        return (struct trial){cutter};
    struct trial trial = cut_from(sequence, cutter, start_of_loop(sequence, candidate, &cutter));
    size_t end = trial.end;
    while (end < sequence->len && sd_quota_of(&cutter, sequence->at[end].name))
        end++;
    if (end == trial.end || trial.steps < 2 || !is_dense(&trial))
        return trial;
    struct trial to_end = cut_around(sequence, &trial, end);
    if (to_end.steps > trial.steps)
        return to_end;
    struct trial at_pause = cut_around(sequence, &trial, trial.pause);
    return at_pause.steps + 1 >= SD_MAX(trial.steps, 4) ? at_pause : trial;
}

static bool is_parted(const struct trial *trial)
{
    return 5 * (trial->parted + 1) > 4 * trial->steps && trial->parted > 1;
}

static bool has_layers(const struct trial *trial)
{
    size_t names = 0, once = 0;
    SD_EACH (quota, &trial->cutter.quotas) {
        names += quota->each_step > 0;
        once += quota->each_step == 1;
    }
    return once && trial->cutter.period >= 4 * names;
}

/* Whether a third of the last step is one group of kernels, three or more times in a row. */
static bool has_inner_loop(const sd_sequence *sequence, const struct trial *trial)
{
    size_t length = SD_MIN(trial->cutter.period, trial->end);
    const struct sd_sequenced *step = sequence->at + trial->end - length;
    for (size_t layer = 2; layer <= SD_MIN(length / 3, LONGEST_LAYER); layer++) {
        for (size_t i = layer, repeated = 0; i < length; i++) {
            repeated = step[i].name == step[i - layer].name ? repeated + 1 : 0;
            if (repeated >= 2 * layer && 3 * (repeated + layer) >= length)
                return true;
        }
    }
    return false;
}

/* Whether the steps hold most of the sequence, and little else lies between them. */
static bool fills(const sd_sequence *sequence, const struct trial *trial)
{
    int64_t all_ns = 0;
    SD_EACH (kernel, sequence)
        all_ns += kernel->ns;
    return trial->steps >= 2 && (trial->steps > 4 || trial->exact >= 2 || is_parted(trial)) &&
           trial->kernels >= FEWEST_KERNELS && is_dense(trial) &&
           (2 * trial->kernels > sequence->len || 2 * trial->kernel_ns > all_ns);
}

/* Whether a kernel that no step has runs shortly before the steps, and any kernel shortly after. */
static bool is_bordered(const sd_sequence *sequence, const struct trial *trial)
{
    int64_t idle_ns = 0;
    for (size_t i = trial->first + 1; i < trial->end; i++)
        idle_ns += sequence->at[i].idle_ns;
    int64_t distant_ns = DISTANT_STEPS * (trial->kernel_ns + idle_ns) / (int64_t)trial->steps;
    if (trial->end == sequence->len || sequence->at[trial->end].idle_ns > distant_ns)
        return false;
    for (size_t i = trial->first; i > 0 && sequence->at[i].idle_ns <= distant_ns; i--)
        if (!sd_quota_of(&trial->cutter, sequence->at[i - 1].name))
            return true;
    return false;
}

/* Repeats with other work close before and after them, or between them, may be one step's layers.
 */
static bool may_be_layers(const sd_sequence *sequence, const struct trial *trial)
{
    if (is_parted(trial) || has_layers(trial) || has_inner_loop(sequence, trial) ||
        trial->steps > MOST_LAYERS * (trial->interruptions + 1))
        return false;
    return trial->interruptions || is_bordered(sequence, trial);
}

/* Whether a period is little more than repeats of a shorter one. Counts its other kernels. */
static bool repeats(const sd_sequence *sequence, const struct trial *outer,
                    const struct trial *inner, size_t *other)
{
    int64_t other_ns = 0;
    *other = 0;
    for (size_t i = outer->first; i < outer->end; i++) {
        uint32_t name = sequence->at[i].name;
        if (sd_quota_of(&outer->cutter, name) && !sd_quota_of(&inner->cutter, name)) {
            ++*other;
            other_ns += sequence->at[i].ns;
        }
    }
    return *other <= outer->kernels / 20 && other_ns <= outer->kernel_ns / 20 &&
           3 * inner->cutter.period <= 2 * outer->cutter.period;
}

/* Whether the kernels of one period are in the same proportions as those of another. */
static bool is_multiple(const struct sd_cutter *outer, const struct sd_cutter *inner)
{
    double times = (double)outer->period / (double)inner->period, excess = 0;
    size_t names = 0;
    for (uint32_t name = 0; name < outer->quotas.len; name++) {
        excess += fabs(sd_quota_of(outer, name) - times * sd_quota_of(inner, name));
        names += sd_quota_of(inner, name) > 0;
    }
    return names > 1 && excess <= (double)outer->period / 8;
}

/*
 * Whether a period is only several steps: with occasional work such as logging, or between things
 * that fell at like distances by chance.
 */
static bool spans_steps(const sd_sequence *sequence, const struct trial *outer,
                        const struct trial *inner)
{
    size_t other;
    if (!repeats(sequence, outer, inner, &other))
        return false;
    if (is_parted(inner) || (!other && has_layers(inner)))
        return true;
    if (is_parted(outer))
        return false;
    if (!other)
        return is_multiple(&outer->cutter, &inner->cutter);
    return 4 * outer->exact < 3 * outer->steps ||
           (outer->steps < 4 && outer->kernels < inner->kernels);
}

bool sd_learn_pattern(const sd_sequence *sequence, size_t names, struct sd_cutter *cutter,
                      size_t *first)
{
    sd_candidates candidates = {0};
    sd_find_candidates(sequence, names, &candidates);
    struct trial best = {0};
    SD_EACH (candidate, &candidates) {
        struct trial trial = try_period(sequence, names, candidate);
        bool is_better =
            fills(sequence, &trial) && (!best.steps || spans_steps(sequence, &best, &trial));
        sd_vec_free(is_better ? &best.cutter.quotas : &trial.cutter.quotas);
        best = is_better ? trial : best;
    }
    if (best.steps < FEWEST_STEPS || may_be_layers(sequence, &best)) {
        sd_vec_free(&best.cutter.quotas);
        best.steps = 0;
    }
    sd_candidates_free(&candidates);
    *cutter = best.cutter;
    sd_cutter_rewind(cutter);
    *first = best.first;
    return best.steps;
}
