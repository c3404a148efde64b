/*
 * Scans a JSON document of any size as its bytes arrive, one piece at a time. A piece, such as one
 * event, is scanned from its start again if the bytes so far end inside it, and once more with a
 * lenient cursor if it is not valid. So the function that scans it must have no side effects.
 */
#ifndef SD_IO_JSON_STREAM_H
#define SD_IO_JSON_STREAM_H

#include "formats/base/error.h"
#include "formats/io/json/cursor.h"

enum {
    SD_JSON_LARGEST_PIECE = 64 * 1024 * 1024,
};

/* A zeroed one is at the start of a document. */
struct sd_json_stream {
    struct sd_json json; /* after the last piece, whose values are good until the next */
    struct sd_text window;
    int64_t offset;       /* of the window */
    size_t retry_at;      /* the bytes that must wait before an unfinished piece is scanned again */
    bool ended;           /* set it with the last bytes */
    int64_t mended;       /* pieces with unescaped quotes */
    int64_t first_mended; /* its offset */
};

typedef void sd_json_scan(struct sd_json *json, void *piece);

void sd_json_stream_add(struct sd_json_stream *stream, struct sd_slice bytes);
/* Returns how many of the bytes so far have not been scanned into a piece. */
static inline size_t sd_json_stream_waiting(const struct sd_json_stream *stream)
{
    return stream->json.at ? (size_t)(stream->json.end - stream->json.at) : 0;
}

/* Returns 1 with a piece, 0 if the bytes so far end before the piece does, or -1. */
int sd_json_stream_next(struct sd_json_stream *stream, sd_json_scan *scan, void *piece,
                        struct sd_error *err);

/* Returns the offset in the uncompressed input of a position in the window. */
long long sd_json_stream_offset(const struct sd_json_stream *stream, const char *at);

#endif
