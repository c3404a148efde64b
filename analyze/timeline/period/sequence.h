/* The kernels of a batch in the order of their launches, with what may part one step from the next.
 */
#ifndef SD_TIMELINE_PERIOD_SEQUENCE_H
#define SD_TIMELINE_PERIOD_SEQUENCE_H

#include "formats/model/batch.h"

/* A kernel, or a whole graph whose kernels were not recorded. Times are capped at about 4 s. */
struct sd_sequenced {
    uint32_t name, size;
    uint32_t ns;
    uint32_t idle_ns;      /* the longest time for which the GPU was idle since the last kernel */
    bool is_mid_graph : 1; /* it has the same launch as the last kernel */
    bool follows_upload : 1;
};

typedef SD_VEC(struct sd_sequenced) sd_sequence;

/* What one track has done since its last kernel. Zero it to begin. */
struct sd_sequencer {
    int64_t busy_until, correlation;
    int64_t idle_ns;
    bool has_uploaded;
};

/* Takes the track's next work. Returns whether it is a kernel, and then fills `kernel`. */
static inline bool sd_sequence_work(struct sd_sequencer *sequencer, const struct sd_work *work,
                                    struct sd_sequenced *kernel)
{
    if (sequencer->busy_until)
        sequencer->idle_ns = SD_MAX(sequencer->idle_ns, work->start - sequencer->busy_until);
    sequencer->busy_until = SD_MAX(sequencer->busy_until, work->end);
    bool is_mid_graph = work->correlation > 0 && work->correlation == sequencer->correlation;
    if (work->name == SD_NO_NAME) {
        sequencer->has_uploaded |= work->copy_kind == SD_COPY_TO_DEVICE;
        return false;
    }
    *kernel = (struct sd_sequenced){work->name,
                                    (uint32_t)work->size,
                                    (uint32_t)SD_MIN(work->end - work->start, UINT32_MAX),
                                    (uint32_t)SD_MIN(sequencer->idle_ns, UINT32_MAX),
                                    is_mid_graph,
                                    sequencer->has_uploaded};
    *sequencer = (struct sd_sequencer){sequencer->busy_until, work->correlation};
    return true;
}

/* The GPU lags the host, so a start stands in only for a launch that was not seen. */
static inline int64_t sd_launch_time(const struct sd_work *work)
{
    return work->launched != SD_UNKNOWN ? work->launched : work->start;
}

struct sd_placed_work {
    int64_t launch;
    struct sd_work *work;
};

typedef SD_VEC(struct sd_placed_work) sd_launch_order;

/* Lists a joined batch's work by track, and within a track in the order of its launches. */
void sd_order_by_launch(struct sd_batch *batch, sd_launch_order *order);

#endif
