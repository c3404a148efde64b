/* sweep.json: what a sweep's runs were started with, and every wave that was begun. No secrets. */
#ifndef SD_EXPERIMENT_LEDGER_H
#define SD_EXPERIMENT_LEDGER_H

#include "analyze/experiment/plan.h"
#include "analyze/experiment/store.h"

#define SD_LEDGER_FILE "sweep.json"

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

struct sd_wave_slot {
    char *arm;
    bool finished; /* this and the outcome come from the store */
    struct sd_outcome outcome;
};

struct sd_wave {
    SD_VEC(struct sd_wave_slot) slots; /* in the order of running */
    enum sd_launcher launcher;
    bool in_queue; /* Slurm may have jobs of it */
};

struct sd_ledger {
    char *directory;
    char *id;
    int64_t seed;
    struct sd_fingerprint command;
    char *recording;         /* the options of `stepdiff record` */
    char *working_directory; /* this and the next, at the start */
    sd_strings inherited;    /* settings, as NAME=VALUE */
    bool sequential;         /* results have decided what ran */
    bool will_stack;
    bool extended; /* a fixed number of waves was raised after its report was there to see */
    int64_t fixed_waves;
    SD_VEC(struct sd_known_arm) arms; /* without the control */
    SD_VEC(struct sd_wave) waves;     /* wave N is at N - 1 */
    struct sd_criteria criteria;      /* whose strings are in `kept` */
    sd_strings kept;
};

/* Reads sweep.json and the outcomes. Free the ledger whatever the result. */
int sd_ledger_load(struct sd_ledger *ledger, const char *directory, struct sd_error *err);
int sd_ledger_save(const struct sd_ledger *ledger, struct sd_error *err);
void sd_ledger_free(struct sd_ledger *ledger);

struct sd_store sd_ledger_store(const struct sd_ledger *ledger);
struct sd_known_arm *sd_ledger_arm(const struct sd_ledger *ledger, const char *name);
void sd_known_arm_free(struct sd_known_arm *arm);
/* A copy that lives as long as the ledger. */
const char *sd_ledger_keep(struct sd_ledger *ledger, const char *text);

/* 1 if the slot's run has finished since the last look, 0 if not, or -1. */
int sd_ledger_refresh(const struct sd_ledger *ledger, int64_t wave, struct sd_wave_slot *slot,
                      struct sd_error *err);

struct sd_wave_slot *sd_wave_slot(const struct sd_wave *wave, const char *arm);
void sd_wave_free(struct sd_wave *wave);

#endif
