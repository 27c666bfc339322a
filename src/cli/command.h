/* The commands, and what each is given. */
#pragma once

#include "config/settings.h"

enum exit_status {
    STATUS_OK,
    STATUS_FAILURE, /* at run time */
    STATUS_USAGE,   /* bad usage or settings */
    STATUS_PROBLEM, /* it ran and found a problem */
};

struct option_spec {
    const char *name;  /* "--timeout"; NULL ends a list */
    const char *value; /* "DURATION", or "KEY..." if it may be repeated; NULL if it takes none */
    const char *help;
    const char *short_name; /* or NULL */
};

struct arguments;

struct invocation {
    const struct arguments *arguments;
    const struct settings_request *request;
    const struct settings *settings;
    bool json;
};

struct command {
    const char *name;
    const char *operands; /* for the usage line; NULL if it takes none */
    const char *summary;
    const char *description;
    const char *examples;
    const struct option_spec *options; /* beside the common ones; or NULL */
    unsigned required;                 /* enum settings_part */
    unsigned optional;
    bool writes_file; /* the settings file is its output, so it is not read */

    /* Prints its own results and failures. */
    enum exit_status (*run)(const struct invocation *invocation);
};

extern const struct command check_config_command;
extern const struct command check_server_command;
extern const struct command cleanup_command;
extern const struct command diagnose_command;
extern const struct command drop_stream_command;
extern const struct command forget_command;
extern const struct command init_command;
extern const struct command pause_command;
extern const struct command replay_command;
extern const struct command resnapshot_command;
extern const struct command resume_command;
extern const struct command run_command;
extern const struct command status_command;
extern const struct command tail_command;
extern const struct command verify_command;
extern const struct command wait_command;

/* Both end with a NULL. */
extern const struct command *const commands[];
extern const struct option_spec common_options[];
