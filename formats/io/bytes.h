/* The interface through which the layers of an input (file, gunzip, read-ahead) read each other. */
#ifndef SD_IO_BYTES_H
#define SD_IO_BYTES_H

#include <sys/types.h>

#include "formats/base/error.h"

struct sd_bytes {
    /* Fills the buffer unless the stream ends. Returns the bytes read, or -1. */
    ssize_t (*read)(void *state, char *buffer, size_t size, struct sd_error *err);
    void *state;
};

#endif
