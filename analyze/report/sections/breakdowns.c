/* The breakdowns that are plain lists, such as time by kernel. */
#include <math.h>

#include "analyze/report/sections.h"

static cJSON *add_named(cJSON *list, const char *name, const char *short_name)
{
    cJSON *item = sd_json_add_object(list, NULL);
    sd_json_add_text(item, "name", name);
    sd_json_add_text(item, "short_name", short_name);
    return item;
}

static void add_summary(cJSON *json, const struct sd_summary *summary)
{
    SD_EACH (totals, &summary->breakdowns) {
        const struct sd_breakdown *breakdown = totals->breakdown;
        if (breakdown->role != SD_ROLE_LIST)
            continue;
        cJSON *list = sd_json_add_list(json, breakdown->key);
        SD_EACH (total, &totals->rows) {
            cJSON *item = add_named(list, total->name, total->short_name);
            for (size_t i = 0; i < breakdown->measure_count; i++)
                sd_json_add_integer(item, breakdown->measures[i].key, total->measures[i]);
        }
    }
}

static bool is_time(const struct sd_measure *measure)
{
    return sd_ends_with(measure->key, "_ns");
}

static bool is_shown(const struct sd_breakdown *breakdown, size_t rows, const char *first_name)
{
    return breakdown->role == SD_ROLE_LIST &&
           (rows > 1 || !sd_same(first_name, breakdown->usual_name));
}

static struct sd_grid *add_grid(struct sd_document *document, const struct sd_breakdown *breakdown)
{
    struct sd_grid *grid = sd_add_grid(document, "");
    sd_grid_column(grid, SD_COLUMN_CODE, breakdown->noun);
    for (size_t i = 0; i < breakdown->measure_count; i++)
        sd_grid_column(grid, SD_COLUMN_NUMBER, breakdown->measures[i].title);
    return grid;
}

static void put_measure(struct sd_grid *grid, const struct sd_measure *measure, double value,
                        double largest_ns)
{
    sd_put(grid, is_time(measure) ? sd_scaled(value, sd_time_scale(largest_ns)).text
                                  : sd_count(value).text);
}

static void show_totals(struct sd_document *document, const struct sd_summary *summary,
                        const struct sd_totals *totals)
{
    const struct sd_breakdown *breakdown = totals->breakdown;
    sd_say(document, SD_BLOCK_HEADING, "%s %s", breakdown->title, sd_basis_of(summary));
    double longest = sd_per_rank_step(summary, totals->rows.at->measures[SD_MEASURE_TIME]);
    struct sd_grid *grid = add_grid(document, breakdown);
    for (size_t row = 0; row < SD_MIN(totals->rows.len, SD_MOST_SHOWN_ROWS); row++) {
        const struct sd_total *total = &totals->rows.at[row];
        sd_put(grid, total->short_name);
        for (size_t i = 0; i < breakdown->measure_count; i++)
            put_measure(grid, &breakdown->measures[i],
                        sd_per_rank_step(summary, total->measures[i]), longest);
    }
}

static void show_summary(struct sd_document *document, const struct sd_summary *summary)
{
    SD_EACH (totals, &summary->breakdowns)
        if (totals->rows.len &&
            is_shown(totals->breakdown, totals->rows.len, totals->rows.at->name))
            show_totals(document, summary, totals);
}

static void add_change(cJSON *json, const struct sd_diff *diff, const struct sd_sides *sides)
{
    SD_EACH (change, &diff->breakdowns) {
        const struct sd_breakdown *breakdown = change->breakdown;
        if (breakdown->role != SD_ROLE_LIST)
            continue;
        cJSON *list = sd_json_add_list(json, breakdown->key);
        for (size_t place = 0; place < SD_MIN(change->rows.len, sides->most_rows); place++) {
            const struct sd_total_change *row = &change->rows.at[place];
            cJSON *item = add_named(list, row->name, row->short_name);
            sd_json_add_integer(item, "delta_ns", row->delta_ns);
            for (size_t i = 0; i < breakdown->measure_count; i++)
                sd_json_add_pair(item, breakdown->measures[i].key, row->measures[i]);
        }
    }
}

