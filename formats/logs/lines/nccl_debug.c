/* What NCCL_DEBUG prints: the settings that NCCL took, how it ran each call, and its warnings. */
#include <stdio.h>

#include "formats/logs/scan.h"
#include "formats/wire/kept_settings.h"

#define INFO " NCCL INFO "
#define WARN " NCCL WARN "
#define VERSION "NCCL version "

enum {
    /* Lines of a kind belong to one event until this many seconds, or a step, pass without one. */
    QUIET_SECONDS = 60,
    LONGEST_EXAMPLE = 200,
};

/* The first that matches applies. */
static const struct kind {
    const char *marker, *text;
    bool is_error;
} kinds[] = {
    {"Got completion", "InfiniBand completion error", true},
    {"Got CQE with error", "InfiniBand completion error", true},
    {"Got non-fatal async event", "InfiniBand async event", true},
    {"async fatal event", "InfiniBand fatal event", true},
    {"communicator encountered a fatal error", "InfiniBand fatal event", true},
    {"Got async", "InfiniBand async event", true},
    {"GID table changed", "InfiniBand async event", true},
    {"Failed to initialize any NET plugin", "NCCL found no network", true},
    {"Accept failed", "harmless NCCL warning at shutdown"},
    {"Could not receive type from localRank", "harmless NCCL warning at shutdown"},
    {"Failed to execute operation Close", "harmless NCCL warning at shutdown"},
    {"lib wrapper not initialized", "harmless NCCL warning at start-up"},
    {"requires GDRCopy", "harmless NCCL warning at start-up"},
    {"", "other NCCL warning"},
};

struct state {
    struct {
        double time;
        int64_t line;
    } latest[SD_COUNT(kinds)];
};

static void take_warning(struct sd_scan *scan, struct state *state, struct sd_slice message)
{
    size_t i = 0, first = 0;
    while (i + 1 < SD_COUNT(kinds) && !sd_slice_find(message, kinds[i].marker))
        i++;
    while (!sd_same(kinds[first].text, kinds[i].text))
        first++;
    struct sd_count *count = sd_log_count(&scan->book.source->log, kinds[i].text);
    double now = scan->book.now;
    bool is_new = now ? now - state->latest[first].time >= QUIET_SECONDS
                      : state->latest[first].line < scan->step_line || !scan->step_line;
    count->events += is_new || !count->count;
    count->count++;
    count->is_error = kinds[i].is_error;
    if (!count->example)
        count->example = sd_format("%.*s", (int)SD_MIN(message.len, LONGEST_EXAMPLE), message.at);
    state->latest[first].time = now;
    state->latest[first].line = scan->line;
}

static void add_setting(struct sd_scan *scan, struct sd_slice name, struct sd_slice value)
{
    enum {
        MOST_FACTS = 1024
    };
    value = sd_slice_trim(value);
    while (value.len && value.at[value.len - 1] == '.')
        value.len--;
    char *entry = sd_format("%.*s=%.*s", (int)name.len, name.at, (int)value.len, value.at);
    if (scan->book.source->facts.len < MOST_FACTS && strlen(entry) > name.len &&
        sd_setting_is_kept(entry)) {
        entry[name.len] = '\0';
        sd_fact_add(&scan->book.source->facts, entry, entry + name.len + 1);
    }
    free(entry);
}

/* Before 2.24 NCCL printed the numbers. */
static void copy_method(char to[24], struct sd_slice word, const char *const *names)
{
    for (char digit = '0'; *names; digit++, names++)
        if (word.len == 1 && word.at[0] == digit)
            word = sd_slice_of(*names);
    snprintf(to, 24, "%.*s", (int)SD_MIN(word.len, 23), word.at);
}

/* "AllGather [Copy Engine]: 4096 Bytes -> ...", or "AllReduce: 4096 Bytes -> Algo RING proto LL" */
static void take_call(struct sd_logged_calls *logged, struct sd_slice name, struct sd_slice rest)
{
    static const char *const algorithms[] = {
        "TREE", "RING", "COLLNET_DIRECT", "COLLNET_CHAIN", "NVLS", "NVLS_TREE", "PAT", NULL};
    static const char *const protocols[] = {"LL", "LL128", "SIMPLE", NULL};
    struct sd_logged_method method = {sd_op_in(name), .calls = 1};
    sd_skip_blanks(&rest);
    bool copies = sd_take(&rest, "[Copy Engine]:") || sd_take(&rest, "[Hierarchical CE]:");
    sd_take(&rest, "[Symmetric]:");
    sd_skip_blanks(&rest);
    if (!sd_take_digits(&rest, &method.bytes) || !sd_take(&rest, " Bytes -> "))
        return;
    enum sd_path path = copies ? SD_PATH_COPY_ENGINE : SD_PATH_SM;
    logged->calls[method.op][path]++;
    sd_add(&logged->bytes[method.op][path], method.bytes);
    if (!sd_take(&rest, "Algo "))
        return;
    copy_method(method.algorithm, sd_take_word(&rest), algorithms);
    sd_take_word(&rest);
    copy_method(method.protocol, sd_take_word(&rest), protocols);
    sd_log_add_method(logged, &method);
}

static void take_info(struct sd_scan *scan, struct sd_slice message)
{
    /* NCCL 2.20 to 2.22 print "4096 Bytes -> Algo 1" without the collective's name. */
    struct sd_slice first =
        sd_is_digit(sd_peek(message)) ? sd_slice_of("") : sd_take_word(&message);
    if (sd_take(&message, " set by environment to ") ||
        (sd_slice_starts(first, "NCCL_") && sd_take(&message, " set to "))) {
        add_setting(scan, first, message);
    } else if (sd_take(&message, " environment variable NCCL_CTA_POLICY=")) {
        add_setting(scan, sd_slice_of("NCCL_CTA_POLICY"), sd_take_word(&message));
    } else if (sd_slice_find(message, " Bytes -> ")) {
        take_call(&scan->book.source->log.logged_calls, first, message);
    }
}

static void take_version(struct sd_scan *scan, struct sd_slice rest)
{
    const char *start = rest.at;
    while (sd_is_digit(sd_peek(rest)) || sd_peek(rest) == '.')
        sd_skip(&rest, 1);
    char *version = sd_slice_dup(sd_slice_between(start, rest.at));
    sd_fact_add(&scan->book.source->facts, SD_FACT_NCCL, version);
    free(version);
}

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    struct sd_slice rest = line;
    if (sd_take_through(&rest, VERSION))
        take_version(scan, rest);
    if (sd_take_through(&line, WARN))
        take_warning(scan, state, line);
    else if (sd_take_through(&line, INFO) && !scan->is_unfinished)
        take_info(scan, line);
    scan->book.source->log.has_nccl_lines = true;
    scan->has_content = true;
}

const struct sd_line_format sd_nccl_debug_lines = {
    {INFO, WARN, VERSION}, sizeof(struct state), take};
