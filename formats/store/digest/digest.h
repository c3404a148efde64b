/* A digest stores what is left of one trace file once its tracks are reduced to profiles. */
#ifndef SD_STORE_DIGEST_DIGEST_H
#define SD_STORE_DIGEST_DIGEST_H

#include "formats/model/source.h"
#include "formats/wire/chunk.h"

#define SD_DIGEST_SUFFIX ".digest"

enum {
    SD_DIGEST_CHUNK_LIMIT = 4 << 20,    /* plain bytes */
    SD_DIGEST_MEMORY_LIMIT = 256 << 20, /* bytes that its names and rows take once read */
    SD_DIGEST_PAIR_LIMIT = 4096,        /* facts and warnings together */
};

extern const struct sd_chunk_format sd_digest_format;

/* What a name and a profile count towards the limit on memory, with what holds them. */
static inline size_t sd_digest_name_bytes(const char *name)
{
    return strlen(name) + 64;
}

static inline size_t sd_digest_profile_bytes(const char *process)
{
    return strlen(process) + 4096;
}

/* Appends the whole file to `bytes`. Equal sources give equal bytes. */
int sd_digest_encode(const struct sd_source *source, struct sd_text *bytes, struct sd_error *err);

#endif
