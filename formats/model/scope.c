#include "formats/model/scope.h"

#include "formats/base/words.h"

const char *sd_key_name(enum sd_key key)
{
    static const char *const names[SD_KEYS] = {"op", "phase", "module", "range"};
    return names[key];
}

const char *sd_cause_name(enum sd_cause cause)
{
    static const char *const names[SD_CAUSES] = {
        "gc",   "compile", "checkpoint", "input",  "allocator",
        "sync", "host",    "peer",       "queued", "unknown",
    };
    return names[cause];
}

const char *sd_phase_name(enum sd_phase phase)
{
    static const char *const names[] = {NULL, "input", "forward", "backward", "optimizer"};
    return names[phase];
}

/* These are calls of the CUDA or HIP runtime or driver, after their prefix. */
static enum sd_cause cause_of_api_call(struct sd_slice name)
{
    static const struct {
        const char *start;
        enum sd_cause cause;
    } calls[] = {
        {"Malloc", SD_CAUSE_ALLOCATOR},       {"Free", SD_CAUSE_ALLOCATOR},
        {"HostAlloc", SD_CAUSE_ALLOCATOR},    {"HostMalloc", SD_CAUSE_ALLOCATOR},
        {"MemAlloc", SD_CAUSE_ALLOCATOR},     {"MemFree", SD_CAUSE_ALLOCATOR},
        {"MemCreate", SD_CAUSE_ALLOCATOR},    {"MemMap", SD_CAUSE_ALLOCATOR},
        {"MemUnmap", SD_CAUSE_ALLOCATOR},     {"MemSetAccess", SD_CAUSE_ALLOCATOR},
        {"ModuleLoad", SD_CAUSE_COMPILE},     {"LibraryLoad", SD_CAUSE_COMPILE},
        {"DeviceSynchronize", SD_CAUSE_SYNC}, {"StreamSynchronize", SD_CAUSE_SYNC},
        {"EventSynchronize", SD_CAUSE_SYNC},  {"CtxSynchronize", SD_CAUSE_SYNC},
        {"MemcpyWithStream", SD_CAUSE_SYNC},
    };
    for (size_t i = 0; i < SD_COUNT(calls); i++)
        if (sd_peek(name) == *calls[i].start && sd_slice_starts(name, calls[i].start))
            return calls[i].cause;
    return sd_slice_is(name, "Memcpy") || sd_slice_starts(name, "Memcpy_v") ? SD_CAUSE_SYNC
                                                                            : SD_CAUSE_HOST;
}

/* What PyTorch, JAX and Python's tracers call these activities. A name must hold both texts. */
static enum sd_cause cause_of_framework(struct sd_slice name)
{
    static const struct {
        const char *text, *also;
        enum sd_cause cause;
    } names[] = {
        {"enumerate(DataLoader)", "", SD_CAUSE_INPUT},
        {"dataloader.py", " __next__", SD_CAUSE_INPUT},
        {"Python GC", "", SD_CAUSE_GC},
        {"<built-in function collect>", "", SD_CAUSE_GC},
        {"(dynamo_timed)", "", SD_CAUSE_COMPILE},
        {"backend_compile", "", SD_CAUSE_COMPILE},
        {"trace_to_jaxpr", "", SD_CAUSE_COMPILE},
        {"PJRT_Client_Compile", "", SD_CAUSE_COMPILE},
        {"serialization.py", " save", SD_CAUSE_CHECKPOINT},
        {"state_dict_saver.py", " save", SD_CAUSE_CHECKPOINT},
        {"checkpoint_manager.py", " save", SD_CAUSE_CHECKPOINT},
        {"block_until_ready", "", SD_CAUSE_SYNC},
    };
    for (size_t i = 0; i < SD_COUNT(names); i++)
        if (sd_slice_find(name, names[i].text) &&
            (!*names[i].also || sd_slice_find(name, names[i].also)))
            return names[i].cause;
    return SD_CAUSE_HOST;
}

/* What people call their own ranges, in any letter case and punctuation. */
static enum sd_cause cause_of_annotation(struct sd_slice name)
{
    static const char *const input[] = {"dataloader", "dataloading", "dataload",  "loaddata",
                                        "nextbatch",  "getbatch",    "loadbatch", "batchgenerator",
                                        "fetchdata",  NULL};
    static const char *const saving[] = {"checkpoint", "savecheckpoint", "checkpointsave",
                                         "torchsave", NULL};
    static const char *const collecting[] = {"gc", "gccollect", "garbagecollection", NULL};
    return sd_is_one_of(name, input)        ? SD_CAUSE_INPUT
           : sd_is_one_of(name, saving)     ? SD_CAUSE_CHECKPOINT
           : sd_is_one_of(name, collecting) ? SD_CAUSE_GC
                                            : SD_CAUSE_HOST;
}

