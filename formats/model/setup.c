#include "formats/model/setup.h"

#include "formats/base/text.h"
#include "formats/wire/arms.h"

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

bool sd_setting_is_switchable(const char *setting)
{
    struct sd_slice name = {setting, strcspn(setting, "=")};
    for (enum sd_tuned_setting known = 0; known < SD_TUNED_SETTINGS; known++)
        if (setting[name.len] && sd_slice_is(name, sd_tuned_variable(known)))
            return true;
    return false;
}

bool sd_setups_suit_in_run(const sd_setups *setups)
{
    bool suit = setups->len > 1 && setups->len <= SD_MOST_ROTATED_ARMS;
    for (size_t i = 1; i < setups->len; i++) {
        const struct sd_setup *arm = &setups->at[i];
        suit &= arm->settings.len > 0 && arm->arguments.len == 0 && !arm->commit;
        SD_EACH (setting, &arm->settings)
            suit &= sd_setting_is_switchable(*setting);
    }
    return suit;
}
