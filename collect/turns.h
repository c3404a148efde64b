/* Arms within one run: whose turn it is on each thread, and what happened in that turn. */
#ifndef SD_COLLECT_TURNS_H
#define SD_COLLECT_TURNS_H

#include "collect/vote.h"
#include "formats/wire/arms.h"
#include "formats/wire/events.h"

/* Reads the rotation from the environment, as a recording begins. */
void sd_turns_begin(void);
/* NULL outside an experiment. */
const struct sd_rotation *sd_rotation(void);
/* A hash of the rotation, which is part of every proposal. */
uint64_t sd_rotation_hash(void);

/* The steps that one thread has marked. */
struct sd_turns;

/* Those of the calling thread, which is about to mark a step. NULL outside an experiment. */
struct sd_turns *sd_own_turns(void);
/* Ends a turn, on any thread, and returns its tally. At the end of the warm-up this may wait. */
struct sd_tally sd_turn_end(struct sd_turns *turns, Sd__Pb__Step__Source source);

/* These three concern the calling thread or, if it marks no steps, the foremost one that does. */
uint32_t sd_turn(void);
void sd_turn_count(enum sd_tally_kind kind);
/* The name of the arm that the job is to carry out. */
const char *sd_turn_arm(void);

/* Says once for each `code`, in the recording and on standard error, why arms are not switched. */
void sd_refuse(const char *code, const char *reason);
/* Likewise for a vote that failed. `different` is the reason if the proposals differed. */
void sd_refuse_by_vote(enum sd_vote_result outcome, const char *different);

#endif
