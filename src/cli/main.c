#include <errno.h>
#include <malloc.h>
#include <signal.h>
#include <unistd.h>

#include "base/fault.h"
#include "base/log.h"
#include "cli/arguments.h"
#include "cli/delivery.h"
#include "cli/help.h"
#include "cli/output.h"
#include "cli/servers.h"

static enum exit_status invoke(struct arguments *arguments)
{
    const struct command *command = arguments->command;
    const struct settings_request request = arguments_settings(arguments);
    struct settings_request to_load = request;
    if (command->writes_file)
        to_load.file = NULL;

    struct error err;
    struct settings settings;
    enum exit_status status = STATUS_OK;
    bool loaded = settings_load(&to_load, &settings, &err) &&
                  (!((request.required | request.optional) & PART_OUTPUTS) ||
                   delivery_validate(&settings, &err));
    /* The other commands speak to a person, though they read the same file. */
    log_set_json(command == &run_command && settings.log_format);
    if (loaded && fault_arm(&err)) {
        log_set_level((enum log_level)settings.log_level);
        bool json = arguments_get(arguments, "--json") != NULL;
        status = command->run(&(struct invocation){arguments, &request, &settings, json});
    } else {
        status = output_failure(&err);
    }
    settings_free(&settings);
    return status;
}

static enum exit_status dispatch(struct arguments *arguments)
{
    if (arguments->help) {
        help_print(stdout, arguments->command);
        return STATUS_OK;
    }
    if (arguments_get(arguments, "--version")) {
        help_print_version();
        return STATUS_OK;
    }
    if (!arguments->command) {
        help_print(stderr, NULL);
        return STATUS_USAGE;
    }
    return invoke(arguments);
}

int main(int argc, char **argv)
{
    /* Threads come and go with each reconnect, and every malloc arena that one of them used would
     * keep its share of the largest transaction. Rows are not allocated singly, so two suffice. */
    mallopt(M_ARENA_MAX, 2);
    /* One batch's memory serves the next, with no page faults. The applier trims it in time. */
    mallopt(M_MMAP_THRESHOLD, 1 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    /* Connector/C has OpenSSL parse the system's whole bundle at each login, even to verify
     * nothing. The hashed directory has the same authorities, and is read on demand. */
    (void)setenv("SSL_CERT_FILE", "/dev/null", 0);

    struct error err;
    struct arguments arguments;
    bool parsed = arguments_parse(argv + 1, argc > 0 ? (size_t)argc - 1 : 0, &arguments, &err);
    enum exit_status status = parsed ? dispatch(&arguments) : output_failure(&err);
    arena_free(&arguments.arena);

    /* A reader that has seen enough, such as head, is no failure. */
    if ((fflush(stdout) != 0 || ferror(stdout)) && errno != EPIPE) {
        error_set(&err, ERROR_SETUP, "cannot write the result: %s", strerror(errno));
        status = output_failure(&err);
    }
    /* Nothing can end a name lookup or a hung login, and exit handlers would free what it uses. */
    if (!servers_await_logins())
        _exit((int)status);
    return (int)status;
}
