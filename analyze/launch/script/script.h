/* Writes the shell script that makes one run where stepdiff itself may not be installed. */
#ifndef SD_LAUNCH_SCRIPT_SCRIPT_H
#define SD_LAUNCH_SCRIPT_SCRIPT_H

#include "formats/base/text.h"
#include "formats/base/vec.h"

/* A script while it is being written. job.sh lists what must be defined. A zeroed one is empty. */
struct sd_script {
    struct sd_text text;
    /* If this is set, secrets stay out of the text, which expects them in its environment. */
    bool keeps_secrets_out;
    sd_strings secrets; /* NAME=VALUE */
};

/* Sets one of the script's own variables; to nothing if `value` is NULL. */
void sd_script_define(struct sd_script *script, const char *name, const char *value);
/* Defines a function that calls its argument with these words. */
void sd_script_add_command(struct sd_script *script, const char *name, const sd_strings *words);

/* Variables are changed within a function. */
void sd_script_begin_function(struct sd_script *script, const char *name);
void sd_script_end_function(struct sd_script *script);
/* A NULL value unsets the variable. */
void sd_script_set(struct sd_script *script, const char *name, const char *value);
/* Appends `suffix` to the value that the variable has there, or sets it to `alone`. */
void sd_script_extend(struct sd_script *script, const char *name, const char *suffix,
                      const char *alone);

/* Returns the whole script: these definitions, those of one attempt at the run, and job.sh. */
char *sd_script_complete(const char *definitions, const char *run_id, const char *directory);

/* Returns a word of a wrapper with each `placeholder` replaced, as a new string. */
char *sd_fill_in(const char *word, const char *placeholder, const char *value);

#endif
