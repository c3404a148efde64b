/* Inflates a gzip stream of one or more members, with ISA-L where the build has it, else zlib. */
#ifndef SD_IO_GUNZIP_H
#define SD_IO_GUNZIP_H

#include <stdint.h>

#include "formats/base/text.h"
#include "formats/io/bytes.h"

struct sd_gunzip;

bool sd_is_gzip(struct sd_slice head);

/* `head`, of at most SD_HEAD_BYTES, is what has already been taken from `rest`. */
struct sd_gunzip *sd_gunzip_open(struct sd_slice head, struct sd_bytes rest);
void sd_gunzip_close(struct sd_gunzip *gunzip);

/* Returns the inflated stream. Damaged data does not give an error, but ends the stream there. */
struct sd_bytes sd_gunzip_bytes(struct sd_gunzip *gunzip);
bool sd_gunzip_is_cut(const struct sd_gunzip *gunzip);

/* Inflates one zlib stream. Returns whether it is valid and gives exactly `plain_len` bytes. */
bool sd_inflate(const uint8_t *packed, size_t packed_len, uint8_t *plain, size_t plain_len);

#endif
