/* What the user asked a sweep to do. It may hold secrets, so it is never stored as it is. */
#ifndef SD_EXPERIMENT_PLAN_H
#define SD_EXPERIMENT_PLAN_H

#include "analyze/experiment/changes.h"
#include "analyze/experiment/evaluation.h"
#include "formats/store/sweep/ledger.h"

struct sd_planned_arm {
    char *name;
    sd_changes changes;
    sd_strings arguments;  /* these follow the command's own, or the server's */
    SD_VEC(int64_t) waves; /* the waves it is pinned to; with none, the sweep chooses */
    sd_strings parts;      /* the winners that the sweep stacked into it */
    char *commit;          /* NULL for the control's, or for the user's own directory */
    /* Once a commit has been built, one of these is set. */
    char *directory, *build_failure;
};

struct sd_plan {
    const char *directory;
    sd_strings command;
    sd_changes changes;                 /* for every run */
    SD_VEC(struct sd_planned_arm) arms; /* the control first */

    int64_t waves, max_waves; /* 0 if not given, as are the times */
    double budget_s, timeout_s;
    int64_t seed; /* -1 if not given */
    bool stack, screen;
    bool in_run;      /* each wave is one run, in which the arms take turns */
    int64_t block;    /* the steps of one turn; 0 if not given */
    sd_strings grids; /* as typed: VAR=A,B,C */

    bool no_trace, no_memsets, ops;
    const char *trace_steps;
    enum sd_wave_mode mode;
    sd_strings sbatch_options;

    /* These are commands, and empty if not given. With a server, `command` is the load. */
    sd_strings via, launcher, server, ready, build;
    int64_t parallel; /* 0 if not given */
    bool is_bisection;

    struct sd_criteria criteria;
    sd_warnings warnings; /* of what was found before any run */
};

/* Makes a plan with the control alone. */
void sd_plan_init(struct sd_plan *plan);
void sd_plan_free(struct sd_plan *plan);

/* The result is valid until another arm is added. The name of the control returns the control. */
struct sd_planned_arm *sd_plan_add_arm(struct sd_plan *plan, const char *name,
                                       struct sd_error *err);
/* The run of an in-run sweep is started as the control is, so its name returns the control too. */
struct sd_planned_arm *sd_plan_arm(const struct sd_plan *plan, const char *name);
bool sd_arm_is_pinned_to(const struct sd_planned_arm *arm, int64_t wave);
/* Whether they give a variable different values, or have different commits. */
bool sd_arms_clash(const struct sd_planned_arm *a, const struct sd_planned_arm *b);

/* Whether results decide how many waves there will be. */
bool sd_plan_is_sequential(const struct sd_plan *plan);

/* Whether the runs are made where neither our environment nor our files can be counted on. */
bool sd_plan_is_far(const struct sd_plan *plan);
bool sd_plan_has_commits(const struct sd_plan *plan);
/* Returns the command that the arms change: the server, if there is one. */
const sd_strings *sd_plan_subject(const struct sd_plan *plan);

/* Everything that a run of `arm` is started with. */
void sd_plan_changes(const struct sd_plan *plan, const struct sd_planned_arm *arm,
                     sd_changes *changes);
void sd_plan_command(const struct sd_plan *plan, const struct sd_planned_arm *arm,
                     sd_strings *command);
const char *sd_plan_commit(const struct sd_plan *plan, const struct sd_planned_arm *arm);
/* The options of `stepdiff record` that every run gets. */
void sd_plan_recording(const struct sd_plan *plan, sd_strings *options);

#endif