enum presence {
    ON_BOTH_SIDES,
    NEW,
    GONE,
    PRESENCES
};

static enum presence presence_of(const struct sd_total_change *row)
{
    struct sd_pair count = row->measures[SD_MEASURE_COUNT];
    return count.base == 0 ? NEW : count.new == 0 ? GONE : ON_BOTH_SIDES;
}

static void put_change(struct sd_grid *grid, const struct sd_breakdown *breakdown,
                       const struct sd_total_change *row)
{
    static const char *const remarks[PRESENCES] = {"", "new", "gone"};
    sd_put(grid, row->short_name);
    for (size_t i = 0; i < breakdown->measure_count; i++) {
        struct sd_pair pair = row->measures[i];
        struct sd_scale scale = sd_time_scale(fmax(pair.base, pair.new));
        if (is_time(&breakdown->measures[i]))
            sd_put_both(grid, presence_of(row) == NEW ? "0" : sd_scaled(pair.base, scale).text,
                        presence_of(row) == GONE ? "0" : sd_scaled(pair.new, scale).text);
        else
            sd_put_counts(grid, pair);
    }
    sd_put(grid, sd_time_change((double)row->delta_ns).text);
    sd_put(grid, remarks[presence_of(row)]);
}

/* Names that are new or gone have their own share of the rows, however small their times. */
static void show_rows(struct sd_document *document, const struct sd_breakdown_change *change,
                      size_t most_rows)
{
    struct sd_grid *grid = add_grid(document, change->breakdown);
    sd_grid_columns(grid, ">change");
    sd_grid_column(grid, SD_COLUMN_TEXT, "");
    size_t counts[PRESENCES] = {0}, left_out = 0;
    SD_EACH (row, &change->rows) {
        if (presence_of(row) == ON_BOTH_SIDES && !row->delta_ns)
            continue;
        if (++counts[presence_of(row)] <= most_rows)
            put_change(grid, change->breakdown, row);
        else
            left_out++;
    }
    if (left_out)
        sd_say(document, SD_BLOCK_NOTE, "And %s more with smaller changes.",
               sd_count((double)left_out).text);
}

static void show_change(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_sides *sides)
{
    SD_EACH (change, &diff->breakdowns) {
        if (!change->rows.len ||
            !is_shown(change->breakdown, change->rows.len, change->rows.at->name))
            continue;
        size_t heading = document->blocks.len;
        sd_subheading(document, "Largest changes by %s", change->breakdown->noun);
        show_rows(document, change, sides->most_rows);
        sd_hide_if_empty(document, heading);
    }
}

static void say_largest(struct sd_document *document, const struct sd_diff *diff,
                        const struct sd_breakdown_change *change)
{
    if (!change || !change->rows.len || !change->rows.at->name)
        return;
    /* Where one row replaces another, the change of either alone would mislead. */
    const struct sd_total_change *row = change->rows.at;
    double delta = (double)(row->delta_ns - row->idle_delta_ns);
    double share = delta / (double)diff->span.delta_ns;
    double busy = (double)diff->parts[SD_PART_COMPUTE].delta_ns +
                  (double)diff->parts[SD_PART_EXPOSED_COMM].delta_ns;
    if (share >= 1.0 / 3 && share <= 1.5 && busy * delta > 0)
        sd_say_more(document, "The %s that changed most is %s (%s).", change->breakdown->noun,
                    row->short_name ? row->short_name : row->name,
                    sd_time_change((double)row->delta_ns).text);
}

void sd_say_largest_work(struct sd_document *document, const struct sd_diff *diff)
{
    if (diff->incomplete || !diff->span.delta_ns)
        return;
    say_largest(document, diff, sd_diff_breakdown(diff, SD_ROLE_SCOPES));
    say_largest(document, diff, sd_diff_breakdown(diff, SD_ROLE_LIST));
}

const struct sd_section sd_breakdowns_section = {
    .summary_data = add_summary,
    .summary_page = show_summary,
    .change_data = add_change,
    .change_page = show_change,
};
