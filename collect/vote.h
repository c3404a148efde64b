/*
 * Ranks agree on a proposal through files in the run's directory, by a two-phase commit. Each rank
 * leaves a ballot. The one decision is made by link(2), which only one rank can win: it is "go"
 * only if that rank saw a ballot for the same proposal from every rank.
 */
#ifndef SD_COLLECT_VOTE_H
#define SD_COLLECT_VOTE_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

enum sd_vote_result {
    SD_VOTE_GO,
    SD_VOTE_ABSENT,    /* some rank did not vote in time */
    SD_VOTE_DIFFERENT, /* the proposals differ */
    SD_VOTE_AMBIGUOUS, /* there are more voters than ranks */
    SD_VOTE_UNWRITABLE,
    SD_VOTE_OPEN,
};

struct sd_vote {
    char directory[PATH_MAX];
    uint64_t proposal;
    uint64_t voters;
    bool is_cast, is_stale;
};

/* Prepares the vote that has this name. False if its directory cannot be used. */
bool sd_vote_open(struct sd_vote *vote, const char *name, uint64_t voters);
/* Takes a seat in a vote. If the seat is taken already, this fails the vote and returns false. */
bool sd_vote_take_seat(const struct sd_vote *vote, const char *seat);
/* `voter` tells the ranks apart, and ballots with the same one count once. NULL makes one up. */
void sd_vote_cast(struct sd_vote *vote, const char *voter, uint64_t proposal);
/*
 * Waits for the decision, and after `patience_ns` decides against the proposal unless another rank
 * has decided first. A rank that has cast its ballot never guesses: while the directory cannot be
 * read, it goes on waiting.
 */
enum sd_vote_result sd_vote_await(const struct sd_vote *vote, int64_t patience_ns);

#endif
