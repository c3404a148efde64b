/* Files of VAR=VALUE lines, as people write them for a shell, Docker or NCCL_CONF_FILE. */
#ifndef SD_LAUNCH_SETTINGS_ENV_FILE_H
#define SD_LAUNCH_SETTINGS_ENV_FILE_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/base/error.h"

struct sd_assignment {
    char *name;
    char *value; /* without its quotes; may be empty; NULL for `unset NAME` */
    char *file;  /* NULL for the environment */
    int64_t line;
    /* The value holds $NAME or a command that only a shell could expand. It is left as typed. */
    bool needs_shell;
    bool has_blanks; /* around its =, which a shell would not take for an assignment */
};

typedef SD_VEC(struct sd_assignment) sd_assignments;

/*
 * Appends the file's assignments in order, so a later one of a name overrides an earlier one.
 * Nothing is expanded or run. Any other line is an error, which names the file and the line but
 * never quotes a value.
 */
int sd_env_file_read(const char *path, sd_assignments *assignments, struct sd_error *err);
/*
 * Appends what NCCL would find here: /etc/nccl.conf, the user's own file and the environment.
 * Of these too, a later one overrides an earlier one.
 */
void sd_nccl_surroundings_read(sd_assignments *assignments);
/* The value that a name ends up with, or NULL. */
const char *sd_assigned(const sd_assignments *assignments, const char *name);
void sd_assignments_free(sd_assignments *assignments);

#endif
