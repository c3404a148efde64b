/*
 * What a run may say about the job's environment and command line.
 *
 * Recordings get passed around, so only variables that bear on performance are kept, and nothing
 * that looks like a credential. The collector and `stepdiff record` share this code; it needs only
 * libc and does not allocate.
 */
#ifndef SD_WIRE_KEPT_SETTINGS_H
#define SD_WIRE_KEPT_SETTINGS_H

#include <stdbool.h>

/* What stands in a command line in place of an argument that was withheld. */
#define SD_WITHHELD "[withheld]"

/* Whether an entry of the environment, "NAME=VALUE", is on the list and holds no secret. */
bool sd_setting_is_kept(const char *entry);

/*
 * Whether a command's argument must be withheld: `--api-key=...`, `HF_TOKEN=...`, a URL with a
 * password, a well-known kind of token, or the value that follows a name such as `--password`.
 * `previous` is the argument before it, or NULL.
 */
bool sd_argument_is_secret(const char *previous, const char *argument);

#endif
