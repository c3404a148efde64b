#include "analyze/run/arms/blocks.h"

#include <math.h>

#include "analyze/run/summary/selection.h"
#include "analyze/stats/noise.h"
#include "formats/model/unknown.h"

/* Bounds the memory of a table in which most arms miss most rounds. */
static const size_t MOST_BLOCKS = 5000000;

/* The turns of one round. */
struct round {
    const struct sd_turn *first, *end;
};

typedef SD_VEC(struct round) round_list;

static void find_rounds(const struct sd_switched_run *run, round_list *rounds)
{
    SD_EACH (turn, &run->turns) {
        if (rounds->len == 0 || sd_last(rounds)->first->round != turn->round)
            sd_push(rounds, (struct round){turn});
        sd_last(rounds)->end = turn + 1;
    }
}

static int64_t length_of(struct round round)
{
    return round.end - round.first;
}

/* A table does not state the length of its rounds, so its last is held to the shortest before. */
static void drop_unfinished_round(const struct sd_switched_run *run, const struct sd_design *design,
                                  round_list *rounds)
{
    int64_t whole = design->block * (int64_t)run->arms.len;
    for (size_t i = 0; !design->block && i + 1 < rounds->len; i++)
        whole = i == 0 ? length_of(rounds->at[i]) : SD_MIN(whole, length_of(rounds->at[i]));
    if (rounds->len > 0 && length_of(*sd_last(rounds)) < whole)
        rounds->len--;
}

static void keep_chosen_rounds(const struct sd_switched_run *run, const struct sd_scoring *scoring,
                               round_list *rounds)
{
    size_t kept = 0;
    SD_EACH (round, rounds) {
        int64_t steps_before = run->warm_up_steps + (round->first - run->turns.at);
        bool is_skipped = scoring->has_skip && steps_before < scoring->skip;
        bool is_outside = scoring->has_range && (round->first->step < scoring->first ||
                                                 round->end[-1].step > scoring->last);
        if (!is_skipped && !is_outside)
            rounds->at[kept++] = *round;
    }
    rounds->len = kept;
}

/* Returns the length of the round's longest block. */
static int64_t share_out(struct round round, size_t number, const struct sd_design *design,
                         struct sd_blocks *blocks)
{
    struct {
        int64_t length, seen;
    } *counts = sd_alloc(blocks->shares.len, sizeof *counts);
    int64_t longest = 0;
    for (const struct sd_turn *turn = round.first; turn < round.end; turn++) {
        counts[turn->arm].length++;
        longest = SD_MAX(longest, counts[turn->arm].length);
    }
    SD_EACH (share, &blocks->shares)
        share->first_steps[number] = SD_UNKNOWN;
    for (const struct sd_turn *turn = round.first; turn < round.end; turn++) {
        struct sd_share *share = &blocks->shares.at[turn->arm];
        int64_t place = counts[turn->arm].seen++;
        if (place == 0)
            share->first_steps[number] = turn->step;
        int64_t length = design->block ? design->block : counts[turn->arm].length;
        if (!turn->is_spoiled && (place >= design->washout || length == 1))
            sd_push(&share->steps, (struct sd_scored_step){turn->step, number});
    }
    free(counts);
    return longest;
}

static int fill_shares(const struct sd_switched_run *run, const round_list *rounds,
                       const struct sd_design *design, struct sd_blocks *blocks,
                       struct sd_error *err)
{
    if (rounds->len * run->arms.len > MOST_BLOCKS)
        return sd_fail(err, "its rounds times its arms come to more than %zu", MOST_BLOCKS);
    blocks->rounds = rounds->len;
    for (size_t arm = 0; arm < run->arms.len; arm++)
        sd_append(&blocks->shares)->first_steps = sd_alloc(rounds->len, sizeof(int64_t));
    int64_t longest = 0;
    for (size_t i = 0; i < rounds->len; i++) {
        int64_t length = share_out(rounds->at[i], i, design, blocks);
        longest = SD_MAX(longest, length);
        blocks->round_steps = SD_MAX(blocks->round_steps, length_of(rounds->at[i]));
    }
    if (longest > 1 && longest <= design->washout)
        return sd_fail(err, "--washout %lld leaves no step to score, since a block has only %lld",
                       (long long)design->washout, (long long)longest);
    return 0;
}

