#include "formats/io/input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/io/ahead.h"
#include "formats/io/gunzip.h"
#include "formats/io/progress.h"

enum {
    /* Traces are sometimes compressed again on their way to being shared. */
    MOST_GZIP_LAYERS = 2,
    /* One layer of gzip expands at most 1,032 times, so this limits only double compression. */
    LARGEST_EXPANSION = 2000,
    /* A smaller file is not worth a thread that reads ahead. */
    READ_AHEAD_FROM = 1024 * 1024,
};

struct sd_input {
    char *path;
    int file;
    bool is_regular;
    int64_t file_size;
    _Atomic int64_t file_done;
    struct sd_gunzip *layers[MOST_GZIP_LAYERS];
    size_t layer_count;
    struct sd_ahead *ahead;
    struct sd_bytes bytes; /* of the outermost of those */
    int64_t delivered;
    bool ended;
    char *copy_directory, *copy;
    size_t head_len, head_used;
    char head[SD_HEAD_BYTES];
};

static ssize_t read_file(void *state, char *buffer, size_t size, struct sd_error *err)
{
    struct sd_input *input = state;
    size_t done = 0;
    while (done < size) {
        ssize_t got = read(input->file, buffer + done, size - done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR)
            return sd_fail_errno(err, NULL);
        done += (size_t)SD_MAX(got, 0);
    }
    input->file_done += (int64_t)done;
    return (ssize_t)done;
}

/* Reads the start of the file, and removes each layer of gzip that it finds there. */
static int read_head(struct sd_input *input, struct sd_error *err)
{
    input->bytes = (struct sd_bytes){read_file, input};
    for (;;) {
        ssize_t got = input->bytes.read(input->bytes.state, input->head, SD_HEAD_BYTES, err);
        if (got < 0)
            return -1;
        input->head_len = (size_t)got;
        input->ended = got < SD_HEAD_BYTES;
        if (!sd_is_gzip(sd_input_head(input)))
            return 0;
        if (input->layer_count == MOST_GZIP_LAYERS)
            return sd_fail(err, "compressed with gzip more than twice over");
        struct sd_gunzip *layer = sd_gunzip_open(sd_input_head(input), input->bytes);
        input->layers[input->layer_count++] = layer;
        input->bytes = sd_gunzip_bytes(layer);
    }
}

struct sd_input *sd_input_open(const char *path, struct sd_error *err)
{
    bool is_standard = sd_same(path, "-");
    int file =
        is_standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) {
        sd_error_set_errno(err, NULL);
        return NULL;
    }
    struct sd_input *input = sd_alloc(1, sizeof *input);
    input->path = sd_strdup(path);
    input->file = file;
    struct stat status;
    if (!is_standard && fstat(file, &status) == 0 && S_ISREG(status.st_mode)) {
        input->is_regular = true;
        input->file_size = status.st_size;
        posix_fadvise(file, 0, 0, POSIX_FADV_SEQUENTIAL);
    }
    sd_progress_open();
    if (read_head(input, err) < 0) {
        sd_input_close(input);
        return NULL;
    }
    return input;
}

void sd_input_close(struct sd_input *input)
{
    if (input->ahead)
        sd_ahead_stop(input->ahead);
    for (size_t i = 0; i < input->layer_count; i++)
        sd_gunzip_close(input->layers[i]);
    if (input->copy) {
        unlink(input->copy);
        rmdir(input->copy_directory);
    }
    close(input->file);
    sd_progress_close();
    free(input->copy);
    free(input->copy_directory);
    free(input->path);
    free(input);
}

const char *sd_input_path(const struct sd_input *input)
{
    return input->path;
}

struct sd_slice sd_input_head(const struct sd_input *input)
{
    return (struct sd_slice){input->head, input->head_len};
}

/* Cores come free as other files are finished, so this is tried at every read. */
static void try_reading_ahead(struct sd_input *input)
{
    if (input->ahead || !input->layer_count || !input->is_regular ||
        input->delivered < READ_AHEAD_FROM)
        return;
    input->ahead = sd_ahead_start(input->bytes);
    if (input->ahead)
        input->bytes = sd_ahead_bytes(input->ahead);
}

ssize_t sd_input_read(struct sd_input *input, void *buffer, size_t size, struct sd_error *err)
{
    size_t from_head = SD_MIN(size, input->head_len - input->head_used);
    memcpy(buffer, input->head + input->head_used, from_head);
    input->head_used += from_head;
    if (from_head == size || input->ended)
        return (ssize_t)from_head;
    try_reading_ahead(input);
    size -= from_head;
    ssize_t got = input->bytes.read(input->bytes.state, (char *)buffer + from_head, size, err);
    if (got < 0)
        return -1;
    input->ended = (size_t)got < size;
    input->delivered += got;
    if (input->delivered / LARGEST_EXPANSION > input->file_done + SD_HEAD_BYTES)
        return sd_fail(err, "inflates to more than %d times its size", LARGEST_EXPANSION);
    sd_progress_show(input->path, input->file_done, input->file_size, "MB");
    return (ssize_t)from_head + got;
}

bool sd_input_is_cut(const struct sd_input *input)
{
    for (size_t i = 0; i < input->layer_count; i++)
        if (sd_gunzip_is_cut(input->layers[i]))
            return true;
    return false;
}

static int copy_all(struct sd_input *input, FILE *copy, int64_t limit, struct sd_error *err)
{
    char buffer[SD_HEAD_BYTES];
    for (ssize_t got; (got = sd_input_read(input, buffer, sizeof buffer, err)) != 0;) {
        if (got < 0)
            return -1;
        if (input->delivered > limit)
            return sd_fail(err, "holds more than %lld bytes", (long long)limit);
        if (fwrite(buffer, 1, (size_t)got, copy) < (size_t)got)
            return sd_fail_errno(err, input->copy);
    }
    return fflush(copy) == 0 ? 0 : sd_fail_errno(err, input->copy);
}

const char *sd_input_as_file(struct sd_input *input, int64_t limit, struct sd_error *err)
{
    if (input->is_regular && !input->layer_count)
        return input->path;
    input->copy_directory = sd_scratch_directory(err);
    if (!input->copy_directory)
        return NULL;
    input->copy = sd_path_join(input->copy_directory, "input");
    FILE *copy = fopen(input->copy, "wbe");
    if (!copy) {
        sd_error_set_errno(err, input->copy);
        return NULL;
    }
    int rc = copy_all(input, copy, limit, err);
    fclose(copy);
    return rc < 0 ? NULL : input->copy;
}
