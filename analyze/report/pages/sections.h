/* Phrases, fields and charts that several sections and reports share. */
#ifndef SD_REPORT_PAGES_SECTIONS_H
#define SD_REPORT_PAGES_SECTIONS_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/report/chart.h"
#include "analyze/report/figure.h"
#include "analyze/report/json.h"
#include "analyze/report/pages/speed.h"

/* These give names as reports print them: "exposed communication", "data loader". */
const char *sd_part_title(enum sd_part part);
const char *sd_cause_title(enum sd_cause cause);
const char *sd_memory_title(enum sd_memory_figure figure);
bool sd_is_step_time(const char *metric, const char *unit);
/* "step time" for any spelling of that, else the metric's own name. */
const char *sd_metric_title(const char *metric, const char *unit);
/* "per rank and step", or "per rank". */
const char *sd_basis_of(const struct sd_summary *summary);
/* " on rank 3 in step 12", or as much of it as is known. */
struct sd_figure sd_peak_place(const struct sd_memory_peak *peak);
/* These add a sentence to the latest block, if there is something to say. */
void sd_say_live_blocks(struct sd_document *document, const struct sd_memory_peak *peak);
void sd_say_if_inferred(struct sd_document *document, bool steps_are_inferred);
void sd_say_main_idle_cause(struct sd_document *document, const struct sd_summary *summary);
void sd_say_late_rank(struct sd_document *document, const char *whose,
                      const struct sd_summary *summary);

/* Each part of GPU time has the same style in every chart. */
size_t sd_part_style(enum sd_part part);
void sd_add_part_legend(struct sd_chart *chart);
/* Returns a rank's time in one part, per step if it has steps. */
double sd_rank_step_ns(const struct sd_rank_totals *rank, enum sd_part part);
/* Adds a bar of those four times. */
void sd_plot_rank(struct sd_chart *chart, const struct sd_rank_totals *rank);

enum {
    SD_MOST_DRAWN_RUNS = 6
};

/* How a comparison calls its sides, and what it knows of the noise between runs. */
struct sd_sides {
    const char *base, *new;
    const struct sd_confidence_interval *span_interval,
        *part_intervals; /* NULL with one run a side */
    const char *interval_title;
    size_t most_rows;                                     /* of call groups and of each breakdown */
    bool are_single_runs;                                 /* rather than the arms of a verdict */
    const struct sd_confidence_interval *cause_intervals; /* by enum sd_cause, or NULL */
    bool is_of_verdict; /* which has its own tables of memory and of what differs */
    bool omits_charts;
    /* The runs of each side to draw, the most typical first. If none, the diff's own are drawn. */
    const struct sd_summary *drawn[2][SD_MOST_DRAWN_RUNS];
};

/* Returns the most typical run of side 0 or 1 that has a trace, or else the diff's own. */
const struct sd_summary *sd_typical_run(const struct sd_diff *diff, const struct sd_sides *sides,
                                        size_t side);
/* Adds to the latest block a sentence on how the change in step time splits. */
void sd_say_split(struct sd_document *document, const struct sd_diff *diff,
                  const struct sd_confidence_interval *part_intervals);
/* Likewise on the largest cause of a change in idle time, if one stands out from the noise. */
void sd_say_idle_cause(struct sd_document *document, const struct sd_diff *diff,
                       const struct sd_sides *sides);
/* Likewise on another process or another clock, either of which puts all other causes in doubt. */
void sd_say_machine_causes(struct sd_document *document, const struct sd_diff *diff);
/* Likewise on the row of --by and the kernel that changed most, if they explain much of it. */
void sd_say_largest_work(struct sd_document *document, const struct sd_diff *diff);
/* Adds a table with a column for each side, between two lists of titles. */
struct sd_grid *sd_add_sides_grid(struct sd_document *document, const char *before,
                                  const struct sd_sides *sides, const char *after);
/* These put one figure where the sides read alike, else both. */
void sd_put_both(struct sd_grid *grid, const char *base, const char *new);
void sd_put_counts(struct sd_grid *grid, struct sd_pair counts);
/* Puts the name of a setting or version, and its two values. */
void sd_put_difference(struct sd_grid *grid, const struct sd_difference *difference);
/* Adds base_NAME and new_NAME; as integers where the name ends in _ns. */
void sd_json_add_pair(cJSON *json, const char *name, struct sd_pair pair);
void sd_direction_json(cJSON *json, enum sd_direction direction);

#endif
