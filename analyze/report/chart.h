/* What a chart shows, apart from how it is drawn. All its text is plain, and copied. */
#ifndef SD_REPORT_CHART_H
#define SD_REPORT_CHART_H

#include "analyze/report/document.h"

/* Styles differ in dashes, shape and hatching as well as in colour. Style 0 is grey. */
#define SD_CHART_STYLES 6

/* A chart of lines stands alone. The others are drawn in a table, a series in each row. */
enum sd_chart_kind {
    SD_CHART_LINES,
    SD_CHART_DOTS,      /* a dot for each mark, and the estimate with its interval */
    SD_CHART_BARS,      /* a box for each mark */
    SD_CHART_WATERFALL, /* likewise, and a line joins its end to the next row */
    SD_CHART_TIMELINE,  /* many boxes, each as high as its `y`, from 0 to 1; or an interval */
};

struct sd_mark {
    double x, y;
    bool hollow;  /* an outlier that was left out, or a step that was not scored */
    char *tip;    /* shown under the pointer, or NULL */
    double to_x;  /* where a box ends */
    size_t style; /* of a bar's box */
};

struct sd_plotted {
    char *label;
    enum sd_tone tone;
    size_t style;            /* of a line, or of a timeline's boxes */
    double value, low, high; /* an estimate and its interval; NAN where there is none */
    bool starts_group;       /* a rule sets its row apart from the one before */
    SD_VEC(struct sd_mark) marks;
};

struct sd_axis {
    char *title;
    const char *unit; /* of its numbers, or NULL */
    bool logarithmic;
    bool is_change; /* its numbers carry a sign, and it includes zero */
    bool is_bytes;
    bool is_whole;
    const char *below_zero, *above_zero; /* such as "faster" and "slower"; or NULL */
};

struct sd_chart {
    enum sd_chart_kind kind;
    struct sd_axis x, y;
    SD_VEC(struct sd_plotted) series;
    sd_strings legend; /* by style; an empty entry is not shown */
    char *caption;
    /* A shaded range of x, such as the warm-up. It is absent if the two are equal. */
    double band_low, band_high;
};

struct sd_chart *sd_add_line_chart(struct sd_document *document, const char *title);
/* Gives a table a chart, which needs a series for each row. */
struct sd_chart *sd_chart_rows(struct sd_grid *grid, enum sd_chart_kind kind, struct sd_axis axis);
/* Adds a series. The pointer is valid until the next is added. */
struct sd_plotted *sd_plot(struct sd_chart *chart, const char *label);
/* Adds a series of one box. */
void sd_plot_bar(struct sd_chart *chart, double from, double to, size_t style);
/* Thins a line and keeps its peaks: adds a point, or lets it replace the latest if it is higher. */
void sd_plot_highest(struct sd_plotted *line, struct sd_mark mark, bool is_new_point);
void sd_chart_free(struct sd_chart *chart);

#endif
