/* Paths, directories, and output files that appear whole or not at all. */
#ifndef SD_BASE_FILES_H
#define SD_BASE_FILES_H

#include <stdio.h>

#include "formats/base/error.h"

char *sd_path_join(const char *directory, const char *name);
/* Returns the last component, without trailing slashes, as a new string. */
char *sd_path_name(const char *path);
/* Returns all but the last component ("." if there is only one), as a new string. */
char *sd_path_parent(const char *path);
/* Returns the path of this program, as a new string. */
char *sd_own_program(void);
/* Returns the path of `relative` in the installed tree, wherever that tree has been moved. */
char *sd_path_installed(const char *relative);

bool sd_exists(const char *path);
bool sd_is_directory(const char *path);
bool sd_is_regular(const char *path);
/* Like `mkdir -p`. */
int sd_make_directory(const char *path, struct sd_error *err);
/* Adds the paths of a directory's entries, except hidden ones, in natural order. */
int sd_list_directory(const char *path, sd_strings *paths, struct sd_error *err);
/* Likewise adds all regular files at any depth. Follows links, but never in a cycle. */
int sd_list_files(const char *path, sd_strings *paths, struct sd_error *err);
/* Waits until the file is on the disk, where the file system allows that. */
void sd_sync_file(const char *path);

#define SD_DRAFT_PREFIX ".stepdiff-"

struct sd_output {
    FILE *stream;
    char *path;
    char *draft;     /* the hidden file that becomes `path`; NULL for pipes and devices */
    bool is_durable; /* set it before the commit if a power cut must not leave the file empty */
};

/*
 * Refuses an output that is the input itself, or a file of the input's directory other than an
 * earlier report. The input may be FILE#NAME or "-". Either argument may be NULL.
 */
int sd_output_check(const char *output, const char *input, struct sd_error *err);

/*
 * Opens an output; a `path` of NULL or "-" is standard output. A file that is replaced keeps its
 * permissions. Finish by committing or discarding it.
 */
int sd_output_open(struct sd_output *output, const char *path, struct sd_error *err);
/* Puts the file in place. It reports any write that failed, so single writes need no check. */
int sd_output_commit(struct sd_output *output, struct sd_error *err);
void sd_output_discard(struct sd_output *output);

/* Opens, writes and commits a file. */
int sd_write_file(const char *path, const void *bytes, size_t len, struct sd_error *err);

/* Removes unfinished outputs and dies of the signal. Any handler that ends the program calls it. */
void sd_die_without_drafts(int number);

#endif
