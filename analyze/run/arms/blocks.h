/* Cuts a run whose arms took turns into rounds, and chooses the steps that are scored. */
#ifndef SD_RUN_ARMS_BLOCKS_H
#define SD_RUN_ARMS_BLOCKS_H

#include "formats/model/experiment.h"
#include "formats/model/turns.h"

struct sd_scored_step {
    int64_t step;
    size_t round; /* counted from 0 among the rounds that are kept */
};

/* One arm's share of a run. */
struct sd_share {
    SD_VEC(struct sd_scored_step) steps; /* rising */
    int64_t *first_steps;                /* of its block in each round, or SD_UNKNOWN */
};

struct sd_blocks {
    size_t rounds;
    int64_t round_steps;            /* in the longest of them */
    SD_VEC(struct sd_share) shares; /* in the order of the run's arms */
};

/*
 * Leaves out each block's washout, a last round that the run did not finish, and the rounds that
 * --steps or --skip excludes. Free the blocks whatever the result.
 */
int sd_cut_blocks(const struct sd_switched_run *run, const struct sd_design *design,
                  const struct sd_scoring *scoring, struct sd_blocks *blocks, struct sd_error *err);
void sd_blocks_free(struct sd_blocks *blocks);

/* Returns NULL unless the arm is scored on that step. */
const struct sd_scored_step *sd_find_scored_step(const struct sd_share *share, int64_t step);
/* Returns the points of the arm's scored steps as a new series. */
struct sd_series sd_series_of_share(const struct sd_series *series, const struct sd_share *share);

enum sd_block_score {
    SD_BY_MEDIAN,
    SD_BY_MEAN,
    SD_BY_HARMONIC_MEAN,
};

/* Scores all the points of such a series. */
double sd_score_points(const struct sd_series *own, enum sd_block_score kind);
/* Returns a new array with the score of such a series in each round, or NAN where it has none. */
double *sd_score_blocks(const struct sd_series *own, const struct sd_share *share, size_t rounds,
                        enum sd_block_score kind);

#endif
