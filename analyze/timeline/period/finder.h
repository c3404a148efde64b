/*
 * Gives steps to the work of tracks that mark none. It stands between the join and the reducer, and
 * holds the first batches back until it has learned the pattern from them.
 */
#ifndef SD_TIMELINE_PERIOD_FINDER_H
#define SD_TIMELINE_PERIOD_FINDER_H

#include "analyze/timeline/period/sequence.h"
#include "formats/model/source.h"

struct sd_inferred_track;

typedef int sd_batch_taker(struct sd_sink *sink, struct sd_source *source, struct sd_batch *batch,
                           struct sd_error *err);

/* Set `take`, which is given each batch once its work has steps, and zero the rest. */
struct sd_step_finder {
    sd_batch_taker *take;
    SD_VEC(struct sd_inferred_track) tracks;
    SD_VEC(struct sd_batch) held;
    size_t held_work, attempts;
    sd_launch_order order;
};

/* Whether a track is one whose steps are to be inferred. */
static inline bool sd_lacks_marks(const struct sd_source *source, size_t track)
{
    return !source->tracks.at[source->tracks.at[track].steps_holder].steps.len;
}

int sd_infer_steps(struct sd_step_finder *finder, struct sd_sink *sink, struct sd_source *source,
                   struct sd_batch *batch, struct sd_error *err);
/* Passes on what is still held, at the end of a file. */
int sd_step_finder_flush(struct sd_step_finder *finder, struct sd_sink *sink,
                         struct sd_source *source, struct sd_error *err);
/*
 * Then returns the marks of a track's steps. A stretch of work that proved to be no step has a mark
 * whose number is SD_UNKNOWN.
 */
const sd_step_marks *sd_inferred_marks(struct sd_step_finder *finder, size_t track);
void sd_step_finder_free(struct sd_step_finder *finder);

#endif
