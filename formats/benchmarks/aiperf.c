/*
 * The JSON and CSV exports of aiperf and genai-perf. Each metric has a unit and several statistics,
 * which get vLLM's names: the p99 of time_to_first_token is p99_ttft_ms.
 */
#include <math.h>

#include "formats/benchmarks/loads.h"
#include "formats/io/json/documents.h"
#include "formats/io/text/lines.h"
#include "formats/io/text/row.h"
#include "formats/reader.h"

enum {
    DEEPEST_SETTING = 5
};

struct reading {
    struct sd_source *source;
    sd_loads loads;
};

struct renaming {
    const char *theirs, *ours;
};

static const char *renamed(struct sd_slice name, const struct renaming *table)
{
    while (table->theirs && !sd_same_name(name, table->theirs))
        table++;
    return table->ours;
}

static void add_statistic(sd_loads *loads, struct sd_slice metric, struct sd_slice unit,
                          struct sd_slice statistic, struct sd_number value)
{
    /* Their inter-token latency is a request's mean, which vLLM calls TPOT. */
    static const struct renaming times[] = {{"time_to_first_token", "ttft"},
                                            {"inter_token_latency", "tpot"},
                                            {"request_latency", "e2el"},
                                            {0}};
    static const struct renaming means[] = {{"output_token_throughput", "output_throughput"},
                                            {"request_count", SD_FIELD_COMPLETED},
                                            {"error_request_count", "failed"},
                                            {"input_sequence_length", SD_FIELD_PROMPT},
                                            {"output_sequence_length", SD_FIELD_ANSWER},
                                            {0}};
    static const struct renaming statistics[] = {
        {"avg", "mean"}, {"value", "mean"}, {"p50", "median"}, {0}};
    const char *which = renamed(statistic, statistics);
    bool is_mean = sd_same(which, "mean");
    double seconds = sd_seconds_in(sd_slice_trim(unit));
    /* A time in an unknown unit is recorded as NaN. */
    if (!seconds && renamed(metric, times)) {
        seconds = 1e-3;
        value.value = NAN;
    }
    const char *ours = seconds ? renamed(metric, times) : is_mean ? renamed(metric, means) : NULL;
    if (sd_slice_is(statistic, "count") || sd_slice_is(statistic, "sum"))
        return;
    struct sd_text name = {0};
    if (seconds || !is_mean)
        sd_add_snake_case(&name, which ? sd_slice_of(which) : statistic);
    sd_add_snake_case(&name, ours ? sd_slice_of(ours) : metric);
    sd_text_puts(&name, seconds ? "_ms" : "");
    sd_load_add(loads, (struct sd_slice){name.at, name.len},
                seconds && seconds != 1e-3 ? sd_number_times(value, seconds * 1e3) : value);
    free(name.at);
}

/* Where the load and the model stand within input_config differs from version to version. */
static void take_settings(struct reading *reading, struct sd_json_value settings,
                          struct sd_slice outer_key, int depth)
{
    static const struct renaming loads[] = {{"concurrency", "max_concurrency"},
                                            {"request_rate", "request_rate"},
                                            {"rate", "request_rate"},
                                            {0}};
    static const char *const models[] = {"model", "models", "model_names", NULL};
    for (struct sd_members members = sd_members_of(settings); sd_next_member(&members);) {
        struct sd_slice key =
            sd_is_one_of(outer_key, models) || !members.key.len ? outer_key : members.key;
        struct sd_number value;
        if (sd_slice_is(members.key, "name") && sd_slice_find(members.value.text, "warmup"))
            return;
        if (members.value.kind >= SD_JSON_OBJECT) {
            if (depth < DEEPEST_SETTING && !sd_slice_starts(key, "warmup"))
                take_settings(reading, members.value, key, depth + 1);
        } else if (sd_is_one_of(key, models) && (!members.key.len || key.at == members.key.at ||
                                                 sd_slice_is(members.key, "name"))) {
            char *model = sd_json_dup(members.value);
            sd_fact_add(&reading->source->facts, SD_FACT_MODEL, model);
            free(model);
        } else if (renamed(key, loads) && sd_json_number(members.value, false, &value)) {
            sd_load_add(&reading->loads, sd_slice_of(renamed(key, loads)), value);
        }
    }
}

