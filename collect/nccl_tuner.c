/* NCCL's tuner plugin, which carries out the arms that set its protocol, algorithm or channels. */
#include <stdlib.h>
#include <string.h>

#include "collect/guest.h"
#include "collect/nccl_calls.h"
#include "collect/nccl_plugin.h"
#include "collect/nccl_site_tuner.h"
#include "collect/queue.h"
#include "collect/session.h"
#include "collect/switcher.h"
#include "collect/turns.h"

/* Scaling the permitted cells keeps their order. NCCL 2.32 would choose a cell marked with -1. */
#define PREFERENCE 1e-9F
/* No real estimate comes near this, so such a cost can only mean that the cell is not to be used.
 */
#define PROHIBITIVE_US 1e12F

enum {
    MOST_CELLS = 128,
    NCCL_SYSTEM_ERROR = 2,
};

struct tuner {
    int version;
    size_t nodes;
    struct sd_site_tuner site;
    struct sd_switcher *switcher;                    /* NULL if nothing is switched */
    const struct sd_nccl_communicator *communicator; /* as our profiler plugin sees it, or NULL */
};

static bool is_usable(float cost)
{
    return cost >= 0 && cost < PROHIBITIVE_US;
}

/*
 * NCCL 2.32 also asks while it chooses among symmetric kernels or copy engines, with a table that
 * has nothing to choose from.
 */
static bool offers_choice(const float *costs, int cells)
{
    for (int cell = 0; cell < cells; cell++)
        if (is_usable(costs[cell]))
            return true;
    return false;
}

/* `own_costs` are NCCL's, from before the site's tuner changed them. Either may exclude a cell. */
static bool find_wanted(const struct sd_rotated_arm *arm, const struct sd_tuner_query *query,
                        const float *own_costs, bool is_wanted[MOST_CELLS])
{
    bool has_any = false;
    for (int algorithm = 0, cell = 0; algorithm < query->algorithms; algorithm++) {
        for (int protocol = 0; protocol < query->protocols; protocol++, cell++) {
            is_wanted[cell] = is_usable(own_costs[cell]) && is_usable(query->costs[cell]) &&
                              sd_arm_permits(arm, query->function, algorithm, protocol);
            has_any |= is_wanted[cell];
        }
    }
    return has_any;
}

/* The cell that NCCL will choose, or -1. */
static int cheapest_cell(const struct sd_tuner_query *query)
{
    int best = -1;
    for (int cell = 0; cell < query->algorithms * query->protocols; cell++)
        if (query->costs[cell] >= 0 && (best < 0 || query->costs[cell] < query->costs[best]))
            best = cell;
    return best;
}

/* The control goes through nearly the same steps as an arm, so that neither pays more for them. */
static enum sd_tally_kind choose_cell(const struct sd_rotated_arm *arm,
                                      const struct sd_tuner_query *query, const float *own_costs)
{
    bool is_wanted[MOST_CELLS] = {0};
    bool has_wanted = find_wanted(arm, query, own_costs, is_wanted);
    int control = cheapest_cell(query);
    if (!arm->barred_algorithms[query->function] && !arm->barred_protocols[query->function])
        return SD_TALLY_UNCHANGED;
    if (!has_wanted)
        return SD_TALLY_INAPPLICABLE;
    /* A site's tuner marks its choice with 0, which nothing beats, so the other cells are reset. */
    for (int cell = 0; cell < query->algorithms * query->protocols; cell++)
        query->costs[cell] = is_wanted[cell] ? query->costs[cell] * PREFERENCE : own_costs[cell];
    if (control >= 0 && is_wanted[control])
        return SD_TALLY_UNCHANGED;
    *query->channels = 0; /* the site's number was meant for its own choice */
    return SD_TALLY_CHANGED;
}

/*
 * NCCL cuts a tuner's number of channels down to those that exist, except for CollNet and, from
 * 2.29, for grouped broadcasts, which it asks about as if they were an all-gather.
 */
static bool may_set_channels(const struct tuner *tuner, struct sd_switch choice, int function,
                             int algorithm)
{
    if (algorithm == SD_NCCL_COLLNET_DIRECT || algorithm == SD_NCCL_COLLNET_CHAIN ||
        (algorithm == SD_NCCL_NVLS && tuner->nodes > 1))
        return false;
    return function != SD_NCCL_ALL_GATHER || tuner->version < 5 ||
           choice.arm->most_channels <= choice.ring_channels;
}

static enum sd_tally_kind limit_channels(const struct tuner *tuner, struct sd_switch choice,
                                         const struct sd_tuner_query *query,
                                         enum sd_tally_kind so_far)
{
    int most = choice.arm->most_channels, algorithm = cheapest_cell(query) / query->protocols;
    bool is_as_control = so_far == SD_TALLY_UNCHANGED && algorithm <= SD_NCCL_RING;
    int without_limit = *query->channels > 0 ? *query->channels
                        : is_as_control      ? choice.ring_channels
                                             : 0;
    if (!most || (without_limit && without_limit <= most))
        return so_far;
    if (!may_set_channels(tuner, choice, query->function, algorithm))
        return so_far == SD_TALLY_CHANGED ? so_far : SD_TALLY_INAPPLICABLE;
    *query->channels = most;
    return SD_TALLY_CHANGED;
}

