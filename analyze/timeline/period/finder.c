#include "analyze/timeline/period/finder.h"

#include "analyze/timeline/period/pattern.h"

enum {
    /* The pattern is learned from this much work of each track, for up to four tracks. */
    SAMPLE_WORK = 1 << 17,
    MOST_SAMPLES_HELD = 4,
    MOST_ATTEMPTS = 4,
    /* Each step takes memory, so later work is in none. */
    MOST_STEPS = 10000,
    /* Work that overlaps a step so far back is not one loop. */
    MOST_OVERLAPPING = 32,
    /* Idle times that differ by less than this are alike. */
    LAUNCH_JITTER_NS = 5000,
};

struct sd_inferred_track {
    enum {
        LEARNING,
        CUTTING,
        DONE
    } state;
    struct sd_sequencer sequencer;
    struct sd_cutter cutter;
    size_t before_first; /* kernels still to come before the first step */
    sd_step_marks marks;
    int64_t steps;
    uint32_t step;         /* the index of the open step */
    size_t inside, missed; /* kernels in whole steps, and the others since the first */
    int64_t busy_until[MOST_OVERLAPPING]; /* as each of the latest steps began */
};

static void end_step(struct sd_inferred_track *track, size_t kernels, int64_t at)
{
    if (track->step == SD_NO_STEP)
        return;
    struct sd_step_mark *mark = sd_last(&track->marks);
    mark->end = SD_MAX(mark->begin, at);
    mark->number = kernels ? track->steps++ : SD_UNKNOWN;
    track->inside += kernels;
    track->missed -= kernels;
    track->step = SD_NO_STEP;
}

static void forget_steps(struct sd_inferred_track *track)
{
    SD_EACH (mark, &track->marks)
        mark->number = SD_UNKNOWN;
    sd_vec_free(&track->cutter.quotas);
    track->step = SD_NO_STEP;
    track->steps = 0;
    track->inside = track->missed = 0;
    track->state = LEARNING;
}

static void begin_step(struct sd_inferred_track *track, int64_t at)
{
    if (track->marks.len == MOST_STEPS) {
        track->state = DONE;
        return;
    }
    sd_push(&track->marks, (struct sd_step_mark){SD_UNKNOWN, at, at});
    track->step = (uint32_t)track->marks.len;
    track->busy_until[track->step % MOST_OVERLAPPING] = track->sequencer.busy_until;
}

/* `lead` is the first of the copies and memsets that prepare for the kernel, or else the kernel. */
static void cut_at(struct sd_inferred_track *track, const struct sd_sequenced *kernel,
                   struct sd_placed_work *lead, const struct sd_placed_work *own)
{
    if (track->before_first) {
        track->before_first--;
        return;
    }
    size_t ended = 0;
    enum sd_cut cut = sd_cut_at(&track->cutter, kernel, &ended);
    if (cut != SD_CUT_NOTHING) {
        end_step(track, ended, sd_launch_time(lead->work));
        if (cut == SD_CUT_STEP)
            begin_step(track, sd_launch_time(lead->work));
        for (; lead <= own; lead++)
            lead->work->step = track->step;
    }
    track->missed++;
}

/* Gives steps to the work of one track. */
static void cut_work(struct sd_inferred_track *track, struct sd_placed_work *from,
                     const struct sd_placed_work *to)
{
    struct sd_placed_work *lead = from;
    for (struct sd_placed_work *placed = from; placed < to && track->state == CUTTING; placed++) {
        struct sd_work *work = placed->work;
        struct sd_sequencer *sequencer = &track->sequencer;
        if (work->start - sequencer->busy_until > sequencer->idle_ns + LAUNCH_JITTER_NS)
            lead = placed;
        if (work->start < track->busy_until[(track->marks.len + 1) % MOST_OVERLAPPING]) {
            forget_steps(track);
            return;
        }
        work->step = track->step;
        struct sd_sequenced kernel;
        bool is_kernel = sd_sequence_work(sequencer, work, &kernel);
        if (is_kernel)
            cut_at(track, &kernel, lead, placed);
        if (is_kernel || work->copy_kind == SD_COPY_TO_HOST)
            lead = placed + 1;
    }
    /* The pattern was that of the job's start, such as the tuning of its kernels. */
    if (track->state == CUTTING && track->missed > SD_MAX(track->inside, SAMPLE_WORK / 2))
        forget_steps(track);
}

