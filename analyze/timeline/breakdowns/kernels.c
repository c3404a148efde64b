/* GPU time by kernel. */
#include <ctype.h>

#include "analyze/timeline/breakdowns.h"
#include "formats/model/kernel_name.h"

enum {
    LONGEST_SHORT_NAME = 96
};

static bool in_word(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

/* Words that the template arguments of many different kernels share. */
static bool says_nothing(struct sd_slice word)
{
    static const char *const words[] = {
        "anonymous",
        "unnamed",
        "namespace",
        "true",
        "false",
        "void",
        "bool",
        "char",
        "short",
        "int",
        "long",
        "float",
        "double",
        "signed",
        "unsigned",
        "const",
        "auto",
        "lambda",
        "operator",
        "array",
        "Array",
        "Half",
        "BFloat16",
        "__half",
        "__nv_bfloat16",
        "complex",
        "TensorIteratorBase",
        "TensorIterator",
        "gpu_kernel_impl",
        "gpu_kernel_impl_nocast",
        "BinaryFunctor",
        "AUnaryFunctor",
        "BUnaryFunctor",
        "ReduceOp",
        "func_wrapper_t",
        "TensorListMetadata",
    };
    for (size_t i = 0; i < SD_COUNT(words); i++)
        if (sd_slice_is(word, words[i]))
            return true;
    return isdigit((unsigned char)word.at[0]);
}

/* The first name in the template arguments that tells this kernel from its siblings. */
static struct sd_slice telling_argument(const char *at)
{
    for (int depth = 0; *at;) {
        struct sd_slice word = {at, 0};
        while (in_word(at[word.len]))
            word.len++;
        if (word.len && at[word.len] != ':' && !says_nothing(word))
            return word;
        depth += (*at == '<') - (*at == '>');
        if (depth == 0)
            break;
        at += SD_MAX(word.len, 1);
    }
    return (struct sd_slice){at, 0};
}

/* `void at::native::elementwise_kernel<4, at::FillFunctor<float>>(int)`:
 * `elementwise_kernel<FillFunctor>`. */
static char *shorten(const char *name)
{
    struct sd_kernel_name split = sd_split_kernel_name(name);
    const char *start = split.function.at, *end = split.rest;
    /* Anything but a C++ signature stays as it is. */
    if (end == start || (*end != '<' && *end != '(' && *end) || (*end && !strchr(end, '(')))
        return sd_strdup(name);
    struct sd_slice argument = *end == '<' ? telling_argument(end) : (struct sd_slice){end, 0};
    int len = (int)SD_MIN(end - start, LONGEST_SHORT_NAME);
    if (!argument.len)
        return sd_format("%.*s", len, start);
    return sd_format("%.*s<%.*s>", len, start, (int)SD_MIN(argument.len, LONGEST_SHORT_NAME),
                     argument.at);
}

static uint32_t measure(const struct sd_breakdown *self, const struct sd_batch *batch, size_t index,
                        int64_t *measures)
{
    (void)self;
    const struct sd_work *work = &batch->work.at[index];
    measures[SD_MEASURE_COUNT] = 1;
    measures[SD_MEASURE_TIME] = work->end - work->start;
    return work->kind == SD_WORK_KERNEL ? work->name : SD_NO_NAME;
}

const struct sd_breakdown sd_kernels_breakdown = {
    .key = "kernels",
    .noun = "kernel",
    .title = "Longest kernels",
    .digest_table = 1,
    .measure_count = 2,
    .measures = {{"count", "launches"}, {"time_ns", "time"}},
    .measure = measure,
    .shorten = shorten,
};
