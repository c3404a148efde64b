/* A run that a shell script makes: one behind --via or --launcher, or one with a server. */
#ifndef SD_EXPERIMENT_SCRIPTED_H
#define SD_EXPERIMENT_SCRIPTED_H

#include "analyze/experiment/plan.h"
#include "analyze/launch/script/transcript.h"

struct sd_scripted_run {
    char *definitions;  /* for sd_script_complete */
    sd_strings wrapper; /* with {} still in it; empty if the script runs here */
    sd_strings secrets; /* NAME=VALUE, which a launcher's script expects in its environment */
    /* For the manifest, unless `stepdiff record` writes that on the far side. */
    sd_strings command, settings;
    bool is_recorded_there, is_traced, no_memsets;
    sd_strings words; /* every word and variable of the job, to recognise its secrets in a log */
};

bool sd_plan_needs_script(const struct sd_plan *plan);
struct sd_scripted_run sd_scripted_run_of(const struct sd_plan *plan, struct sd_run_name run,
                                          int64_t slot);
void sd_scripted_run_free(struct sd_scripted_run *scripted);

/* The sweep hands a run to `stepdiff sweep-run` as text. It may hold secrets. */
char *sd_scripted_run_print(const struct sd_scripted_run *scripted);
struct sd_scripted_run sd_scripted_run_parse(const char *text);

/* One attempt at such a run. */
struct sd_scripted_attempt {
    const struct sd_scripted_run *scripted;
    const char *run_id;
    const char *directory; /* absolute */
    const char *output;    /* the file that holds what the script printed */
};

/*
 * Fills the attempt's directory, and the outcome's failure, node and command_s, from the output of
 * a script that has started. Fails if no run can be made where the script ran.
 */
int sd_scripted_conclude(const struct sd_scripted_attempt *attempt,
                         const struct sd_transcript *transcript, struct sd_outcome *outcome,
                         struct sd_error *err);

#endif