static int pass_on(struct sd_step_finder *finder, struct sd_sink *sink, struct sd_source *source,
                   struct sd_batch *batch, struct sd_error *err)
{
    sd_launch_order *order = &finder->order;
    order->len = 0;
    SD_EACH (track, &finder->tracks)
        if (track->state == CUTTING && !order->len)
            sd_order_by_launch(batch, order);
    for (size_t from = 0, to = 0; from < order->len; from = to) {
        uint16_t track = order->at[from].work->track;
        while (to < order->len && order->at[to].work->track == track)
            to++;
        cut_work(&finder->tracks.at[track], order->at + from, order->at + to);
    }
    if (batch->watermark == INT64_MAX)
        sd_vec_free(order);
    return finder->take(sink, source, batch, err);
}

static void add_to_samples(struct sd_step_finder *finder, struct sd_batch *batch,
                           sd_sequence *samples)
{
    sd_order_by_launch(batch, &finder->order);
    SD_EACH (placed, &finder->order) {
        struct sd_inferred_track *track = &finder->tracks.at[placed->work->track];
        struct sd_sequenced kernel;
        if (track->state == LEARNING && sd_sequence_work(&track->sequencer, placed->work, &kernel))
            sd_push(&samples[placed->work->track], kernel);
    }
}

/* Learns from the held batches and from `latest`, which may be NULL, and passes them all on. */
static int learn(struct sd_step_finder *finder, struct sd_sink *sink, struct sd_source *source,
                 struct sd_batch *latest, struct sd_error *err)
{
    sd_sequence *samples = sd_alloc(finder->tracks.len, sizeof *samples);
    SD_EACH (batch, &finder->held)
        add_to_samples(finder, batch, samples);
    if (latest)
        add_to_samples(finder, latest, samples);
    for (size_t i = 0; i < finder->tracks.len; i++) {
        struct sd_inferred_track *track = &finder->tracks.at[i];
        if (samples[i].len && sd_learn_pattern(&samples[i], sd_names_count(&source->names),
                                               &track->cutter, &track->before_first)) {
            track->state = CUTTING;
            track->sequencer = (struct sd_sequencer){0};
        }
        sd_vec_free(&samples[i]);
    }
    free(samples);
    int rc = 0;
    SD_EACH (batch, &finder->held) {
        rc = rc ? rc : pass_on(finder, sink, source, batch, err);
        sd_batch_free(batch);
    }
    finder->held.len = finder->held_work = 0;
    finder->attempts++;
    return rc || !latest ? rc : pass_on(finder, sink, source, latest, err);
}

int sd_infer_steps(struct sd_step_finder *finder, struct sd_sink *sink, struct sd_source *source,
                   struct sd_batch *batch, struct sd_error *err)
{
    for (size_t i = finder->tracks.len; i < source->tracks.len; i++)
        sd_append(&finder->tracks)->state = sd_lacks_marks(source, i) ? LEARNING : DONE;
    size_t learning = 0;
    SD_EACH (track, &finder->tracks)
        learning += track->state == LEARNING;
    if (!learning || finder->attempts == MOST_ATTEMPTS)
        return pass_on(finder, sink, source, batch, err);
    finder->held_work += batch->work.len + batch->launches.len / 2 + batch->scopes.len / 2;
    if (batch->watermark == INT64_MAX ||
        finder->held_work >= SAMPLE_WORK * SD_MIN(learning, MOST_SAMPLES_HELD))
        return learn(finder, sink, source, batch, err);
    sd_push(&finder->held, sd_batch_copy(batch));
    return 0;
}

int sd_step_finder_flush(struct sd_step_finder *finder, struct sd_sink *sink,
                         struct sd_source *source, struct sd_error *err)
{
    return finder->held.len ? learn(finder, sink, source, NULL, err) : 0;
}

const sd_step_marks *sd_inferred_marks(struct sd_step_finder *finder, size_t track)
{
    static const sd_step_marks none;
    if (track >= finder->tracks.len)
        return &none;
    struct sd_inferred_track *own = &finder->tracks.at[track];
    end_step(own, sd_whole_step(&own->cutter), own->sequencer.busy_until);
    if (own->missed > own->inside)
        forget_steps(own);
    return &own->marks;
}

void sd_step_finder_free(struct sd_step_finder *finder)
{
    SD_EACH (track, &finder->tracks) {
        sd_vec_free(&track->cutter.quotas);
        sd_vec_free(&track->marks);
    }
    sd_vec_free(&finder->tracks);
    sd_vec_free(&finder->held);
    sd_vec_free(&finder->order);
}
