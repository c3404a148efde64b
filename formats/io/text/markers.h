/* Looks for many fixed strings at once, at a cost that does not grow with their number. */
#ifndef SD_IO_TEXT_MARKERS_H
#define SD_IO_TEXT_MARKERS_H

#include <stdint.h>

#include "formats/base/text.h"

enum {
    SD_SHORTEST_MARKER = 7,
    SD_MARKER_LIMIT = 63,
};

struct sd_marker_piece {
    struct sd_slice marker;
    uint64_t flags;
    uint32_t bytes; /* four of the marker's, from `offset` on */
    uint8_t offset;
    uint8_t next; /* another piece with the same hash, or 0 */
};

/* A zeroed one is empty. */
struct sd_markers {
    uint8_t first_piece[1 << 14]; /* by hash; pieces count from 1 */
    struct sd_marker_piece pieces[4 * SD_MARKER_LIMIT + 1];
    uint8_t piece_count;
};

/* Adds a string to look for. It is not copied. */
void sd_markers_add(struct sd_markers *markers, const char *marker, uint64_t flags);
/* Returns the flags of all the markers that the text holds. */
uint64_t sd_markers_in(const struct sd_markers *markers, struct sd_slice text);

#endif
