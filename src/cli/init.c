#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/output.h"
#include "config/template.h"
#include "model/show.h"

/* Only its owner may read it, since a URL can hold a password. */
static bool create_file(const char *path, const char *text, struct error *err)
{
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0 && errno == EEXIST) {
        error_set(err, ERROR_USAGE, "\"%s\" already exists", path);
        return error_hint(err, "Edit it, remove it, or name another file: tailrace init FILE.");
    }
    if (file < 0)
        return error_set(err, ERROR_SETUP, "cannot create \"%s\": %s", path, strerror(errno));
    bool written = dprintf(file, "%s", text) >= 0;
    if (close(file) == 0 && written)
        return true;
    error_set(err, ERROR_SETUP, "cannot write \"%s\": %s", path, strerror(errno));
    unlink(path);
    return false;
}

static enum exit_status init(const struct invocation *invocation)
{
    const struct arguments *arguments = invocation->arguments;
    struct error err;
    if (arguments->operand_count > (arguments_get(arguments, "--config") ? 0 : 1)) {
        error_set(&err, ERROR_USAGE, "init writes one file, but more are named");
        return output_failure(&err);
    }
    const char *path =
        arguments->operand_count ? arguments->operands[0] : invocation->request->file;
    if (!path)
        path = "tailrace.conf";

    struct buffer text = {0};
    template_fill(invocation->request, invocation->settings, &text);
    bool ok = create_file(path, buffer_text(&text), &err);
    buffer_free(&text);
    if (!ok)
        return output_failure(&err);
    if (invocation->json)
        output_json(json_pack("{s:o}", "file", show_string(path)));
    else
        output_line("Wrote %s. Look it over, then run: tailrace check-my-server -c %s", path, path);
    return STATUS_OK;
}

const struct command init_command = {
    .name = "init",
    .operands = "[FILE]",
    .summary = "write a commented settings file",
    .description = "Writes a commented settings file, tailrace.conf unless another is named, with\n"
                   "the values of any flags filled in. It never overwrites a file.\n",
    .examples = "  tailrace init\n"
                "  tailrace init shop.conf --source mysql://cdc@db1 --tables 'shop.*'\n"
                "  tailrace init --source postgresql://cdc@db1/shop --tables 'public.*'\n",
    .writes_file = true,
    .run = init,
};
