/* What the user asks of `sweep`, on the command line or in a plan file. */
#ifndef SD_CLI_SWEEP_H
#define SD_CLI_SWEEP_H

#include "analyze/cli/options.h"
#include "analyze/experiment/plan.h"
#include "analyze/report/report.h"

struct sd_sweep_request {
    struct sd_plan plan;
    size_t arm; /* the arm that the next variables belong to; SIZE_MAX before the first */
    bool dry_run;
    unsigned fail_on;
    struct sd_destination to;
    const struct sd_command *command;
    const struct sd_option_group *groups;
    const char *base; /* the folder of the plan file that is being read, or NULL */
    sd_strings kept;  /* strings that the plan borrows */
};

/* The target of both is the request. `bisect` takes the second too. */
extern const struct sd_option sd_sweep_options[], sd_running_options[];

/* The field of both is the request. */
sd_taker sd_take_arm_change, sd_take_plan_file;

/* Checks the request, locks its directory, and opens the ledger, which the caller frees. */
int sd_begin_request(struct sd_sweep_request *request, struct sd_ledger *ledger,
                     struct sd_error *err);

#endif
