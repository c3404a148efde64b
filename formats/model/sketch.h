/*
 * A sketch shows when a GPU was busy and idle within one step, in a bounded number of pieces. It
 * has a lane for each kind of work and for each cause of idle time. Lanes of work may overlap.
 */
#ifndef SD_MODEL_SKETCH_H
#define SD_MODEL_SKETCH_H

#include "formats/model/profile.h"
#include "formats/model/scope.h"

/* A lane is an enum sd_part, or SD_PART_IDLE plus an enum sd_cause. Digests store these numbers. */
enum {
    SD_SKETCH_LANES = SD_PART_IDLE + SD_CAUSES
};

/* One interval or, where they are too many, several short ones that fill only a part of it. */
struct sd_piece {
    int64_t begin, end;
    int64_t filled_ns;
};

typedef SD_VEC(struct sd_piece) sd_pieces;

/* A step begins with the idle gap before its first work, and its times count from there. */
struct sd_typical_step {
    int64_t ns;        /* 0 if the run has no sketch of a scored step */
    int64_t median_ns; /* of all that rank's scored steps */
    int64_t rank;
    int64_t number; /* SD_UNKNOWN if the trace marks no steps, and this is all of it */
    sd_pieces lanes[SD_SKETCH_LANES];
};

#endif
