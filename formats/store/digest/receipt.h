/*
 * Each shard of `digest` leaves a receipt: a digest of no trace, written before its other files and
 * again after them. Receipts show whose directory it is, and whether a shard is missing.
 */
#ifndef SD_STORE_DIGEST_RECEIPT_H
#define SD_STORE_DIGEST_RECEIPT_H

#include "formats/model/source.h"

struct sd_shard {
    int64_t index, count;
};

struct sd_receipt {
    struct sd_shard shard;
    uint32_t run; /* a checksum of the names of all the run's files */
    bool is_finished;
};

/* Parses I/N, where 0 <= I < N. */
bool sd_parse_shard(const char *text, struct sd_shard *shard);

/* The name of the receipt's file, which alone tells its shard and its run. */
char *sd_receipt_name(const struct sd_receipt *receipt);
/* Whether a path has such a name. Fills all but `is_finished`. */
bool sd_receipt_of_path(const char *path, struct sd_receipt *receipt);

/* The warnings are of files that the shard had to leave out. */
int sd_receipt_encode(const struct sd_receipt *receipt, const sd_warnings *warnings,
                      struct sd_text *bytes, struct sd_error *err);
/* Whether a file that has been read is a receipt. */
bool sd_receipt_of_source(const struct sd_source *source, struct sd_receipt *receipt);

#endif
