/* Where each arm's time went: a few sentences for each, and then each arm's tables and charts. */
#include <math.h>

#include "analyze/report/pages/verdict.h"
#include "analyze/report/sections.h"

enum {
    MOST_CHARTED_ARMS = 16, /* the charts of one arm take up to about 100 kB */
    ROWS_FOR_AN_ARM = 3,
};

static bool is_decided(const struct sd_arm *arm)
{
    return arm->result == SD_RESULT_BETTER || arm->result == SD_RESULT_WORSE;
}

struct candidate {
    const struct sd_summary *summary;
    double distance; /* of its score from that of its arm */
    size_t place;
};

static int closest_first(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->distance != b->distance ? SD_ORDER(a->distance, b->distance)
                                      : SD_ORDER(a->place, b->place);
}

/* Chooses the runs to draw: those whose scores are closest to the arm's. */
static void choose_runs(const sd_run_scores *scores, double arm_score,
                        const struct sd_summary **chosen)
{
    SD_VEC(struct candidate) candidates = {0};
    SD_EACH (score, scores) {
        double distance = fabs(score->measurement->value - arm_score);
        if (score->run->summary)
            sd_push(&candidates,
                    (struct candidate){score->run->summary, isnan(distance) ? INFINITY : distance,
                                       (size_t)(score - scores->at)});
    }
    sd_sort(&candidates, closest_first);
    for (size_t i = 0; i < SD_MIN(candidates.len, SD_MOST_DRAWN_RUNS); i++)
        chosen[i] = candidates.at[i].summary;
    sd_vec_free(&candidates);
}

static struct sd_sides sides_of(const struct sd_verdict *verdict, const struct sd_arm *arm,
                                const char *interval_title)
{
    return (struct sd_sides){verdict->arms.at[SD_CONTROL_ARM].name,
                             arm->name,
                             &arm->span_interval_ns,
                             arm->part_intervals_ns,
                             interval_title,
                             ROWS_FOR_AN_ARM,
                             .cause_intervals = arm->cause_intervals_ns,
                             .is_of_verdict = true};
}

static bool always_waits_for_one_rank(const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    const struct sd_summary *first = arm->diff->new;
    SD_EACH (number, &verdict->measured->arms.at[arm->number].usable) {
        const struct sd_summary *run = verdict->measured->runs.at[*number].summary;
        if (!first->has_late_rank ||
            (run->gpu.ranks &&
             (!run->has_late_rank || run->stragglers.at->rank != first->stragglers.at->rank)))
            return false;
    }
    return true;
}

static bool has_split(const struct sd_arm *arm)
{
    return arm->diff && arm->diff->has_gpu && arm->result != SD_RESULT_INVALID;
}

static void show_splits(struct sd_document *document, const sd_ranking *ranking)
{
    double largest = 0;
    SD_EACH (arm, ranking)
        for (enum sd_part part = 0; has_split(*arm) && part < SD_PARTS; part++)
            largest = fmax(largest, fabs((double)(*arm)->diff->parts[part].delta_ns));
    struct sd_scale scale = sd_time_scale(largest);
    struct sd_grid *grid = sd_add_grid(document, "arm|>GPU time");
    for (enum sd_part part = 0; part < SD_PARTS; part++)
        sd_grid_column(grid, SD_COLUMN_NUMBER, sd_part_title(part));
    sd_grid_column(grid, SD_COLUMN_TEXT, "");
    SD_EACH (arm, ranking) {
        if (!has_split(*arm))
            continue;
        const struct sd_diff *diff = (*arm)->diff;
        sd_put(grid, (*arm)->name);
        sd_put(grid, sd_scaled_change((double)diff->span.delta_ns, scale).text);
        for (enum sd_part part = 0; part < SD_PARTS; part++)
            sd_put(grid, diff->parts[part].ns.base + diff->parts[part].ns.new > 0
                             ? sd_scaled_change((double)diff->parts[part].delta_ns, scale).text
                             : NULL);
        sd_put(grid, diff->incomplete                           ? "incomplete trace"
                     : (*arm)->result == SD_RESULT_INCONCLUSIVE ? "may be noise"
                                                                : "");
    }
    if (sd_grid_rows(grid))
        sd_say(
            document, SD_BLOCK_NOTE,
            "These are changes from the control, so a negative one is faster. The four parts add "
            "up to the GPU time.");
}

