/* Reads the container that chunk.h describes. */
#ifndef SD_STORE_CHUNK_READER_H
#define SD_STORE_CHUNK_READER_H

#include "formats/io/input.h"
#include "formats/wire/chunk.h"

enum sd_chunk_end {
    SD_CHUNKS_WHOLE,   /* the file ended between two chunks */
    SD_CHUNKS_CUT,     /* inside one */
    SD_CHUNKS_DAMAGED, /* a chunk failed its checks, and nothing after it is trusted */
};

struct sd_chunk_reader {
    struct sd_input *input;
    uint32_t version;      /* of the file */
    int64_t offset;        /* of the chunk last returned, or of the one that ended the reading */
    enum sd_chunk_end end; /* once sd_chunk_next has returned 0 */
    int64_t consumed;
    SD_VEC(uint8_t) packed, plain;
};

/* For a reader's probe. */
bool sd_chunk_has_magic(const struct sd_chunk_format *format, struct sd_slice head);

/* Reads the header and refuses a later version. Close the reader whatever this returns. */
int sd_chunk_open(struct sd_chunk_reader *reader, const struct sd_chunk_format *format,
                  struct sd_input *input, struct sd_error *err);
/* 1 with the plain bytes of the next chunk, good until the next call; 0 at the end; or -1. */
int sd_chunk_next(struct sd_chunk_reader *reader, struct sd_slice *plain, struct sd_error *err);
void sd_chunk_close(struct sd_chunk_reader *reader);

#endif
