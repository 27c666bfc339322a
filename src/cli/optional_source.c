#include "cli/optional_source.h"

struct source *optional_source_open(struct optional_source *optional,
                                    const struct invocation *invocation, struct error *err)
{
    struct settings_request request = *invocation->request;
    request.optional |= PART_SOURCE;
    optional->servers.source = NULL;
    if (!settings_load(&request, &optional->settings, err))
        return NULL;
    if (optional->settings.source.shown) {
        servers_open(&optional->servers, &optional->settings);
    } else {
        error_set(err, ERROR_USAGE, "no source was given");
        error_hint(err, "Give the stream's settings file, or --source.");
    }
    return optional->servers.source;
}

void optional_source_close(struct optional_source *optional)
{
    if (optional->servers.source)
        servers_close(&optional->servers);
    settings_free(&optional->settings);
}
