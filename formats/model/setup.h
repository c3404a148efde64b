/* What each arm of a sweep runs with, so that a report says what was compared. No secrets. */
#ifndef SD_MODEL_SETUP_H
#define SD_MODEL_SETUP_H

#include <stdbool.h>

#include "formats/base/vec.h"

/* The control's holds what all arms share, and another arm's holds what it adds. */
struct sd_setup {
    char *arm;
    sd_strings settings;  /* VAR=VALUE, VAR+=VALUE, or VAR alone if it is unset */
    sd_strings arguments; /* the control's are the whole command */
    char *commit;         /* the full hash; NULL if it runs in the user's own directory */
};

typedef SD_VEC(struct sd_setup) sd_setups;

void sd_setup_add(sd_setups *setups, const struct sd_setup *setup);
void sd_setups_add_all(sd_setups *setups, const sd_setups *others);
void sd_setups_free(sd_setups *setups);

/* Whether VAR=VALUE is one of the settings that the collector can switch inside a run. */
bool sd_setting_is_switchable(const char *setting);
/* Whether there are arms, and they consist of such settings alone. */
bool sd_setups_suit_in_run(const sd_setups *setups);

#endif
