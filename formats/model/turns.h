/* Arms that take turns inside one run: which arm each step belongs to, and in which round. */
#ifndef SD_MODEL_TURNS_H
#define SD_MODEL_TURNS_H

#include "formats/model/log.h"

enum {
    SD_USUAL_WASHOUT = 1,
    /* From this many runs on, the runs are the evidence, and the verdict holds for other runs. */
    SD_RUNS_THAT_GENERALIZE = 3,
};

struct sd_turn {
    int64_t step, round;
    uint32_t arm;    /* in `sd_switched_run.arms` */
    bool is_spoiled; /* something of another arm fell into the step, so it is not scored */
};

/* One run of such an experiment. A zeroed one is empty. */
struct sd_switched_run {
    sd_strings arms;
    SD_VEC(struct sd_turn) turns; /* the steps after the warm-up, in rising order */
    int64_t warm_up_steps;
    struct sd_series scored;
    sd_series_list others; /* the loss, the batch size, and whatever else was logged by step */
};

void sd_switched_run_free(struct sd_switched_run *run);

enum sd_arm_kind {
    SD_ARM_OF_TABLE, /* nothing shows how it was carried out */
    SD_ARM_OF_JOB,   /* the job asks for the arm, and acts on the answer */
    SD_ARM_OF_TUNER, /* the collector switches NCCL's settings */
};

/* The evidence that an arm was carried out in its scored steps. Calls are summed over the ranks. */
struct sd_arm_use {
    enum sd_arm_kind kind;
    int64_t steps, steps_that_asked;
    /* The rest is for the tuner's arms. */
    bool has_tuner; /* NCCL loaded it */
    /* Calls that it switched, found as asked, could not serve, or judged unsafe to switch. */
    int64_t changed, unchanged, excluded, left_alone;
    int64_t bypassed; /* calls about which NCCL did not ask it */
    /* Calls whose algorithm and protocol NCCL reported, and those of them that the arm allows. */
    int64_t described, as_asked, control_described, control_as_asked;
    unsigned ops_as_asked, ops_otherwise; /* a bit for each op that has calls of that kind */
};

/* NCCL's name for an op that its tuner is asked about, such as "AllReduce"; or NULL. */
const char *sd_tuned_function(enum sd_op op);

#endif
