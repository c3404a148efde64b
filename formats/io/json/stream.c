#include "formats/io/json/stream.h"

void sd_json_stream_open(struct sd_json_stream *stream, struct sd_input *input, size_t window)
{
    char *bytes = sd_resize(NULL, window + SD_JSON_PADDING, 1);
    memset(bytes, 0, SD_JSON_PADDING);
    *stream = (struct sd_json_stream){sd_json_over(bytes, bytes), input, bytes, window};
}

void sd_json_stream_close(struct sd_json_stream *stream)
{
    free(stream->window);
}

long long sd_json_stream_offset(const struct sd_json_stream *stream, const char *at)
{
    return stream->offset + (at - stream->window);
}

/* Moves the text from `start` on to the front of the window, and reads more behind it. */
static int refill(struct sd_json_stream *stream, const char *start, struct sd_error *err)
{
    size_t kept = (size_t)(stream->json.end - start);
    stream->offset = sd_json_stream_offset(stream, start);
    if (kept >= SD_JSON_LARGEST_PIECE)
        return sd_fail(err, "byte %lld: one event or value runs on for more than %d MiB",
                       (long long)stream->offset, SD_JSON_LARGEST_PIECE >> 20);
    memmove(stream->window, start, kept);
    if (kept > stream->size / 2 && stream->size < SD_JSON_LARGEST_PIECE) {
        stream->size = SD_MIN(stream->size * 2, SD_JSON_LARGEST_PIECE);
        stream->window = sd_resize(stream->window, stream->size + SD_JSON_PADDING, 1);
    }
    ssize_t got = sd_input_read(stream->input, stream->window + kept, stream->size - kept, err);
    if (got < 0)
        return -1;
    stream->ended = (size_t)got < stream->size - kept;
    stream->json.at = stream->window;
    stream->json.end = stream->window + kept + got;
    memset(stream->window + kept + got, 0, SD_JSON_PADDING);
    return 0;
}

static enum sd_json_state attempt(struct sd_json *json, const char *start, bool lenient,
                                  sd_json_scan *scan, void *piece)
{
    *json = (struct sd_json){start, json->end, json->close, .lenient = lenient};
    scan(json, piece);
    return json->state;
}

static int refuse(const struct sd_json_stream *stream, const struct sd_json *strict,
                  struct sd_error *err)
{
    return sd_fail(err, "byte %lld: not valid JSON: expected %s",
                   sd_json_stream_offset(stream, strict->failed_at), strict->expected);
}

int sd_json_stream_next(struct sd_json_stream *stream, sd_json_scan *scan, void *piece,
                        struct sd_error *err)
{
    struct sd_json *json = &stream->json;
    for (;;) {
        const char *start = json->at;
        if (attempt(json, start, false, scan, piece) == SD_JSON_OK)
            return 1;
        struct sd_json strict = *json;
        if (strict.state == SD_JSON_BAD || stream->ended)
            attempt(json, start, true, scan, piece);
        if (json->state == SD_JSON_OK) {
            if (json->mended && stream->mended++ == 0)
                stream->first_mended = sd_json_stream_offset(stream, start);
            return 1;
        }
        if (json->state == SD_JSON_BAD && strict.state == SD_JSON_BAD)
            return refuse(stream, &strict, err);
        if (stream->ended)
            return 0;
        if (refill(stream, start, err) < 0)
            return -1;
    }
}