static enum sd_tally_kind apply(const struct tuner *tuner, struct sd_switch choice,
                                const struct sd_tuner_query *query, const float *own_costs)
{
    if (!choice.arm)
        return SD_TALLY_IRREGULAR;
    if (query->function < 0 || query->function >= SD_TUNED_FUNCTIONS)
        return SD_TALLY_INAPPLICABLE;
    return limit_channels(tuner, choice, query, choose_cell(choice.arm, query, own_costs));
}

/* This must not depend on whether the recording goes on, since that can differ between ranks. */
static int advise_v4(void *context, int function, size_t bytes, int pipelined, float *costs,
                     int algorithms, int protocols, int is_registered, int *channels)
{
    SD_KEEP_ERRNO;
    const struct tuner *tuner = context;
    struct sd_tuner_query query = {function,   bytes,     pipelined,     costs,
                                   algorithms, protocols, is_registered, channels};
    float own_costs[MOST_CELLS] = {0};
    int cells = algorithms * protocols;
    bool is_real = offers_choice(costs, cells);
    bool is_switched = is_real && tuner->switcher && cells <= MOST_CELLS;
    if (is_switched)
        memcpy(own_costs, costs, (size_t)cells * sizeof *costs);
    int result = sd_site_tuner_advise(&tuner->site, &query);
    /* A rank may simulate calls that the others do not, so those must not move the count. */
    if (!is_real || sd_nccl_is_simulating())
        return result;
    struct sd_switch choice = {0};
    if (is_switched)
        choice = sd_switcher_next(tuner->switcher, function, bytes,
                                  tuner->communicator ? tuner->communicator->ring_channels : 0);
    sd_turn_count(apply(tuner, choice, &query, own_costs));
    return result;
}

static int advise_v3(void *context, int function, size_t bytes, int pipelined, float *costs,
                     int algorithms, int protocols, int *channels)
{
    return advise_v4(context, function, bytes, pipelined, costs, algorithms, protocols, 0,
                     channels);
}

static int size_chunk(void *context, int function, size_t bytes, int algorithm, int protocol,
                      int channels, size_t *chunk_bytes)
{
    const struct sd_site_tuner *site = &((const struct tuner *)context)->site;
    if (!site->plugin || site->version < 6 || !site->plugin->size_chunk)
        return 0;
    return site->plugin->size_chunk(site->context, function, bytes, algorithm, protocol, channels,
                                    chunk_bytes);
}

static void prepare_to_switch(struct tuner *tuner, const struct sd_tuner_setup *setup)
{
    tuner->communicator = sd_nccl_take_new_communicator();
    uint64_t id = setup->id || !tuner->communicator ? setup->id : tuner->communicator->id;
    tuner->switcher = sd_switcher_new(id, setup->ranks);
    sd_emit_number(SD_NATIVE_TUNER_VERSION, setup->version);
    if (tuner->site.plugin)
        sd_emit_fact(SD_NATIVE_SITE_TUNER, tuner->site.plugin->name);
}

static int begin(void **context, struct sd_tuner_setup setup)
{
    SD_KEEP_ERRNO;
    struct tuner *tuner = calloc(1, sizeof *tuner);
    *context = tuner;
    if (!tuner)
        return NCCL_SYSTEM_ERROR;
    *tuner = (struct tuner){setup.version, setup.nodes};
    int result = sd_site_tuner_begin(&tuner->site, &setup);
    if (result == 0 && sd_session_is_live() && sd_rotation() &&
        sd_rotation_needs_tuner(sd_rotation()))
        prepare_to_switch(tuner, &setup);
    return result;
}

static int init_v3(size_t ranks, size_t nodes, void *log, void **context)
{
    return begin(context, (struct sd_tuner_setup){3, 0, ranks, nodes, log});
}

static int init_v4(size_t ranks, size_t nodes, void *log, void **context)
{
    return begin(context, (struct sd_tuner_setup){4, 0, ranks, nodes, log});
}

static int init_v5(void **context, uint64_t id, size_t ranks, size_t nodes, void *log,
                   void *domains, void *constants)
{
    return begin(context, (struct sd_tuner_setup){5, id, ranks, nodes, log, domains, constants});
}

static int init_v6(void **context, uint64_t id, size_t ranks, size_t nodes, void *log,
                   void *domains, void *constants)
{
    return begin(context, (struct sd_tuner_setup){6, id, ranks, nodes, log, domains, constants});
}

static int finalize(void *context)
{
    struct tuner *tuner = context;
    if (!tuner)
        return 0;
    int result = sd_site_tuner_end(&tuner->site);
    free(tuner->switcher);
    free(tuner);
    return result;
}

/* NCCL takes the newest of these that it knows. */
SD_EXPORT struct sd_nccl_tuner ncclTunerPlugin_v3 = {
    "stepdiff", {.init_v2 = init_v3}, {.advise_v3 = advise_v3}, finalize};
SD_EXPORT struct sd_nccl_tuner ncclTunerPlugin_v4 = {
    "stepdiff", {.init_v2 = init_v4}, {.advise_v4 = advise_v4}, finalize};
SD_EXPORT struct sd_nccl_tuner ncclTunerPlugin_v5 = {
    "stepdiff", {.init_v5 = init_v5}, {.advise_v4 = advise_v4}, finalize};
SD_EXPORT struct sd_nccl_tuner ncclTunerPlugin_v6 = {
    "stepdiff", {.init_v5 = init_v6}, {.advise_v4 = advise_v4}, finalize, size_chunk};
