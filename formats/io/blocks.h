/*
 * Reads an input in blocks, on as many cores as are spare. Blocks are prepared side by side and
 * then consumed one at a time, in order, each by the thread that has it in its cache.
 */
#ifndef SD_IO_BLOCKS_H
#define SD_IO_BLOCKS_H

#include "formats/io/input.h"

enum {
    SD_BLOCK_PADDING = 64
};

struct sd_input_block {
    struct sd_slice bytes; /* followed by SD_BLOCK_PADDING zero bytes */
    bool is_last;
    struct sd_text prepared; /* for whatever `prepare` passes to `consume`; empty at first */
};

struct sd_block_reader {
    size_t block_bytes;
    /* Runs beside other calls of both functions, so it may change nothing but the block. */
    void (*prepare)(const void *context, struct sd_input_block *block);
    /* Returns 0 to go on. Any other result ends the reading, and is returned from it. */
    int (*consume)(void *context, const struct sd_input_block *block, struct sd_error *err);
    void *context;
};

int sd_read_blocks(struct sd_input *input, const struct sd_block_reader *reader,
                   struct sd_error *err);

#endif
