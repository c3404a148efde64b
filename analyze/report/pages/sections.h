/* The sections that the pages of summary, diff and verdict share. */
#ifndef SD_REPORT_PAGES_SECTIONS_H
#define SD_REPORT_PAGES_SECTIONS_H

#include "analyze/compare/verdict/verdict.h"
#include "analyze/report/chart.h"
#include "analyze/report/figure.h"

/* "exposed communication", "in use by the allocator": as sentences name them. */
const char *sd_part_title(enum sd_part part);
const char *sd_memory_title(enum sd_memory_figure figure);
/* "step time" of any duration, else the metric's own name. */
const char *sd_metric_title(const char *metric, const char *unit);
/* " on rank 3 in step 12", or as much of it as is known. */
struct sd_figure sd_peak_place(const struct sd_memory_peak *peak);
/* Adds a sentence to the block before, if the recording knows what was live. */
void sd_say_live_blocks(struct sd_document *document, const struct sd_memory_peak *peak);
void sd_say_late_rank(struct sd_document *document, const char *whose,
                      const struct sd_summary *summary);

/* A chart of step times, with the steps that were not scored shaded. */
struct sd_chart *sd_add_step_chart(struct sd_document *document, const struct sd_step_stats *steps);
void sd_plot_steps(struct sd_chart *chart, const char *label, size_t style,
                   const struct sd_step_stats *steps);

/* How a comparison calls its sides, and what it knows of the noise between runs. */
struct sd_sides {
    const char *base, *new;
    const struct sd_confidence_interval *span_interval,
        *part_intervals; /* NULL with one run a side */
    const char *interval_title;
    size_t most_rows; /* of call groups and of kernels */
};

/* Adds to the block before a sentence on how the change in step time splits. */
void sd_say_split(struct sd_document *document, const struct sd_diff *diff);
/* The split, collectives and kernels. */
void sd_show_gpu_changes(struct sd_document *document, const struct sd_diff *diff,
                         const struct sd_sides *sides);
void sd_show_memory_changes(struct sd_document *document, const struct sd_diff *diff,
                            const struct sd_sides *sides);
void sd_show_differences(struct sd_document *document, const struct sd_diff *diff,
                         const struct sd_sides *sides);

/* The parts of a verdict's page. */
void sd_say_arm(struct sd_document *document, const struct sd_verdict *verdict,
                const struct sd_arm *arm);
void sd_say_advice(struct sd_document *document, const struct sd_verdict *verdict);
void sd_say_method(struct sd_document *document, const struct sd_verdict *verdict);
void sd_chart_verdict(struct sd_document *document, const struct sd_verdict *verdict);
enum sd_tone sd_word_tone(enum sd_word word);
/* "not engaged" */
const char *sd_word_title(enum sd_word word);
/* "95% interval" */
struct sd_figure sd_interval_title(const struct sd_verdict *verdict);

#endif
