/* Reads and measures runs whose arms took turns. Each arm's share of a run counts as its run. */
#ifndef SD_RUN_ARMS_SWITCHED_H
#define SD_RUN_ARMS_SWITCHED_H

#include "analyze/run/arms/arms.h"
#include "analyze/run/arms/blocks.h"
#include "formats/wire/arms.h"
#include "formats/wire/tally.h"

/* What the collectors of all ranks counted in one step. */
struct sd_step_tally {
    int64_t of[SD_TALLY_KINDS];
};

/* One entry of an experiment, once it has been read. */
struct sd_switched_entry {
    const struct sd_entry *entry;
    struct sd_switched_run steps;
    char *failure; /* why the run is of no use, or NULL */
    /* The rest is zeroed for a table. */
    struct sd_run run;
    struct sd_rotation *rotation;
    SD_VEC(struct sd_step_tally) tallies; /* one for each turn */
    bool is_timed_on_gpu, has_tuner;
    char *site_tuner, *refusal;
};

/* What is the same for every run. */
struct sd_switched_request {
    const sd_setups *setups;
    const struct sd_design *design;
    const struct sd_read_options *reading;
    const struct sd_scoring *scoring;
    const sd_strings *guards; /* as typed */
    double alpha;
    bool skips_summaries; /* they explain a change, but no verdict on a score depends on them */
};

/* A sweep's run that gave no steps is a result, and no error. Free the entry whatever the result.
 */
int sd_read_switched(const struct sd_switched_request *request, const struct sd_entry *entry,
                     struct sd_switched_entry *read, struct sd_error *err);
void sd_switched_entry_free(struct sd_switched_entry *read);

/* Prepares empty measurements for sd_measure_switched. */
void sd_begin_switched(const struct sd_scoring *scoring, struct sd_measurements *all);
/* Adds and measures each arm's share. Arms that `all` does not list yet are added to it. */
int sd_measure_switched(const struct sd_switched_request *request,
                        const struct sd_switched_entry *read, struct sd_measurements *all,
                        struct sd_error *err);

/* The rest are parts of sd_measure_switched. */
struct sd_measured_share {
    const struct sd_switched_entry *read;
    const struct sd_share *share;
    size_t run; /* in the measurements */
};

/* Measures the share's own series in each block, and over all of them. */
void sd_measure_share(struct sd_measurements *all, const struct sd_measured_share *share,
                      struct sd_metric like, const struct sd_series *own, enum sd_block_score kind);
struct sd_arm_use sd_find_arm_use(const struct sd_switched_entry *read,
                                  const struct sd_blocks *blocks, size_t arm);
/* Measures the work, the loss and what the user guards. Fails if a guard cannot be checked. */
int sd_guard_share(struct sd_measurements *all, const struct sd_measured_share *share,
                   const sd_strings *guards, struct sd_error *err);
/* Fails for a guard on something that arms within one run share. */
int sd_check_switched_guards(const sd_strings *guards, struct sd_error *err);

#endif
