#include "formats/io/json/stream.h"

enum {
    /* A longer piece is scanned again only once its bytes have doubled, to keep the time linear. */
    LONG_PIECE = 1 << 20
};

long long sd_json_stream_offset(const struct sd_json_stream *stream, const char *at)
{
    return stream->offset + (at - stream->window.at);
}

void sd_json_stream_add(struct sd_json_stream *stream, struct sd_slice bytes)
{
    struct sd_text *window = &stream->window;
    size_t scanned = window->len - sd_json_stream_waiting(stream);
    stream->offset += (int64_t)scanned;
    sd_drop_first(window, scanned);
    sd_reserve(window, window->len + bytes.len + SD_JSON_PADDING);
    sd_text_add(window, bytes.at, bytes.len);
    memset(window->at + window->len, 0, SD_JSON_PADDING);
    stream->json = sd_json_over(window->at, window->at + window->len);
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
    const char *start = json->at;
    size_t waiting = sd_json_stream_waiting(stream);
    if (waiting < stream->retry_at && !stream->ended)
        return 0;
    stream->retry_at = 0;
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
    if (waiting >= SD_JSON_LARGEST_PIECE)
        return sd_fail(err, "byte %lld: one event or value runs on for more than %d MiB",
                       sd_json_stream_offset(stream, start), SD_JSON_LARGEST_PIECE >> 20);
    json->at = start;
    stream->retry_at = waiting < LONG_PIECE ? 0 : SD_MIN(2 * waiting, SD_JSON_LARGEST_PIECE);
    return 0;
}
