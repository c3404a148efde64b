#include "formats/wire/launchers.h"

#include <stdlib.h>
#include <string.h>

#include "formats/base/macros.h"

enum {
    MOST_DIGITS = 9
};

/* The innermost launcher comes first: under `srun torchrun`, Slurm counts torchruns. */
static const struct launcher {
    const char *rank, *world;
    const char *proof; /* a variable without which the rank means nothing */
} launchers[] = {
    {"RANK", "WORLD_SIZE"},
    {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"PMI_RANK", "PMI_SIZE"},
    /* A batch script has SLURM_PROCID too, but it is not a task of a step. */
    {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_ID"},
    {"PMIX_RANK"},
    {"JOB_COMPLETION_INDEX"},
};

static const char *number_in(const char *variable)
{
    const char *text = variable ? getenv(variable) : NULL;
    size_t digits = text ? strspn(text, "0123456789") : 0;
    return digits > 0 && digits <= MOST_DIGITS && !text[digits] ? text : NULL;
}

struct sd_launcher_rank sd_launcher_rank(void)
{
    for (const struct launcher *row = launchers; row < launchers + SD_COUNT(launchers); row++)
        if (number_in(row->rank) && (!row->proof || number_in(row->proof)))
            return (struct sd_launcher_rank){number_in(row->rank), number_in(row->world)};
    return (struct sd_launcher_rank){0};
}
