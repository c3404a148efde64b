#include "analyze/run/digest/directory.h"

#include "formats/base/files.h"

enum {
    BLOCK_BYTES = 32 * 1024
};

int sd_digest_check_directory(const char *directory, uint32_t run, struct sd_error *err)
{
    if (!sd_exists(directory))
        return 0;
    sd_strings paths = {0};
    int rc = sd_list_directory(directory, &paths, err);
    bool has_ours = false, has_others = false;
    SD_EACH (path, &paths) {
        struct sd_receipt receipt;
        if (sd_receipt_of_path(*path, &receipt))
            *(receipt.run == run ? &has_ours : &has_others) = true;
    }
    if (has_others)
        rc = sd_fail(err,
                     "%s: holds the digest of another run, or of other files of this one; "
                     "choose another directory",
                     directory);
    else if (paths.len && !has_ours)
        rc = sd_fail(err, "%s: holds other files; choose a new directory", directory);
    sd_strings_free(&paths);
    return rc;
}

int sd_digest_write_receipt(const char *directory, const struct sd_receipt *receipt,
                            const sd_warnings *warnings, struct sd_error *err)
{
    char *name = sd_receipt_name(receipt);
    struct sd_digest_file file = {sd_path_join(directory, name)};
    int rc = sd_receipt_encode(receipt, warnings, &file.bytes, err);
    if (rc == 0)
        rc = sd_digest_file_write(&file, err);
    free(file.bytes.at);
    free(file.path);
    free(name);
    return rc;
}

static FILE *open_content(const struct sd_digest_file *file, struct sd_error *err)
{
    FILE *content = file->original ? fopen(file->original, "re")
                                   : fmemopen(file->bytes.at, file->bytes.len, "r");
    if (!content)
        sd_error_set_errno(err, file->original);
    return content;
}

static bool are_equal(FILE *a, FILE *b)
{
    char left[BLOCK_BYTES], right[BLOCK_BYTES];
    size_t len;
    do {
        len = fread(left, 1, sizeof left, a);
        if (fread(right, 1, sizeof right, b) != len || memcmp(left, right, len) != 0)
            return false;
    } while (len == sizeof left);
    return true;
}

int sd_digest_file_exists(const struct sd_digest_file *file, struct sd_error *err)
{
    if (!sd_exists(file->path))
        return 0;
    FILE *present = fopen(file->path, "re");
    if (!present)
        return sd_fail_errno(err, file->path);
    FILE *content = open_content(file, err);
    int rc = content ? 1 : -1;
    if (content && !are_equal(present, content))
        rc = sd_fail(err,
                     "%s: is from another run, or from before this one ended; choose another "
                     "directory",
                     file->path);
    if (content)
        fclose(content);
    fclose(present);
    return rc;
}

static int copy(FILE *content, const struct sd_digest_file *file, struct sd_error *err)
{
    struct sd_output output;
    if (sd_output_open(&output, file->path, err) < 0)
        return -1;
    char block[BLOCK_BYTES];
    for (size_t len; (len = fread(block, 1, sizeof block, content)) > 0;)
        fwrite(block, 1, len, output.stream);
    if (!ferror(content))
        return sd_output_commit(&output, err);
    sd_error_set_errno(err, file->original);
    sd_output_discard(&output);
    return -1;
}

int sd_digest_file_write(const struct sd_digest_file *file, struct sd_error *err)
{
    char *parent = sd_path_parent(file->path);
    FILE *content = sd_make_directory(parent, err) == 0 ? open_content(file, err) : NULL;
    free(parent);
    if (!content)
        return -1;
    int rc = copy(content, file, err);
    fclose(content);
    return rc;
}
