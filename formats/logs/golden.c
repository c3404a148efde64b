/* The golden values of Megatron-LM, which are by metric, and of Megatron-Bridge, which are by step.
 */
#include "formats/base/words.h"
#include "formats/io/json/documents.h"
#include "formats/logs/record.h"

static bool is_step(struct sd_slice key, int64_t *step)
{
    return sd_take_digits(&key, step) && !key.len;
}

static void take_metric(struct sd_logbook *book, struct sd_slice name, struct sd_json_value metric)
{
    struct sd_members values = sd_members_of(sd_member(metric, "values"));
    bool is_loss = sd_meaning_of(name).role == SD_VALUE_LOSS;
    /* Older files have a list of values. */
    double next = sd_member_number(metric, "start_step");
    while (sd_next_member(&values)) {
        int64_t step;
        struct sd_number number;
        bool has_step = values.key.len ? is_step(values.key, &step) : sd_as_step(next, &step);
        next += values.key.len ? 0 : sd_member_number(metric, "step_interval");
        /* "nan" also stands for steps that were not logged, so it counts only in the last step. */
        if (!has_step || !sd_json_number(values.value, !values.has_more && is_loss, &number))
            continue;
        sd_logbook_step(book, step);
        sd_logbook_value(book, name, number);
    }
}

static void take_document(void *context, struct sd_json_value document)
{
    struct sd_logbook *book = context;
    for (struct sd_members members = sd_members_of(document); sd_next_member(&members);) {
        int64_t step;
        if (is_step(members.key, &step)) {
            book->source->format = "bridge_golden";
            sd_logbook_step(book, step);
            sd_logbook_members(book, members.value);
        } else {
            take_metric(book, members.key, members.value);
        }
    }
    sd_logbook_memory(book, SD_MEMORY_ALLOCATOR, sd_member_number(document, "max_alloc") * 1e9);
}

static int probe(struct sd_slice head)
{
    bool is_ours = ((sd_json_head_has(head, "{", "\"step_interval\"") ||
                     sd_json_head_has(head, "{", "\"iteration-time\"")) &&
                    sd_json_head_has(head, "{", "\"values\"")) ||
                   (sd_json_head_has(head, "{", "\"0\":") &&
                    sd_json_head_has(head, "{", "\"elapsed time per iteration"));
    return is_ours ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_golden(struct sd_input *input, const struct sd_read_options *options,
                       struct sd_source *source, struct sd_error *err)
{
    struct sd_logbook book = {source, options};
    return sd_logbook_close(&book, sd_read_documents(input, take_document, &book, err), input, err);
}

const struct sd_reader sd_golden_reader = {"megatron_golden", probe, read_golden};
