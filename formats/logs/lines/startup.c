/* Lines with which a job starts. They show a restart even where no step number repeats. */
#include "formats/logs/scan.h"

static void take(struct sd_scan *scan, void *state, struct sd_slice line)
{
    (void)state;
    (void)line;
    scan->book.context.startups++;
}

const struct sd_line_format sd_startup_lines = {
    {
        "[before the start of training step]",     /* Megatron */
        "successfully loaded checkpoint from",     /* Megatron and DeepSpeed */
        "> initializing torch distributed",        /* Megatron */
        "Training starts at step",                 /* TorchTitan */
        "restoring from this run's directory",     /* MaxText */
        "Restored all states from the checkpoint", /* Lightning and NeMo */
        "Resuming training from",                  /* Levanter and nanoGPT */
    },
    0,
    take};
