/*
 * Reads a JSON document of any size through a small window, one piece at a time. A piece, such as
 * one event, is scanned from its start again if the window ends inside it, and once more with a
 * lenient cursor if it is not valid. So the function that scans it must have no side effects.
 */
#ifndef SD_IO_JSON_STREAM_H
#define SD_IO_JSON_STREAM_H

#include "formats/io/input.h"
#include "formats/io/json/cursor.h"

enum {
    /* Small enough to be still in the cache when it has been filled. */
    SD_JSON_WINDOW = 256 * 1024,
    SD_JSON_LARGEST_PIECE = 64 * 1024 * 1024,
};

struct sd_json_stream {
    struct sd_json json; /* after the last piece, whose values are good until the next */
    struct sd_input *input;
    char *window;
    size_t size;
    int64_t offset; /* of the window */
    bool ended;
    int64_t mended;       /* pieces with unescaped quotes */
    int64_t first_mended; /* its offset */
};

typedef void sd_json_scan(struct sd_json *json, void *piece);

void sd_json_stream_open(struct sd_json_stream *stream, struct sd_input *input, size_t window);
void sd_json_stream_close(struct sd_json_stream *stream);

/* Returns 1 with a piece, 0 if the input ends before the piece does, or -1. */
int sd_json_stream_next(struct sd_json_stream *stream, sd_json_scan *scan, void *piece,
                        struct sd_error *err);

/* Of a place in the window, in the input after gunzip. */
long long sd_json_stream_offset(const struct sd_json_stream *stream, const char *at);

#endif
