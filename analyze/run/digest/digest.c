#include "analyze/run/digest/digest.h"

#include <zlib.h>

#include "analyze/run/digest/directory.h"
#include "analyze/run/listing.h"
#include "analyze/run/remarks.h"
#include "analyze/run/run.h"
#include "formats/base/files.h"
#include "formats/store/digest/digest.h"

struct digesting {
    const struct sd_digest_request *request;
    struct sd_listing listing;
    struct sd_receipt receipt;
    struct sd_digest_file *outputs; /* one for each file of the listing; unused without a path */
};

/* Leaves out the output directory, which may lie within the run while other shards fill it. */
static void drop_outputs(struct sd_listing *listing, const char *directory)
{
    char *root = realpath(listing->path, NULL), *target = realpath(directory, NULL);
    size_t len = root ? strlen(root) : 0;
    if (root && target && sd_starts_with(target, root) && target[len] == '/')
        sd_listing_drop_folder(listing, target + len + 1);
    free(root);
    free(target);
}

static uint32_t checksum_of_names(const struct sd_listing *listing)
{
    uLong sum = 0;
    SD_EACH (file, &listing->files) {
        const char *name = sd_listing_name(listing, file);
        sum = crc32_z(sum, (const Bytef *)name, strlen(name) + 1);
    }
    return (uint32_t)sum;
}

/* Every shard needs the marks, but only the first copies them. */
static void keep_shard(struct sd_listing *listing, struct sd_shard shard)
{
    int64_t turn = 0;
    SD_EACH (file, &listing->files)
        file->is_dropped = !file->is_marks && turn++ % shard.count != shard.index;
    sd_listing_compact(listing);
}

static int encode(void *context, size_t index, struct sd_error *err)
{
    struct digesting *digesting = context;
    const struct sd_run_file *file = &digesting->listing.files.at[index];
    if (sd_digest_encode(&file->source, &digesting->outputs[index].bytes, err) < 0)
        return sd_fail_within(err, "%s", file->path);
    return 0;
}

static int read_shard(struct digesting *digesting, sd_warnings *warnings, struct sd_error *err)
{
    struct sd_run run;
    int rc = sd_run_load_listing(&run, &digesting->listing, encode, digesting, err);
    sd_warn_all(warnings, NULL, &run.warnings);
    sd_run_free(&run);
    /* A shard may get no usable file, if there are more shards than such files. */
    if (rc == SD_FOREIGN && digesting->receipt.shard.count > 1)
        rc = 0;
    SD_EACH (file, &digesting->listing.files)
        if (rc == 0 && file->source.digested_format && !file->refusal)
            rc = sd_fail(err, "%s: is a digest already", file->path);
    return rc;
}

/* A log of no known format is copied too, since --pattern or --count may read it later. */
static bool is_worth_a_copy(const struct sd_run_file *file, struct sd_shard shard)
{
    if (file->is_marks)
        return shard.index == 0;
    static const char *const endings[] = {".log", ".out", ".err", ".txt"};
    for (size_t i = 0; i < SD_COUNT(endings); i++)
        if (sd_ends_with(file->path, endings[i]))
            return true;
    return !file->refusal;
}

static void plan_outputs(struct digesting *digesting, struct sd_digest_result *result)
{
    const struct sd_listing *listing = &digesting->listing;
    const char *directory = digesting->request->directory;
    for (size_t i = 0; i < listing->files.len; i++) {
        const struct sd_run_file *file = &listing->files.at[i];
        const char *name = sd_listing_name(listing, file);
        struct sd_digest_file *output = &digesting->outputs[i];
        if (file->is_trace && !file->source.digested_format) {
            output->path = sd_format("%s/%s" SD_DIGEST_SUFFIX, directory, name);
            result->digests++;
        } else if (is_worth_a_copy(file, digesting->receipt.shard)) {
            *output =
                (struct sd_digest_file){sd_path_join(directory, name), .original = file->path};
            result->copies++;
        }
    }
}

/* A shard that is run again finds its own files, and leaves them. */
static int skip_present_outputs(struct digesting *digesting, struct sd_error *err)
{
    for (size_t i = 0; i < digesting->listing.files.len; i++) {
        struct sd_digest_file *output = &digesting->outputs[i];
        int exists = output->path ? sd_digest_file_exists(output, err) : 0;
        if (exists < 0)
            return -1;
        if (exists) {
            free(output->path);
            output->path = NULL;
        }
    }
    return 0;
}

static int write_outputs(struct digesting *digesting, struct sd_error *err)
{
    const char *directory = digesting->request->directory;
    struct sd_receipt *receipt = &digesting->receipt;
    sd_warnings left_out = {0};
    sd_list_left_out(&digesting->listing, &left_out);
    int rc = sd_digest_write_receipt(directory, receipt, &left_out, err);
    /* Check again, since a digest of another run may have begun while this run was read. */
    if (rc == 0)
        rc = sd_digest_check_directory(directory, receipt->run, err);
    for (size_t i = 0; i < digesting->listing.files.len && rc == 0; i++)
        if (digesting->outputs[i].path)
            rc = sd_digest_file_write(&digesting->outputs[i], err);
    receipt->is_finished = true;
    if (rc == 0)
        rc = sd_digest_write_receipt(directory, receipt, &left_out, err);
    sd_warnings_free(&left_out);
    return rc;
}

static int digest_shard(struct digesting *digesting, struct sd_digest_result *result,
                        struct sd_error *err)
{
    if (read_shard(digesting, &result->warnings, err) < 0)
        return -1;
    plan_outputs(digesting, result);
    if (sd_digest_check_directory(digesting->request->directory, digesting->receipt.run, err) < 0 ||
        skip_present_outputs(digesting, err) < 0)
        return -1;
    return write_outputs(digesting, err);
}

static int digest_listing(struct digesting *digesting, struct sd_digest_result *result,
                          struct sd_error *err)
{
    const struct sd_digest_request *request = digesting->request;
    struct sd_listing *listing = &digesting->listing;
    if (listing->is_directory)
        drop_outputs(listing, request->directory);
    else if (!sd_is_regular(listing->path))
        return sd_fail(err, "%s: digest needs a whole file or a directory", listing->path);
    if (listing->files.len == 0)
        return sd_listing_refuse(listing, err);
    digesting->receipt = (struct sd_receipt){request->shard, checksum_of_names(listing)};
    if (sd_digest_check_directory(request->directory, digesting->receipt.run, err) < 0)
        return -1;
    keep_shard(listing, request->shard);
    digesting->outputs = sd_alloc(listing->files.len, sizeof *digesting->outputs);
    int rc = digest_shard(digesting, result, err);
    for (size_t i = 0; i < listing->files.len; i++) {
        free(digesting->outputs[i].path);
        free(digesting->outputs[i].bytes.at);
    }
    free(digesting->outputs);
    return rc;
}

int sd_digest_run(const struct sd_digest_request *request, struct sd_digest_result *result,
                  struct sd_error *err)
{
    *result = (struct sd_digest_result){0};
    struct digesting digesting = {request};
    struct sd_read_options reading = request->reading;
    reading.keys = SD_ALL_KEYS;
    int rc = sd_listing_open(&digesting.listing, request->run, &reading, err);
    if (rc == 0)
        rc = digest_listing(&digesting, result, err);
    sd_listing_free(&digesting.listing);
    return rc < 0 ? -1 : 0;
}
