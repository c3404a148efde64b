/*
 * A text log is scanned once, line by line. Each format of line is one `struct sd_line_format`
 * and one row in scan.c, and is shown only the lines that hold one of its markers.
 */
#ifndef SD_LOGS_SCAN_H
#define SD_LOGS_SCAN_H

#include "formats/logs/record.h"
#include "formats/logs/stamp.h"

enum {
    SD_MOST_LINE_FORMATS = 32
};

struct sd_scan {
    struct sd_logbook book;
    int64_t line;
    bool is_unfinished;   /* the file ends within this line, so a number at its end may be cut */
    struct sd_slice rank; /* from the line's label, such as "[rank3]:" or srun's "3: " */
    struct sd_slice body; /* the line without that label */
    const char *format;   /* what the log was recognised as */
    const char
        *fallback_format; /* likewise, by lines that leave room for the job's own JSON lines */
    bool has_content;     /* something of use was found, even if no step */
    bool has_finished;    /* the job said that it reached its end */
    int64_t step_line;    /* of the latest step */

    struct sd_stamps stamps;
    double first_yearless; /* stamp */
    int64_t plain_line;    /* `line`, less the plain lines since the last that held a step */
    struct sd_text json;   /* for sd_json_object_in */
    size_t current;        /* the format that is being shown a line */
    uint64_t watching;
    void *states[SD_MOST_LINE_FORMATS];
};

struct sd_line_format {
    const char *markers[24]; /* at least SD_SHORTEST_MARKER long */
    size_t state_size;       /* zeroed before the first line that it is shown */
    void (*take)(struct sd_scan *scan, void *state, struct sd_slice line);
    /* Optional; called if it was shown any line. It frees what the state owns. */
    void (*finish)(struct sd_scan *scan, void *state);
};

/* For formats: the line reports a step, whose values follow. `format` may be NULL. */
void sd_scan_step(struct sd_scan *scan, const char *format, int64_t step);
/* For formats: takes all through `marker`, if it is there, and logs the number that follows. */
bool sd_scan_value(struct sd_scan *scan, struct sd_slice *text, const char *marker,
                   const char *name);
/* For formats: starts or stops being given every line, and not only those with a marker. */
void sd_scan_watch(struct sd_scan *scan, bool every_line);
/* For formats: takes the number after `marker`, unless the end of the file may have cut it. */
bool sd_scan_number(const struct sd_scan *scan, struct sd_slice *text, const char *marker,
                    struct sd_number *number);

void sd_scan_open(struct sd_scan *scan, struct sd_source *source,
                  const struct sd_read_options *options);
void sd_scan_line(struct sd_scan *scan, struct sd_slice line);
/* Tells each format that the log has ended. The caller still has to close the logbook. */
void sd_scan_finish(struct sd_scan *scan);

/* Whether a file's head holds steps or a benchmark in one of the formats. */
bool sd_scan_recognises(struct sd_slice head);

#endif
