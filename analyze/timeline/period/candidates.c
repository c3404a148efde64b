#include "analyze/timeline/period/candidates.h"

#include <gsl/gsl_statistics_uint.h>

enum {
    MOST_CANDIDATES = 32,
    SAMPLED_DISTANCES = 63,
    /* Below this, the GPU is idle only for the time that a launch takes. */
    SHORTEST_PAUSE_NS = 16000,
};

typedef SD_VEC(uint32_t) numbers;

static size_t usual_distance(const uint32_t *places, size_t distances)
{
    unsigned sample[SAMPLED_DISTANCES];
    size_t count = SD_MIN(distances, SAMPLED_DISTANCES);
    /* The later distances are the less likely to be those of the job's start. */
    for (size_t i = 0; i < count; i++)
        sample[i] = places[distances - i] - places[distances - i - 1];
    return gsl_stats_uint_select(sample, 1, count, count / 2);
}

/* Contexts and pauses recur by chance more often than names do, so they must be more regular. */
enum evidence {
    BY_NAME,
    BY_CIRCUMSTANCE,
};

static void propose(const uint32_t *places, size_t count, size_t kernels, enum evidence evidence,
                    sd_candidates *candidates)
{
    struct sd_candidate found = {usual_distance(places, count - 1)};
    for (size_t i = 1; i < count; i++)
        found.regular += sd_is_near_period(places[i] - places[i - 1], found.period);
    bool is_regular = evidence == BY_NAME
                          ? 2 * found.regular >= count - 1
                          : found.regular >= 2 && 4 * found.regular >= 3 * (count - 2) + 1;
    if (!is_regular || 10 * (found.regular + 1) * found.period < kernels)
        return;
    struct sd_candidate *kept = NULL;
    SD_EACH (known, candidates)
        if (20 * SD_MIN(known->period, found.period) > 19 * SD_MAX(known->period, found.period))
            kept = known;
    if (kept && kept->regular >= found.regular)
        return;
    kept = kept ? kept : sd_append(candidates);
    found.places = kept->places;
    *kept = found;
    sd_reserve(&kept->places, count);
    memcpy(kept->places.at, places, count * sizeof *places);
    kept->places.len = count;
}

/* Proposes the places of each key that recurs. Keys are below `count`. */
static void propose_keys(const numbers *keys, size_t count, enum evidence evidence,
                         sd_candidates *candidates)
{
    uint32_t *ends = sd_alloc(count + 1, sizeof *ends);
    uint32_t *places = sd_alloc(keys->len, sizeof *places);
    SD_EACH (key, keys)
        ends[*key + 1]++;
    for (size_t key = 1; key < count; key++)
        ends[key] += ends[key - 1];
    for (uint32_t i = 0; i < keys->len; i++)
        places[ends[keys->at[i]]++] = i;
    for (size_t key = 0, begin = 0; key < count; begin = ends[key++])
        if (ends[key] - begin >= 2)
            propose(places + begin, ends[key] - begin, keys->len, evidence, candidates);
    free(places);
    free(ends);
}

/* A step may hold no name just once, yet hold a name once in some context. */
static void propose_contexts(const sd_sequence *sequence, numbers *keys, sd_candidates *candidates)
{
    struct sd_names contexts = {0};
    for (size_t i = 0; i < sequence->len; i++) {
        const struct sd_sequenced *kernel = &sequence->at[i];
        uint32_t context[] = {kernel->name, i ? kernel[-1].name : SD_NO_NAME, kernel->size,
                              kernel->is_mid_graph};
        keys->at[i] = sd_names_add(&contexts, context, sizeof context);
    }
    propose_keys(keys, sd_names_count(&contexts), BY_CIRCUMSTANCE, candidates);
    sd_names_free(&contexts);
}

static void propose_pauses(const sd_sequence *sequence, numbers *places, sd_candidates *candidates)
{
    for (uint64_t pause_ns = SHORTEST_PAUSE_NS; pause_ns < UINT32_MAX; pause_ns *= 4) {
        places->len = 0;
        for (uint32_t i = 0; i < sequence->len; i++)
            if (i == 0 || sequence->at[i].idle_ns >= pause_ns)
                sd_push(places, i);
        if (places->len < 3)
            return;
        propose(places->at, places->len, sequence->len, BY_CIRCUMSTANCE, candidates);
    }
}

static int longest_first(const void *left, const void *right)
{
    const struct sd_candidate *a = left, *b = right;
    return SD_ORDER(b->period, a->period);
}

void sd_find_candidates(const sd_sequence *sequence, size_t names, sd_candidates *candidates)
{
    numbers scratch = {0};
    sd_reserve(&scratch, sequence->len);
    /* The kernel that begins a graph counts as another than its namesakes within. */
    SD_EACH (kernel, sequence)
        sd_push(&scratch, 2 * kernel->name + kernel->is_mid_graph);
    propose_keys(&scratch, 2 * names, BY_NAME, candidates);
    propose_contexts(sequence, &scratch, candidates);
    propose_pauses(sequence, &scratch, candidates);
    sd_vec_free(&scratch);
    sd_sort(candidates, longest_first);
    for (; candidates->len > MOST_CANDIDATES; candidates->len--)
        sd_vec_free(&sd_last(candidates)->places);
}

void sd_candidates_free(sd_candidates *candidates)
{
    SD_EACH (candidate, candidates)
        sd_vec_free(&candidate->places);
    sd_vec_free(candidates);
}
