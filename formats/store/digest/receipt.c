#include "formats/store/digest/receipt.h"

#include <ctype.h>
#include <inttypes.h>

#include "formats/store/digest/digest.h"

#define NAME_FACT "receipt"
#define FINISHED_FACT "finished"

/* Takes a number below 2^32 and the text that must follow it. */
static bool take_number(const char **text, const char *follower, int64_t *number)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *number = strtoll(*text, &end, 10);
    if (*number > UINT32_MAX || !sd_starts_with(end, follower))
        return false;
    *text = end + strlen(follower);
    return true;
}

bool sd_parse_shard(const char *text, struct sd_shard *shard)
{
    return take_number(&text, "/", &shard->index) && take_number(&text, "", &shard->count) &&
           !*text && shard->index < shard->count;
}

char *sd_receipt_name(const struct sd_receipt *receipt)
{
    return sd_format("shard-%" PRId64 "-of-%" PRId64 "-%" PRIu32 SD_DIGEST_SUFFIX,
                     receipt->shard.index, receipt->shard.count, receipt->run);
}

bool sd_receipt_of_path(const char *path, struct sd_receipt *receipt)
{
    const char *text = basename(path);
    if (!sd_starts_with(text, "shard-"))
        return false;
    text += strlen("shard-");
    struct sd_shard shard;
    int64_t run;
    if (!take_number(&text, "-of-", &shard.index) || !take_number(&text, "-", &shard.count) ||
        !take_number(&text, SD_DIGEST_SUFFIX, &run) || *text || shard.index >= shard.count)
        return false;
    *receipt = (struct sd_receipt){shard, (uint32_t)run};
    return true;
}

int sd_receipt_encode(const struct sd_receipt *receipt, const sd_warnings *warnings,
                      struct sd_text *bytes, struct sd_error *err)
{
    struct sd_source source = {.format = ""};
    char *name = sd_receipt_name(receipt);
    sd_fact_add(&source.facts, NAME_FACT, name);
    sd_fact_add(&source.facts, FINISHED_FACT, receipt->is_finished ? "yes" : NULL);
    sd_warn_all(&source.warnings, NULL, warnings);
    int rc = sd_digest_encode(&source, bytes, err);
    sd_source_free(&source);
    free(name);
    return rc;
}

bool sd_receipt_of_source(const struct sd_source *source, struct sd_receipt *receipt)
{
    const char *name =
        sd_same(source->digested_format, "") ? sd_fact(&source->facts, NAME_FACT) : NULL;
    if (!name || !sd_receipt_of_path(name, receipt))
        return false;
    receipt->is_finished = sd_fact(&source->facts, FINISHED_FACT) != NULL;
    return true;
}
