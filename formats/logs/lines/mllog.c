/* MLPerf's ":::MLLOG {...}" events. */
#include <math.h>

#include "formats/logs/scan.h"

#define OPENING ":::MLLOG "

/*
 * Some logs put averages over blocks of steps under the same names as single steps. Only single
 * steps come with a loss, so events without one wait until it is known that none has it.
 */
struct event {
    size_t metric;
    struct sd_number value;
    double step;
};

struct state {
    SD_VEC(struct event) lossless;
    bool has_loss[3];
    int64_t unnumbered;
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
        if (has_loss)
            log_event(scan, state, event);
        else if (state->lossless.len < MOST_WAITING)
            sd_push(&state->lossless, event);
        else
            sd_warn(&scan->book.source->warnings, "lines-left-out",
                    "only the first %d events without a loss are used", MOST_WAITING);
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
    sd_logbook_time(&scan->book, sd_member_number(record, "time_ms") / 1000);
    struct sd_slice key = sd_member(record, "key").text;
    if (sd_slice_is(key, "tracked_stats"))
        take_stats(scan, state, record);
    else if (sd_slice_is(key, "run_stop"))
        scan->has_finished = true;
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
    sd_vec_free(&state->lossless);
}

const struct sd_line_format sd_mllog_lines = {{OPENING}, sizeof(struct state), take, finish};
