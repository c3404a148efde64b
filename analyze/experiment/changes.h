/* Changes to a job's environment: VAR=VALUE, VAR+=VALUE and the contents of env files. */
#ifndef SD_EXPERIMENT_CHANGES_H
#define SD_EXPERIMENT_CHANGES_H

#include "formats/base/error.h"
#include "formats/base/text.h"
#include "formats/model/facts.h"

struct sd_change {
    char *name;
    char *value; /* NULL unsets the variable */
    bool extends;
};

/* In order of name, so that equal lists of changes read the same however they were typed. */
typedef SD_VEC(struct sd_change) sd_changes;

/* Unless it extends, a change replaces the earlier ones of its variable. */
int sd_changes_add(sd_changes *changes, const char *name, const char *value, bool extends,
                   struct sd_error *err);
/* Adds `VAR=VALUE`, `VAR+=VALUE` or `@FILE`; a relative FILE is below `base`, if that is set. */
int sd_changes_parse(sd_changes *changes, const char *word, const char *base, struct sd_error *err);
void sd_changes_add_all(sd_changes *changes, const sd_changes *others);
void sd_changes_free(sd_changes *changes);

/* These return the new value of a variable that held `before`. Either may be NULL, for unset. */
char *sd_change_apply(const struct sd_change *change, const char *before);
char *sd_changed_value(const sd_changes *changes, const char *name, const char *before);
/* Applies the changes to our own values, and appends NAME=VALUE, or NAME for an unset one. */
void sd_changes_resolve(const sd_changes *changes, sd_strings *variables);
/* Adds the settings that a run would record, given these changes to our own environment. */
void sd_changes_settings(const sd_changes *changes, sd_facts *settings);
/* Appends them as a shell's words, with secrets withheld unless `in_full`. */
void sd_changes_describe(struct sd_text *text, const sd_changes *changes, bool in_full);

bool sd_change_is_secret(const struct sd_change *change);

#endif
