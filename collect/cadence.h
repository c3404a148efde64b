/*
 * The rhythm of one communicator's calls. A timetable says, for each kind of call, how many a step
 * makes and how far the count has come. Under a timetable a call's turn depends on nothing but the
 * calls before it, which NCCL requires to be the same on all ranks. This file only counts.
 */
#ifndef SD_COLLECT_CADENCE_H
#define SD_COLLECT_CADENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    SD_MOST_CALL_KINDS = 256
};

/* The next call's turn is position / per_step. Without a place in the timetable, both are 0. */
struct sd_call_count {
    uint64_t per_step, position;
};

struct sd_call_kind {
    int function;
    size_t bytes;
    struct sd_call_count agreed, proposed;
    /* The rest is this rank's own view, which matters only for what it proposes. */
    uint64_t in_this_step, in_last_step;
    uint32_t like_steps;   /* in a row, that made in_last_step calls */
    uint32_t steady_turn;  /* the latest at which the kind was steady */
    uint32_t aligned_turn; /* at which `agreed` was proposed */
    uint32_t slips;        /* how often in a row it soon fell out of step */
    uint32_t used_arms;    /* a bit for each */
};

struct sd_cadence {
    uint64_t calls;
    uint32_t turn;
    size_t kind_count;
    struct sd_call_kind kinds[SD_MOST_CALL_KINDS];
};

/* Tells of this rank's turn before a call. Returns whether a new one has begun. */
bool sd_cadence_enter_turn(struct sd_cadence *cadence, uint32_t turn);

struct sd_proposal {
    uint64_t hash;
    uint64_t from_call; /* it applies once `calls` has this value, about one step later */
};

/*
 * At the beginning of a turn, with no proposal open, drafts the timetable that fits the latest
 * steps. False if that is the one in force, or if no call is regular.
 */
bool sd_cadence_propose(struct sd_cadence *cadence, struct sd_proposal *proposal);
/* Puts the proposal into force, or drops it. */
void sd_cadence_settle(struct sd_cadence *cadence, bool is_agreed);

/* What the timetable says of one call. */
struct sd_timed_call {
    struct sd_call_kind *kind; /* NULL unless the call is in the timetable */
    uint64_t turn;
    bool is_awaited; /* it is not in the timetable yet, but is regular enough for the next one */
};

struct sd_timed_call sd_cadence_count(struct sd_cadence *cadence, int function, size_t bytes);

#endif
