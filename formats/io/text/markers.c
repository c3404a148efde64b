/*
 * The text is sampled four bytes at a time. Wherever a marker of seven or more bytes stands, one
 * sample falls wholly within its first seven, so four pieces of each marker are enough to find it.
 */
#include "formats/io/text/markers.h"

#include <assert.h>

static inline uint32_t four_bytes(const char *at)
{
    uint32_t bytes;
    memcpy(&bytes, at, sizeof bytes);
    return bytes;
}

static inline uint32_t hash_of(uint32_t bytes)
{
    return bytes * 0x9e3779b1U >> 18;
}

void sd_markers_add(struct sd_markers *markers, const char *marker, uint64_t flags)
{
    assert(strlen(marker) >= SD_SHORTEST_MARKER && markers->piece_count < 4 * SD_MARKER_LIMIT);
    for (uint8_t offset = 0; offset < 4; offset++) {
        uint32_t bytes = four_bytes(marker + offset);
        uint8_t *first = &markers->first_piece[hash_of(bytes)];
        markers->pieces[++markers->piece_count] =
            (struct sd_marker_piece){sd_slice_of(marker), flags, bytes, offset, *first};
        *first = markers->piece_count;
    }
}

uint64_t sd_markers_in(const struct sd_markers *markers, struct sd_slice text)
{
    uint64_t flags = 0;
    for (size_t at = 0; at + 4 <= text.len; at += 4) {
        uint32_t bytes = four_bytes(text.at + at);
        for (uint8_t i = markers->first_piece[hash_of(bytes)]; i; i = markers->pieces[i].next) {
            const struct sd_marker_piece *piece = &markers->pieces[i];
            if (piece->bytes == bytes && piece->offset <= at &&
                at - piece->offset + piece->marker.len <= text.len &&
                memcmp(text.at + at - piece->offset, piece->marker.at, piece->marker.len) == 0)
                flags |= piece->flags;
        }
    }
    return flags;
}
