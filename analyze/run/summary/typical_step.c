/*
 * Chooses one of the sketched steps of a run's first rank: the closest to the median in length and,
 * with less weight, to the mean of all ranks in compute time.
 */
#include <math.h>

#include "analyze/run/summary/sections.h"

static int by_value(const void *left, const void *right)
{
    return SD_ORDER(*(const int64_t *)left, *(const int64_t *)right);
}

/* As in a sketch, a step lasts from the end of the work before it to the end of its own. */
static int64_t median_step_ns(const struct sd_coverage *coverage, const struct sd_rank *rank)
{
    SD_VEC(int64_t) lengths = {0};
    for (size_t i = rank->first; i < rank->first + rank->count; i++) {
        const struct sd_profile *profile = &coverage->run->profiles.at[i];
        int64_t end = SD_UNKNOWN;
        for (struct sd_step_walk walk = {profile}; sd_next_step(&walk);) {
            if (!sd_is_step(walk.step) || !walk.has_work)
                continue;
            int64_t begin = walk.totals->first_start;
            begin = end == SD_UNKNOWN ? begin : SD_MIN(end, begin);
            end = walk.totals->last_end;
            if (sd_covers(coverage, profile, walk.index))
                sd_push(&lengths, end - begin);
        }
    }
    sd_sort(&lengths, by_value);
    int64_t median = lengths.len ? lengths.at[lengths.len / 2] : 0;
    sd_vec_free(&lengths);
    return median;
}

/* Returns false for a row that no sketch can have, which a damaged digest might hold. */
static bool read_piece(const int64_t *row, struct sd_piece *piece)
{
    if (row[SD_SKETCH_LANE] >= SD_SKETCH_LANES || row[SD_SKETCH_NS] == 0 ||
        !sd_times_are_sound(row[SD_SKETCH_BEGIN], row[SD_SKETCH_NS]))
        return false;
    *piece = (struct sd_piece){row[SD_SKETCH_BEGIN], row[SD_SKETCH_BEGIN] + row[SD_SKETCH_NS],
                               SD_MIN(row[SD_SKETCH_FILLED_NS], row[SD_SKETCH_NS])};
    return true;
}

struct measures {
    double ns, compute_ns;
};

struct choice {
    const struct sd_profile *profile; /* NULL while there is none */
    uint32_t step;
    double ns, distance;
};

static void consider(const struct sd_coverage *coverage, const struct sd_profile *profile,
                     struct measures wanted, struct choice *best)
{
    struct measures *steps = sd_alloc(profile->steps->len, sizeof *steps);
    struct sd_piece piece;
    SD_EACH_ROW (cursor, &profile->sketches) {
        struct measures *step = &steps[cursor.row[SD_SKETCH_STEP]];
        if (!read_piece(cursor.row, &piece))
            continue;
        step->ns = fmax(step->ns, (double)piece.end);
        if (cursor.row[SD_SKETCH_LANE] == SD_PART_COMPUTE)
            step->compute_ns += (double)piece.filled_ns;
    }
    for (uint32_t i = 0; i < profile->steps->len; i++) {
        if (steps[i].ns == 0 || !sd_covers(coverage, profile, i) ||
            (i != SD_NO_STEP && !sd_is_step(&profile->steps->at[i])))
            continue;
        double distance =
            fabs(steps[i].ns - wanted.ns) + fabs(steps[i].compute_ns - wanted.compute_ns) / 4;
        if (!best->profile || distance < best->distance)
            *best = (struct choice){profile, i, steps[i].ns, distance};
    }
    free(steps);
}

static bool choose_in_rank(const struct sd_coverage *coverage, const struct sd_rank *rank,
                           struct sd_summary *summary)
{
    int64_t median_ns = median_step_ns(coverage, rank);
    struct measures wanted = {(double)median_ns,
                              sd_per_rank_step(summary, summary->gpu.part_ns[SD_PART_COMPUTE])};
    struct choice best = {0};
    for (size_t i = rank->first; i < rank->first + rank->count; i++)
        consider(coverage, &coverage->run->profiles.at[i], wanted, &best);
    if (!best.profile)
        return false;
    struct sd_typical_step *typical = &summary->typical_step;
    *typical = (struct sd_typical_step){(int64_t)best.ns, median_ns, rank->number,
                                        best.profile->steps->at[best.step].number};
    struct sd_piece piece;
    SD_EACH_ROW (cursor, &best.profile->sketches)
        if (cursor.row[SD_SKETCH_STEP] == best.step && read_piece(cursor.row, &piece))
            sd_push(&typical->lanes[cursor.row[SD_SKETCH_LANE]], piece);
    return true;
}

void sd_choose_typical_step(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    SD_EACH (rank, &coverage->run->ranks)
        if (rank->has_work && choose_in_rank(coverage, rank, summary))
            return;
}
