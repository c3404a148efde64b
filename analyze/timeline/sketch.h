/* Sketches a sample of a rank's steps, from which a report later chooses a typical one. */
#ifndef SD_TIMELINE_SKETCH_H
#define SD_TIMELINE_SKETCH_H

#include "formats/model/sketch.h"

struct sd_step_sketch;

/* Give it the work in order of start, each after its idle gap. */
struct sd_sketcher {
    size_t most_steps, most_pieces; /* the latter in each lane */
    SD_VEC(struct sd_step_sketch) sketches;
    uint32_t recent_step;
    struct sd_step_sketch *recent; /* NULL if that step is not in the sample */
    int64_t explained_until;       /* the end of the latest part of a gap */
};

/* The rank may be SD_UNKNOWN. */
struct sd_sketcher sd_sketcher_new(int64_t rank, bool is_profilers_trace);
/* Makes `step` the recent one, and takes it into the sample if it belongs there. */
void sd_sketcher_select(struct sd_sketcher *sketcher, uint32_t step);

/* Whether the step is in the sample. The functions below then add to its sketch. */
static inline bool sd_sketcher_wants(struct sd_sketcher *sketcher, uint32_t step)
{
    if (step != sketcher->recent_step || !sketcher->sketches.len)
        sd_sketcher_select(sketcher, step);
    return sketcher->recent;
}

/* Adds the part of a gap that begins at `explained_until`. It is an sd_cause_visitor. */
void sd_sketch_idle(void *context, enum sd_cause cause, uint32_t scope, int64_t ns);
/* Adds work. What is unexplained of the gap since `busy_until`, unless that is 0, is unknown. */
void sd_sketch_work(struct sd_sketcher *sketcher, enum sd_part part, struct sd_interval times,
                    int64_t busy_until);
/* Moves the sketches into a profile, and frees the sketcher. */
void sd_sketcher_finish(struct sd_sketcher *sketcher, struct sd_profile *profile);

#endif
