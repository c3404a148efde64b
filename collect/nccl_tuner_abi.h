/* NCCL's tuner plugin interface, versions 2 to 6. Each function returns 0 for success. */
#ifndef SD_COLLECT_NCCL_TUNER_ABI_H
#define SD_COLLECT_NCCL_TUNER_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    SD_NCCL_ALL_GATHER = 2, /* a function */
    SD_NCCL_SIMPLE = 2,     /* a protocol */
};

enum sd_nccl_algorithm {
    SD_NCCL_TREE,
    SD_NCCL_RING,
    SD_NCCL_COLLNET_DIRECT,
    SD_NCCL_COLLNET_CHAIN,
    SD_NCCL_NVLS,
    SD_NCCL_NVLS_TREE,
};

/* The arguments of init. Before version 5 there are only the ranks, the nodes and the log. */
struct sd_tuner_setup {
    int version;
    uint64_t id;
    size_t ranks, nodes;
    void *log, *domains, *constants;
};

/* The arguments of getCollInfo. */
struct sd_tuner_query {
    int function;
    size_t bytes;
    int pipelined;
    float *costs; /* microseconds, [algorithms][protocols]; negative where NCCL excludes a cell */
    int algorithms, protocols;
    int is_registered;
    int *channels; /* 0 leaves them to NCCL */
};

struct sd_nccl_tuner {
    const char *name;
    union {
        int (*init_v2)(size_t ranks, size_t nodes, void *log, void **context);
        int (*init_v5)(void **context, uint64_t id, size_t ranks, size_t nodes, void *log,
                       void *domains, void *constants);
    };
    union {
        int (*advise_v2)(void *context, int function, size_t bytes, int has_collnet, int has_nvls,
                         int pipelined, int *algorithm, int *protocol, int *channels);
        int (*advise_v3)(void *context, int function, size_t bytes, int pipelined, float *costs,
                         int algorithms, int protocols, int *channels);
        int (*advise_v4)(void *context, int function, size_t bytes, int pipelined, float *costs,
                         int algorithms, int protocols, int is_registered, int *channels);
    };
    int (*finalize)(void *context);
    /* Only from version 6, and it may be NULL. */
    int (*size_chunk)(void *context, int function, size_t bytes, int algorithm, int protocol,
                      int channels, size_t *chunk_bytes);
};

#endif
