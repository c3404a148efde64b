/* What the benchmarks of vLLM and SGLang print. Each label gets the name that their JSON has. */
#include "formats/benchmarks/loads.h"
#include "formats/logs/scan.h"

#define TITLE " Serving Benchmark Result"
#define CONCURRENCY "request concurrency:"
#define RATE "Traffic request rate:"
#define OFFLINE " total tokens/s"
#define LATENCY "Avg latency:"

struct state {
    sd_loads loads;
    bool is_open;             /* between the title and the rule that closes the block */
    double concurrency, rate; /* which vLLM prints before the title; 0 if it has not */
};

static void add(struct state *state, const char *name, struct sd_number value)
{
    sd_load_add(&state->loads, sd_slice_of(name), value);
}

static void take_row(struct sd_scan *scan, struct state *state, struct sd_slice line)
{
    static const char *const names[][2] = {
        {"Successful requests", SD_FIELD_COMPLETED},
        {"Failed requests", "failed"},
        {"Maximum request concurrency", "max_concurrency"},
        {"Max request concurrency", "max_concurrency"},
        {"Max reqeuest concurrency", "max_concurrency"}, /* as older SGLang spells it */
        {"Request rate configured", "request_rate"},
        {"Traffic request rate", "request_rate"},
        {"Benchmark duration", "duration"},
        {"Total generated tokens", "total_output_tokens"},
        {"Output token throughput", "output_throughput"},
        {"Input token throughput", "input_throughput"},
    };
    const char *colon = memrchr(line.at, ':', line.len);
    if (!colon)
        return;
    struct sd_slice value = sd_slice_trim(sd_slice_between(colon + 1, sd_slice_end(line)));
    struct sd_slice label = sd_slice_between(line.at, colon);
    bool is_cut = scan->is_unfinished && sd_slice_end(value) == sd_slice_end(line);
    struct sd_number number;
    if (is_cut || (!sd_take_grouped(&value, &number) && !sd_take_not_finite(&value, &number)) ||
        value.len || sd_slice_find(label, "retokenized"))
        return;
    /* A launcher's prefix ends with one of these, and no label holds any. */
    const char *start = colon;
    while (start > label.at && start[-1] != ':' && start[-1] != ']' && start[-1] != '|')
        start--;
    label = sd_slice_between(start, colon);
    bool is_ms = sd_slice_find(label, "(ms)");
    label.len = sd_span_without(label, '(');
    for (size_t i = 0; i < SD_COUNT(names); i++)
        if (sd_same_name(label, names[i][0]))
            label = sd_slice_of(names[i][1]);
    struct sd_text name = {0};
    sd_add_snake_case(&name, label);
    sd_text_puts(&name, is_ms ? "_ms" : "");
    add(state, name.at, number);
    free(name.at);
}

static void begin_load(struct sd_scan *scan, struct state *state)
{
    sd_append(&state->loads);
    scan->fallback_format = "bench_serving";
    scan->has_content = true;
    scan->step_line = scan->line;
}

static void take(struct sd_scan *scan, void *context, struct sd_slice line)
{
    struct state *state = context;
    struct sd_number number, tokens;
    line = scan->body;
    if (sd_slice_find(line, TITLE)) {
        begin_load(scan, state);
        if (state->concurrency > 0)
            add(state, "max_concurrency", (struct sd_number){state->concurrency});
        if (state->rate > 0)
            add(state, "request_rate", (struct sd_number){state->rate});
        state->concurrency = state->rate = 0;
        sd_scan_watch(scan, state->is_open = true);
    } else if (state->is_open && sd_slice_find(line, "==============================")) {
        sd_scan_watch(scan, state->is_open = false);
    } else if (state->is_open) {
        take_row(scan, state, line);
    } else if (sd_scan_number(scan, &line, CONCURRENCY, &number)) {
        state->concurrency = number.value;
    } else if (sd_scan_number(scan, &line, RATE, &number)) {
        state->rate = number.value;
    } else if (sd_scan_number(scan, &line, LATENCY, &number) && sd_take(&line, " seconds")) {
        begin_load(scan, state);
        add(state, "avg_latency", number);
    } else if (sd_scan_number(scan, &line, "Throughput:", &number) &&
               sd_scan_number(scan, &line, " requests/s,", &tokens) && sd_take(&line, OFFLINE)) {
        begin_load(scan, state);
        add(state, "requests_per_second", number);
        add(state, "tokens_per_second", tokens);
    }
}

static void finish(struct sd_scan *scan, void *context)
{
    struct state *state = context;
    struct sd_source *source = scan->book.source;
    if (state->is_open)
        sd_warn(&source->warnings, SD_WARN_ENDED_BADLY,
                "the last block of results has no closing rule, so the file may be cut");
    source->log.is_printout = state->loads.len > 0;
    sd_add_serving_cells(source, &state->loads);
}

const struct sd_line_format sd_serving_lines = {
    {TITLE, CONCURRENCY, RATE, OFFLINE, LATENCY}, sizeof(struct state), take, finish};
