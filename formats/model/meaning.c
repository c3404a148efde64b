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
    {"tps", RATE(6, "tokens/s/GPU", "throughput")},
    {"throughput(tps)", RATE(6, "tokens/s/GPU", "throughput")},
    {"wps", RATE(6, "tokens/s/GPU", "throughput")},
    {"CurrSamplesPerSec", RATE(3, "samples/s", "throughput")},
    {"tflops", RATE(0, "TFLOP/s/GPU", "compute")},
    {"throughput per GPU (TFLOP/s/GPU)", RATE(0, "TFLOP/s/GPU", "compute")},
    {"perf/per_device_tflops_per_sec", RATE(0, "TFLOP/s/GPU", "compute")},
    {"mem-max-allocated-bytes", MEMORY(1, SD_MEMORY_ALLOCATOR)},
    {"memory/max_reserved(GiB)", MEMORY(GIB, SD_MEMORY_RESERVED)},
    {"memory.used [MiB]", MEMORY(GIB / 1024, SD_MEMORY_DEVICE)},
    {"memory/max_active(GiB)", MEMORY(GIB, SD_MEMORY_ALLOCATOR)},
    /* verl and torchtune divide by 2^30. */
    {"perf/max_memory_allocated_gb", MEMORY(GIB, SD_MEMORY_ALLOCATOR)},
    {"perf/max_memory_reserved_gb", MEMORY(GIB, SD_MEMORY_RESERVED)},
    {"actor/perf/max_memory_allocated_gb", MEMORY(GIB, SD_MEMORY_ALLOCATOR)},
    {"actor/perf/max_memory_reserved_gb", MEMORY(GIB, SD_MEMORY_RESERVED)},
    {"peak_memory_alloc", MEMORY(GIB, SD_MEMORY_ALLOCATOR)},
    {"peak_memory_reserved", MEMORY(GIB, SD_MEMORY_RESERVED)},
    /* DeepSpeed's "step" is only the optimizer's part. */
    {"Train/Samples/elapsed_time_ms_forward", TIME(0, 1e-3)},
    {"Train/Samples/elapsed_time_ms_backward", TIME(0, 1e-3)},
    {"Train/Samples/elapsed_time_ms_step", TIME(0, 1e-3)},
    {"learning/total_weights", BATCH("tokens", 1)},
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
        double seconds = c == '/' ? sd_seconds_in(sd_take_letters(&after)) : 0;
        /* In ttft/ms or time/ms, the slash only sets off the unit. */
        if (seconds == 1 ||
            (seconds && (strstr(words.text, " tok") || strstr(words.text, " sample"))))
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

static bool is_of_evaluation(const struct words *words)
{
    return has(words, " eval| val | valid| test | predict ");
}

static bool is_rate(const struct words *words)
{
    return has(words, " per s | per sec| per ms | per us | per ns | per min| per hour | tok s |"
                      " tokens s | tokens sec| samples s | samples sec| images s | images sec|"
                      " img s | it s | gb s ") ||
           sd_slice_is(last_word(words), "throughput");
}

/* Tokens outrank samples, and the whole job's rate outranks one device's. */
static struct sd_meaning guess_rate(const struct words *words)
{
    bool is_of_device = has(words, " gpu | device ");
    struct sd_meaning rate = RATE(0, "", "throughput");
    if (has(words, " tok"))
        rate = (struct sd_meaning)RATE(5 - is_of_device, is_of_device ? "tokens/s/GPU" : "tokens/s",
                                       "throughput");
    else if (has(words, " sample"))
        rate = (struct sd_meaning)RATE(3 - is_of_device, "samples/s", "throughput");
    else if (has(words, " it | step"))
        rate = (struct sd_meaning)RATE(2, "steps/s", "throughput");
    else
        rate = (struct sd_meaning)RATE(2 * sd_slice_is(last_word(words), "throughput"), "", NULL);
    if (has(words, " per ms | per us | per ns | per min| per hour "))
        rate = (struct sd_meaning)RATE(rate.priority, "", NULL);
    if (is_of_evaluation(words) || has(words, " running | cumul"))
        rate = (struct sd_meaning)RATE(0, rate.unit, NULL);
    return rate;
}

static struct sd_meaning guess_time(const struct words *words, double seconds)
{
    bool is_of_step = has(words, " step| iter| batch time ");
    int priority = is_of_step ? SD_PRIORITY_STEP_TIME
                              : SD_PRIORITY_SOME_TIME + has(words, " duration | latency ");
    if (is_of_evaluation(words) ||
        has(words, " load| data | hook | forward | backward | fwd | bwd | optim| checkpoint|"
                   " compil| avg | wait"))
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
    meaning.is_total = has_only(words, " time train training total cumulative runtime uptime "
                                       "elapsed wall clock walltime relative since start ");
    return meaning;
}

