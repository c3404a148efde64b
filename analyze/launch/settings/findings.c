#include "analyze/launch/settings/findings.h"

#include "formats/base/text.h"

const char *sd_level_name(enum sd_level level)
{
    return level == SD_ERROR ? "error" : level == SD_WARNING ? "warning" : "note";
}

void sd_find(sd_findings *findings, const char *variable, enum sd_level level, const char *code,
             const char *format, ...)
{
    struct sd_text message = {0};
    va_list arguments;
    va_start(arguments, format);
    sd_text_vprintf(&message, format, arguments);
    va_end(arguments);
    sd_push(findings,
            (struct sd_finding){sd_strdup(variable), level, code, sd_text_take(&message)});
}

size_t sd_findings_count(const sd_findings *findings, enum sd_level level)
{
    size_t count = 0;
    SD_EACH (finding, findings)
        count += finding->level == level;
    return count;
}

void sd_findings_free(sd_findings *findings)
{
    SD_EACH (finding, findings) {
        free(finding->variable);
        free(finding->message);
        free(finding->place);
    }
    sd_vec_free(findings);
}
