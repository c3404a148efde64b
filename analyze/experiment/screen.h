/*
 * A sweep with --screen: waves of runs that have many settings on, and then an ordinary sweep of
 * the one arm that stacks the promising settings. Each step follows from the ledger alone, so a
 * screen resumes like any sweep.
 */
#ifndef SD_EXPERIMENT_SCREEN_H
#define SD_EXPERIMENT_SCREEN_H

#include "analyze/experiment/plan.h"
#include "analyze/stats/screening.h"

/* Refuses a plan that cannot be screened, and fills in the waves that confirm its stack. */
int sd_screen_check(struct sd_plan *plan, struct sd_error *err);
/* Enters the settings in a new ledger, or checks them against those of an old one. */
int sd_screen_open(const struct sd_plan *plan, struct sd_ledger *ledger, struct sd_error *err);

struct sd_screening {
    struct sd_plan *plan;
    struct sd_ledger *ledger;
    struct sd_summary_cache *cache;
    size_t settings; /* these are the plan's first arms after the control */
    sd_settings excludes[SD_MOST_SCREENED];
    sd_screen_design design;
    bool has_retried_control;
};

/* Free the design afterwards. */
void sd_screen_begin(struct sd_screening *screening);
/*
 * Adds the next wave to the ledger and returns 1. Once there is none, it stores the results, adds
 * the stack if any setting is kept, and returns 0.
 */
int sd_screen_advance(struct sd_screening *screening, struct sd_error *err);
/* For a dry run: adds the waves that the screen has if no run fails. */
int sd_screen_schedule(struct sd_screening *screening, struct sd_error *err);

/* What the finished runs show. It is for screen.c, and comes from screen_findings.c. */
struct sd_screen_findings {
    sd_screen_design rows; /* of the design, that have a score */
    SD_VEC(sd_settings) passed, failed;
    sd_settings tried_alone, culprits;
    sd_settings crashes_with[SD_MOST_SCREENED];
    char *failures[SD_MOST_SCREENED]; /* of a setting that was tried alone */
    uint64_t scored_rows;             /* a bit for each row of the design */
    double sign;                      /* as in struct sd_run_costs */
};

/* Free the findings whatever the result. With no usable run it returns 0, and says why in `err`. */
int sd_read_screen(const struct sd_screening *screening, struct sd_screen_findings *findings,
                   struct sd_error *err);
void sd_screen_findings_free(struct sd_screen_findings *findings);
/* Fills in the ledger's screen. Returns the settings that are kept. */
sd_settings sd_conclude_screen(const struct sd_screening *screening,
                               const struct sd_screen_findings *findings);

#endif
