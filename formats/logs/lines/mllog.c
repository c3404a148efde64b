/* MLPerf's ":::MLLOG {...}" events. */
#include <math.h>

#include "formats/benchmarks/cells.h"
#include "formats/logs/derive.h"
#include "formats/logs/scan.h"

#define OPENING ":::MLLOG "

/*
 * Some logs put averages over blocks of steps under the same names as single steps. Only single
 * steps come with a loss, so events without a loss are held back, and used only if no event has
 * one.
 */
struct event {
    size_t metric;
    struct sd_number value;
    double step;
};

/* Where an interval, such as a block of training, began or ended. NAN for what is not given. */
struct boundary {
    double seconds, step, samples;
};

struct state {
    SD_VEC(struct event) lossless;
    bool has_loss[3];
    int64_t unnumbered;
    struct boundary run_start, run_stop, block_start;
    bool has_succeeded;
    double samples, batch_size;
    struct sd_series block_times, block_rates;
};

static const char *const metrics[] = {"train_step_time", "train_step_timing in s", "throughput"};
static const char *const names[] = {"train_step_time", "train_step_timing in s",
                                    "samples_per_second"};

static void log_event(struct sd_scan *scan, struct state *state, struct event event)
{
    int64_t step = state->unnumbered;
    if (!sd_as_step(floor(event.step), &step))
        state->unnumbered++;
    sd_scan_step(scan, "mllog", step);
    sd_logbook_value(&scan->book, sd_slice_of(names[event.metric]), event.value);
}

static void take_stats(struct sd_scan *scan, struct state *state, struct sd_json_value record)
{
    enum {
        MOST_WAITING = 1 << 20
    };
    struct sd_json_value stats = sd_member(record, "value");
    bool has_loss = sd_member(stats, "reduced_train_loss").kind;
    struct event event = {.step = sd_member_number(sd_member(record, "metadata"), "step")};
    for (; event.metric < SD_COUNT(metrics); event.metric++) {
        if (!sd_json_number(sd_member(stats, metrics[event.metric]), false, &event.value))
            continue;
        state->has_loss[event.metric] |= has_loss;
        struct sd_number loss;
        if (has_loss) {
            log_event(scan, state, event);
            if (sd_json_number(sd_member(stats, "reduced_train_loss"), true, &loss))
                sd_logbook_value(&scan->book, sd_slice_of("reduced_train_loss"), loss);
        } else if (state->lossless.len < MOST_WAITING) {
            sd_push(&state->lossless, event);
        } else {
            sd_warn(&scan->book.source->warnings, SD_WARN_LINES_LEFT_OUT,
                    "only the first %d events without a loss are used", MOST_WAITING);
        }
    }
}

static void take_block(struct state *state, struct boundary stop)
{
    struct boundary start = state->block_start;
    double seconds = stop.seconds - start.seconds;
    /* Some logs count all samples so far, and others give the block's size at both its ends. */
    double samples = stop.samples == start.samples ? stop.samples : stop.samples - start.samples;
    double step_time = seconds / (stop.step - start.step);
    int64_t step;
    state->block_start.seconds = 0;
    state->samples += samples;
    if (!(start.seconds > 0 && seconds > 0))
        return;
    if (step_time > 0 && step_time < 1e100 && sd_as_step(stop.step, &step))
        sd_series_add(&state->block_times, (struct sd_point){step, step_time});
    else if (samples > 0 && sd_as_step(state->samples, &step))
        sd_series_add(&state->block_rates, (struct sd_point){step, samples / seconds});
}

static void take_event(struct sd_scan *scan, struct state *state, struct sd_json_value record)
{
    struct sd_slice key = sd_member(record, "key").text;
    struct sd_json_value metadata = sd_member(record, "metadata");
    struct boundary here = {sd_member_number(record, "time_ms") / 1000,
                            sd_member_number(metadata, "step"),
                            sd_member_number(metadata, "samples_count")};
    struct sd_number value;
    int64_t step;
    sd_logbook_time(&scan->book, (struct sd_number){here.seconds, 1e-3});
    scan->book.stamp.value = 0;
    if (sd_slice_is(key, "tracked_stats")) {
        take_stats(scan, state, record);
    } else if (sd_slice_is(key, "run_start")) {
        state->run_start = here;
    } else if (sd_slice_is(key, "run_stop")) {
        state->run_stop = here;
        state->has_succeeded = sd_slice_is(sd_member(metadata, "status").text, "success");
        scan->has_finished = true;
    } else if (sd_slice_is(key, "block_start")) {
        state->block_start = here;
    } else if (sd_slice_is(key, "block_stop")) {
        take_block(state, here);
    } else if (sd_slice_is(key, "global_batch_size")) {
        state->batch_size = sd_member_number(record, "value");
    } else if (sd_slice_is(key, "train_loss") &&
               sd_json_number(sd_member(record, "value"), true, &value) &&
               (sd_as_step(here.step, &step) || sd_as_step(here.samples, &step))) {
        sd_logbook_go_to(&scan->book, step);
        sd_logbook_value(&scan->book, key, value);
    }
}

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    sd_take_through(&line, OPENING);
    struct sd_json_value record = sd_json_object_in(line, &scan->json);
    if (!sd_json_is_whole(record))
        return;
    scan->has_content = true;
    scan->format = scan->format ? scan->format : "mllog";
    take_event(scan, state, record);
}

/* Without tracked_stats, the blocks give the speed. Without those, only the run's time is left. */
static void fall_back(struct sd_scan *scan, struct state *state)
{
    static const char source[] = "the block_start and block_stop events";
    static const struct sd_cell time = {NULL, "time_to_train", "s", SD_LOWER_IS_BETTER,
                                        .tested = true};
    double seconds = state->run_stop.seconds - state->run_start.seconds;
    if (state->block_times.points.len) {
        sd_logbook_adopt(&scan->book, "step_time", state->block_times, source);
        state->block_times = (struct sd_series){0};
    } else if (state->block_rates.points.len) {
        sd_logbook_adopt(&scan->book, "samples_per_second", state->block_rates, source);
        state->block_rates = (struct sd_series){0};
    } else if (state->run_start.seconds > 0 && seconds > 0) {
        sd_add_cell(&scan->book.source->log.cells, time, "run", (struct sd_number){seconds, 1e-3},
                    state->has_succeeded ? NULL : "it did not reach its target");
    }
}

static void finish(struct sd_scan *scan, void *context)
{
    struct state *state = context;
    int64_t step_line = scan->step_line;
    state->unnumbered = 0;
    SD_EACH (event, &state->lossless)
        if (!state->has_loss[event->metric])
            log_event(scan, state, *event);
    scan->step_line = step_line;
    bool has_steps =
        scan->book.records || state->block_times.points.len || state->block_rates.points.len;
    if (!scan->book.records)
        fall_back(scan, state);
    if (state->batch_size > 0 && has_steps)
        sd_logbook_value(&scan->book, sd_slice_of("global_batch_size"),
                         (struct sd_number){state->batch_size});
    sd_series_free(&state->block_times);
    sd_series_free(&state->block_rates);
    sd_vec_free(&state->lossless);
}

const struct sd_line_format sd_mllog_lines = {{OPENING}, sizeof(struct state), take, finish};
