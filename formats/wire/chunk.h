/*
 * The container of stepdiff's binary files: a header, then chunks that stand alone, so that a file
 * whose writer was killed loses only its last one. Integers are little-endian.
 *
 *     header   8 bytes of magic, u32 version
 *     chunk    u32 packed length, u32 plain length, u32 CRC-32 of those 8 bytes and the data,
 *              then the data as one zlib stream
 *
 * Writing needs only libc and zlib and never ends the program, because the collector does it too.
 * chunk_reader.h is the other half.
 */
#ifndef SD_WIRE_CHUNK_H
#define SD_WIRE_CHUNK_H

#include <stddef.h>
#include <stdint.h>

enum {
    SD_MAGIC_BYTES = 8,
    SD_FILE_HEADER_BYTES = SD_MAGIC_BYTES + 4,
    SD_CHUNK_HEADER_BYTES = 12,
    SD_CHUNK_LIMIT = 16 << 20, /* of plain bytes: writers must split anything larger */
};

struct sd_chunk_format {
    const char *noun;  /* for messages: "recording" */
    const char *magic; /* SD_MAGIC_BYTES of them */
    uint32_t version;  /* the one written, and the latest that is read */
};

void sd_chunk_file_header(const struct sd_chunk_format *format, uint8_t out[SD_FILE_HEADER_BYTES]);

/* The room that sd_chunk_pack needs for `len` plain bytes. */
size_t sd_chunk_bound(size_t len);

/* Frames and compresses. Returns the chunk's size, or 0 past the limit or without memory. */
size_t sd_chunk_pack(const void *plain, size_t len, uint8_t *out);

/* The CRC that belongs in the header of a chunk whose data follows that header in memory. */
uint32_t sd_chunk_crc(const uint8_t *chunk, size_t packed_len);

#endif
