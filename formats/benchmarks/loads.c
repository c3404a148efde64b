#include "formats/benchmarks/loads.h"

#include <math.h>

enum {
    MOST_FIELDS = 256
};

static const struct sd_load_field *field_of(const sd_load *load, const char *name)
{
    SD_EACH (field, load)
        if (*field->name == *name && sd_same(field->name, name))
            return field;
    return NULL;
}

static double value_of(const sd_load *load, const char *name)
{
    const struct sd_load_field *field = field_of(load, name);
    return field ? field->value.value : NAN;
}

static void add_field(sd_load *load, char *name, struct sd_number value)
{
    if (load->len < MOST_FIELDS && !field_of(load, name))
        sd_push(load, (struct sd_load_field){name, value});
    else
        free(name);
}

void sd_load_add(sd_loads *loads, struct sd_slice name, struct sd_number value)
{
    if (!loads->len)
        sd_append(loads);
    add_field(sd_last(loads), sd_slice_dup(name), value);
}

void sd_add_snake_case(struct sd_text *name, struct sd_slice label)
{
    bool is_new_word = true;
    for (; label.len; sd_skip(&label, 1)) {
        char c = sd_lower(*label.at);
        bool is_kept = sd_is_letter(c) || sd_is_digit(c) || c == '.';
        if (is_kept)
            sd_text_printf(name, "%s%c", is_new_word && name->len ? "_" : "", c);
        is_new_word = !is_kept;
    }
}

/* vLLM does not record the requested lengths, so they are worked out from the totals. */
static const struct length {
    const char *mean, *total, *setting, *word;
    double tolerance; /* between repeats of one workload, whose answers may end early */
} lengths[] = {
    {SD_FIELD_PROMPT, "total_input_tokens", "random_input_len", "input", 0.05},
    {SD_FIELD_ANSWER, "total_output_tokens", "random_output_len", "output", 0.2},
};

/* Mean lengths differ a little between runs, so they are rounded to give cells the same names. */
static double round_length(double mean)
{
    double power = exp2(round(log2(mean))), unit = pow(10, floor(log10(mean)) - 1);
    return fabs(mean / power - 1) < 0.02 ? power : round(mean / unit) * unit;
}

static char *name_of_load(const sd_load *load, const bool shows_length[2])
{
    static const struct {
        const char *key, *word;
    } settings[] = {
        {"max_concurrency", "concurrency"},
        {"request_rate", "rate"},
        {"batch_size", "batch"},
        {"random_input_len", "input"},
        {"input_len", "input"},
        {"random_output_len", "output"},
        {"output_len", "output"},
    };
    struct sd_text name = {0};
    for (size_t i = 0; i < SD_COUNT(settings); i++) {
        double value = value_of(load, settings[i].key);
        if (isfinite(value))
            sd_text_printf(&name, "%s%s=%.10g", name.len ? "," : "", settings[i].word, value);
    }
    bool is_offline = field_of(load, "avg_latency") || field_of(load, "tokens_per_second");
    sd_text_puts(&name, name.len ? "" : is_offline ? "offline" : "rate=inf");
    for (size_t i = 0; i < SD_COUNT(lengths); i++) {
        double mean = value_of(load, lengths[i].mean);
        if (shows_length[i] && mean > 0 && !field_of(load, lengths[i].setting))
            sd_text_printf(&name, ",%s=%.10g", lengths[i].word, round_length(mean));
    }
    return sd_text_take(&name);
}

/* Whether two loads have the same settings but different lengths, and so are not repeats. */
static bool length_varies(const sd_loads *loads, const struct length *length)
{
    struct sd_names names = {0};
    SD_VEC(double) firsts = {0};
    bool varies = false;
    SD_EACH (load, loads) {
        char *name = name_of_load(load, (bool[2]){0});
        uint32_t number = sd_intern(&names, name);
        double mean = value_of(load, length->mean);
        if (number >= firsts.len)
            sd_push(&firsts, mean);
        varies |= fabs(log(mean / firsts.at[number])) > length->tolerance;
        free(name);
    }
    sd_names_free(&names);
    sd_vec_free(&firsts);
    return varies;
}

