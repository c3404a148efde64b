/* Finds the libraries that a job started here would load, and reads libnccl without running it. */
#ifndef SD_LAUNCH_SETTINGS_LIBRARIES_H
#define SD_LAUNCH_SETTINGS_LIBRARIES_H

#include "formats/base/error.h"
#include "formats/base/names.h"

/*
 * The path of a library such as "libnccl.so.2", as a new string, or NULL. Looks in LD_PRELOAD,
 * LD_LIBRARY_PATH, NVIDIA's wheels of the Python on PATH, the system's folders and the toolkit.
 */
char *sd_find_library(const char *soname);
/* Whether a library defines or uses a symbol whose name holds `start`. */
bool sd_library_names_symbol(const char *path, const char *start);

/* The NCCL that settings are meant for. A zeroed one is any recent release. */
struct sd_nccl {
    char *version;         /* "2.28.9", or NULL */
    char *path;            /* NULL unless its library was read */
    struct sd_names names; /* the library's strings that may name a variable */
};

int sd_nccl_read(struct sd_nccl *nccl, const char *path, struct sd_error *err);
/* Reads the library that sd_find_library gives. If there is none to read, `nccl` stays empty. */
void sd_nccl_find(struct sd_nccl *nccl);
/* Returns the minor version, such as 28 for 2.28.9, or 0 if it is unknown. */
int sd_nccl_release(const struct sd_nccl *nccl);
void sd_nccl_free(struct sd_nccl *nccl);

#endif