/* A size is GPU memory only if its name says so, or says nothing else, as peak_gib does. */
static bool is_gpu_memory(const struct words *words, struct sd_slice name)
{
    const char *slash = memrchr(name.at, '/', name.len);
    struct words last_part =
        words_of(slash ? sd_slice_between(slash + 1, sd_slice_end(name)) : name);
    return !has(words, " cpu | host | rss | ram | disk ") &&
           (has(words, "mem|hbm|vram| alloc| reserved ") ||
            has_only(&last_part, " peak max limit in use used active gpu cuda device median "));
}

static struct sd_meaning guess_work(const struct words *words)
{
    if (has(words, " loss ") && !has(words, " scal| weight| coef"))
        return (struct sd_meaning)LOSS(
            is_of_evaluation(words)
                ? -1
                : has_only(words, " loss train training lm learning reduced global avg metrics "
                                  "total step samples "));
    const char *unit = has(words, " tokens ") ? "tokens" : "samples";
    if (has(words, " batch size | batchsize | gbs | tokens per | batch tokens | samples per ") &&
        has_only(words, " batch size batchsize gbs global total effective train tokens samples per "
                        "step iter iteration "))
        return (struct sd_meaning)BATCH(unit, 1 + has(words, " global | total | effective "));
    if (has(words, " tokens | samples ") && has(words, " consumed | seen | total | trained ") &&
        has_only(words,
                 " tokens samples consumed seen total trained train throughput n num input "))
        return (struct sd_meaning){SD_VALUE_OTHER, 0, 1, unit, .is_total = true};
    if (has(words, " skipped | overflow | found inf ") &&
        has_only(words, " skipped overflow found inf step steps iter iters iteration iterations "
                        "update updates train optim optimizer grad num n total is "))
        return (struct sd_meaning){SD_VALUE_SKIPPED,
                                   0,
                                   1,
                                   "",
                                   SD_LOWER_IS_BETTER,
                                   .is_total = has(words, " steps | updates | num | n | total ")};
    enum sd_direction direction = SD_DIRECTION_UNKNOWN;
    if (has(words, " perplexity | ppl | grad norm | error| failed "))
        direction = SD_LOWER_IS_BETTER;
    else if (has(words, " accuracy | acc | accept| reward| completed | goodput "))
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
    if (bytes && has(&words, " limit ") && is_gpu_memory(&words, name))
        return (struct sd_meaning){SD_VALUE_MEMORY_LIMIT, 0, bytes, "B"};
    if (bytes && has(&words, " peak| max ") && is_gpu_memory(&words, name))
        return (struct sd_meaning)MEMORY(bytes, has(&words, " reserved ") ? SD_MEMORY_RESERVED
                                                                          : SD_MEMORY_ALLOCATOR);
    if (sd_slice_is(last_word(&words), "mfu"))
        return (struct sd_meaning)RATE(0, "%", "MFU");
    if (is_rate(&words))
        return guess_rate(&words);
    struct sd_slice text = sd_slice_of(words.text);
    double seconds = sd_seconds_in(last_word(&words));
    if (!seconds && has(&words, " per step | per it"))
        seconds = sd_seconds_in(sd_take_word(&text));
    if (seconds || has(&words, " duration | latency |time | elapsed "))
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
    static const char *const trainers[] = {"train/global_step", "trainer/global_step", NULL};
    static const char *const sure[] = {"step", "global_step", NULL};
    static const char *const likely[] = {"iteration", "iter",       "steps", "step_num", "step_id",
                                         "step_no",   "train_step", "it",    NULL};
    char first = sd_lower(sd_peek(name));
    if (name.len > 20 || !first || !strchr("_sgti#", first))
        return 0;
    if (sd_is_one_of(name, trainers))
        return SD_TRAINERS_STEP_KEY;
    return sd_is_one_of(name, sure) ? 2 : sd_is_one_of(name, likely);
}

enum sd_key_role sd_key_role_of(struct sd_slice name)
{
    static const char *const runs[] = {"run", "run_name", "run_id", "arm", NULL};
    static const char *const ranks[] = {"rank", "global_rank", "process_index", NULL};
    static const char *const clocks[] = {"timestamp", "wall time", NULL};
    if (sd_step_key_priority(name))
        return SD_KEY_STEP;
    if (sd_is_one_of(name, runs) && sd_is_letter(sd_peek(name)))
        return SD_KEY_RUN;
    if (sd_is_one_of(name, ranks))
        return SD_KEY_RANK;
    if (sd_is_one_of(name, clocks))
        return SD_KEY_TIME;
    return sd_peek(name) == '_' && !sd_slice_is(name, "_runtime") ? SD_KEY_PRIVATE : SD_KEY_VALUE;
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
