/* How NCCL asks a tuner plugin, declared apart from the collector's own view of that interface. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/collect/standin/standin.h"

enum {
    ALGORITHMS = 7,
    PROTOCOLS = 3,
    CHANNELS = 8,
};

struct tuning {
    void *library, *context;
    void *const *plugin; /* its name, init, getCollInfo, finalize and getChunkSize */
    int version;
    bool asks_twice;
};

typedef float cost_table[ALGORITHMS][PROTOCOLS];

static const char *const algorithms[] = {
    "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT"};
static const char *const protocols[] = {"LL", "LL128", "SIMPLE"};

struct tuning *tuning_begin(int nccl, uint64_t id, int ranks)
{
    const char *path = getenv("NCCL_TUNER_PLUGIN");
    struct tuning *tuning = path ? calloc(1, sizeof *tuning) : NULL;
    if (!tuning)
        return NULL;
    if (getenv("NCCL_NET_PLUGIN"))
        dlopen(getenv("NCCL_NET_PLUGIN"), RTLD_NOW);
    tuning->asks_twice = nccl >= 23200;
    tuning->library = dlopen(path, RTLD_NOW);
    tuning->version = nccl >= 23000 ? 7 : nccl >= 22800 ? 6 : nccl >= 22400 ? 5 : 4;
    while (tuning->library && !tuning->plugin && --tuning->version >= 3) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclTunerPlugin_v%d", tuning->version);
        tuning->plugin = dlsym(tuning->library, symbol);
    }
    static double constants[256];
    int failed = 0;
    if (tuning->plugin && tuning->version >= 5)
        failed =
            ((int (*)(void **, uint64_t, size_t, size_t, void *, void *, void *))tuning->plugin[1])(
                &tuning->context, id, (size_t)ranks, 1, NULL, NULL, constants);
    else if (tuning->plugin)
        failed = ((int (*)(size_t, size_t, void *, void **))tuning->plugin[1])(
            (size_t)ranks, 1, NULL, &tuning->context);
    if (failed)
        abort();
    return tuning;
}

void tuning_end(struct tuning *tuning)
{
    if (tuning && tuning->plugin && ((int (*)(void *))tuning->plugin[3])(tuning->context))
        abort();
    if (tuning && tuning->library)
        dlclose(tuning->library);
    free(tuning);
}

/* Only an all-reduce has a tree. STANDIN_NO_LL128 and STANDIN_COLLNET describe other machines. */
static void estimate(bool is_all_reduce, cost_table costs)
{
    for (int algorithm = 0; algorithm < ALGORITHMS; algorithm++) {
        for (int protocol = 0; protocol < PROTOCOLS; protocol++) {
            bool exists = algorithm == 1 || (algorithm == 0 && is_all_reduce);
            exists &= protocol != 1 || !getenv("STANDIN_NO_LL128");
            costs[algorithm][protocol] = exists ? (float)(40 - 10 * algorithm - protocol) : -1;
        }
    }
    if (getenv("STANDIN_COLLNET"))
        costs[2][2] = 1;
}

static int ask(const struct tuning *tuning, int function, size_t bytes, cost_table costs)
{
    int channels = 0;
    int failed =
        tuning->version == 3
            ? ((int (*)(void *, int, size_t, int, void *, int, int, int *))tuning->plugin[2])(
                  tuning->context, function, bytes, 1, costs, ALGORITHMS, PROTOCOLS, &channels)
            : ((int (*)(void *, int, size_t, int, void *, int, int, int, int *))tuning->plugin[2])(
                  tuning->context, function, bytes, 1, costs, ALGORITHMS, PROTOCOLS, 0, &channels);
    if (failed)
        abort();
    return channels;
}

/* As in NCCL 2.32, the cheapest candidate wins even if a tuner has made its cost negative. */
static int cheapest(const float *own, const float *tuned)
{
    int best = -1;
    for (int cell = 0; cell < ALGORITHMS * PROTOCOLS; cell++) {
        if (own[cell] < 0 && tuned[cell] >= 0)
            abort(); /* an excluded cell could corrupt data */
        if (own[cell] >= 0 && (best < 0 || tuned[cell] < tuned[best]))
            best = cell;
    }
    return best;
}

struct tuned tuning_choose(const struct tuning *tuning, const char *function, size_t bytes)
{
    bool is_all_reduce = strcmp(function, "AllReduce") == 0, has_plugin = tuning && tuning->plugin;
    int number = is_all_reduce ? 4 : 2;
    cost_table own, costs;
    /* NCCL 2.32 asks first about its symmetric kernels, for which the table has no cells. */
    for (int cell = 0; cell < ALGORITHMS * PROTOCOLS; cell++)
        costs[cell / PROTOCOLS][cell % PROTOCOLS] = -1;
    if (has_plugin && tuning->asks_twice)
        ask(tuning, number, bytes, costs);
    estimate(is_all_reduce, own);
    memcpy(costs, own, sizeof own);
    int channels = has_plugin ? ask(tuning, number, bytes, costs) : 0;
    int cell = cheapest((float *)own, (float *)costs);
    struct tuned tuned = {algorithms[cell / PROTOCOLS], protocols[cell % PROTOCOLS],
                          channels && channels < CHANNELS ? channels : CHANNELS, 512};
    /* NCCL does not check the number for CollNet, nor for what it asks about as an all-gather. */
    if (channels > CHANNELS && (cell / PROTOCOLS == 2 || (!is_all_reduce && tuning->version >= 5)))
        abort();
    if (has_plugin && tuning->version == 6 && tuning->plugin[4])
        ((int (*)(void *, int, size_t, int, int, int, size_t *))tuning->plugin[4])(
            tuning->context, number, bytes, cell / PROTOCOLS, cell % PROTOCOLS, tuned.channels,
            &tuned.chunk_bytes);
    return tuned;
}