int sd_cut_blocks(const struct sd_switched_run *run, const struct sd_design *design,
                  const struct sd_scoring *scoring, struct sd_blocks *blocks, struct sd_error *err)
{
    *blocks = (struct sd_blocks){0};
    round_list rounds = {0};
    find_rounds(run, &rounds);
    drop_unfinished_round(run, design, &rounds);
    size_t finished = rounds.len;
    keep_chosen_rounds(run, scoring, &rounds);
    int rc = finished > 0 && rounds.len == 0 ? sd_fail(err, "%s leaves no whole round to score",
                                                       scoring->has_range ? "--steps" : "--skip")
                                             : fill_shares(run, &rounds, design, blocks, err);
    sd_vec_free(&rounds);
    return rc;
}

void sd_blocks_free(struct sd_blocks *blocks)
{
    SD_EACH (share, &blocks->shares) {
        sd_vec_free(&share->steps);
        free(share->first_steps);
    }
    sd_vec_free(&blocks->shares);
}

static int against_step(const void *key, const void *item)
{
    return SD_ORDER(*(const int64_t *)key, ((const struct sd_scored_step *)item)->step);
}

const struct sd_scored_step *sd_find_scored_step(const struct sd_share *share, int64_t step)
{
    return share->steps.len == 0 ? NULL
                                 : bsearch(&step, share->steps.at, share->steps.len,
                                           sizeof *share->steps.at, against_step);
}

struct sd_series sd_series_of_share(const struct sd_series *series, const struct sd_share *share)
{
    struct sd_series own = {.metric = sd_strdup(series->metric),
                            .unit = series->unit,
                            .direction = series->direction,
                            .role = series->role,
                            .preference = series->preference,
                            .shown_as = series->shown_as,
                            .resolution = series->resolution};
    struct sd_selection all = sd_select_steps(series, INT64_MIN, INT64_MAX, 0);
    for (struct sd_chunk chunk = {&all}; sd_next_chunk(&chunk);)
        for (size_t i = 0; i < chunk.len; i++)
            if (sd_find_scored_step(share, chunk.at[i].step))
                sd_push(&own.points, chunk.at[i]);
    sd_selection_free(&all);
    return own;
}

static double score_block(sd_reals *values, enum sd_block_score kind)
{
    if (kind == SD_BY_MEDIAN)
        return sd_median(values);
    double sum = 0, count = (double)values->len;
    SD_EACH (value, values)
        sum += kind == SD_BY_MEAN ? *value : 1 / *value;
    return count == 0 ? NAN : kind == SD_BY_MEAN ? sum / count : count / sum;
}

double sd_score_points(const struct sd_series *own, enum sd_block_score kind)
{
    sd_reals values = {0};
    SD_EACH (point, &own->points)
        sd_push(&values, point->value);
    double score = score_block(&values, kind);
    sd_vec_free(&values);
    return score;
}

double *sd_score_blocks(const struct sd_series *own, const struct sd_share *share, size_t rounds,
                        enum sd_block_score kind)
{
    double *scores = sd_alloc(rounds, sizeof *scores);
    sd_reals values = {0};
    size_t next = 0;
    for (size_t round = 0; round < rounds; round++) {
        values.len = 0;
        while (next < own->points.len &&
               sd_find_scored_step(share, own->points.at[next].step)->round == round)
            sd_push(&values, own->points.at[next++].value);
        scores[round] = score_block(&values, kind);
    }
    sd_vec_free(&values);
    return scores;
}
