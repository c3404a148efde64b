/* The job's own CUPTI, found at run time, so that one binary serves CUDA 12 and 13. */
#ifndef SD_COLLECT_CUPTI_LIBRARY_H
#define SD_COLLECT_CUPTI_LIBRARY_H

#include <cupti.h>
#include <stdbool.h>

/* The values of cuptiGetVersion for the CUDA releases at which CUPTI's behaviour changed. */
enum {
    SD_CUPTI_12_3 = 21,
    SD_CUPTI_12_6 = 24,
    SD_CUPTI_12_8 = 26,
    SD_CUPTI_13_0_1 = 130001,
    SD_CUPTI_13_2 = 130200,
};

struct sd_cupti {
    uint32_t version;
    CUptiResult (*enable)(CUpti_ActivityKind);
    CUptiResult (*disable)(CUpti_ActivityKind);
    CUptiResult (*register_callbacks)(CUpti_BuffersCallbackRequestFunc,
                                      CUpti_BuffersCallbackCompleteFunc);
    CUptiResult (*flush)(uint32_t);
    CUptiResult (*next_record)(uint8_t *, size_t, CUpti_Activity **);
    CUptiResult (*dropped)(CUcontext, uint32_t, size_t *);
    CUptiResult (*timestamp)(uint64_t *);
    CUptiResult (*register_clock)(CUpti_TimestampCallbackFunc);
    CUptiResult (*thread_id_type)(CUpti_ActivityThreadIdType *);
    CUptiResult (*graph_id)(CUgraph, uint32_t *);
    CUptiResult (*describe)(CUptiResult, const char **);
    CUptiResult (*call_name)(CUpti_CallbackDomain, uint32_t, const char **);
    /* The rest may be NULL. Old versions lack the first two, and can only record every call. */
    CUptiResult (*enable_driver_call)(CUpti_CallbackId, uint8_t);
    CUptiResult (*enable_runtime_call)(CUpti_CallbackId, uint8_t);
    CUptiResult (*get_attribute)(CUpti_ActivityAttribute, size_t *, void *);
    CUptiResult (*set_attribute)(CUpti_ActivityAttribute, size_t *, void *);
    CUptiResult (*subscribe)(CUpti_SubscriberHandle *, CUpti_CallbackFunc, void *);
    CUptiResult (*unsubscribe)(CUpti_SubscriberHandle);
    CUptiResult (*enable_callback)(uint32_t, CUpti_SubscriberHandle, CUpti_CallbackDomain,
                                   CUpti_CallbackId);
    CUptiResult (*finalize)(void);
    CUptiResult (*node_id)(CUgraphNode, uint64_t *);
};

extern struct sd_cupti sd_cupti;

bool sd_cupti_load(void);

#endif
