/* Reduces one shard of a run's files into a directory, which can itself be read as a run. */
#ifndef SD_RUN_DIGEST_DIGEST_H
#define SD_RUN_DIGEST_DIGEST_H

#include "formats/reader.h"
#include "formats/store/digest/receipt.h"

struct sd_digest_request {
    const char *run, *directory;
    struct sd_shard shard;
    struct sd_read_options reading;
};

struct sd_digest_result {
    long long digests, copies;
    sd_warnings warnings;
};

/* Writes nothing unless the whole shard can be read. Free the warnings whatever the result. */
int sd_digest_run(const struct sd_digest_request *request, struct sd_digest_result *result,
                  struct sd_error *err);

#endif
