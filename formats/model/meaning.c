#include "formats/model/meaning.h"

#include "formats/base/words.h"

#define GIB 1073741824.0
/* clang-format off */
#define TIME(priority, scale) {SD_VALUE_TIME, priority, scale, "s", SD_LOWER_IS_BETTER}
#define RATE(priority, unit, shown) {SD_VALUE_RATE, priority, 1, unit, SD_HIGHER_IS_BETTER, shown}
#define MEMORY(scale, which) {SD_VALUE_MEMORY, 0, scale, "B", SD_LOWER_IS_BETTER, NULL, which}
#define LOSS(rating) {SD_VALUE_LOSS, 0, 1, "", SD_LOWER_IS_BETTER, .preference = (rating)}
#define BATCH(unit, rating) {SD_VALUE_BATCH, 0, 1, unit, .preference = (rating)}
/* clang-format on */

/* Names that frameworks write. They outrank every guess. */
static const struct {
    const char *name;
    struct sd_meaning meaning;
} known[] = {
    {"throughput/duration", TIME(29, 1)},
    {"elapsed time per iteration (ms)", TIME(28, 1e-3)},
    {"elapsed time per iteration (s)", TIME(27, 1)},
    {"iteration-time", TIME(26, 1)},
    {"time_metrics/end_to_end(s)", TIME(25, 1)},
    {"perf/step_time_seconds", TIME(24, 1)},
    {"train_step_time", TIME(23, 1)},
    {"train_step_timing in s", TIME(22, 1)},
    {"tps", RATE(3, "tokens/s/GPU", "throughput")},
    {"throughput(tps)", RATE(3, "tokens/s/GPU", "throughput")},
    {"tflops", RATE(0, "TFLOP/s/GPU", "compute")},
    {"throughput per GPU (TFLOP/s/GPU)", RATE(0, "TFLOP/s/GPU", "compute")},
    {"perf/per_device_tflops_per_sec", RATE(0, "TFLOP/s/GPU", "compute")},
    {"mem-max-allocated-bytes", MEMORY(1, SD_MEMORY_ALLOCATOR)},
    {"memory/max_reserved(GiB)", MEMORY(GIB, SD_MEMORY_RESERVED)},
    {"memory.used [MiB]", MEMORY(GIB / 1024, SD_MEMORY_DEVICE)},
    {"memory/max_active(GiB)", MEMORY(GIB, SD_MEMORY_ALLOCATOR)},
    {"number of skipped iterations", {SD_VALUE_SKIPPED, 0, 1, ""}},
};

/* A name as lower-case words between blanks: " step time ms ". A rate's "/s" becomes "per s". */
struct words {
    char text[200];
};

static struct words words_of(struct sd_slice name)
{
    struct words words = {" "};
    size_t len = 1;
    for (size_t i = 0; i < name.len && len + 8 < sizeof words.text; i++) {
        char c = name.at[i];
        if (sd_is_letter(c) || sd_is_digit(c) || c & 0x80)
            words.text[len++] = sd_lower(c);
        else if (words.text[len - 1] != ' ')
            words.text[len++] = ' ';
        struct sd_slice after = {name.at + i + 1, name.len - i - 1};
        if (c == '/' && sd_seconds_in(sd_take_letters(&after)) == 1)
            len = (size_t)(stpcpy(words.text + len, "per ") - words.text);
    }
    if (words.text[len - 1] != ' ')
        words.text[len] = ' ';
    return words;
}

/* `list` holds alternatives between bars. */
static bool has(const struct words *words, const char *list)
{
    for (size_t len; *list; list += len + (list[len] == '|')) {
        len = strcspn(list, "|");
        if (memmem(words->text, strlen(words->text), list, len))
            return true;
    }
    return false;
}

static struct sd_slice last_word(const struct words *words)
{
    struct sd_slice text = sd_slice_of(words->text), last = {"", 0};
    for (struct sd_slice word; (word = sd_take_word(&text)).len;)
        last = word;
    return last;
}

/* Whether every word is a unit or one of `list`, which holds words between blanks. */
static bool has_only(const struct words *words, const char *list)
{
    struct sd_slice text = sd_slice_of(words->text);
    for (struct sd_slice word; (word = sd_take_word(&text)).len;)
        if (!sd_seconds_in(word) && !sd_bytes_in(word) &&
            !memmem(list, strlen(list), word.at - 1, word.len + 2))
            return false;
    return true;
}

static struct sd_meaning guess_rate(const struct words *words)
{
    const char *unit = has(words, " tok")         ? "tokens/s"
                       : has(words, " sample")    ? "samples/s"
                       : has(words, " it | step") ? "steps/s"
                                                  : "";
    if (has(words, " tok") && has(words, " gpu | device "))
        unit = "tokens/s/GPU";
    bool is_speed = *unit || sd_slice_is(last_word(words), "throughput");
    return (struct sd_meaning)RATE(is_speed ? 1 + (*unit == 't') : 0, unit,
                                   *unit ? "throughput" : NULL);
}

