/* A site's own tuner, of interface version SITE_VERSION. It wants a ring with LL on 4 channels. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef SITE_VERSION
#define SITE_VERSION 6
#endif
#define JOIN(name, version) name##version
#define PLUGIN(version) JOIN(ncclTunerPlugin_v, version)

enum {
    RING = 1,
    LL = 0,
    LL128 = 1,
};

#if SITE_VERSION >= 5
static int begin(void **context, uint64_t id, size_t ranks, size_t nodes, void *log, void *domains,
                 void *constants)
{
    (void)domains;
    if (!id || !constants)
        return 1;
#else
static int begin(size_t ranks, size_t nodes, void *log, void **context)
{
#endif
    (void)log;
    int *channels = malloc(sizeof *channels);
    *context = channels;
    if (channels)
        *channels = 4;
    return !channels || ranks < 2 || nodes != 1;
}

#if SITE_VERSION == 2
static int advise(const int *context, int function, size_t bytes, int has_collnet, int has_nvls,
                  int pipelined, int *algorithm, int *protocol, int *channels)
{
    *algorithm = RING;
    *protocol = LL;
    *channels = *context;
    return has_collnet || has_nvls || function > 4 || !bytes || pipelined != 1;
}
#else
static int advise(const int *context, int function, size_t bytes, int pipelined, float *costs,
                  int algorithms, int protocols,
#if SITE_VERSION >= 4
                  __attribute__((unused)) int is_registered,
#endif
                  int *channels)
{
    costs[RING * protocols + LL] = 0;
    if (getenv("SITE_EXCLUDES_LL128"))
        costs[LL128] = costs[RING * protocols + LL128] = -1;
    *channels = *context;
    return algorithms != 7 || function > 4 || !bytes || pipelined != 1;
}
#endif

static int end(void *context)
{
    free(context);
    fputs("the site's tuner has ended\n", stderr);
    return 0;
}

static int size_chunk(const int *context, int function, size_t bytes, int algorithm, int protocol,
                      int channels, size_t *chunk_bytes)
{
    (void)function, (void)bytes, (void)algorithm, (void)protocol, (void)channels;
    *chunk_bytes = 64 * (size_t)*context;
    return 0;
}

/* The last member must not be used before version 6. */
const void *const PLUGIN(SITE_VERSION)[] = {"site", begin, advise, end, size_chunk};
