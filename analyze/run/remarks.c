#include "analyze/run/remarks.h"

#include <inttypes.h>

#include "formats/base/number_list.h"
#include "formats/store/digest/receipt.h"

enum {
    MOST_FILES_PER_CODE = 3
};

struct tally {
    const char *code;
    size_t files;
    const struct sd_run_file *latest;
};

struct gathering {
    const struct sd_listing *listing;
    sd_warnings *warnings;
    SD_VEC(struct tally) tallies;
};

/* False once enough files have been named for the code. */
static bool has_room(struct gathering *gathering, const struct sd_run_file *file, const char *code)
{
    struct tally *tally = NULL;
    SD_EACH (known, &gathering->tallies)
        if (sd_same(known->code, code))
            tally = known;
    if (!tally)
        *(tally = sd_append(&gathering->tallies)) = (struct tally){code};
    tally->files += tally->latest != file;
    tally->latest = file;
    return tally->files <= MOST_FILES_PER_CODE;
}

static void remark(struct gathering *gathering, const struct sd_run_file *file, const char *code,
                   const char *message)
{
    if (!has_room(gathering, file, code))
        return;
    if (gathering->listing->is_directory)
        sd_warn(gathering->warnings, code, "%s: %s", sd_listing_name(gathering->listing, file),
                message);
    else
        sd_warn(gathering->warnings, code, "%s", message);
}

/* An unreadable file gets a warning only if it looks like a trace, and not like a checkpoint. */
static bool looks_like_a_trace(const struct sd_run_file *file, const struct sd_run_file *trace)
{
    static const char *const endings[] = {".stepdiff",  ".digest",     ".nsys-rep",
                                          ".xplane.pb", ".trace.json", ".trace.json.gz"};
    for (size_t i = 0; i < SD_COUNT(endings); i++)
        if (sd_ends_with(file->path, endings[i]))
            return true;
    if (!trace)
        return false;
    /* Compare the two paths, ignoring their digits. */
    const char *a = file->path, *b = trace->path;
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static void remark_on_file(struct gathering *gathering, const struct sd_run_file *file,
                           const struct sd_run_file *first_trace)
{
    if (!file->refusal) {
        SD_EACH (warning, &file->source.warnings)
            remark(gathering, file, warning->code, warning->message);
    } else if (file->is_trace || looks_like_a_trace(file, first_trace)) {
        char *message = sd_format("left out: %s", file->refusal);
        remark(gathering, file, SD_WARN_FILE_LEFT_OUT, message);
        free(message);
    }
}

struct sharing {
    int64_t shards;
    SD_VEC(int64_t) finished;
};

static int by_number(const void *a, const void *b)
{
    return SD_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

static void warn_of_missing_shards(struct sharing *sharing, sd_warnings *warnings)
{
    struct sd_number_list missing = {0};
    int64_t next = 0;
    sd_push(&sharing->finished, sharing->shards);
    sd_sort(&sharing->finished, by_number);
    SD_EACH (shard, &sharing->finished) {
        sd_list_numbers(&missing, next, *shard - 1);
        next = *shard + 1;
    }
    if (!missing.count)
        return;
    char *which = sd_number_list_take(&missing, "shard");
    sd_warn(warnings, SD_WARN_MISSING_RANKS,
            "only %" PRId64 " of the digest's %" PRId64 " shards have finished; it lacks %s",
            sharing->shards - missing.count, sharing->shards, which);
    free(which);
}

/* Every shard of `digest` leaves a receipt, so a shard that never ran is noticed. */
static void check_shards(const struct sd_listing *listing, sd_warnings *warnings)
{
    struct sd_names keys = {0};
    SD_VEC(struct sharing) sharings = {0};
    SD_EACH (file, &listing->files) {
        struct sd_receipt receipt;
        if (!sd_receipt_of_source(&file->source, &receipt))
            continue;
        int64_t key[] = {receipt.shard.count, receipt.run};
        uint32_t number = sd_names_add(&keys, key, sizeof key);
        if (number >= sharings.len)
            sd_push(&sharings, (struct sharing){receipt.shard.count});
        if (receipt.is_finished)
            sd_push(&sharings.at[number].finished, receipt.shard.index);
    }
    SD_EACH (sharing, &sharings) {
        warn_of_missing_shards(sharing, warnings);
        sd_vec_free(&sharing->finished);
    }
    sd_names_free(&keys);
    sd_vec_free(&sharings);
}

static const struct sd_run_file *first_trace_of(const struct sd_listing *listing)
{
    SD_EACH (file, &listing->files)
        if (file->is_trace)
            return file;
    return NULL;
}

void sd_list_left_out(const struct sd_listing *listing, sd_warnings *warnings)
{
    struct gathering gathering = {listing, warnings};
    const struct sd_run_file *first_trace = first_trace_of(listing);
    SD_EACH (file, &listing->files)
        if (file->refusal && !file->is_trace)
            remark_on_file(&gathering, file, first_trace);
    sd_vec_free(&gathering.tallies);
}

void sd_gather_remarks(const struct sd_listing *listing, sd_warnings *warnings)
{
    struct gathering gathering = {listing, warnings};
    const struct sd_run_file *first_trace = first_trace_of(listing);
    bool marks_matter = false;
    SD_EACH (file, &listing->files)
        marks_matter |= file->wants_marks;
    SD_EACH (file, &listing->files)
        if (marks_matter || !file->is_marks)
            remark_on_file(&gathering, file, first_trace);
    SD_EACH (tally, &gathering.tallies) {
        long long more = (long long)tally->files - MOST_FILES_PER_CODE;
        if (more > 0)
            sd_warn(warnings, tally->code, "%lld more file%s the same warning (%s)", more,
                    more == 1 ? " has" : "s have", tally->code);
    }
    sd_vec_free(&gathering.tallies);
    check_shards(listing, warnings);
}
