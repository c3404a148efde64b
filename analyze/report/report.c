#include "analyze/report/report.h"

#include <unistd.h>

#include "analyze/report/brief.h"
#include "analyze/report/results.h"
#include "formats/base/files.h"

static void as_text(const struct sd_report *report, struct sd_text *out)
{
    sd_render_text(report->document, false, out);
}

static void as_coloured_text(const struct sd_report *report, struct sd_text *out)
{
    sd_render_text(report->document, true, out);
}

static void as_json(const struct sd_report *report, struct sd_text *out)
{
    sd_render_json(report->json, out);
}

static void as_markdown(const struct sd_report *report, struct sd_text *out)
{
    sd_render_markdown(report->document, out);
}

static void as_html(const struct sd_report *report, struct sd_text *out)
{
    sd_render_html(report->document, out);
}

static void as_csv(const struct sd_report *report, struct sd_text *out)
{
    sd_render_csv(report->json, report->rows, out);
}

typedef void renderer(const struct sd_report *report, struct sd_text *out);

/* Each name is both a value of --format and an extension. */
static const struct {
    const char *name;
    renderer *render;
} FORMATS[] = {
    {"text", as_text}, {"json", as_json}, {"md", as_markdown},       {"html", as_html},
    {"csv", as_csv},   {"txt", as_text},  {"markdown", as_markdown}, {"htm", as_html},
};

static const char *format_name(const struct sd_destination *to)
{
    const char *dot = to->path ? strrchr(to->path, '.') : NULL;
    return to->format ? to->format : dot && !strchr(dot, '/') ? dot + 1 : "text";
}

static renderer *find_renderer(const struct sd_destination *to, struct sd_error *err)
{
    struct sd_suggestion suggestion = {.typed = format_name(to)};
    for (size_t i = 0; i < SD_COUNT(FORMATS); i++) {
        if (strcasecmp(suggestion.typed, FORMATS[i].name) == 0)
            return FORMATS[i].render;
        sd_suggest(&suggestion, FORMATS[i].name);
    }
    if (!to->format)
        sd_error_set(err,
                     "%s: no format has this extension; use .txt, .json, .md, .html or .csv, or "
                     "give --format",
                     to->path);
    else if (suggestion.best)
        sd_error_set(err, "--format: unknown format '%s'; did you mean %s?", to->format,
                     suggestion.best);
    else
        sd_error_set(err, "--format: '%s' is not text, json, md, html or csv", to->format);
    return NULL;
}

int sd_destination_check(const struct sd_destination *to, struct sd_error *err)
{
    renderer *render = find_renderer(to, err);
    if (render && to->brief && render != as_text && render != as_markdown)
        return sd_fail(err, "--brief gives text or Markdown, and the format here is %s",
                       format_name(to));
    return render ? 0 : -1;
}

static bool is_standard_output(const struct sd_destination *to)
{
    return !to->path || sd_same(to->path, "-");
}

bool sd_destination_shows_warnings(const struct sd_destination *to)
{
    return to->brief && is_standard_output(to);
}

static bool takes_colour(const struct sd_destination *to)
{
    const char *no_colour = getenv("NO_COLOR");
    return is_standard_output(to) && isatty(STDOUT_FILENO) && !(no_colour && *no_colour) &&
           !sd_same(getenv("TERM"), "dumb");
}

int sd_report_write(struct sd_report *report, const struct sd_destination *to, struct sd_error *err)
{
    struct sd_text out = {0};
    renderer *render = find_renderer(to, err);
    if (to->brief)
        sd_make_brief(report->document, render == as_markdown);
    if (render)
        (render == as_text && takes_colour(to) ? as_coloured_text : render)(report, &out);
    int rc = render ? sd_write_file(to->path, out.at, out.len, err) : -1;
    free(out.at);
    cJSON_Delete(report->json);
    sd_document_free(report->document);
    return rc;
}

/* Starts a report, with JSON only if the destination's format is made from that. */
static struct sd_report report_of(const char *command, struct sd_document *document,
                                  const struct sd_destination *to)
{
    struct sd_error ignored;
    renderer *render = find_renderer(to, &ignored);
    bool is_data = render == as_json || render == as_csv;
    return (struct sd_report){is_data ? sd_json_report(command, document->warnings) : NULL,
                              document};
}

int sd_report_summary(const struct sd_summary *summary, const struct sd_destination *to,
                      struct sd_error *err)
{
    struct sd_document document = {.warnings = &summary->warnings};
    struct sd_report report = report_of("summary", &document, to);
    if (report.json)
        sd_summary_json(report.json, summary);
    else
        sd_summary_document(&document, summary);
    return sd_report_write(&report, to, err);
}

int sd_report_diff(const struct sd_diff *diff, const struct sd_destination *to,
                   struct sd_error *err)
{
    struct sd_document document = {.warnings = &diff->warnings};
    struct sd_report report = report_of("diff", &document, to);
    if (report.json)
        sd_diff_json(report.json, diff);
    else
        sd_diff_document(&document, diff);
    return sd_report_write(&report, to, err);
}

int sd_report_verdict(const struct sd_verdict *verdict, const struct sd_destination *to,
                      struct sd_error *err)
{
    struct sd_document document = {.warnings = &verdict->warnings};
    struct sd_report report = report_of("verdict", &document, to);
    report.rows = "arms";
    if (report.json)
        sd_verdict_json(report.json, verdict);
    else
        sd_verdict_document(&document, verdict);
    return sd_report_write(&report, to, err);
}
