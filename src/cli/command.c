#include "cli/command.h"

const struct command *const commands[] = {
    &init_command,
    &check_config_command,
    &check_server_command,
    &run_command,
    &wait_command,
    &status_command,
    &diagnose_command,
    &verify_command,
    &replay_command,
    &resnapshot_command,
    &pause_command,
    &resume_command,
    &drop_stream_command,
    &cleanup_command,
    &forget_command,
    &tail_command,
    NULL,
};

const struct option_spec common_options[] = {
    {"--config", "FILE", "the settings file (TAILRACE_CONFIG)", "-c"},
    {"--source", "URL", "mysql://user@host or postgresql://user@host/db (TAILRACE_SOURCE)", NULL},
    {"--warehouse", "URL", "postgresql://user@host/database (TAILRACE_WAREHOUSE)", NULL},
    {"--journal", "DIR", "the folder of the journal of events (TAILRACE_JOURNAL)", NULL},
    {"--tables", "LIST", "db.table or schema.table, with * and commas (TAILRACE_TABLES)", NULL},
    {"--stream", "NAME", "which stream; \"default\" if not given (TAILRACE_STREAM)", NULL},
    {"--json", NULL, "print the result as JSON", NULL},
    {"--help", NULL, "show help", "-h"},
    {"--version", NULL, "show the version", NULL},
    {0},
};
