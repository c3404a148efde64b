/*
 * Arms within one run: what a sweep tells the job, and which arm each step gets. The collector
 * shares this code, so it needs only libc and does not allocate. stepdiff-in-run(7) has the design.
 */
#ifndef SD_WIRE_ARMS_H
#define SD_WIRE_ARMS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * The variable that holds a rotation, as words with single spaces between them:
 *
 *     seed=7 block=4 warmup=6 arm=ll128 NCCL_PROTO=LL128 arm=fused
 */
#define SD_ROTATION_VARIABLE "STEPDIFF_ARMS"
/* In this variable `record` passes on the value of NCCL_TUNER_PLUGIN that it replaces. */
#define SD_SITE_TUNER_VARIABLE "STEPDIFF_SITE_TUNER"
/* The directory, within a run's, in which ranks agree to switch. */
#define SD_VOTES_DIRECTORY ".votes"

enum {
    SD_MOST_ROTATED_ARMS = 32, /* with the control */
    SD_LONGEST_ROTATED_WORD = 160,
    SD_ROTATION_BYTES = SD_MOST_ROTATED_ARMS * 4 * (SD_LONGEST_ROTATED_WORD + 24),
    SD_DEFAULT_BLOCK = 4,
    /* The tuner watches three like steps, after one or two that differ, and votes in the next. */
    SD_DEFAULT_WARMUP = 6,
    SD_DEFAULT_PATIENCE_MS = 5000,
    SD_TUNED_FUNCTIONS = 5, /* Broadcast, Reduce, AllGather, ReduceScatter, AllReduce */
};

enum sd_tuned_setting {
    SD_TUNED_ALGORITHM,
    SD_TUNED_PROTOCOL,
    SD_TUNED_CHANNELS,
    SD_TUNED_SETTINGS
};

struct sd_rotated_arm {
    char name[SD_LONGEST_ROTATED_WORD];
    char values[SD_TUNED_SETTINGS][SD_LONGEST_ROTATED_WORD]; /* as typed; empty if not set */
    /* For each function, a bit for each algorithm or protocol that the arm rules out. */
    uint8_t barred_algorithms[SD_TUNED_FUNCTIONS], barred_protocols[SD_TUNED_FUNCTIONS];
    int most_channels; /* 0 if not set */
};

struct sd_rotation {
    uint64_t seed;
    uint32_t block;       /* steps */
    uint32_t warmup;      /* steps of the control before any other arm runs */
    uint32_t patience_ms; /* how long a rank waits for the votes of the others */
    uint32_t count;
    struct sd_rotated_arm arms[SD_MOST_ROTATED_ARMS]; /* the first is "control" */
};

/* Starts a rotation that has the defaults and the control. */
void sd_rotation_init(struct sd_rotation *rotation, uint64_t seed);
/* These three return NULL, or a constant phrase that says what is wrong. */
const char *sd_rotation_add_arm(struct sd_rotation *rotation, const char *name);
/* Gives the latest arm a setting, "VAR=VALUE". Values are read as NCCL reads them. */
const char *sd_rotation_add_setting(struct sd_rotation *rotation, const char *setting);
const char *sd_rotation_parse(struct sd_rotation *rotation, const char *text);
void sd_rotation_write(const struct sd_rotation *rotation, char text[SD_ROTATION_BYTES]);

/* "NCCL_ALGO", "NCCL_PROTO" or "NCCL_MAX_NCHANNELS". */
const char *sd_tuned_variable(enum sd_tuned_setting setting);
/* Whether the tuner carries the arm out. Any other arm but the control is the job's own. */
bool sd_arm_is_tuned(const struct sd_rotated_arm *arm);
/* Whether any arm is the tuner's, and whether any is the job's own. */
bool sd_rotation_needs_tuner(const struct sd_rotation *rotation);
bool sd_rotation_needs_job(const struct sd_rotation *rotation);

/* Whether an arm permits a cell of NCCL's cost table. The arguments are NCCL's numbers. */
bool sd_arm_permits(const struct sd_rotated_arm *arm, int function, int algorithm, int protocol);
/*
 * Whether a call ran as the arm asks, given the names that NCCL reports for it, such as
 * "AllReduce", "RING" and "LL128". False if a name is NULL or is not one that a tuner can choose.
 */
bool sd_arm_explains(const struct sd_rotated_arm *arm, const char *function, const char *algorithm,
                     const char *protocol, int channels);

/* A step's place in the schedule. */
struct sd_slot {
    int64_t round;  /* from 0, or SD_WARMUP_ROUND */
    uint32_t arm;   /* an index of the rotation's arms */
    uint32_t place; /* in its block, from 0 */
};

#define SD_WARMUP_ROUND (-1)

/*
 * A step's turn is the number of steps that its rank has finished before it. The control has the
 * first `warmup` turns, and then each other arm has one block to warm up. In every round after
 * that, each arm has one block, in an order that is a hash of the seed and the round.
 */
struct sd_slot sd_slot_of(const struct sd_rotation *rotation, uint64_t turn);
/* The first turn of a round, which is also how many steps a job needs for that many rounds. */
uint64_t sd_round_start(const struct sd_rotation *rotation, uint64_t round);

/* Mixes a number into a hash. */
uint64_t sd_mix(uint64_t hash, uint64_t number);

#endif
