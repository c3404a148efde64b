#include "analyze/timeline/sketch.h"

struct lane {
    sd_pieces pieces;
    int64_t grain; /* neighbouring intervals become one piece if that is no longer than this */
};

struct sd_step_sketch {
    uint32_t step;
    struct lane lanes[SD_SKETCH_LANES];
};

/*
 * Reports show a run's first rank. The others are sketched in case rank 0 is missing, which is
 * common among a profiler's traces and rare among recordings, where a rack's worth must stay small.
 */
struct sd_sketcher sd_sketcher_new(int64_t rank, bool is_profilers_trace)
{
    return rank <= 0            ? (struct sd_sketcher){.most_steps = 24, .most_pieces = 256}
           : is_profilers_trace ? (struct sd_sketcher){.most_steps = 4, .most_pieces = 256}
                                : (struct sd_sketcher){.most_steps = 2, .most_pieces = 64};
}

/*
 * The sample is the steps with the least hashes. Multiples of the golden ratio spread them over a
 * run of any length, and do not fall into step with a job's period. SD_NO_STEP has the least.
 */
static uint32_t hash_of(uint32_t step)
{
    return (uint32_t)(step * UINT64_C(2654435769));
}

static void clear(struct sd_step_sketch *sketch)
{
    for (size_t lane = 0; lane < SD_SKETCH_LANES; lane++)
        sd_vec_free(&sketch->lanes[lane].pieces);
    *sketch = (struct sd_step_sketch){0};
}

void sd_sketcher_select(struct sd_sketcher *sketcher, uint32_t step)
{
    sketcher->recent_step = step;
    struct sd_step_sketch *greatest = NULL;
    SD_EACH (sketch, &sketcher->sketches) {
        if (sketch->step == step) {
            sketcher->recent = sketch;
            return;
        }
        if (!greatest || hash_of(sketch->step) > hash_of(greatest->step))
            greatest = sketch;
    }
    if (!greatest || sketcher->sketches.len < sketcher->most_steps)
        sketcher->recent = sd_append(&sketcher->sketches);
    else
        sketcher->recent = hash_of(step) < hash_of(greatest->step) ? greatest : NULL;
    if (sketcher->recent) {
        clear(sketcher->recent);
        sketcher->recent->step = step;
    }
}

static void coarsen(struct lane *lane)
{
    sd_pieces *pieces = &lane->pieces;
    int64_t span = sd_last(pieces)->end - pieces->at->begin;
    lane->grain = SD_MAX(lane->grain + lane->grain / 2, span / (int64_t)pieces->len + 1);
    size_t kept = 0;
    SD_EACH (piece, pieces) {
        struct sd_piece *last = kept ? &pieces->at[kept - 1] : NULL;
        if (last && piece->end - last->begin <= lane->grain)
            *last = (struct sd_piece){last->begin, piece->end, last->filled_ns + piece->filled_ns};
        else
            pieces->at[kept++] = *piece;
    }
    pieces->len = kept;
}

static void add_piece(struct lane *lane, size_t most_pieces, int64_t begin, int64_t end)
{
    sd_push(&lane->pieces, (struct sd_piece){begin, end, end - begin});
    while (lane->pieces.len > most_pieces)
        coarsen(lane);
}

static inline void add(struct sd_sketcher *sketcher, size_t number, int64_t begin, int64_t end)
{
    struct lane *lane = &sketcher->recent->lanes[number];
    struct sd_piece *last = lane->pieces.len ? sd_last(&lane->pieces) : NULL;
    if (end <= (last ? SD_MAX(begin, last->end) : begin))
        return;
    if (last && (begin <= last->end || end - last->begin <= lane->grain)) {
        last->filled_ns += end - SD_MAX(begin, last->end);
        last->end = end;
    } else {
        add_piece(lane, sketcher->most_pieces, begin, end);
    }
}

void sd_sketch_idle(void *context, enum sd_cause cause, uint32_t scope, int64_t ns)
{
    (void)scope;
    struct sd_sketcher *sketcher = context;
    int64_t begin = sketcher->explained_until;
    sketcher->explained_until += ns;
    add(sketcher, SD_PART_IDLE + cause, begin, begin + ns);
}

void sd_sketch_work(struct sd_sketcher *sketcher, enum sd_part part, struct sd_interval times,
                    int64_t busy_until)
{
    if (busy_until)
        add(sketcher, SD_PART_IDLE + SD_CAUSE_UNKNOWN,
            SD_MAX(busy_until, sketcher->explained_until), times.begin);
    add(sketcher, part, times.begin, times.end);
}

static void store(const struct sd_step_sketch *sketch, struct sd_rows *rows)
{
    int64_t origin = INT64_MAX;
    for (size_t lane = 0; lane < SD_SKETCH_LANES; lane++)
        SD_EACH (piece, &sketch->lanes[lane].pieces)
            origin = SD_MIN(origin, piece->begin);
    for (size_t lane = 0; lane < SD_SKETCH_LANES; lane++)
        SD_EACH (piece, &sketch->lanes[lane].pieces)
            sd_rows_add(rows, (int64_t[]){sketch->step, (int64_t)lane, piece->begin - origin,
                                          piece->end - piece->begin, piece->filled_ns});
}

void sd_sketcher_finish(struct sd_sketcher *sketcher, struct sd_profile *profile)
{
    SD_EACH (sketch, &sketcher->sketches) {
        /* The work of no step is shown only if there is no other. */
        if (sketch->step != SD_NO_STEP || sketcher->sketches.len == 1)
            store(sketch, &profile->sketches);
        clear(sketch);
    }
    sd_vec_free(&sketcher->sketches);
}