static struct sd_meaning guess_time(const struct words *words, double seconds)
{
    bool is_of_step = has(words, " step| iter| batch time ");
    int priority = is_of_step ? SD_PRIORITY_STEP_TIME
                              : SD_PRIORITY_SOME_TIME + has(words, " duration | latency ");
    if (has(words, " load| data | hook | eval| val | forward | backward | fwd | bwd | optim| "
                   "checkpoint| compil| avg | wait"))
        priority = 0;
    if (has(words,
            " total | cumul| timestamp | runtime | uptime | eta | remaining | start| end ") ||
        (!is_of_step && has(words, " elapsed | wall| relative ")))
        priority = 0;
    /* Without a unit or a word for the step, "time" is as likely a clock's. */
    if (!seconds && priority == SD_PRIORITY_SOME_TIME)
        priority = 0;
    struct sd_meaning meaning = TIME(priority, seconds ? seconds : 1);
    meaning.unit = seconds ? "s" : "";
    return meaning;
}

static struct sd_meaning guess_work(const struct words *words)
{
    if (has(words, " loss ") && !has(words, " val| eval| test | scal| weight| coef"))
        return (struct sd_meaning)LOSS(has_only(
            words, " loss train training lm learning reduced global avg metrics total step "));
    if (has(words, " batch size | tokens per step | tokens per batch | batch tokens ") &&
        has_only(words, " batch size global total effective train tokens per step "))
        return (struct sd_meaning)BATCH(has(words, " tokens ") ? "tokens" : "samples",
                                        1 + has(words, " global | total | effective "));
    enum sd_direction direction = SD_DIRECTION_UNKNOWN;
    if (has(words, " loss | perplexity | ppl | grad norm | error| failed ") && !has(words, " scal"))
        direction = SD_LOWER_IS_BETTER;
    else if (has(words, " accuracy | acc | reward| completed | goodput "))
        direction = SD_HIGHER_IS_BETTER;
    return (struct sd_meaning){SD_VALUE_OTHER, 0, 1, "", direction};
}

struct sd_meaning sd_meaning_of(struct sd_slice name)
{
    for (size_t i = 0; i < SD_COUNT(known); i++)
        if (sd_same_name(name, known[i].name))
            return known[i].meaning;
    struct words words = words_of(name);
    double bytes = has(&words, " bytes ") ? 1 : sd_bytes_in(last_word(&words));
    bool is_gpu = !has(&words, " cpu | host | rss ");
    if (bytes && is_gpu && has(&words, " limit "))
        return (struct sd_meaning){SD_VALUE_MEMORY_LIMIT, 0, bytes, "B"};
    if (bytes && is_gpu && has(&words, " peak | max "))
        return (struct sd_meaning)MEMORY(bytes, has(&words, " reserved ") ? SD_MEMORY_RESERVED
                                                                          : SD_MEMORY_ALLOCATOR);
    if (sd_slice_is(last_word(&words), "mfu"))
        return (struct sd_meaning)RATE(0, "%", "MFU");
    if (has(&words, " per s | per sec| tok s | tokens s | tokens sec| samples s | samples sec|"
                    " images s | images sec| img s | it s | gb s ") ||
        sd_slice_is(last_word(&words), "throughput"))
        return guess_rate(&words);
    struct sd_slice text = sd_slice_of(words.text);
    double seconds = sd_seconds_in(last_word(&words));
    if (!seconds && has(&words, " per step | per it"))
        seconds = sd_seconds_in(sd_take_word(&text));
    if (seconds || has(&words, " duration | latency |time "))
        return guess_time(&words, seconds);
    return guess_work(&words);
}

bool sd_names_step_time(const char *metric)
{
    struct words words = words_of(sd_slice_of(metric));
    return sd_meaning_of(sd_slice_of(metric)).priority >= SD_PRIORITY_STEP_TIME ||
           has_only(&words, " median mean avg average time duration score step iteration ");
}

int sd_step_key_priority(struct sd_slice name)
{
    static const char *const sure[] = {"step", "global_step", "train/global_step",
                                       "trainer/global_step", NULL};
    static const char *const likely[] = {"iteration", "iter",       "steps", "step_num", "step_id",
                                         "step_no",   "train_step", "it",    NULL};
    char first = sd_lower(sd_peek(name));
    if (name.len > 20 || !first || !strchr("_sgti#", first))
        return 0;
    return sd_is_one_of(name, sure) ? 2 : sd_is_one_of(name, likely);
}

enum sd_key_role sd_key_role_of(struct sd_slice name)
{
    static const char *const runs[] = {"run", "run_name", "run_id", "arm", NULL};
    static const char *const clocks[] = {"timestamp", "wall time", NULL};
    if (sd_step_key_priority(name))
        return SD_KEY_STEP;
    if (sd_is_one_of(name, runs) && sd_is_letter(sd_peek(name)))
        return SD_KEY_RUN;
    if (sd_same_name(name, "rank"))
        return SD_KEY_RANK;
    if (sd_is_one_of(name, clocks))
        return SD_KEY_TIME;
    return sd_peek(name) == '_' ? SD_KEY_PRIVATE : SD_KEY_VALUE;
}

char *sd_metric_name(struct sd_slice name)
{
    const char *bracket = memrchr(name.at, ' ', name.len);
    struct sd_slice unit = bracket ? sd_slice_between(bracket + 1, sd_slice_end(name)) : name;
    if (bracket && (sd_take(&unit, "(") || sd_take(&unit, "[")) && unit.len &&
        sd_seconds_in((struct sd_slice){unit.at, unit.len - 1}))
        name = sd_slice_between(name.at, bracket);
    char *spelled = sd_slice_dup(name);
    for (char *c = spelled; *c; c++)
        *c = sd_lower(*c);
    return spelled;
}
