/* llm_decode_bench: decode speed by concurrency and context, and prefill speed by length. */
#include <math.h>

#include "formats/benchmarks/cells.h"
#include "formats/io/json/documents.h"
#include "formats/reader.h"

static const char *defect_of(struct sd_json_value result)
{
    static const struct {
        const char *key, *value, *defect;
    } flags[] = {
        {"aggregate_valid", "false", "the benchmark calls it invalid"},
        {"underfilled", "true", "it never reached its concurrency"},
        {"warmup_timed_out", "true", "its warm-up timed out"},
        {"capacity_limited", "true", "it did not fit the server"},
    };
    if (sd_member_number(result, "num_errors") > 0)
        return "some of its requests failed";
    for (size_t i = 0; i < SD_COUNT(flags); i++)
        if (sd_slice_is(sd_member(result, flags[i].key).text, flags[i].value))
            return flags[i].defect;
    return NULL;
}

static void take_document(void *cells, struct sd_json_value document)
{
    static const struct sd_cell decode = {NULL, "aggregate_tps", "tokens/s", SD_HIGHER_IS_BETTER,
                                          .tested = true};
    static const struct sd_cell prefill = {NULL, "tok_per_sec", "tokens/s", SD_HIGHER_IS_BETTER,
                                           .tested = true};
    struct sd_number value;
    for (struct sd_members all = sd_members_of(sd_member(document, "results"));
         sd_next_member(&all);) {
        /* A negative speed marks a cell that was skipped. */
        if (!sd_json_number(sd_member(all.value, decode.metric), false, &value) || value.value < 0)
            continue;
        char *name =
            sd_format("concurrency=%.10g,context=%.10g", sd_member_number(all.value, "concurrency"),
                      sd_member_number(all.value, "context_tokens"));
        sd_add_cell(cells, decode, name, value, defect_of(all.value));
        free(name);
    }
    for (struct sd_members all = sd_members_of(sd_member(document, "prefill"));
         sd_next_member(&all);) {
        if (!sd_json_number(sd_member(all.value, prefill.metric), false, &value) || value.value < 0)
            continue;
        char *name = sd_format("prefill=%.*s", (int)SD_MIN(all.key.len, 32), all.key.at);
        sd_add_cell(cells, prefill, name, value, defect_of(all.value));
        free(name);
    }
}

static int probe(struct sd_slice head)
{
    bool is_ours = sd_json_head_has(head, "{", "\"summary_table\"") ||
                   (sd_json_head_has(head, "{", "\"aggregate_tps\"") &&
                    sd_json_head_has(head, "{", "\"context_tokens\""));
    return is_ours ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_results(struct sd_input *input, const struct sd_read_options *options,
                        struct sd_source *source, struct sd_error *err)
{
    (void)options;
    int rc = sd_read_documents(input, take_document, &source->log.cells, err);
    sd_merge_repeated_cells(source);
    return rc;
}

const struct sd_reader sd_decode_bench_reader = {"llm_decode_bench", probe, read_results};
