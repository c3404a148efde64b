#include "analyze/launch/record/step_watch.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/logs/step_number.h"
#include "formats/store/manifest/marks.h"
#include "formats/wire/events.h"

enum {
    /* Ranks that share a stream may lag by so many steps. A longer way back is a restart. */
    MOST_LAG = 2
};

struct sd_step_watch {
    char *marks_path;
    char *progress_path; /* or NULL */
    struct sd_text pending;
    int fd;      /* -1 until the first step: most tasks log none */
    bool failed; /* then nothing more is written, so that no line follows half a line */
    int64_t latest;
};

struct sd_step_watch *sd_step_watch_open(const struct sd_place *place, const char *host,
                                         bool tells_collector)
{
    struct sd_step_watch *watch = sd_alloc(1, sizeof *watch);
    watch->marks_path = sd_place_file(place, "steps", "marks");
    watch->progress_path =
        tells_collector ? sd_path_join(place->directory, SD_LOGGED_STEP_FILE) : NULL;
    /* NFS remembers that a file is absent, so it must exist before the collector first looks. */
    if (tells_collector)
        close(open(watch->progress_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
    watch->fd = -1;
    watch->latest = -1;
    sd_marks_add_heading(&watch->pending, host);
    return watch;
}

static void store_mark(struct sd_step_watch *watch, int64_t step, int64_t arrived)
{
    if (watch->fd < 0)
        watch->fd = open(watch->marks_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    sd_marks_add_line(&watch->pending, step, arrived);
    struct sd_slice bytes = {watch->pending.at, watch->pending.len};
    watch->failed = watch->fd < 0 || sd_write_fully(watch->fd, bytes) < 0;
    watch->pending.len = 0;
}

/* Writes at a fixed width, so that no reader sees half a number, and closes so that NFS shows it.
 */
static void tell_collector(const char *path, int64_t step)
{
    char text[32];
    snprintf(text, sizeof text, "%20lld\n", (long long)step);
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return;
    sd_write_fully(fd, sd_slice_of(text));
    close(fd);
}

void sd_step_watch_line(void *context, struct sd_slice line, int64_t arrived)
{
    struct sd_step_watch *watch = context;
    int64_t step;
    if (!sd_step_number_of(line, &step) || step < 0 ||
        (step <= watch->latest && step >= watch->latest - MOST_LAG))
        return;
    watch->latest = step;
    if (watch->progress_path)
        tell_collector(watch->progress_path, step);
    if (!watch->failed)
        store_mark(watch, step, arrived);
}

void sd_step_watch_close(struct sd_step_watch *watch)
{
    if (!watch)
        return;
    if (watch->fd >= 0)
        close(watch->fd);
    free(watch->pending.at);
    free(watch->progress_path);
    free(watch->marks_path);
    free(watch);
}
