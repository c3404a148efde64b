/*
 * Is each arm better than the control? The result holds all that a report shows. A real that is
 * not known is NAN, an integer SD_UNKNOWN, and a pointer NULL.
 */
#ifndef SD_COMPARE_VERDICT_VERDICT_H
#define SD_COMPARE_VERDICT_VERDICT_H

#include "analyze/compare/diff/diff.h"
#include "analyze/compare/verdict/experiment.h"

/* The first that applies. */
enum sd_word {
    SD_WORD_FAILED,
    SD_WORD_INVALID,
    SD_WORD_NOT_ENGAGED,
    SD_WORD_BETTER,
    SD_WORD_WORSE,
    SD_WORD_SAME,
    SD_WORD_INCONCLUSIVE,
    SD_WORDS
};

/* "not_engaged": as options and JSON spell it. */
const char *sd_word_name(enum sd_word word);

struct sd_confidence_interval {
    double low, high;
};

struct sd_judged_run {
    size_t arm;  /* in `sd_verdict.arms` */
    char *label; /* its path, or "ARM run 3" for a row of scores */
    char *wave, *node;
    int64_t order;              /* from 1; 0 if unknown */
    char *failure;              /* why it gave no score; NULL if it is usable */
    struct sd_summary *summary; /* NULL for a row of scores, and where nothing could be read */
    int64_t peak_bytes;
    size_t entry;       /* in the experiment */
    size_t wave_number; /* from 0, in the order of first entries */
    bool cached;        /* the summary belongs to the criteria's cache */
};

/* One run's score in one comparison. */
struct sd_dot {
    size_t run; /* in `sd_verdict.runs` */
    double score;
    /* On the axis of the interval: an arm's against its own wave's controls, if it has some. */
    double change_pct;
    bool set_aside; /* it stalled, and the estimate does without it */
};

typedef SD_VEC(struct sd_dot) sd_dots;

/* A figure that is shown and never tested: MFU, tokens a second, bus bandwidth. */
struct sd_shown {
    const char *metric, *unit;
    double value, control_value;
};

typedef SD_VEC(struct sd_shown) sd_shown_figures;

/* One arm against the control, in one cell and metric: an entry of the JSON's `arms`. */
struct sd_comparison {
    size_t arm;       /* in `sd_verdict.arms` */
    const char *name; /* the arm's */
    const char *cell; /* NULL for steps */
    const char *metric, *unit;
    bool higher_is_better;
    int64_t runs, control_runs; /* usable ones, with any that were set aside */
    double score, control_score;
    double spread_pct, control_spread_pct; /* (max - min) / median; NAN of one run */
    enum sd_word word;
    double change_pct;
    struct sd_confidence_interval interval_pct; /* at 1 - alpha over the whole report */
    double p_value;                             /* adjusted likewise */
    double detectable_pct; /* the smallest change that such runs find 4 times in 5 */
    int64_t runs_needed;   /* per arm, in all; only when inconclusive */
    bool has_beats_spread, beats_spread;
    bool within_waves;       /* compared wave by wave */
    double order_effect_pct; /* of running one place later in a wave, where that was fitted */
    sd_dots dots, control_dots;
    struct sd_confidence_interval
        control_band_pct;   /* the lowest and highest control dot not set aside */
    sd_shown_figures shown; /* of this cell */
};

/* How often a kind of line occurs in the logs of an arm and of the control. */
struct sd_rate {
    const char *text;
    bool is_error; /* only errors are judged; the word of others is inconclusive */
    int64_t count, control_count;
    bool per_hour;                     /* else per run, since some log has no times */
    double exposure, control_exposure; /* hours, or runs */
    double rate, control_rate;
    enum sd_word word; /* better, worse or inconclusive; same where neither side has any */
    double p_value;
    double missed_rate; /* where neither side has any: the largest rate that could have hidden */
};

struct sd_arm {
    char *name;
    int64_t runs, failed_runs; /* usable ones, and the others */
    /*
     * Over all its comparisons and error rates, and meaningless for the control: worse if any is,
     * else better if any is, same if all are. A sequential sweep runs it on while inconclusive.
     */
    enum sd_word word;
    int64_t words[SD_WORDS]; /* how many of its comparisons have each */
    /* Of its one comparison; over cells, the geometric mean of the gains, positive when better. */
    double change_pct, mean_gain_pct;
    char *reason; /* a clause: why it failed or is invalid, or what keeps it inconclusive */
    size_t first_comparison, comparison_count; /* in `sd_verdict.comparisons` */
    int64_t peak_bytes, peak_change_bytes;     /* its highest run's, and that less the control's */
    sd_shown_figures shown;                    /* of its steps */
    SD_VEC(struct sd_rate) rates;
    /* Engagement, comparability and the split. NULL for the control, and without summaries. */
    struct sd_diff *diff;
    /* Around the diff's `delta_ns`, at 1 - alpha each. NAN unless there are runs to tell. */
    struct sd_confidence_interval span_interval_ns, part_intervals_ns[SD_PARTS];
    SD_VEC(size_t) members; /* its usable runs, in `sd_verdict.runs` */
};

struct sd_verdict {
    double alpha, margin_pct;
    enum sd_rule rule;
    bool sequential;
    int64_t tests; /* that share alpha */
    int64_t waves; /* 0 if the runs have none */

    SD_VEC(struct sd_arm) arms; /* the control first, then the others as they were given */
    SD_VEC(struct sd_judged_run) runs;
    SD_VEC(struct sd_comparison) comparisons; /* by arm, then by cell */

    bool has_cells;
    double control_score, control_spread_pct; /* NAN where there are cells */
    /* The scored steps: the least first and the greatest last of any run, or SD_UNKNOWN. */
    int64_t first_step, last_step;
    bool scored_by_mean;
    /* Which peak every `peak_bytes` is; SD_MEMORY_FIGURES if a table gave them, or none did. */
    enum sd_memory_figure memory_figure;
    char *metric; /* of the steps, or of a table's scores */
    sd_warnings warnings;
};

/*
 * Reads the runs, in parallel, and judges them. It fails on input that cannot be read or has no
 * usable control run; a run that crashed is a result. The verdict borrows nothing from the
 * arguments but a cache. Free it whatever the result.
 */
int sd_judge(const struct sd_experiment *experiment, const struct sd_criteria *criteria,
             struct sd_verdict *verdict, struct sd_error *err);
void sd_verdict_free(struct sd_verdict *verdict);

/* Parses `WORD[,WORD]` into a set with bit 1 << word for each, as --fail-on takes it. */
int sd_parse_words(const char *text, unsigned *words, struct sd_error *err);
/* Whether any arm, comparison or error rate has one of them. */
bool sd_verdict_has_word(const struct sd_verdict *verdict, unsigned words);

#endif
