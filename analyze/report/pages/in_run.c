#include "analyze/report/pages/in_run.h"

#include <math.h>

#include "formats/io/shell.h"
#include "formats/model/turns.h"

void sd_say_in_run_scope(struct sd_document *document, const struct sd_verdict *verdict)
{
    int64_t runs = verdict->arms.at[SD_CONTROL_ARM].runs;
    bool is_sweep = verdict->design.is_randomized;
    if (verdict->is_of_this_run)
        sd_say_more(
            document,
            "The arms took turns within %s own nodes. To judge runs in general, %s %d or more%s.",
            runs == 1 ? "one run, so the verdict holds for that run and its"
                      : "two runs, so the verdict holds for those runs and their",
            is_sweep ? "make" : "give", SD_RUNS_THAT_GENERALIZE,
            is_sweep ? " with --waves" : " tables");
    else if (verdict->design.in_run)
        sd_say_more(document,
                    "The arms took turns within each of %lld runs, and the intervals include the "
                    "differences between those runs.",
                    (long long)runs);
}

static void show_means(struct sd_document *document, const struct sd_verdict *verdict,
                       const sd_ranking *ranking)
{
    struct sd_grid *grid = NULL;
    SD_EACH (arm, ranking) {
        const struct sd_comparison *comparison = &verdict->comparisons.at[(*arm)->first_comparison];
        const struct sd_confidence_interval *interval = &comparison->mean_interval_pct;
        if (isnan(comparison->mean_change_pct))
            continue;
        if (!grid) {
            sd_say(document, SD_BLOCK_SUBHEADING,
                   "Change in the mean, which also counts the rare slow steps");
            grid = sd_add_grid(document, "arm|>change");
            sd_grid_column(grid, SD_COLUMN_NUMBER, sd_interval_title(verdict).text);
        }
        sd_put(grid, comparison->name);
        sd_put(grid, sd_speed_field(comparison->mean_change_pct, sd_rise_in(comparison)).text);
        sd_put(grid, sd_percent_interval(interval->low, interval->high).text);
    }
}

static void put_part(struct sd_grid *grid, int64_t part, int64_t whole)
{
    sd_put(grid, whole > 0 ? sd_share((double)part / (double)whole).text : NULL);
}

static void show_calls(struct sd_document *document, const struct sd_verdict *verdict,
                       const sd_ranking *ranking)
{
    struct sd_grid *grid = NULL;
    SD_EACH (arm, ranking) {
        const struct sd_arm_use *use = &(*arm)->use;
        if (use->kind != SD_ARM_OF_TUNER || !use->has_tuner)
            continue;
        if (!grid) {
            sd_say(document, SD_BLOCK_SUBHEADING,
                   "Collective calls in the scored steps, of all ranks");
            grid = sd_add_grid(
                document, "arm|>switched|>needed no switch|>excluded by NCCL|"
                          ">unsafe to switch|>bypassed the tuner|>ran as asked|>in the control");
        }
        sd_put(grid, (*arm)->name);
        const int64_t counts[] = {use->changed, use->unchanged, use->excluded, use->left_alone,
                                  use->bypassed};
        for (size_t i = 0; i < SD_COUNT(counts); i++)
            sd_put(grid, counts[i] || i == 0 ? sd_count((double)counts[i]).text : NULL);
        put_part(grid, use->as_asked, use->described);
        put_part(grid, use->control_as_asked, use->control_described);
    }
    if (grid)
        sd_say(document, SD_BLOCK_NOTE,
               "The counts are the tuner's, which NCCL may ask more than once about a call. The "
               "shares come from NCCL's report of how each call ran.");
    if (grid && verdict->measured->site_tuner)
        sd_say_more(document, "The control is the choice of the site's tuner, %s.",
                    verdict->measured->site_tuner);
}

void sd_show_in_run(struct sd_document *document, const struct sd_verdict *verdict,
                    const sd_ranking *ranking)
{
    if (!verdict->design.in_run)
        return;
    if (verdict->measured->scored_by != SD_MEAN)
        show_means(document, verdict, ranking);
    show_calls(document, verdict, ranking);
}

const struct sd_arm *sd_arm_to_adopt(const struct sd_verdict *verdict)
{
    const struct sd_arm *best = NULL;
    SD_EACH (arm, &verdict->arms)
        if (arm->stackable && arm->use.kind == SD_ARM_OF_TUNER &&
            (!best || arm->mean_gain_pct > best->mean_gain_pct))
            best = arm;
    return best;
}

