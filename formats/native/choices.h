/* What one process of a run with arms did in each step, read from its recording. */
#ifndef SD_NATIVE_CHOICES_H
#define SD_NATIVE_CHOICES_H

#include "formats/base/error.h"
#include "formats/wire/arms.h"
#include "formats/wire/tally.h"

/* One step of one rank. */
struct sd_choice {
    uint32_t turn; /* equal on all ranks; sd_slot_of gave `slot` for it */
    struct sd_slot slot;
    int64_t number, begin, end; /* of its mark */
    /* No call of the step had another arm. Only pure steps may be scored. */
    bool is_pure;
    struct sd_tally tally;
};

/* The steps of one thread that marks steps, in the order of their turns. */
struct sd_rank_choices {
    uint32_t thread;
    SD_VEC(struct sd_choice) steps;
};

struct sd_process_choices {
    bool has_rotation; /* false if the process was in no such experiment; it then has no ranks */
    struct sd_rotation rotation;
    bool steps_are_counted; /* their numbers are the collector's, not the job's */
    bool has_last_step;     /* no later step mark can have been lost with the process */
    int tuner_version;      /* the interface by which NCCL loaded the tuner, or 0 if it never did */
    char *site_tuner;       /* the name of the tuner that made the control's choices, or NULL */
    sd_strings refusals;    /* why some or all switching was refused: clauses, without repeats */
    SD_VEC(struct sd_rank_choices) ranks;
};

/* A cut or damaged recording gives what is whole. The caller frees `choices` in any case. */
int sd_choices_read(const char *path, struct sd_process_choices *choices, struct sd_error *err);
void sd_choices_free(struct sd_process_choices *choices);

/* How often NCCL asked the tuner in a step. It asks once for like calls that are grouped. */
static inline int64_t sd_tally_queries(const struct sd_tally *tally)
{
    return (int64_t)tally->of[SD_TALLY_CHANGED] + tally->of[SD_TALLY_UNCHANGED] +
           tally->of[SD_TALLY_INAPPLICABLE] + tally->of[SD_TALLY_IRREGULAR];
}

/*
 * The calls of a step that bypassed the tuner: replays of graphs, copy engines, symmetric kernels,
 * sends and receives. `calls` counts the step's calls in the rank's profile, less the fused ones.
 */
static inline int64_t sd_tally_bypassed(const struct sd_tally *tally, int64_t calls)
{
    return calls > sd_tally_queries(tally) ? calls - sd_tally_queries(tally) : 0;
}

#endif
