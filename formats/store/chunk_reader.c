#include "formats/store/chunk_reader.h"

#include <endian.h>

#include "formats/io/gunzip.h"

static uint32_t get_u32(const uint8_t *bytes)
{
    uint32_t little;
    memcpy(&little, bytes, sizeof little);
    return le32toh(little);
}

bool sd_chunk_has_magic(const struct sd_chunk_format *format, struct sd_slice head)
{
    return head.len >= SD_MAGIC_BYTES && memcmp(head.at, format->magic, SD_MAGIC_BYTES) == 0;
}

int sd_chunk_open(struct sd_chunk_reader *reader, const struct sd_chunk_format *format,
                  struct sd_input *input, struct sd_error *err)
{
    *reader = (struct sd_chunk_reader){.input = input, .consumed = SD_FILE_HEADER_BYTES};
    uint8_t header[SD_FILE_HEADER_BYTES];
    ssize_t got = sd_input_read(input, header, sizeof header, err);
    if (got < 0)
        return -1;
    if (!sd_chunk_has_magic(format, (struct sd_slice){(const char *)header, (size_t)got}))
        return sd_fail(err, "not a stepdiff %s", format->noun);
    if (got < (ssize_t)sizeof header)
        return sd_fail(err, "the %s is cut inside its header", format->noun);
    reader->version = get_u32(header + SD_MAGIC_BYTES);
    if (reader->version == 0)
        return sd_fail(err, "the header of the %s is damaged", format->noun);
    if (reader->version > format->version)
        return sd_fail(err, "a %s of version %u, but this stepdiff reads up to %u: use a newer one",
                       format->noun, reader->version, format->version);
    return 0;
}

static int end_with(struct sd_chunk_reader *reader, enum sd_chunk_end end)
{
    reader->end = end;
    return 0;
}

static bool unpack(struct sd_chunk_reader *reader, size_t packed_len, size_t plain_len)
{
    const uint8_t *chunk = reader->packed.at;
    if (sd_chunk_crc(chunk, packed_len) != get_u32(chunk + 8))
        return false;
    sd_reserve(&reader->plain, plain_len + 1);
    return sd_inflate(chunk + SD_CHUNK_HEADER_BYTES, packed_len, reader->plain.at, plain_len);
}

int sd_chunk_next(struct sd_chunk_reader *reader, struct sd_slice *plain, struct sd_error *err)
{
    reader->offset = reader->consumed;
    sd_reserve(&reader->packed, SD_CHUNK_HEADER_BYTES);
    ssize_t got = sd_input_read(reader->input, reader->packed.at, SD_CHUNK_HEADER_BYTES, err);
    if (got < 0)
        return -1;
    if (got < SD_CHUNK_HEADER_BYTES)
        return end_with(reader,
                        got || sd_input_is_cut(reader->input) ? SD_CHUNKS_CUT : SD_CHUNKS_WHOLE);

    size_t packed_len = get_u32(reader->packed.at);
    size_t plain_len = get_u32(reader->packed.at + 4);
    if (plain_len > SD_CHUNK_LIMIT || packed_len > sd_chunk_bound(plain_len))
        return end_with(reader, SD_CHUNKS_DAMAGED);
    sd_reserve(&reader->packed, SD_CHUNK_HEADER_BYTES + packed_len);
    got = sd_input_read(reader->input, reader->packed.at + SD_CHUNK_HEADER_BYTES, packed_len, err);
    if (got < 0)
        return -1;
    if ((size_t)got < packed_len)
        return end_with(reader, SD_CHUNKS_CUT);
    if (!unpack(reader, packed_len, plain_len))
        return end_with(reader, SD_CHUNKS_DAMAGED);

    reader->consumed += SD_CHUNK_HEADER_BYTES + got;
    *plain = (struct sd_slice){(const char *)reader->plain.at, plain_len};
    return 1;
}

void sd_chunk_close(struct sd_chunk_reader *reader)
{
    sd_vec_free(&reader->packed);
    sd_vec_free(&reader->plain);
}
