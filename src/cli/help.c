#include "cli/help.h"

#include "cli/output.h"
#include "cli/servers.h"

static const char overview_examples[] =
    "  tailrace init --source mysql://cdc@db1 --warehouse postgresql://loader@dw/analytics \\\n"
    "      --tables 'shop.*'\n"
    "  tailrace check-my-server -c tailrace.conf\n"
    "  tailrace run -c tailrace.conf\n"
    "  tailrace status -c tailrace.conf\n";

static void add_options(struct buffer *text, const struct option_spec *options)
{
    struct buffer usage = {0};
    for (const struct option_spec *spec = options; spec && spec->name; spec++) {
        usage.size = 0;
        if (spec->short_name)
            buffer_printf(&usage, "%s, ", spec->short_name);
        buffer_printf(&usage, "%s %s", spec->name, spec->value ? spec->value : "");
        buffer_printf(text, "  %-20s%s\n", buffer_text(&usage), spec->help);
    }
    buffer_free(&usage);
}

static void add_overview(struct buffer *text)
{
    buffer_add_text(text,
                    "Usage: tailrace COMMAND [OPTION...]\n\n"
                    "Keeps a PostgreSQL warehouse equal to MySQL or PostgreSQL.\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        buffer_printf(text, "  %-20s%s\n", (*command)->name, (*command)->summary);
    buffer_add_text(text, "\n\"tailrace COMMAND --help\" says more about each.\n");
}

void help_print(FILE *out, const struct command *command)
{
    struct buffer text = {0};
    if (command)
        buffer_printf(&text, "Usage: tailrace %s [OPTION...]%s%s\n\n%s", command->name,
                      command->operands ? " " : "", command->operands ? command->operands : "",
                      command->description);
    else
        add_overview(&text);
    buffer_add_text(&text, "\nOptions:\n");
    add_options(&text, command ? command->options : NULL);
    add_options(&text, common_options);
    buffer_printf(&text,
                  "\nFlags win over variables, and variables over the file.\n\nExamples:\n%s\n"
                  "Exit status: 0 fine, 1 failure at run time, 2 bad usage or settings,\n"
                  "3 it ran and found a problem.\n",
                  command ? command->examples : overview_examples);
    (void)fputs(buffer_text(&text), out);
    buffer_free(&text);
}

void help_print_version(void)
{
    output_line("tailrace %s", PACKAGE_VERSION);
    output_line("built with %s", servers_library());
}