char *sd_confirming_command(const struct sd_verdict *verdict, const struct sd_arm *arm)
{
    if (arm->settings_to_adopt.len == 0)
        return NULL;
    const struct sd_setup *shared = verdict->measured->setups.at;
    struct sd_text text = {0};
    sd_text_puts(&text, "stepdiff sweep -o confirm ");
    SD_EACH (setting, &shared->settings) {
        if (!strchr(*setting, '='))
            continue;
        sd_text_puts(&text, "--env ");
        sd_quote_word(&text, *setting);
        sd_text_puts(&text, " ");
    }
    sd_text_printf(&text, "--arm %s", arm->name);
    SD_EACH (setting, &arm->settings_to_adopt) {
        sd_text_puts(&text, " ");
        sd_quote_word(&text, *setting);
    }
    sd_text_puts(&text, " --");
    SD_EACH (word, &shared->arguments) {
        sd_text_puts(&text, " ");
        sd_quote_word(&text, *word);
    }
    return sd_text_take(&text);
}

static void say_what_to_adopt(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_arm *arm = sd_arm_to_adopt(verdict);
    char *command = arm ? sd_confirming_command(verdict, arm) : NULL;
    if (arm && !command)
        sd_say(document, SD_BLOCK_ITEM,
               "Do not adopt %s by setting its variables. NCCL excludes them for some of the job's "
               "calls, and forcing them there can fail the job or corrupt its data.",
               arm->name);
    if (!command)
        return;
    struct sd_text settings = {0};
    sd_quote_words(&settings, &arm->settings_to_adopt);
    sd_say(document, SD_BLOCK_ITEM, "To adopt %s, set %s%s.", arm->name, settings.at,
           strchr(settings.at, ':') ? ", which leaves other collectives as they are" : "");
    sd_say_more(document, "Then confirm that on separate runs.");
    sd_say(document, SD_BLOCK_COMMAND, "%s", command);
    free(command);
    free(settings.at);
}

void sd_say_in_run_advice(struct sd_document *document, const struct sd_verdict *verdict)
{
    SD_EACH (comparison, &verdict->comparisons) {
        if (comparison->rounds_needed == SD_UNKNOWN || !isfinite(comparison->detectable_pct))
            continue;
        sd_say(document, SD_BLOCK_ITEM,
               "%s: a verdict would take about %s steps (%s rounds). With the rounds "
               "so far, only changes of %s or more are likely to be detected.",
               comparison->name, sd_count((double)comparison->steps_needed).text,
               sd_count((double)comparison->rounds_needed).text,
               sd_percent(comparison->detectable_pct).text);
    }
    say_what_to_adopt(document, verdict);
}

void sd_say_in_run_method(struct sd_document *document, const struct sd_verdict *verdict)
{
    const struct sd_measurements *all = verdict->measured;
    long long washout = verdict->design.washout;
    if (!verdict->design.in_run)
        return;
    sd_say(document, SD_BLOCK_NOTE,
           "In each round every arm ran one block of steps, and is compared with the control's "
           "block of that round.");
    if (all->round_steps <= (int64_t)all->arms.len)
        sd_say_more(document, "A block is one step.");
    else
        sd_say_more(document, "A block's score is its %s %s%s.", sd_statistic_name(all->scored_by),
                    all->metrics.at->name,
                    washout == 0   ? ""
                    : washout == 1 ? ", without its first step"
                                   : sd_figure(", without its first %lld steps", washout).text);
    sd_say_more(document,
                "The table shows each arm's %s over all its blocks, whereas the change is "
                "estimated round by round.",
                sd_statistic_name(all->scored_by));
    if (all->is_timed_on_gpu)
        sd_say_more(document, "Steps are timed on the GPU, from the end of one to the end of the "
                              "next.");
    sd_say_more(document, "The chance of any false better or worse verdict here is at most %g%%%s.",
                100 * verdict->alpha,
                verdict->design.is_randomized ? "" : ", if the order in each round was random");
    sd_say_more(
        document,
        "The arms share one model and its memory, so training quality and memory use cannot "
        "be compared this way, and effects that build up slowly, such as heat, are "
        "understated.");
}

void sd_say_in_run_hint(struct sd_document *document)
{
    sd_say(
        document, SD_BLOCK_ITEM,
        "These settings can be switched inside a running job. With --in-run, the arms take turns "
        "in a single run, where the noise between runs cancels.");
}
