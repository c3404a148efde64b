/*
 * A JSON array with one object for each step, as pandas and jq write it, or as the log_history in
 * the trainer_state.json of Hugging Face's Trainer.
 */
#include "formats/io/json/documents.h"
#include "formats/logs/record.h"

static void take_array(void *book, struct sd_json_value array)
{
    if (array.kind == SD_JSON_OBJECT)
        array = sd_member(array, "log_history");
    for (struct sd_members items = sd_members_of(array); sd_next_member(&items);)
        sd_logbook_record(book, items.value);
}

static int probe(struct sd_slice head)
{
    if (sd_json_head_has(head, "{", "\"log_history\""))
        return SD_BID_CERTAIN;
    return sd_json_head_has(head, "[", "step\"") || sd_json_head_has(head, "[", "\"iter")
               ? SD_BID_LIKELY + 20
               : SD_BID_NONE;
}

static int read_array(struct sd_input *input, const struct sd_read_options *options,
                      struct sd_source *source, struct sd_error *err)
{
    struct sd_logbook book = {source, options};
    return sd_logbook_close(&book, sd_read_documents(input, take_array, &book, err), input, err);
}

const struct sd_reader sd_json_array_reader = {"json", probe, read_array};
