#include "analyze/report/bisect.h"

#include <math.h>

#include "analyze/report/figure.h"
#include "analyze/report/results.h"

/* Less likely commits are not listed as candidates. */
static const double LEAST_PROBABILITY = 1e-4;

enum {
    SHORT = 12, /* of a hash */
    MOST_UNRUN_ROWS = 10,
};

static int likeliest_first(const void *left, const void *right)
{
    const struct sd_commit_result *const *a = left, *const *b = right;
    int order = SD_ORDER((*b)->probability, (*a)->probability);
    return order ? order : SD_ORDER(*a, *b);
}

static void add_candidates(cJSON *json, const struct sd_bisect_result *result)
{
    SD_VEC(const struct sd_commit_result *) likely = {0};
    SD_EACH (commit, &result->commits)
        if (commit->probability >= LEAST_PROBABILITY)
            sd_push(&likely, commit);
    sd_sort(&likely, likeliest_first);
    cJSON *list = sd_json_add_list(json, "candidates");
    SD_EACH (commit, &likely) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "commit", (*commit)->hash);
        sd_json_add_real(item, "probability", (*commit)->probability);
        sd_json_add_text(item, "subject", (*commit)->subject);
    }
    sd_vec_free(&likely);
}

static void fill_json(cJSON *json, const struct sd_bisect_result *result)
{
    static const char *const outcomes[] = {"found", "among_skipped", "undecided", "ends_alike"};
    bool is_found = result->outcome == SD_BISECT_FOUND;
    sd_json_add_text(json, "outcome", outcomes[result->outcome]);
    sd_json_add_text(json, "first_bad",
                     is_found ? result->commits.at[result->last_suspect].hash : NULL);
    add_candidates(json, result);
    sd_json_add_integer(json, "runs", result->runs);
    sd_json_add_text(json, "metric", result->metric);
    sd_json_add_real(json, "change_pct", result->step_change_pct);
    cJSON *ends = sd_json_add_object(json, "ends");
    sd_json_add_text(ends, "good", result->commits.at[0].hash);
    sd_json_add_text(ends, "bad", sd_last(&result->commits)->hash);
    sd_json_add_integer(ends, "runs", result->end_runs);
    sd_json_add_real(ends, "change_pct", result->ends_change_pct);
    sd_json_add_real(ends, "p_value", result->ends_p_value);
    cJSON *tried = sd_json_add_list(json, "tried");
    SD_EACH (commit, &result->commits) {
        if (!commit->runs && !commit->skipped)
            continue;
        cJSON *item = sd_json_add_object(tried, NULL);
        sd_json_add_text(item, "commit", commit->hash);
        sd_json_add_integer(item, "runs", commit->runs);
        sd_json_add_real(item, "change_pct", commit->change_pct);
        sd_json_add_text(item, "skipped", commit->skipped);
    }
    if (result->diff)
        sd_diff_json(sd_json_add_object(json, "diff"), result->diff);
    else
        sd_json_add_null(json, "diff");
}

static struct sd_figure chance_of(double probability)
{
    return probability > 0.999   ? sd_figure(">99.9%%")
           : probability < 0.001 ? sd_figure("<0.1%%")
                                 : sd_figure("%.1f%%", 100 * probability);
}

static enum sd_rise rise_in(const struct sd_bisect_result *result)
{
    struct sd_meaning meaning = sd_meaning_of(sd_slice_of(result->metric));
    return sd_rise_of(result->metric, meaning.unit, meaning.direction);
}

static struct sd_figure change_of(const struct sd_bisect_result *result, double change_pct)
{
    return sd_with_speed(sd_percent_change(change_pct), rise_in(result));
}