static void take_document(void *context, struct sd_json_value document)
{
    struct reading *reading = context;
    sd_append(&reading->loads);
    take_settings(reading, sd_member(document, "input_config"), sd_slice_of("input_config"), 0);
    if (sd_slice_is(sd_member(document, "was_cancelled").text, "true"))
        sd_load_add(&reading->loads, sd_slice_of("was_cancelled"), (struct sd_number){1});
    for (struct sd_members metrics = sd_members_of(document); sd_next_member(&metrics);) {
        if (!sd_member(metrics.value, "avg").kind)
            continue;
        struct sd_slice unit = sd_member(metrics.value, "unit").text;
        for (struct sd_members all = sd_members_of(metrics.value); sd_next_member(&all);) {
            struct sd_number value;
            if (sd_json_number(all.value, true, &value))
                add_statistic(&reading->loads, metrics.key, unit, all.key, value);
        }
    }
}

static int probe(struct sd_slice head)
{
    bool is_ours = sd_json_head_has(head, "{", "\"request_throughput\"") &&
                   sd_json_head_has(head, "{", "\"unit\"") &&
                   sd_json_head_has(head, "{", "\"avg\"");
    bool is_tokens_only = sd_json_head_has(head, "{", "\"output_token_throughput\"") &&
                          sd_json_head_has(head, "{", "\"avg\"");
    return is_ours || is_tokens_only ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_json(struct sd_input *input, const struct sd_read_options *options,
                     struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct reading reading = {source};
    int rc = sd_read_documents(input, take_document, &reading, err);
    sd_add_serving_cells(source, &reading.loads);
    return rc;
}

/* Returns the separator of a header such as "Metric,avg,min" or "Metric,Value"; or NUL. */
static char separator_of(struct sd_slice line)
{
    sd_skip_blanks(&line);
    sd_take(&line, "\"");
    if (!sd_same_name(sd_take_letters(&line), "metric"))
        return 0;
    sd_take(&line, "\"");
    while (sd_take(&line, " "))
        continue;
    return sd_peek(line) && strchr(",;\t", *line.at) ? *line.at : 0;
}

static int probe_csv(struct sd_slice head)
{
    struct sd_text text = sd_head_text(head);
    bool is_ours = false;
    if (strcasestr(text.at, "Request Throughput (") || strcasestr(text.at, "Token Throughput ("))
        for (struct sd_slice rest = {text.at, text.len}, line; sd_take_line(&rest, &line);)
            is_ours |= separator_of(line) != 0;
    free(text.at);
    return is_ours ? SD_BID_CERTAIN : SD_BID_NONE;
}

/* A row such as: Time To First Token (ms),"1,021.50",... */
static void take_row(sd_loads *loads, const sd_cells *header, const sd_cells *row, char separator)
{
    struct sd_slice metric = {row->at->at, sd_span_without(*row->at, '(')}, unit = *row->at;
    sd_skip(&unit, SD_MIN(metric.len + 1, unit.len));
    unit.len = sd_span_without(unit, ')');
    for (size_t i = 1; i < SD_MIN(header->len, row->len); i++) {
        struct sd_slice cell = row->at[i];
        struct sd_number value;
        enum sd_decimal_mark mark = separator == ';' ? SD_DECIMAL_COMMA : SD_DECIMAL_POINT;
        if (sd_take_local_number(&cell, mark, &value) != SD_A_NUMBER || cell.len)
            value = (struct sd_number){NAN};
        add_statistic(loads, metric, unit, header->at[i], value);
    }
}

static int read_csv(struct sd_input *input, const struct sd_read_options *options,
                    struct sd_source *source, struct sd_error *err)
{
    (void)options;
    struct sd_lines *lines = sd_lines_open(input);
    sd_loads loads = {0};
    sd_cells header = {0}, row = {0};
    struct sd_text names = {0}, unquoted_names = {0}, unquoted = {0};
    struct sd_slice line;
    char separator = 0;
    int rc;
    /* Stop at the tables of GPU telemetry, which come last and hold no results. */
    while ((rc = sd_lines_next(lines, &line, err)) > 0 && !sd_slice_find(line, "GPU")) {
        if (separator_of(line)) {
            separator = separator_of(line);
            names.len = 0;
            sd_text_add(&names, line.at, line.len);
            sd_split_row((struct sd_slice){names.at, names.len}, separator, &header,
                         &unquoted_names);
        } else if (separator && sd_split_row(line, separator, &row, &unquoted)) {
            take_row(&loads, &header, &row, separator);
        }
    }
    source->log.is_printout = true;
    sd_add_serving_cells(source, &loads);
    sd_vec_free(&header);
    sd_vec_free(&row);
    free(names.at);
    free(unquoted_names.at);
    free(unquoted.at);
    sd_lines_close(lines);
    return SD_MIN(rc, 0);
}

const struct sd_reader sd_aiperf_reader = {"aiperf", probe, read_json};
const struct sd_reader sd_aiperf_csv_reader = {"aiperf", probe_csv, read_csv};
