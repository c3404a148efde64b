/* sweep.json: what a sweep's runs were started with, and every wave that was begun. No secrets. */
#ifndef SD_STORE_SWEEP_LEDGER_H
#define SD_STORE_SWEEP_LEDGER_H

#include "formats/model/facts.h"
#include "formats/model/screen.h"
#include "formats/model/setup.h"
#include "formats/store/stored.h"
#include "formats/store/sweep/store.h"

#define SD_LEDGER_FILE "sweep.json"
#define SD_CONTROL_NAME "control"
#define SD_STACK_NAME "stacked"
/* Stands for the arm in the name of a run in which all arms take turns. */
#define SD_ALL_ARMS_NAME "all-arms"
/* Begins the name of each combination of settings that a screen runs. */
#define SD_SCREEN_PREFIX "screen-"

enum {
    SD_MOST_ARMS = 200,
    SD_MOST_WAVES = 1000,
    SD_MOST_SLOTS = 256,
    SD_LONGEST_BLOCK = 10000,
    SD_LONGEST_ARM_NAME = 40,
};

enum sd_wave_mode {
    SD_WAVE_LOCAL,      /* the runs start from this machine */
    SD_WAVE_JOBS,       /* a Slurm job for each run, all of a wave at once */
    SD_WAVE_ALLOCATION, /* a Slurm job for each wave, whose runs take turns */
    SD_WAVE_LAUNCHER,   /* a job of the user's launcher for each run, likewise all at once */
    SD_WAVE_MODES
};

extern const char *const sd_wave_mode_names[SD_WAVE_MODES];
/* The reports that are kept beside the ledger. The list ends with NULL. */
extern const char *const sd_report_names[];

/* Enough of a command or an arm to show it, and to notice when it changes. */
struct sd_fingerprint {
    char *text;    /* with secrets withheld */
    int64_t check; /* 16 bits of a checksum of the whole: too few to give a secret away */
};

struct sd_known_arm {
    char *name;
    struct sd_fingerprint fingerprint;
    sd_strings parts; /* of a stack */
};

struct sd_wave_run {
    char *arm;
    int64_t slot;
    bool finished; /* this and the outcome come from the store */
    struct sd_outcome outcome;
    bool is_damaged; /* the run is there, but its outcome is not whole, so it is not finished */
};

enum sd_wave_purpose {
    SD_WAVE_COMPARES,
    SD_WAVE_RERUNS,  /* lone arms that seemed worse */
    SD_WAVE_SCREENS, /* it need not hold the control, and is not part of the verdict */
};

struct sd_wave {
    SD_VEC(struct sd_wave_run) runs; /* in the order of running */
    enum sd_wave_mode mode;
    enum sd_wave_purpose purpose;
    int64_t parallel; /* the number of slots; 0 if --parallel was not given */
    bool in_queue;    /* the scheduler may have jobs of it */
    sd_facts handles; /* of those jobs, by their names */
};

struct sd_ledger {
    char *directory;
    char *id;
    int64_t seed;
    struct sd_fingerprint command;
    char *recording;         /* the options of `stepdiff record` */
    char *working_directory; /* when the sweep began */
    sd_strings inherited;    /* the shell's GPU settings then, as NAME=VALUE */
    bool sequential;         /* results have decided what ran */
    bool will_stack;
    bool extended; /* a fixed number of waves was raised after its report was there to see */
    int64_t fixed_waves;
    int64_t block; /* the steps of an arm's turn in an in-run sweep; 0 in any other */
    SD_VEC(struct sd_known_arm) arms; /* without the control */
    SD_VEC(struct sd_wave) waves;     /* wave N is at N - 1 */
    sd_setups setups;
    sd_screen screen;       /* its settings; empty without --screen */
    bool is_screened;       /* the screen is over, and has its results */
    sd_warnings warnings;   /* about the plan, which every report repeats */
    bool is_bisection;      /* its arms are commits, and a wave need not hold the control */
    cJSON *criteria;        /* the options of the verdict, which this layer does not interpret */
    bool has_reached_queue; /* not stored: the scheduler has answered this process */
};

/* Reads sweep.json and the outcomes. Free the ledger whatever the result. */
int sd_ledger_load(struct sd_ledger *ledger, const char *directory, struct sd_error *err);
int sd_ledger_save(const struct sd_ledger *ledger, struct sd_error *err);
void sd_ledger_free(struct sd_ledger *ledger);

struct sd_store sd_ledger_store(const struct sd_ledger *ledger);
struct sd_known_arm *sd_ledger_arm(const struct sd_ledger *ledger, const char *name);
void sd_known_arm_free(struct sd_known_arm *arm);
int sd_check_arm_name(const char *name, struct sd_error *err);

/* Returns 1 if the run has finished since the last call, 0 if not, or -1. */
int sd_ledger_refresh(const struct sd_ledger *ledger, int64_t wave, struct sd_wave_run *entry,
                      struct sd_error *err);

struct sd_wave_run *sd_wave_find(const struct sd_wave *wave, const char *arm);
/* Whether its runs go on side by side, rather than in turn. */
bool sd_wave_is_concurrent(const struct sd_wave *wave);
void sd_wave_free(struct sd_wave *wave);

#endif
