#include "formats/model/turns.h"

void sd_switched_run_free(struct sd_switched_run *run)
{
    sd_strings_free(&run->arms);
    sd_vec_free(&run->turns);
    sd_series_free(&run->scored);
    SD_EACH (series, &run->others)
        sd_series_free(series);
    sd_vec_free(&run->others);
    *run = (struct sd_switched_run){0};
}
