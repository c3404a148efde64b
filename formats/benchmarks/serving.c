/* The results of vLLM's and SGLang's serving benchmarks: one record for each load that was tried.
 */
#include <math.h>

#include "formats/base/words.h"
#include "formats/benchmarks/cells.h"
#include "formats/io/json/documents.h"
#include "formats/reader.h"

static char *name_of_load(struct sd_json_value record)
{
    static const struct {
        const char *key, *word;
    } settings[] = {
        {"max_concurrency", "concurrency"},
        {"request_rate", "rate"},
        {"random_input_len", "input"},
        {"random_output_len", "output"},
    };
    struct sd_text name = {0};
    for (size_t i = 0; i < SD_COUNT(settings); i++) {
        double value = sd_member_number(record, settings[i].key);
        if (!isnan(value))
            sd_text_printf(&name, "%s%s=%.10g", name.len ? "," : "", settings[i].word, value);
    }
    sd_text_puts(&name, name.len ? "" : "rate=inf");
    return sd_text_take(&name);
}

static void add_field(struct sd_log *log, const char *cell, struct sd_slice name,
                      struct sd_number value)
{
    struct sd_meaning meaning = sd_meaning_of(name);
    sd_push(&log->names, sd_slice_dup(name));
    sd_add_cell(&log->fields,
                (struct sd_cell){NULL, *sd_last(&log->names), meaning.unit, meaning.direction},
                cell, sd_number_times(value, meaning.scale), NULL);
}

static void take_fields(struct sd_source *source, const char *cell, struct sd_json_value record)
{
    struct sd_number value;
    for (struct sd_members members = sd_members_of(record); sd_next_member(&members);)
        if (sd_json_number(members.value, false, &value))
            add_field(&source->log, cell, members.key, value);
    double completed = sd_member_number(record, SD_FIELD_COMPLETED);
    value = (struct sd_number){sd_member_number(record, "total_input_tokens") / completed};
    if (isfinite(value.value))
        add_field(&source->log, cell, sd_slice_of(SD_FIELD_PROMPT), value);
    value.value = sd_member_number(record, "total_output_tokens") / completed;
    if (isfinite(value.value))
        add_field(&source->log, cell, sd_slice_of(SD_FIELD_ANSWER), value);
    char *model = sd_slice_dup(sd_member(record, "model_id").text);
    sd_fact_add(&source->facts, SD_FACT_MODEL, model);
    free(model);
}

static void take_record(void *context, struct sd_json_value record)
{
    static const struct {
        struct sd_cell like;
        const char *key;
        double scale;
    } metrics[] = {
        {{NULL, "output_throughput", "tokens/s", SD_HIGHER_IS_BETTER, .tested = true},
         "output_throughput",
         1},
        {{NULL, "median_ttft_ms", "s", SD_LOWER_IS_BETTER, .tested = true}, "median_ttft_ms", 1e-3},
        {{NULL, "median_tpot_ms", "s", SD_LOWER_IS_BETTER, .tested = true}, "median_tpot_ms", 1e-3},
    };
    if (record.kind == SD_JSON_ARRAY) {
        for (struct sd_members items = sd_members_of(record); sd_next_member(&items);)
            if (items.value.kind == SD_JSON_OBJECT)
                take_record(context, items.value);
        return;
    }
    struct sd_source *source = context;
    double failed =
        fmax(sd_member_number(record, "failed"),
             sd_member_number(record, "num_prompts") - sd_member_number(record, "completed"));
    char *defect = failed > 0 ? sd_format("%.0f of its requests failed", failed) : NULL;
    char *name = name_of_load(record);
    take_fields(source, name, record);
    for (size_t i = 0; i < SD_COUNT(metrics); i++) {
        struct sd_number value;
        struct sd_json_value member = sd_member(record, metrics[i].key);
        bool is_number = sd_json_number(member, false, &value);
        if (!is_number && member.kind)
            sd_warn(&source->warnings, "lines-left-out", "%s is no number for %s, and is left out",
                    metrics[i].key, name);
        /* An answer of one token has no time per token. */
        if (is_number && (i == 0 || value.value > 0))
            sd_add_cell(&source->log.cells, metrics[i].like, name,
                        sd_number_times(value, metrics[i].scale), defect);
    }
    free(name);
    free(defect);
}

static int probe(struct sd_slice head)
{
    bool is_ours = sd_json_head_has(head, "{[", "\"mean_ttft_ms\"") ||
                   (sd_json_head_has(head, "{[", "\"total_input_tokens\"") &&
                    sd_json_head_has(head, "{[", "\"output_throughput\""));
    return is_ours ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_results(struct sd_input *input, const struct sd_read_options *options,
                        struct sd_source *source, struct sd_error *err)
{
    (void)options;
    int rc = sd_read_documents(input, take_record, source, err);
    sd_merge_repeated_cells(source);
    return rc;
}

const struct sd_reader sd_serving_reader = {"bench_serving", probe, read_results};
