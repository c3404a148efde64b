/* Reads a stream on a spare core, a little ahead of its reader, so inflating overlaps parsing. */
#ifndef SD_IO_AHEAD_H
#define SD_IO_AHEAD_H

#include "formats/io/bytes.h"

struct sd_ahead;

/* Returns NULL if no core is spare. Reads of `source` must never block forever, as a pipe's can. */
struct sd_ahead *sd_ahead_start(struct sd_bytes source);
struct sd_bytes sd_ahead_bytes(struct sd_ahead *ahead);
void sd_ahead_stop(struct sd_ahead *ahead);

#endif
