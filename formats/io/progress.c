#include "formats/io/progress.h"

#include <pthread.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/text.h"

#define ERASE_LINE "\r\033[K"

enum {
    FIRST_AFTER_MS = 1000,
    EVERY_MS = 100,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool started, wanted, drawn;
    int open;
    long long finished;
    int64_t due_ms, idle_since_ms;
} line;

static int64_t now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void sd_progress_open(void)
{
    pthread_mutex_lock(&lock);
    if (!line.started) {
        line.started = true;
        line.wanted = isatty(STDERR_FILENO) && !sd_same(getenv("TERM"), "dumb");
        line.due_ms = FIRST_AFTER_MS;
    }
    if (line.open++ == 0)
        line.due_ms += now_ms() - line.idle_since_ms;
    pthread_mutex_unlock(&lock);
}

/* A line that wrapped could not be erased. */
static size_t fitting_bytes(const char *text)
{
    struct winsize size = {0};
    ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
    size_t len = strnlen(text, (size.ws_col ? size.ws_col : 80) - 1U);
    while (len > 0 && (text[len] & 0xc0) == 0x80)
        len--;
    return len;
}

static void draw(const char *path, int64_t done, int64_t total, const char *unit)
{
    struct sd_text text = {0};
    sd_text_puts(&text, "stepdiff: ");
    if (line.finished)
        sd_text_printf(&text, "%lld file%s read; ", line.finished, sd_plural(line.finished));
    long long scale = sd_same(unit, "MB") ? 1000000 : 1;
    if (total > 0)
        sd_text_printf(&text, "%.0f%%", 100.0 * (double)SD_MIN(done, total) / (double)total);
    else
        sd_text_printf(&text, "%lld %s", done / scale, unit);
    char *name = sd_path_name(path);
    char *printable = sd_printable(name);
    sd_text_printf(&text, " of %s", printable);
    fprintf(stderr, ERASE_LINE "%.*s", (int)fitting_bytes(text.at), text.at);
    free(printable);
    free(name);
    free(text.at);
}

void sd_progress_show(const char *path, int64_t done, int64_t total, const char *unit)
{
    pthread_mutex_lock(&lock);
    if (line.wanted && line.open && now_ms() >= line.due_ms) {
        draw(path, done, total, unit);
        line.drawn = true;
        line.due_ms = now_ms() + EVERY_MS;
    }
    pthread_mutex_unlock(&lock);
}

void sd_progress_close(void)
{
    pthread_mutex_lock(&lock);
    line.finished++;
    if (--line.open == 0) {
        if (line.drawn)
            fputs(ERASE_LINE, stderr);
        line.drawn = false;
        line.idle_since_ms = now_ms();
    }
    pthread_mutex_unlock(&lock);
}