/* An arm that is in the table of splits gets an item only if there is more to say. */
static void say_reasons(struct sd_document *document, const struct sd_verdict *verdict,
                        const struct sd_arm *arm, bool says_split)
{
    const struct sd_diff *diff = arm->diff;
    struct sd_sides sides = sides_of(verdict, arm, NULL);
    sd_say(document, SD_BLOCK_ITEM, "%s:", arm->name);
    struct sd_block *item = sd_last(&document->blocks);
    size_t bare_len = strlen(item->text);
    if (is_decided(arm))
        item->importance = says_split && !verdict->design.in_run ? SD_IMPORTANT : SD_OPTIONAL;
    if (says_split)
        sd_say_split(document, diff, arm->part_intervals_ns);
    if (says_split && arm->result == SD_RESULT_INCONCLUSIVE)
        sd_say_more(document, "The total may be noise.");
    sd_say_idle_cause(document, diff, &sides);
    if (is_decided(arm))
        sd_say_largest_work(document, diff);
    if (always_waits_for_one_rank(verdict, arm))
        sd_say_late_rank(document, diff->new->path, diff->new);
    if (strlen(item->text) == bare_len)
        item->reach = SD_IN_NO_FORMAT;
}

/* Markdown is pasted into pull requests, so it has an arm's tables only if --by asked for one. */
static void show_details(struct sd_document *document, const struct sd_verdict *verdict,
                         const sd_ranking *ranking, size_t place)
{
    const struct sd_arm *arm = ranking->at[place];
    const struct sd_comparison *comparison = &verdict->comparisons.at[arm->first_comparison];
    struct sd_figure title = sd_interval_title(verdict);
    struct sd_sides sides = sides_of(verdict, arm, title.text);
    sides.omits_charts = place >= MOST_CHARTED_ARMS;
    choose_runs(&comparison->scores[SD_CONTROL], comparison->control_score, sides.drawn[0]);
    choose_runs(&comparison->scores[SD_TREATED], comparison->score, sides.drawn[1]);
    enum sd_reach before = sd_limit_reach(
        document, sd_diff_breakdown(arm->diff, SD_ROLE_SCOPES) ? SD_IN_MARKDOWN : SD_IN_TEXT);
    size_t heading = document->blocks.len;
    sd_say(document, SD_BLOCK_FOLD, "%s against %s", sides.new, sides.base);
    sd_last(&document->blocks)->starts_closed = place > 0 && ranking->len > SD_FEW_ARMS;
    sd_show_change_sections(document, arm->diff, &sides);
    sd_say(document, SD_BLOCK_SENTENCES, "%s", "");
    if (!always_waits_for_one_rank(verdict, arm))
        sd_say_late_rank(document, arm->diff->new->path, arm->diff->new);
    sd_hide_if_empty(document, heading);
    document->reach = before;
}

void sd_explain_arms(struct sd_document *document, const struct sd_verdict *verdict,
                     const sd_ranking *ranking)
{
    size_t heading = document->blocks.len;
    sd_say(document, SD_BLOCK_HEADING, "Where the time went");
    bool has_table = ranking->len > SD_FEW_ARMS;
    if (has_table)
        show_splits(document, ranking);
    SD_EACH (arm, ranking)
        if (has_split(*arm))
            say_reasons(document, verdict, *arm,
                        !has_table || (arm == ranking->at && is_decided(*arm)));
    sd_hide_if_empty(document, heading);
    for (size_t place = 0; place < ranking->len; place++)
        if (ranking->at[place]->diff)
            show_details(document, verdict, ranking, place);
}
