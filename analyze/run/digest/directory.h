/* The directory that the shards of one digest fill together. Nothing in it is ever replaced. */
#ifndef SD_RUN_DIGEST_DIRECTORY_H
#define SD_RUN_DIGEST_DIRECTORY_H

#include "formats/store/digest/receipt.h"

/* Fails unless the directory is absent, empty, or holds receipts of this run alone. */
int sd_digest_check_directory(const char *directory, uint32_t run, struct sd_error *err);

int sd_digest_write_receipt(const char *directory, const struct sd_receipt *receipt,
                            const sd_warnings *warnings, struct sd_error *err);

/* A file of the directory: new bytes, or a copy. */
struct sd_digest_file {
    char *path;
    struct sd_text bytes;
    const char *original; /* if it is a copy */
};

/* Returns 1 if the file is there already, 0 if not, and -1 if a different file has its name. */
int sd_digest_file_exists(const struct sd_digest_file *file, struct sd_error *err);
int sd_digest_file_write(const struct sd_digest_file *file, struct sd_error *err);

#endif
