#include "formats/logs/download.h"

#include "formats/io/json/documents.h"
#include "formats/io/text/lines.h"
#include "formats/logs/record.h"

struct sd_slice sd_downloaded_tag(struct sd_logbook *book, const char *path)
{
    const char *metric = book->options->metric;
    struct sd_slice tag = sd_slice_of(basename(path));
    if (!sd_take_through(&tag, "-tag-") || (metric && sd_same_name(sd_slice_of(metric), "value")))
        tag = sd_slice_of("value");
    tag.len = sd_span_without(tag, '.');
    struct sd_log_column *column = sd_logbook_column(book, tag);
    if (!metric && column->meaning.role == SD_VALUE_OTHER && sd_slice_is(tag, "value")) {
        column->is_whole = true;
        column->series.priority = SD_PRIORITY_DERIVED + 1;
    }
    return tag;
}

struct reading {
    struct sd_logbook book;
    struct sd_slice tag;
};

static void take_rows(void *context, struct sd_json_value array)
{
    struct reading *reading = context;
    const struct sd_slice names[] = {sd_slice_of("wall time"), sd_slice_of("step"), reading->tag};
    for (struct sd_members rows = sd_members_of(array); sd_next_member(&rows);) {
        struct sd_members items = sd_members_of(rows.value);
        for (size_t i = 0; i < SD_COUNT(names) && sd_next_member(&items); i++)
            sd_record_add(&reading->book, names[i], items.value.text);
        sd_record_end(&reading->book);
    }
}

/* [[1770000000.5, 12, 0.81], ... */
static int probe(struct sd_slice head)
{
    struct sd_text text = sd_head_text(head);
    struct sd_slice rest = {text.at, text.len};
    struct sd_number time = {0}, step;
    bool is_ours = true;
    for (const char *mark = "[[,,"; *mark && is_ours; mark++) {
        rest = sd_slice_trim(rest);
        if (*mark == ',')
            is_ours = sd_take_number(&rest, time.value ? &step : &time);
        is_ours = is_ours && sd_take(&rest, (char[]){*mark, 0});
    }
    free(text.at);
    return is_ours && time.value > 1e9 ? SD_BID_CERTAIN : SD_BID_NONE;
}

static int read_rows(struct sd_input *input, const struct sd_read_options *options,
                     struct sd_source *source, struct sd_error *err)
{
    struct reading reading = {{source, options}};
    reading.tag = sd_downloaded_tag(&reading.book, sd_input_path(input));
    return sd_logbook_close(&reading.book, sd_read_documents(input, take_rows, &reading, err),
                            input, err);
}

const struct sd_reader sd_download_reader = {"tensorboard_json", probe, read_rows};
