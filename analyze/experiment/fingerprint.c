#include "analyze/experiment/fingerprint.h"

#include <zlib.h>

#include "analyze/experiment/commits.h"
#include "formats/io/shell.h"
#include "formats/wire/kept_settings.h"

uint32_t sd_checksum(const char *text)
{
    return (uint32_t)crc32(0, (const Bytef *)text, (uInt)strlen(text));
}

struct sd_fingerprint sd_fingerprint_of(const sd_changes *changes, const sd_strings *words)
{
    struct sd_text shown = {0}, whole = {0};
    sd_changes_describe(&shown, changes, false);
    for (size_t i = 0; i < words->len; i++) {
        sd_text_puts(&shown, shown.len ? " " : "");
        if (sd_argument_is_secret(i ? words->at[i - 1] : NULL, words->at[i]))
            sd_text_puts(&shown, SD_WITHHELD);
        else
            sd_quote_word(&shown, words->at[i]);
    }
    sd_changes_describe(&whole, changes, true);
    sd_quote_words(&whole, words);
    struct sd_fingerprint fingerprint = {sd_text_take(&shown),
                                         sd_checksum(whole.at ? whole.at : "") & 0xffff};
    free(whole.at);
    return fingerprint;
}

static void add_option(sd_strings *words, const char *name, const sd_strings *value)
{
    if (value->len)
        sd_push(words, sd_strdup(name));
    sd_copy_words(words, value);
}

static void add_commit(sd_strings *words, const struct sd_planned_arm *arm)
{
    if (arm->commit)
        sd_push(words, sd_format("--commit=%.*s", SD_SHORT_HASH, arm->commit));
}

struct sd_fingerprint sd_fingerprint_of_arm(const struct sd_planned_arm *arm)
{
    sd_strings words = {0};
    sd_copy_words(&words, &arm->arguments);
    add_commit(&words, arm);
    struct sd_fingerprint fingerprint = sd_fingerprint_of(&arm->changes, &words);
    sd_strings_free(&words);
    return fingerprint;
}

/* The launcher may change between waves. The --via wrapper may not, since it can name a container
 * image. */
struct sd_fingerprint sd_fingerprint_of_job(const struct sd_plan *plan, const sd_changes *changes)
{
    sd_strings words = {0};
    sd_copy_words(&words, &plan->command);
    add_option(&words, "--serve", &plan->server);
    add_option(&words, "--via", &plan->via);
    add_option(&words, "--build", &plan->build);
    add_commit(&words, &plan->arms.at[0]);
    struct sd_fingerprint fingerprint = sd_fingerprint_of(changes, &words);
    sd_strings_free(&words);
    return fingerprint;
}
