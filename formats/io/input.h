/* A file or pipe as a stream of bytes, with gzip undone. Errors leave the path to the caller. */
#ifndef SD_IO_INPUT_H
#define SD_IO_INPUT_H

#include <stdint.h>
#include <sys/types.h>

#include "formats/base/scratch.h"
#include "formats/base/text.h"

enum {
    SD_HEAD_BYTES = 64 * 1024
};

struct sd_input;

/* Opens a file, or standard input for "-". */
struct sd_input *sd_input_open(const char *path, struct sd_error *err);
void sd_input_close(struct sd_input *input);

const char *sd_input_path(const struct sd_input *input);
/* Returns the first SD_HEAD_BYTES, or all if there are fewer. It does not consume them. */
struct sd_slice sd_input_head(const struct sd_input *input);
/* Fills the buffer unless the stream ends. Returns the bytes read, or -1. */
ssize_t sd_input_read(struct sd_input *input, void *buffer, size_t size, struct sd_error *err);
/* Whether a gzip stream has ended early or in damage. The bytes before that were delivered. */
bool sd_input_is_cut(const struct sd_input *input);

/*
 * For formats that cannot be streamed, returns the path of a plain file with all the bytes, which
 * is valid until the input is closed. A pipe or gzip is first copied to TMPDIR, up to `limit`
 * bytes. Call it before any read.
 */
const char *sd_input_as_file(struct sd_input *input, int64_t limit, struct sd_error *err);

#endif
