#include <ctype.h>

#include "analyze/run/summary/sections.h"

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
    const char *const anonymous = "(anonymous namespace)::";
    const char *start = sd_starts_with(name, "void ") ? name + strlen("void ") : name;
    const char *end = start;
    for (;;) {
        if (sd_starts_with(end, anonymous))
            start = end += strlen(anonymous);
        else if (sd_starts_with(end, "::"))
            start = end += strlen("::");
        else if (in_word(*end))
            end++;
        else
            break;
    }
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

static int longest_first(const void *left, const void *right)
{
    const struct sd_kernel *a = left, *b = right;
    return a->ns != b->ns ? SD_ORDER(b->ns, a->ns) : strcmp(a->name, b->name);
}

void sd_sum_kernels(const struct sd_coverage *coverage, struct sd_summary *summary)
{
    const struct sd_run *run = coverage->run;
    struct sd_kernel *by_name = sd_alloc(sd_names_count(&run->names), sizeof *by_name);
    SD_EACH (profile, &run->profiles) {
        SD_EACH (total, &profile->kernels) {
            if (sd_covers(coverage, profile, total->slot)) {
                sd_add(&by_name[total->name].count, total->count);
                sd_add(&by_name[total->name].ns, total->ns);
            }
        }
    }
    for (uint32_t name = 0; name < sd_names_count(&run->names); name++) {
        struct sd_kernel kernel = by_name[name];
        if (!kernel.count)
            continue;
        kernel.name = sd_strdup(sd_name(&run->names, name));
        kernel.short_name = shorten(kernel.name);
        sd_add(&summary->gpu.kernels, kernel.count);
        sd_add(&summary->gpu.kernel_ns, kernel.ns);
        sd_push(&summary->kernels, kernel);
    }
    free(by_name);
    sd_sort(&summary->kernels, longest_first);
}