/* In these results every throughput is a rate, and a time without a unit is in seconds. */
static struct sd_meaning meaning_of(const char *name)
{
    struct sd_meaning meaning = sd_meaning_of(sd_slice_of(name));
    if (strstr(name, "throughput") || strstr(name, "goodput") || strstr(name, "_per_s"))
        return (struct sd_meaning){SD_VALUE_RATE, 0, 1,
                                   strstr(name, "request") ? "requests/s" : "tokens/s",
                                   SD_HIGHER_IS_BETTER};
    if (meaning.role == SD_VALUE_TIME || sd_ends_with(name, "ttft"))
        return (struct sd_meaning){SD_VALUE_TIME, 0, meaning.scale, "s", SD_LOWER_IS_BETTER};
    return meaning;
}

/* Every load of a file has much the same fields, so each name is interpreted only once. */
struct meanings {
    struct sd_names names;
    SD_VEC(struct sd_meaning) list;
};

static struct sd_meaning recall_meaning(struct meanings *meanings, const char *name)
{
    uint32_t number = sd_intern(&meanings->names, name);
    if (number >= meanings->list.len)
        sd_push(&meanings->list, meaning_of(name));
    return meanings->list.at[number];
}

static char *defect_of(const sd_load *load)
{
    double failed = fmax(value_of(load, "failed"),
                         value_of(load, SD_FIELD_SENT) - value_of(load, SD_FIELD_COMPLETED));
    if (value_of(load, "was_cancelled") > 0)
        return sd_strdup("the benchmark was cancelled");
    return failed > 0 ? sd_format("%.0f of its requests failed", failed) : NULL;
}

static void add_cell(sd_cell_list *cells, struct meanings *meanings, const char *cell,
                     const struct sd_load_field *field, bool is_tested, const char *defect)
{
    struct sd_meaning meaning = recall_meaning(meanings, field->name);
    sd_add_cell(
        cells,
        (struct sd_cell){NULL, field->name, meaning.unit, meaning.direction, .tested = is_tested},
        cell, sd_number_times(field->value, meaning.scale), defect);
}

static void add_load(struct sd_source *source, struct meanings *meanings, sd_load *load,
                     const char *name)
{
    /* The last is tested only if none of the others is present, as for an embedding model. */
    static const char *const tested[] = {
        "output_throughput", "median_ttft_ms",        "median_tpot_ms",
        "tokens_per_second", "avg_latency",           "last_ttft",
        "prefill_latency",   "median_decode_latency", "request_throughput"};
    struct sd_log *log = &source->log;
    char *defect = defect_of(load);
    size_t before = log->cells.len;
    for (size_t i = 0; i < SD_COUNT(tested) - (log->cells.len > before); i++) {
        const struct sd_load_field *field = field_of(load, tested[i]);
        if (field && !isfinite(field->value.value))
            sd_warn(&source->warnings, SD_WARN_LINES_LEFT_OUT,
                    "%s is not a number for %s, and is left out", field->name, name);
        /* An answer of one token has no time per token. */
        else if (field && (field->value.value > 0 || !strstr(field->name, "median_")))
            add_cell(&log->cells, meanings, name, field, true, defect);
    }
    SD_EACH (field, load) {
        if (isfinite(field->value.value))
            add_cell(&log->fields, meanings, name, field, false, defect);
        sd_push(&log->names, field->name);
    }
    free(defect);
}

void sd_add_serving_cells(struct sd_source *source, sd_loads *loads)
{
    SD_EACH (load, loads) {
        for (size_t i = 0; i < SD_COUNT(lengths); i++) {
            double mean = value_of(load, lengths[i].total) / value_of(load, SD_FIELD_COMPLETED);
            if (isfinite(mean))
                add_field(load, sd_strdup(lengths[i].mean), (struct sd_number){mean});
        }
    }
    bool shows_length[] = {length_varies(loads, &lengths[0]), length_varies(loads, &lengths[1])};
    struct meanings meanings = {0};
    SD_EACH (load, loads) {
        char *name = name_of_load(load, shows_length);
        add_load(source, &meanings, load, name);
        free(name);
        sd_vec_free(load);
    }
    sd_names_free(&meanings.names);
    sd_vec_free(&meanings.list);
    sd_vec_free(loads);
    sd_merge_repeated_cells(source);
}