enum sd_cause sd_cause_of(enum sd_key kind, struct sd_slice name)
{
    struct sd_slice rest = name;
    if (sd_take(&rest, "aten::"))
        return sd_slice_is(rest, "item") || sd_slice_is(rest, "_local_scalar_dense")
                   ? SD_CAUSE_SYNC
                   : SD_CAUSE_HOST;
    if (kind == SD_BY_OP || kind == SD_BY_MODULE)
        return SD_CAUSE_HOST;
    if (sd_take(&rest, "cuda") || sd_take(&rest, "cu") || sd_take(&rest, "hip"))
        return cause_of_api_call(rest);
    enum sd_cause cause = cause_of_framework(name);
    return cause == SD_CAUSE_HOST && kind == SD_BY_RANGE ? cause_of_annotation(name) : cause;
}

enum sd_phase sd_phase_of(enum sd_key kind, struct sd_slice name)
{
    if (sd_slice_starts(name, "aten::"))
        return SD_NO_PHASE;
    if (kind == SD_BY_OP &&
        (sd_slice_starts(name, "autograd::engine::") || sd_slice_find(name, "Backward") ||
         sd_slice_find(name, "AccumulateGrad")))
        return SD_PHASE_BACKWARD;
    if (sd_slice_starts(name, "Optimizer."))
        return SD_PHASE_OPTIMIZER;
    return sd_cause_of(kind, name) == SD_CAUSE_INPUT ? SD_PHASE_INPUT : SD_NO_PHASE;
}

bool sd_scope_is_wanted(unsigned keys, enum sd_key kind, struct sd_slice name)
{
    /* Operators also show the phase, and lead from the backward pass to its modules. */
    bool serves_key = kind == SD_BY_OP ? keys & ~(1U << SD_BY_RANGE) : keys >> kind & 1;
    return serves_key || kind == SD_BY_RANGE || sd_cause_of(kind, name) != SD_CAUSE_HOST;
}

bool sd_names_operator(struct sd_slice name)
{
    bool has_namespace = sd_peek(name) == sd_lower(sd_peek(name)) && sd_slice_find(name, "::");
    return has_namespace || sd_slice_find(name, "Backward") ||
           sd_slice_is(name, "record_param_comms");
}

void sd_fold_numbers(struct sd_slice name, struct sd_text *folded)
{
    for (size_t at = 0; at < name.len;) {
        size_t end = at + 1;
        while (end < name.len && sd_is_digit(name.at[end]))
            end++;
        bool is_number = at > 0 && strchr("_.", name.at[at]) && end > at + 1 &&
                         (end == name.len || !sd_is_letter(name.at[end]));
        if (!is_number)
            sd_text_add(folded, name.at + at, end - at);
        at = end;
    }
}

/* Takes the next part of a name stack, up to a `/` that is outside all parentheses. */
static struct sd_slice take_part(struct sd_slice *stack)
{
    struct sd_slice part = {stack->at, 0};
    for (int depth = 0; part.len < stack->len && (depth > 0 || part.at[part.len] != '/');
         part.len++)
        depth += (part.at[part.len] == '(') - (part.at[part.len] == ')');
    sd_skip(stack, SD_MIN(part.len + 1, stack->len));
    return part;
}

/*
 * `jit(step)/transpose(jvp(Model))/Dense_0/dot_general` is in the module `Model/Dense`. Jitted
 * functions and transformations are not modules, nor is the last part if it is a primitive, whose
 * names have no capitals or parentheses. A fusion's stack stops where those of its parts diverge.
 */
void sd_module_of_name_stack(struct sd_slice stack, struct sd_text *module)
{
    while (stack.len) {
        struct sd_slice part = take_part(&stack);
        if (!stack.len && sd_peek(part) == sd_lower(sd_peek(part)) && !sd_slice_find(part, "("))
            break;
        while (part.len && part.at[part.len - 1] == ')' &&
               (sd_take(&part, "transpose(") || sd_take(&part, "jvp(") || sd_take(&part, "vmap(")))
            part.len--;
        if (!part.len || sd_slice_starts(part, "jit(") || sd_slice_starts(part, "pjit("))
            continue;
        sd_text_puts(module, module->len ? "/" : "");
        sd_fold_numbers(part, module);
    }
}

enum sd_phase sd_phase_of_name_stack(struct sd_slice stack)
{
    if (sd_slice_find(stack, "transpose(jvp("))
        return SD_PHASE_BACKWARD;
    return sd_slice_find(stack, "/optimizer/") || sd_slice_starts(stack, "optimizer/")
               ? SD_PHASE_OPTIMIZER
               : SD_NO_PHASE;
}