static void say_suspects(struct sd_document *document, const struct sd_bisect_result *result)
{
    const struct sd_commit_result *last = &result->commits.at[result->last_suspect];
    struct sd_figure chance = chance_of(result->probability);
    if (result->outcome == SD_BISECT_FOUND) {
        sd_answer(document, SD_TONE_BAD, "%.*s is the first bad commit.", SHORT, last->hash);
        sd_say_more(document, "The probability of that is %s. Its subject is \"%s\".", chance.text,
                    last->subject);
    } else if (result->outcome == SD_BISECT_AMONG_SKIPPED) {
        sd_answer(document, SD_TONE_CAUTION, "One of %zu commits is the first bad one.",
                  result->last_suspect - result->first_suspect + 1);
        sd_say_more(
            document,
            "They are %.*s to %.*s, with a probability of %s; only the last of them could be run.",
            SHORT, result->commits.at[result->first_suspect].hash, SHORT, last->hash, chance.text);
    } else {
        sd_answer(document, SD_TONE_CAUTION, "No commit is certain.");
        sd_say_more(document,
                    "The likeliest is %.*s, with a probability of %s. The change may be too small "
                    "for the noise, or spread over several commits.",
                    SHORT, last->hash, chance.text);
        return;
    }
    sd_say_more(document, "At that commit, %s changes by %s.", result->metric,
                change_of(result, result->step_change_pct).text);
}

static void say_answer(struct sd_document *document, const struct sd_bisect_result *result)
{
    if (result->outcome == SD_BISECT_ENDS_ALIKE) {
        sd_answer(document, SD_TONE_CAUTION, "Nothing to bisect.");
        sd_say_more(document,
                    "The runs do not show that the bad commit is worse than the good one.");
    } else {
        say_suspects(document, result);
    }
    sd_say_more(
        document,
        "From the good commit to the bad one, %s changes by %s, with %lld runs each and p = %.2g. "
        "The search took %lld runs.",
        result->metric, change_of(result, result->ends_change_pct).text,
        (long long)result->end_runs, result->ends_p_value, (long long)result->runs);
}

static void show_commits(struct sd_document *document, const struct sd_bisect_result *result)
{
    struct sd_grid *grid =
        sd_add_grid(document, "~>|commit|>runs|>change|>chance of first bad|subject");
    sd_set_importance(document, SD_OPTIONAL);
    size_t unrun = 0;
    SD_EACH (commit, &result->commits) {
        if (!commit->runs && !commit->skipped &&
            !(commit->probability >= 0.01 && unrun++ < MOST_UNRUN_ROWS))
            continue;
        sd_putf(grid, "%td", commit - result->commits.at);
        sd_putf(grid, "%.*s", SHORT, commit->hash);
        sd_put(grid, commit->skipped ? "skipped" : sd_figure("%lld", (long long)commit->runs).text);
        sd_put(grid, commit->runs && commit != result->commits.at
                         ? sd_speed_field(commit->change_pct, rise_in(result)).text
                         : "");
        sd_put(grid, commit->probability >= 0.001 ? chance_of(commit->probability).text : "");
        sd_put(grid, commit->subject);
    }
}

static void fill_document(struct sd_document *document, const struct sd_bisect_result *result)
{
    say_answer(document, result);
    show_commits(document, result);
    const struct sd_commit_result *last = &result->commits.at[result->last_suspect];
    if (result->outcome == SD_BISECT_FOUND && last->is_merge) {
        sd_say(document, SD_BLOCK_ITEM,
               "This is a merge. To look within it, bisect from the merge base of its parents to "
               "%.*s^2.",
               SHORT, last->hash);
        sd_set_importance(document, SD_IMPORTANT);
    }
    if (result->diff) {
        sd_say(document, SD_BLOCK_HEADING, "From the median run of %.*s to that of %.*s", SHORT,
               result->commits.at[result->first_suspect - 1].hash, SHORT, last->hash);
        size_t first = document->blocks.len;
        sd_show_diff(document, result->diff);
        for (size_t i = first; i < document->blocks.len; i++) {
            struct sd_block *block = &document->blocks.at[i];
            block->importance = block->kind == SD_BLOCK_ANSWER && result->diff->has_gpu
                                    ? SD_IMPORTANT
                                    : SD_NOT_IN_BRIEF;
        }
    }
    document->title = sd_strdup("stepdiff bisect");
}

int sd_report_bisection(const struct sd_bisect_result *result, const struct sd_destination *to,
                        struct sd_error *err)
{
    struct sd_document document = {.warnings = &result->warnings};
    struct sd_report report = {sd_json_report("bisect", &result->warnings), &document,
                               "candidates"};
    fill_json(report.json, result);
    fill_document(&document, result);
    return sd_report_write(&report, to, err);
}
