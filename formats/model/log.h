/* What a step log or a benchmark's output holds. */
#ifndef SD_MODEL_LOG_H
#define SD_MODEL_LOG_H

#include "formats/base/error.h"
#include "formats/base/names.h"
#include "formats/model/collective.h"
#include "formats/model/memory.h"
#include "formats/model/series.h"
#include "formats/model/telemetry.h"

#define SD_FACT_MODEL "model"
/* The fields of a serving result that say how much work it did. Lengths are mean tokens. */
#define SD_FIELD_SENT "num_prompts"
#define SD_FIELD_COMPLETED "completed"
#define SD_FIELD_PROMPT "mean_input_tokens"
#define SD_FIELD_ANSWER "mean_output_tokens"

/* One row of a benchmark's table. */
struct sd_cell {
    char *cell;         /* "size=1048576" */
    const char *metric; /* static, or one of the log's `names` */
    const char *unit;
    enum sd_direction direction;
    double value;
    double resolution; /* the table's rounding of it; 0 if it shows none */
    bool tested;       /* false for a figure that is only shown, such as bus bandwidth */
    char *defect;      /* why the result is wrong, or NULL */
};

typedef SD_VEC(struct sd_cell) sd_cell_list;
typedef SD_VEC(struct sd_series) sd_series_list;

/* Lines of one kind. Those of --count are listed even if there are none; others only if seen. */
struct sd_count {
    char *text;
    int64_t count;
    /* Lines that came together count as one here: a link that flaps once prints dozens. */
    int64_t events;
    double per_hour; /* NAN where the log has no times */
    bool is_error;   /* a fault of the job, rather than a harmless or user-chosen line */
    bool is_asked;   /* by --count */
    char *example;   /* the message of the first such line; NULL for --count */
};

struct sd_logged_method {
    enum sd_op op;
    char algorithm[24], protocol[24];
    int64_t calls, bytes;
};

/* What NCCL's debug lines, and the framework's, say of how collectives ran. */
struct sd_logged_calls {
    int64_t calls[SD_OPS][SD_PATHS];
    int64_t bytes[SD_OPS][SD_PATHS];
    SD_VEC(struct sd_logged_method) methods;
    int64_t buffer_fallbacks;
};

/* A zeroed one is empty. */
struct sd_log {
    /* Readers put every series in the first list. A run leaves only the scored one there. */
    sd_series_list series, other_series;
    sd_cell_list cells;
    sd_cell_list fields; /* every number of a serving result, whether or not it is a cell too */
    sd_strings names;
    bool is_printout; /* of serving results, which the run may also hold as JSON */
    SD_VEC(struct sd_count) counts;
    struct sd_logged_calls logged_calls;
    int64_t peak_bytes[SD_MEMORY_FIGURES]; /* 0 if not logged */
    int64_t limit_bytes;
    struct sd_telemetry telemetry;
    double hours;          /* from its first time stamp to its last; 0 if it has none */
    bool hours_from_steps; /* it has no time stamps, so `hours` adds up its steps */
    bool has_nccl_lines;   /* NCCL's logging was on, so a lack of warnings means something */
    /* Which rank or task wrote it, if its lines or its name say so. Callers may set it. */
    char *writer;
    char *pattern_hint; /* a --pattern that may read the steps of a text of no known format */
};

/* NULL if that cell has no such field. Letter case and punctuation in the name are ignored. */
const struct sd_cell *sd_log_field(const struct sd_log *log, const char *cell, const char *name);
/* For a log without steps or cells: what was tried, and a --pattern to start from. A new string. */
char *sd_log_advice(const struct sd_log *log);
/* The count of that text, new if need be. Good until another is made. */
struct sd_count *sd_log_count(struct sd_log *log, const char *text);
/* Sets the log's length, and with it the rate of every count. */
void sd_log_set_hours(struct sd_log *log, double hours, bool from_steps);
void sd_log_add_method(struct sd_logged_calls *logged, const struct sd_logged_method *method);

/*
 * Moves another file of the same run into `log`. Fails if the two cannot be one run, as when both
 * hold the same steps or cells with other values and are not from different writers.
 */
int sd_log_merge(struct sd_log *log, struct sd_log *other, struct sd_error *err);
/* Numbers a cell by its name and metric, in the order first seen. */
uint32_t sd_number_cell(struct sd_names *keys, const struct sd_cell *cell);
void sd_cells_free(sd_cell_list *cells);
void sd_log_drop_series(struct sd_log *log);
void sd_log_free(struct sd_log *log);

#endif
