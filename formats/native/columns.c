/* Decodes a chunk's columns of work and launches. Nearly all of a recording's bytes are here. */
#include "formats/native/decoder.h"

struct column {
    const uint8_t *at, *end;
};

/* Empties a column of the decoder's. The NUL after its text ends a varint that is cut. */
static struct column take_column(struct sd_decoder *decoder, size_t index)
{
    struct sd_text *text = &decoder->columns[index];
    sd_text_add(text, "", 0);
    struct column column = {(const uint8_t *)text->at, (const uint8_t *)text->at + text->len};
    text->len = 0;
    return column;
}

static inline uint64_t next(struct column *column)
{
    uint64_t value = *column->at++;
    if (value < 0x80)
        return value;
    /* Most times take two or three bytes. Each byte also cancels the high bit of the one before. */
    uint64_t byte = *column->at++;
    value += (byte - 1) << 7;
    if (byte < 0x80)
        return value;
    for (unsigned shift = 14;; shift += 7) {
        byte = *column->at++;
        value += (byte - 1) << (shift & 63);
        if (byte < 0x80)
            return value;
    }
}

static inline bool has_more(struct column column)
{
    return column.at < column.end;
}

/* Ids have 32 bits, which a long job uses up, so take the value nearest to the latest. */
static inline int64_t unwrapped(int64_t *latest, uint32_t correlation)
{
    return *latest += (int32_t)(correlation - (uint32_t)*latest);
}

static bool add_work(struct sd_decoder *decoder)
{
    struct column shapes = take_column(decoder, SD_COLUMN_WORK_SHAPE);
    struct column starts = take_column(decoder, SD_COLUMN_WORK_START);
    struct column durations = take_column(decoder, SD_COLUMN_WORK_DURATION);
    struct column ids = take_column(decoder, SD_COLUMN_WORK_CORRELATION);
    struct sd_backlog *backlog = decoder->backlog;
    sd_reserve(&backlog->work, backlog->work.len + (size_t)(shapes.end - shapes.at));
    struct sd_recorded_work *work = backlog->work.at + backlog->work.len;
    const struct sd_recorded_shape *known = decoder->recording->shapes.at;
    const size_t first_shape = decoder->first_shape, shape_count = decoder->shapes - first_shape;
    int64_t latest = decoder->correlation;
    uint64_t end = 0;
    uint32_t id = 0;
    while (has_more(shapes) && has_more(starts) && has_more(durations) && has_more(ids)) {
        uint64_t shape = next(&shapes), duration = next(&durations);
        uint64_t start = end + (uint64_t)sd_zigzag(next(&starts));
        if (shape >= shape_count)
            return false;
        end = start + duration;
        id += (uint32_t)sd_zigzag(next(&ids));
        *work = (struct sd_recorded_work){(int64_t)start, (int64_t)end,
                                          id ? unwrapped(&latest, id) : SD_UNKNOWN,
                                          (uint32_t)(first_shape + shape)};
        if (known[work->shape].is_untimed)
            work++->start = INT64_MAX;
        else if (sd_times_are_sound(work->start, (int64_t)duration))
            work++;
        else
            decoder->recording->out_of_range += decoder->is_first_pass;
    }
    decoder->correlation = latest;
    backlog->work.len = (size_t)(work - backlog->work.at);
    return shapes.at == shapes.end && starts.at == starts.end && durations.at == durations.end &&
           ids.at == ids.end;
}

static bool add_launches(struct sd_decoder *decoder)
{
    struct column ids = take_column(decoder, SD_COLUMN_LAUNCH_CORRELATION);
    struct column times = take_column(decoder, SD_COLUMN_LAUNCH_TIME);
    struct column threads = take_column(decoder, SD_COLUMN_LAUNCH_THREAD);
    uint64_t time = 0;
    uint32_t id = 0, thread = 0;
    while (has_more(ids) && has_more(times) && has_more(threads)) {
        time += (uint64_t)sd_zigzag(next(&times));
        id += (uint32_t)sd_zigzag(next(&ids));
        thread += (uint32_t)sd_zigzag(next(&threads));
        struct sd_launch launch = {(int64_t)time, unwrapped(&decoder->correlation, id), 0, thread};
        if (launch.at && sd_times_are_sound(launch.at, 0))
            sd_push(&decoder->backlog->launches, launch);
    }
    return ids.at == ids.end && times.at == times.end && threads.at == threads.end;
}

bool sd_decode_columns(struct sd_decoder *decoder)
{
    return add_work(decoder) && add_launches(decoder);
}
