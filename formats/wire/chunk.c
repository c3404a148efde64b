#include "formats/wire/chunk.h"

#include <endian.h>
#include <string.h>
#include <zlib.h>

/* Times are noise to a compressor: higher levels cost several times as much and gain little. */
enum {
    LEVEL = 2
};

static void put_u32(uint8_t *out, size_t value)
{
    uint32_t little = htole32((uint32_t)value);
    memcpy(out, &little, sizeof little);
}

void sd_chunk_file_header(const struct sd_chunk_format *format, uint8_t out[SD_FILE_HEADER_BYTES])
{
    memcpy(out, format->magic, SD_MAGIC_BYTES);
    put_u32(out + SD_MAGIC_BYTES, format->version);
}

size_t sd_chunk_bound(size_t len)
{
    return SD_CHUNK_HEADER_BYTES + compressBound(len);
}

uint32_t sd_chunk_crc(const uint8_t *chunk, size_t packed_len)
{
    return (uint32_t)crc32(crc32(0, chunk, 8), chunk + SD_CHUNK_HEADER_BYTES, (uInt)packed_len);
}

size_t sd_chunk_pack(const void *plain, size_t len, uint8_t *out)
{
    uLongf packed_len = compressBound(len);
    if (len > SD_CHUNK_LIMIT ||
        compress2(out + SD_CHUNK_HEADER_BYTES, &packed_len, plain, len, LEVEL) != Z_OK)
        return 0;
    put_u32(out, packed_len);
    put_u32(out + 4, len);
    put_u32(out + 8, sd_chunk_crc(out, packed_len));
    return SD_CHUNK_HEADER_BYTES + packed_len;
}
