#include "analyze/launch/script/transcript.h"

#include <stdio.h>

#include "formats/base/files.h"
#include "formats/base/text.h"

/* As job.sh spells them. */
static const char *const endings[] = {
    [SD_SCRIPT_EXITED] = "exit",     [SD_SCRIPT_TIMED_OUT] = "timeout",
    [SD_SCRIPT_UNREADY] = "unready", [SD_SCRIPT_DIED] = "died",
    [SD_SCRIPT_STOPPED] = "stopped", [SD_SCRIPT_DIED_LOADED] = "died-loaded",
    [SD_SCRIPT_UNFIT] = "unfit",
};

/* Lines are read as bytes, since the job's output must be kept as it was. */
struct reading {
    FILE *file;
    char *mark;
    char *line;
    size_t room;
    size_t output_len;   /* the start of the line, up to any mark, is the job's */
    const char *keyword; /* NULL if the line has no mark */
    const char *rest;
};

static struct reading open_reading(const char *path, const char *run_id)
{
    return (struct reading){fopen(path, "re"), sd_format("@stepdiff:%s@ ", run_id)};
}

static void close_reading(struct reading *reading)
{
    if (reading->file)
        fclose(reading->file);
    free(reading->mark);
    free(reading->line);
}

static bool read_line(struct reading *reading)
{
    ssize_t len = reading->file ? getline(&reading->line, &reading->room, reading->file) : -1;
    if (len < 0)
        return false;
    char *words = memmem(reading->line, (size_t)len, reading->mark, strlen(reading->mark));
    reading->output_len = words ? (size_t)(words - reading->line) : (size_t)len;
    reading->keyword = NULL;
    if (words) {
        words += strlen(reading->mark);
        words[strcspn(words, "\r\n")] = '\0';
        reading->keyword = strsep(&words, " ");
        reading->rest = words ? words : "";
    }
    return true;
}

static void take_marked_line(struct sd_transcript *transcript, const char *keyword,
                             const char *rest)
{
    const char *second = strchr(rest, ' ') ? strchr(rest, ' ') + 1 : "";
    if (sd_same(keyword, "start")) {
        *transcript = (struct sd_transcript){.has_started = true, .started_s = strtod(rest, NULL)};
        snprintf(transcript->host, sizeof transcript->host, "%s", second);
    } else if (sd_same(keyword, "time")) {
        transcript->ended_s = strtod(rest, NULL);
        transcript->began_s = *second ? strtod(second, NULL) : transcript->ended_s;
    }
    transcript->has_survivors |= sd_same(keyword, "survivors");
    transcript->is_whole |= sd_same(keyword, "end") && transcript->has_started;
    for (size_t i = SD_SCRIPT_EXITED; i < SD_COUNT(endings); i++) {
        if (sd_same(keyword, endings[i])) {
            transcript->ending = (enum sd_script_ending)i;
            snprintf(transcript->detail, sizeof transcript->detail, "%s", rest);
        }
    }
}

struct sd_transcript sd_transcript_read(const char *path, const char *run_id)
{
    struct sd_transcript transcript = {0};
    struct reading reading = open_reading(path, run_id);
    while (read_line(&reading))
        if (reading.keyword)
            take_marked_line(&transcript, reading.keyword, reading.rest);
    close_reading(&reading);
    return transcript;
}

struct unpacking {
    const char *directory, *log;
    struct sd_output output; /* the log at first, and then each file in turn */
    bool is_log;
    long long bytes_due;
};

static int end_file(struct unpacking *unpacking, struct sd_error *err)
{
    if (unpacking->bytes_due)
        return sd_fail(err,
                       "%s did not arrive whole; the host that runs the job needs base64 and sed",
                       unpacking->output.path);
    return unpacking->output.stream ? sd_output_commit(&unpacking->output, err) : 0;
}

static int begin_file(struct unpacking *unpacking, const char *name, struct sd_error *err)
{
    /* Hidden files are the sweep's own, and this also keeps a name from leaving the directory. */
    if (!*name || *name == '.' || strstr(name, "/."))
        return sd_fail(err, "the job sent a file named '%s', which cannot be kept", name);
    bool is_taken = !unpacking->is_log && sd_same(name, unpacking->log);
    char *path = sd_format("%s/%s%s", unpacking->directory, is_taken ? "own-" : "", name);
    char *parent = sd_path_parent(path);
    int rc =
        sd_make_directory(parent, err) < 0 ? -1 : sd_output_open(&unpacking->output, path, err);
    free(parent);
    free(path);
    return rc;
}

static void add_base64(struct unpacking *unpacking, const char *text)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned bits = 0, count = 0;
    for (const char *digit; *text && (digit = strchr(digits, *text)); text++) {
        bits = bits << 6 | (unsigned)(digit - digits);
        count += 6;
        if (count >= 8) {
            count -= 8;
            putc_unlocked((int)(bits >> count & 0xff), unpacking->output.stream);
            unpacking->bytes_due--;
        }
    }
}

static int unpack_line(struct unpacking *unpacking, const struct reading *reading,
                       struct sd_error *err)
{
    if (sd_same(reading->keyword, "start")) {
        sd_output_discard(&unpacking->output);
        unpacking->is_log = true;
        return begin_file(unpacking, unpacking->log, err);
    }
    if (!unpacking->output.stream)
        return 0;
    if (unpacking->is_log)
        fwrite(reading->line, 1, reading->output_len, unpacking->output.stream);
    if (sd_same(reading->keyword, "data"))
        add_base64(unpacking, reading->rest);
    if (sd_same(reading->keyword, "end"))
        return end_file(unpacking, err);
    if (!sd_same(reading->keyword, "file"))
        return 0;
    if (end_file(unpacking, err) < 0)
        return -1;
    char *name;
    unpacking->is_log = false;
    unpacking->bytes_due = strtoll(reading->rest, &name, 10);
    return begin_file(unpacking, name + (*name == ' '), err);
}

int sd_transcript_unpack(const char *path, const char *run_id, const char *directory,
                         const char *log, struct sd_error *err)
{
    struct unpacking unpacking = {directory, log};
    struct reading reading = open_reading(path, run_id);
    int rc = 0;
    while (rc == 0 && read_line(&reading))
        rc = unpack_line(&unpacking, &reading, err);
    /* Of a transcript that was cut, the log is kept as far as it goes. */
    if (rc == 0 && unpacking.is_log)
        rc = end_file(&unpacking, err);
    sd_output_discard(&unpacking.output);
    close_reading(&reading);
    return rc;
}
