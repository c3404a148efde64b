#include "analyze/compare/diff/side.h"

const char *sd_side_fact(struct sd_side side, const char *name)
{
    const char *value = NULL;
    for (size_t i = 0; i < side.count && !value; i++)
        value = sd_fact(&side.runs[i]->facts, name);
    return value;
}

bool sd_side_has_gpu_work(struct sd_side side)
{
    for (size_t i = 0; i < side.count; i++)
        if (side.runs[i]->gpu.ranks)
            return true;
    return false;
}
