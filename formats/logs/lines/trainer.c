/*
 * The console of Hugging Face's Trainer, and so of TRL and Axolotl. Its dicts, such as
 * "{'loss': 4.1, 'epoch': 0.04}", have no step. The progress bar, which is drawn again after each
 * of them, has the step and the only clock: " 8%|#   | 2/24 [00:01<00:08,  2.75it/s]".
 */
#include <math.h>

#include "formats/logs/derive.h"
#include "formats/logs/scan.h"

enum {
    /* The bar's clock counts whole seconds. In a shorter run, its smoothed rate is more exact. */
    SECONDS_FOR_THE_CLOCK = 30
};

struct bar {
    int64_t step, total;
    double seconds;
    struct sd_number step_time;
};

struct state {
    struct bar bar; /* the latest of the training loop */
    struct sd_series clock, smoothed;
    bool was_interrupted; /* by evaluation, since that bar */
    struct sd_text dict;  /* that waits for the next bar */
    int64_t dicts;
};

static bool read_bar(struct sd_slice line, struct bar *bar)
{
    int64_t percent, part;
    sd_skip_blanks(&line);
    /* The bars of loading and tokenizing start with a description. */
    if (!sd_take_digits(&line, &percent) || !sd_take(&line, "%|") ||
        !sd_take_through(&line, "| ") || !sd_take_digits(&line, &bar->step) ||
        !sd_take(&line, "/") || !sd_take_digits(&line, &bar->total) || !sd_take(&line, " ["))
        return false;
    for (bar->seconds = 0; sd_take_digits(&line, &part); sd_take(&line, ":"))
        bar->seconds = 60 * bar->seconds + (double)part;
    struct sd_number *time = &bar->step_time;
    if (!sd_take_through(&line, ",") || !sd_take_number(&line, time) || !(time->value > 0))
        *time = (struct sd_number){0};
    else if (sd_take(&line, "it/s"))
        *time = (struct sd_number){1 / time->value, time->resolution / time->value / time->value};
    return bar->seconds < 1e9;
}

static void log_dict(struct sd_scan *scan, struct state *state, int64_t step)
{
    struct sd_slice dict = {state->dict.at, state->dict.len};
    if (!dict.len)
        return;
    /* Without a bar, only the closing dict tells which step it is. */
    struct sd_slice rest = dict, seconds = dict;
    struct sd_number rate, runtime;
    if (!state->bar.total && sd_take_through(&rest, "'train_steps_per_second':") &&
        sd_take_through(&seconds, "'train_runtime':")) {
        sd_take(&rest, "'");
        sd_take(&seconds, "'");
        if (sd_take_number(&rest, &rate) && sd_take_number(&seconds, &runtime) &&
            !sd_slice_find(dict, "'train_tokens_per_second'") &&
            !sd_slice_find(dict, "'num_input_tokens_seen'"))
            sd_as_step(round(rate.value * runtime.value), &step);
    }
    scan->book.stamp.value = 0;
    sd_logbook_step(&scan->book, step);
    sd_record_add_pairs(&scan->book, dict, ',');
    sd_record_end_in_step(&scan->book);
    state->dict.len = 0;
}

static void take_bar(struct sd_scan *scan, struct state *state, struct bar bar)
{
    bool is_running = state->bar.step < state->bar.total;
    /* Evaluation draws its own bar within the training loop's, and may follow it too. */
    if (bar.total != state->bar.total && state->bar.total && (is_running || state->dicts)) {
        state->was_interrupted = true;
        return;
    }
    if (bar.total != state->bar.total) {
        sd_series_clear(&state->clock);
        sd_series_clear(&state->smoothed);
    }
    bool is_new = bar.step != state->bar.step && bar.step_time.value > 0;
    if (is_new && state->was_interrupted && bar.step > state->bar.step && state->clock.points.len &&
        bar.step > sd_last(&state->clock.points)->step)
        sd_push(&state->clock.restarts, sd_series_length(&state->clock));
    if (is_new) {
        sd_series_add(&state->clock, (struct sd_point){bar.step, bar.seconds});
        sd_series_add(&state->smoothed, (struct sd_point){bar.step, bar.step_time.value});
        state->smoothed.resolution = bar.step_time.resolution;
        state->was_interrupted = false;
        scan->step_line = state->dicts ? scan->line : scan->step_line;
    }
    state->bar = bar;
    log_dict(scan, state, bar.step);
}

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    struct bar bar;
    if (read_bar(scan->body, &bar))
        take_bar(scan, state, bar);
    const char *start = sd_slice_find(line, "{'");
    const char *end = start ? memrchr(start, '}', (size_t)(sd_slice_end(line) - start)) : NULL;
    if (!end || !sd_slice_find(line, "'epoch':") ||
        (scan->format && !state->dicts && scan->book.has_loss))
        return;
    log_dict(scan, state, state->bar.total ? state->bar.step : state->dicts);
    /* The closing dict shows that the run finished, so a later traceback does not fail it. */
    scan->has_finished |= sd_slice_find(line, "'train_steps_per_second':") != NULL;
    scan->fallback_format = "hf_trainer";
    scan->has_content = true;
    scan->step_line = scan->line;
    state->dicts++;
    sd_text_add(&state->dict, start + 1, (size_t)(end - start - 1));
}

static void finish(struct sd_scan *scan, void *context)
{
    struct state *state = context;
    log_dict(scan, state, state->bar.total ? state->bar.step : state->dicts);
    if (state->dicts && state->clock.points.len) {
        double seconds =
            sd_last(&state->clock.points)->value - sd_series_at(&state->clock, 0).value;
        state->clock.resolution = 1;
        if (seconds >= SECONDS_FOR_THE_CLOCK || state->clock.spilled) {
            sd_logbook_adopt(&scan->book, "step_time", sd_rise_per_step(&state->clock),
                             "the progress bar's clock, which counts whole seconds");
        } else {
            sd_logbook_adopt(&scan->book, "step_time", state->smoothed,
                             "the progress bar's rate, which is smoothed");
            state->smoothed = (struct sd_series){0};
        }
    }
    scan->book.is_numbered |= state->dicts > 0;
    sd_series_free(&state->clock);
    sd_series_free(&state->smoothed);
    free(state->dict.at);
}

const struct sd_line_format sd_trainer_lines = {{"'epoch':"}, sizeof(struct state), take, finish};
