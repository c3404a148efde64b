#include "collect/nccl_site_tuner.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/wire/arms.h"

enum {
    OLDEST_VERSION = 2
};

/* NCCL takes a name as it is, and then as the suffix of its usual name. */
static void *open_plugin(const char *usual, const char *name, int flags)
{
    char path[PATH_MAX];
    if (name && strcmp(name, "STATIC_PLUGIN") == 0)
        return dlopen(NULL, RTLD_NOW);
    void *library = name && *name ? dlopen(name, RTLD_NOW | flags) : NULL;
    snprintf(path, sizeof path, "%s%s%s.so", usual, name && *name ? "-" : "", name ? name : "");
    return library || (name && strchr(name, '/')) ? library : dlopen(path, RTLD_NOW | flags);
}

/* Of the network plugins that are named, this is the one that NCCL has loaded. */
static void *network_plugin(void)
{
    char names[PATH_MAX], *rest = names;
    const char *list = getenv("NCCL_NET_PLUGIN");
    snprintf(names, sizeof names, "%s", list ? list : "");
    void *library = NULL;
    for (const char *name; !library && (name = strsep(&rest, ","));)
        library = open_plugin("libnccl-net", name, RTLD_NOLOAD);
    return library;
}

/* The library stays loaded, since another communicator may be using it. */
static void *site_library(void)
{
    const char *name = getenv(SD_SITE_TUNER_VARIABLE);
    if (name && strcasecmp(name, "none") == 0)
        return NULL;
    void *library = open_plugin("libnccl-tuner", name, 0);
    return library ? library : network_plugin();
}

int sd_site_tuner_begin(struct sd_site_tuner *site, const struct sd_tuner_setup *setup)
{
    void *library = site_library();
    *site = (struct sd_site_tuner){0};
    /* NCCL asked us for the newest version that it knows. */
    for (int version = setup->version; library && !site->plugin && version >= OLDEST_VERSION;
         version--) {
        char symbol[32];
        snprintf(symbol, sizeof symbol, "ncclTunerPlugin_v%d", version);
        *site = (struct sd_site_tuner){dlsym(library, symbol), version};
    }
    /* A copy of the collector would chain to itself for ever. */
    if (site->plugin && dlsym(library, "stepdiff_arm"))
        site->plugin = NULL;
    if (!site->plugin)
        return 0;
    if (site->version < 5)
        return site->plugin->init_v2(setup->ranks, setup->nodes, setup->log, &site->context);
    return site->plugin->init_v5(&site->context, setup->id, setup->ranks, setup->nodes, setup->log,
                                 setup->domains, setup->constants);
}

/* NULL if there is no such cell, or NCCL excludes it. */
static float *cell_of(const struct sd_tuner_query *query, int algorithm, int protocol)
{
    if (algorithm < 0 || algorithm >= query->algorithms || protocol < 0 ||
        protocol >= query->protocols)
        return NULL;
    float *cost = &query->costs[algorithm * query->protocols + protocol];
    return *cost >= 0 ? cost : NULL;
}

/* Version 2 names its choice, which NCCL then makes the cheapest. */
static int advise_v2(const struct sd_site_tuner *site, const struct sd_tuner_query *query)
{
    int algorithm = -1, protocol = -1;
    bool has_collnet = cell_of(query, SD_NCCL_COLLNET_CHAIN, SD_NCCL_SIMPLE);
    bool has_nvls = cell_of(query, SD_NCCL_NVLS, SD_NCCL_SIMPLE) ||
                    cell_of(query, SD_NCCL_NVLS_TREE, SD_NCCL_SIMPLE);
    int result =
        site->plugin->advise_v2(site->context, query->function, query->bytes, has_collnet, has_nvls,
                                query->pipelined, &algorithm, &protocol, query->channels);
    float *chosen = cell_of(query, algorithm, protocol);
    if (chosen)
        *chosen = 0;
    return result;
}

int sd_site_tuner_advise(const struct sd_site_tuner *site, const struct sd_tuner_query *query)
{
    if (!site->plugin)
        return 0;
    if (site->version == 2)
        return advise_v2(site, query);
    if (site->version == 3)
        return site->plugin->advise_v3(site->context, query->function, query->bytes,
                                       query->pipelined, query->costs, query->algorithms,
                                       query->protocols, query->channels);
    return site->plugin->advise_v4(site->context, query->function, query->bytes, query->pipelined,
                                   query->costs, query->algorithms, query->protocols,
                                   query->is_registered, query->channels);
}

int sd_site_tuner_end(const struct sd_site_tuner *site)
{
    return site->plugin ? site->plugin->finalize(site->context) : 0;
}
