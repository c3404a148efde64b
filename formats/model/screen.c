#include "formats/model/screen.h"

void sd_screen_add_all(sd_screen *screen, const sd_screen *others)
{
    SD_EACH (other, others) {
        sd_push(screen, *other);
        sd_last(screen)->name = sd_strdup(other->name);
        sd_last(screen)->note = sd_strdup(other->note);
    }
}

void sd_screen_free(sd_screen *screen)
{
    SD_EACH (setting, screen) {
        free(setting->name);
        free(setting->note);
    }
    sd_vec_free(screen);
}

void sd_warn_of_screen(const sd_screen *screen, sd_warnings *warnings)
{
    SD_EACH (setting, screen)
        if (setting->crashed && setting->note)
            sd_warn(warnings, SD_WARN_SCREEN_CRASHED, "%s: %s", setting->name, setting->note);
}
