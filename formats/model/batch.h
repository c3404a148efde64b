/*
 * The events that a trace reader emits: GPU work, the host calls that launched it, and collective
 * calls. A batch is self-contained, in that it holds the launches and calls of all its work, but it
 * need not be sorted. The join in analyze/timeline ties these together, in place.
 *
 * Names are numbers in the `names` of the source, and times are as in track.h.
 */
#ifndef SD_MODEL_BATCH_H
#define SD_MODEL_BATCH_H

#include "formats/model/collective.h"
#include "formats/model/scope.h"
#include "formats/model/track.h"

#define SD_NO_CALL UINT32_MAX
#define SD_NO_THREAD UINT32_MAX
/* Steps are indexed from 1 in time order. This index stands for all the time outside them. */
#define SD_NO_STEP 0

enum sd_work_kind {
    SD_WORK_KERNEL,
    SD_WORK_COPY,
    SD_WORK_MEMSET,
    SD_WORK_GRAPH, /* a whole graph launch whose kernels were not recorded: busy, but no kernel */
};

enum sd_copy_kind {
    SD_COPY_OTHER,
    SD_COPY_TO_DEVICE,
    SD_COPY_TO_HOST,
    SD_COPY_ON_DEVICE,
    SD_COPY_TO_PEER,
};

struct sd_work {
    int64_t start, end;
    int64_t correlation; /* the id that it shares with its launch, or SD_UNKNOWN */
    int64_t size;        /* a kernel's CTAs, or the bytes of a copy or memset; or SD_UNKNOWN */
    uint32_t name;       /* a kernel's or graph's demangled name; otherwise SD_NO_NAME */
    uint32_t stream;
    uint32_t graph, node; /* 0 unless it is known to be a node of a CUDA graph */
    uint16_t track;
    int16_t peer;      /* the other device of a copy to a peer, or -1 */
    uint8_t kind;      /* enum sd_work_kind */
    uint8_t copy_kind; /* enum sd_copy_kind */
    /* The join sets the rest. A reader sets `call` and `launched` if the work's record has them. */
    bool is_collective : 1, is_nccl : 1;
    uint8_t op;       /* enum sd_op: what a collective kernel's name says */
    uint32_t step;    /* the index of its step */
    uint32_t call;    /* in the batch's `calls`, or SD_NO_CALL */
    int64_t launched; /* the host time of its launch, which decides its step; or SD_UNKNOWN */
};

/* Returns work of which nothing but the kind is known yet. */
struct sd_work sd_work_of(enum sd_work_kind kind);

static inline bool sd_copies_between_gpus(const struct sd_work *work)
{
    return work->kind == SD_WORK_COPY &&
           (work->copy_kind == SD_COPY_ON_DEVICE || work->copy_kind == SD_COPY_TO_PEER);
}

/* Where a piece of work came from. The join fills in what the reader did not. */
struct sd_origin {
    int64_t doubt_ns;         /* how much earlier than `launched` an unrecorded launch may be */
    uint32_t thread;          /* that launched it, or SD_NO_THREAD */
    uint32_t launch_ns;       /* how long that call took */
    uint32_t labels[SD_KEYS]; /* names, or SD_NO_NAME */
    bool hides_phase;         /* it may be of any phase, as within one of XLA's graphs */
};

struct sd_origin sd_unknown_origin(void);

/* A host call that may have put work on a GPU. */
struct sd_launch {
    int64_t at, correlation;
    uint32_t process, thread;
    uint32_t ns;
    bool promises_work; /* it certainly did, so if there is none, records were lost */
    bool has_work;      /* set by the join */
};

typedef SD_VEC(struct sd_launch) sd_launches;

/* How NCCL said that it would run a call. */
enum sd_call_plan {
    SD_UNPLANNED,
    SD_PLANNED_KERNEL,
    SD_PLANNED_COPY_ENGINE,
};

/* One collective operation on one rank. It counts only once it owns work, or shares another's. */
struct sd_call {
    int64_t launched;      /* host time, or SD_UNKNOWN */
    int64_t bytes;         /* this rank's input, or SD_UNKNOWN */
    uint32_t fused_with;   /* the call of its group that owns their shared work, or SD_NO_CALL */
    uint32_t communicator; /* a name that is the same on all its ranks, or SD_NO_NAME */
    uint32_t algorithm;    /* names, or SD_NO_NAME */
    uint32_t protocol;
    uint32_t group_size; /* 0 if unknown */
    int32_t device;      /* -1 if unknown */
    uint16_t channels;   /* 0 if unknown */
    uint8_t op;          /* enum sd_op */
    uint8_t plan;        /* enum sd_call_plan */
};

typedef SD_VEC(struct sd_call) sd_calls;

/* Returns a call of which nothing but the op is known yet. */
struct sd_call sd_call_of(enum sd_op op);
/* Takes from `more` whatever `call` does not know. */
void sd_call_complete(struct sd_call *call, const struct sd_call *more);

/* A time in which a host thread launched the work of a group of calls. */
struct sd_range {
    int64_t begin, end;
    uint32_t thread;
    uint32_t first_call, calls; /* the ranges of one group have the same calls */
    /* If the work was captured instead: the graph, and the nodes that the graph gained. */
    uint32_t graph, first_node, nodes;
    bool owns_last_only; /* its beginning is unknown, so only its last launch is the group's */
    bool promises_work;
    uint32_t parent; /* set by sd_ranges_nest */
};

typedef SD_VEC(struct sd_range) sd_ranges;
typedef SD_VEC(int64_t) sd_times;

struct sd_batch {
    SD_VEC(struct sd_work) work;
    sd_launches launches;
    sd_calls calls;
    sd_ranges ranges;
    sd_scopes scopes;
    SD_VEC(struct sd_origin) origins; /* one for each piece of work, or none at all */
    unsigned keys;                    /* a bit for each enum sd_key whose scopes are all here */
    int64_t scopes_since;             /* scopes that ended earlier may be missing */
    sd_times backward_passes;         /* borrowed: times within any of the source's, in order */
    int64_t watermark;                /* no work of a later batch starts before this time */
    /*
     * The collector records only some launches, and its ranges are NCCL's own, so they own only
     * its kernels and copies. A profiler records all, and its ranges own all in them.
     */
    bool is_from_collector;
    /* In order. Work launched in these has unreliable times. */
    sd_intervals untraced;
};

struct sd_batch sd_batch_copy(const struct sd_batch *batch);
void sd_batch_free(struct sd_batch *batch);

#endif
