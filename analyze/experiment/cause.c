#include "analyze/experiment/cause.h"

#include <unistd.h>

#include "formats/base/files.h"
#include "formats/base/process.h"
#include "formats/io/text/lines.h"
#include "formats/model/server_log.h"
#include "formats/native/choices.h"
#include "formats/reader.h"
#include "formats/wire/kept_settings.h"

enum {
    LAST_LINES = 3,
    LONGEST_QUOTE = 160,
    /* A shorter value, as in USE_TOKEN=1, would be found in any line. */
    SHORTEST_SECRET = 4,
};

/* Returns whether `line` repeats the value of an argument or a variable that is withheld. */
static bool repeats_secret(const char *line, char *const *words, bool are_arguments)
{
    for (size_t i = 0; words[i]; i++) {
        const char *value = strchr(words[i], '=') ? strchr(words[i], '=') + 1 : words[i];
        if (strlen(value) >= SHORTEST_SECRET && strstr(line, value) &&
            sd_argument_is_secret(i && are_arguments ? words[i - 1] : NULL, words[i]))
            return true;
    }
    return false;
}

static bool names_error(const char *line)
{
    static const char *const marks[] = {"error:",        "exception:", "fatal",
                                        "out of memory", "cannot run", ": not found"};
    for (size_t i = 0; i < SD_COUNT(marks); i++)
        if (strcasestr(line, marks[i]))
            return true;
    return false;
}

/*
 * Returns line `number`, or the error that ends the traceback which starts there. With a number of
 * 0, returns the log's last line if that names an error. NULL if there is no such line.
 */
static char *find_line(const char *path, int64_t number)
{
    struct sd_error err;
    struct sd_input *input = sd_input_open(path, &err);
    if (!input)
        return NULL;
    struct sd_lines *lines = sd_lines_open(input);
    char *found = NULL;
    for (struct sd_slice line; !(found && number) && sd_lines_next(lines, &line, &err) > 0;) {
        line = sd_slice_trim(line);
        if (sd_lines_number(lines) < number || !line.len)
            continue;
        free(found);
        found = sd_slice_dup(line);
        if (!names_error(found) &&
            (sd_lines_number(lines) != number || strstr(found, "Traceback"))) {
            free(found);
            found = NULL;
        }
    }
    sd_lines_close(lines);
    sd_input_close(input);
    return found;
}

/* Returns whether it did. */
static bool add_quote(struct sd_text *failure, const char *before, const char *line,
                      char *const *command)
{
    if (sd_argument_is_secret(NULL, line) || repeats_secret(line, command, true) ||
        repeats_secret(line, environ, false))
        return false;
    size_t len = strnlen(line, LONGEST_QUOTE);
    while (len && (line[len] & 0xc0) == 0x80)
        len--;
    sd_text_printf(failure, "%s\"%.*s%s\"", before, (int)len, line, line[len] ? "..." : "");
    return true;
}

static void add_cause_in(struct sd_text *failure, const char *log, char *const *command)
{
    struct sd_source source = {0};
    struct sd_error may_be_no_log;
    sd_read_path(log, &(struct sd_read_options){0}, &source, &may_be_no_log);
    const char *cause = sd_fact(&source.facts, SD_FACT_FAILURE);
    const char *place = cause ? strstr(cause, "(line ") : NULL;
    if (cause)
        sd_text_printf(failure, "; %s", cause);
    char *line =
        command ? find_line(log, place ? strtoll(place + strlen("(line "), NULL, 10) : 0) : NULL;
    if (line)
        add_quote(failure, ": ", line, command);
    free(line);
    sd_source_free(&source);
}

/* Where arms took turns, names the one in whose turn the first rank stopped. */
static void add_last_turn(struct sd_text *failure, const sd_strings *paths)
{
    struct sd_process_choices *choices = sd_alloc(1, sizeof *choices);
    uint32_t earliest = UINT32_MAX;
    char *arm = NULL;
    bool has_arms = true;
    SD_EACH (path, paths) {
        struct sd_error may_be_damaged;
        if (!has_arms || !sd_ends_with(*path, ".stepdiff"))
            continue;
        has_arms = sd_choices_read(*path, choices, &may_be_damaged) < 0 || choices->has_rotation;
        SD_EACH (rank, &choices->ranks) {
            uint32_t turn = sd_last(&rank->steps)->turn + 1;
            if (choices->has_last_step && turn < earliest) {
                earliest = turn;
                free(arm);
                arm = sd_strdup(
                    choices->rotation.arms[sd_slot_of(&choices->rotation, turn).arm].name);
            }
        }
        sd_choices_free(choices);
    }
    if (arm)
        sd_text_printf(failure, " after %lu step%s, when it was the turn of %s",
                       (unsigned long)earliest, sd_plural(earliest), arm);
    free(arm);
    free(choices);
}

void sd_add_cause(struct sd_text *failure, const char *directory, char *const *command)
{
    sd_strings paths = {0};
    struct sd_error may_be_gone;
    sd_list_directory(directory, &paths, &may_be_gone);
    add_last_turn(failure, &paths);
    size_t before = failure->len;
    SD_EACH (path, &paths)
        if (failure->len == before && sd_starts_with(strrchr(*path, '/'), "/output"))
            add_cause_in(failure, *path, command);
    sd_strings_free(&paths);
}

void sd_add_last_lines(struct sd_text *failure, const char *path, const sd_strings *words)
{
    struct sd_error may_be_missing;
    struct sd_input *input = sd_input_open(path, &may_be_missing);
    if (!input)
        return;
    struct sd_lines *lines = sd_lines_open(input);
    char *last[LAST_LINES] = {0};
    size_t count = 0;
    for (struct sd_slice line; sd_lines_next(lines, &line, &may_be_missing) > 0;) {
        line = sd_slice_trim(line);
        if (!line.len || sd_slice_is(line, SD_SERVER_LOG_HEADING))
            continue;
        free(last[count % LAST_LINES]);
        last[count++ % LAST_LINES] = sd_slice_dup(line);
    }
    sd_strings command = sd_terminated_words(words);
    const char *before = "; its last lines: ";
    for (size_t i = 0; i < LAST_LINES; i++) {
        char *line = last[(count + i) % LAST_LINES];
        if (line && add_quote(failure, before, line, command.at))
            before = ", ";
        free(line);
    }
    sd_strings_free(&command);
    sd_lines_close(lines);
    sd_input_close(input);
}
