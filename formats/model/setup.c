#include "formats/model/setup.h"

void sd_setup_add(sd_setups *setups, const struct sd_setup *setup)
{
    struct sd_setup copy = {sd_strdup(setup->arm), .commit = sd_strdup(setup->commit)};
    SD_EACH (setting, &setup->settings)
        sd_push(&copy.settings, sd_strdup(*setting));
    SD_EACH (argument, &setup->arguments)
        sd_push(&copy.arguments, sd_strdup(*argument));
    sd_push(setups, copy);
}

void sd_setups_add_all(sd_setups *setups, const sd_setups *others)
{
    SD_EACH (setup, others)
        sd_setup_add(setups, setup);
}

void sd_setups_free(sd_setups *setups)
{
    SD_EACH (setup, setups) {
        free(setup->arm);
        sd_strings_free(&setup->settings);
        sd_strings_free(&setup->arguments);
        free(setup->commit);
    }
    sd_vec_free(setups);
}
