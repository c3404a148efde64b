#include "analyze/report/json.h"

enum {
    SCHEMA = 1
};

cJSON *sd_json_report(const char *command, const sd_warnings *warnings)
{
    cJSON *json = cJSON_CreateObject();
    sd_json_add_integer(json, "schema", SCHEMA);
    sd_json_add_text(json, "command", command);
    sd_json_add_warnings(json, warnings);
    return json;
}

void sd_json_add_warnings(cJSON *parent, const sd_warnings *warnings)
{
    cJSON *list = sd_json_add_list(parent, "warnings");
    SD_EACH (warning, warnings) {
        cJSON *item = sd_json_add_object(list, NULL);
        sd_json_add_text(item, "code", warning->code);
        sd_json_add_text(item, "message", warning->message);
    }
}
