#include "config/file.h"

#include <ctype.h>
#include <libconfig.h>

#include "config/assign.h"
#include "config/nearest.h"
#include "config/nodes.h"
#include "config/outputs.h"
#include "config/rules.h"
#include "config/text.h"

/* Added after the text. libconfig reads a comment or string that is never closed to the end of the
 * file without complaint, which only this setting's absence shows. It also trips on a comment that
 * no newline follows. */
#define END_MARK "tailrace-end-of-file"

enum {
    MAX_FILE_BYTES = 1 << 20,
    MAX_ASSIGNMENTS = 20000, /* libconfig takes time quadratic in the size of a group */
};

struct reader {
    struct settings *settings;
    struct arena *arena;
    const struct settings_request *request;
    const char *directory; /* the file's, with its slash */
};

static const char *origin_of(const struct reader *reader, const config_setting_t *node)
{
    return nodes_origin(reader->arena, reader->request->file, node);
}

/* The first setting inside the group, or NULL if there is no such group. */
static const struct setting *first_member(const char *group)
{
    size_t size = strlen(group);
    for (size_t i = 0; i < setting_count; i++)
        if (strncmp(setting_table[i].name, group, size) == 0 && setting_table[i].name[size] == '.')
            return &setting_table[i];
    return NULL;
}

/* Offers every setting and group, by its full name and, as it may be misplaced, by its last. */
static const char *nearest_name(struct arena *arena, const char *path, const char *leaf)
{
    struct nearest by_path = {.typed = path};
    struct nearest by_leaf = {.typed = leaf};
    for (size_t i = 0; i < setting_count; i++) {
        const char *full = setting_table[i].name;
        for (const char *part = full; *part;) {
            const char *end = strchrnul(part, '.');
            const char *name = arena_copy(arena, full, (size_t)(end - full));
            nearest_offer(&by_path, name);
            nearest_offer_as(&by_leaf, name + (part - full), name);
            part = *end ? end + 1 : end;
        }
    }
    return by_leaf.distance < by_path.distance ? by_leaf.best : by_path.best;
}

static bool refuse_unknown(const struct reader *reader, const config_setting_t *node,
                           const char *path, struct error *err)
{
    error_set(err, ERROR_USAGE, "%s: unknown setting \"%.100s\"", origin_of(reader, node), path);
    return error_hint(err, "Did you mean \"%s\"?",
                      nearest_name(reader->arena, path, config_setting_name(node)));
}

static bool read_groups(const struct reader *reader, const config_setting_t *node,
                        const struct setting *setting, struct error *err)
{
    const struct settings_request *request = reader->request;
    struct settings *settings = reader->settings;
    struct outputs_context context = {reader->arena, request->file, reader->directory,
                                      (request->required | request->optional) & PART_OUTPUTS};
    json_t *shown = setting->kind == SETTING_OUTPUTS
                        ? outputs_read(&context, node, &settings->outputs, err)
                        : rules_read(reader->arena, request->file, node, RULES_OF_STREAM,
                                     &settings->rules, err);
    if (shown)
        settings_show(settings, setting, shown, origin_of(reader, node));
    return shown != NULL;
}

static bool read_setting(const struct reader *reader, const config_setting_t *node,
                         const struct setting *setting, struct error *err)
{
    if (setting->kind == SETTING_RULES || setting->kind == SETTING_OUTPUTS)
        return read_groups(reader, node, setting, err);
    struct names texts;
    if (!nodes_texts(reader->arena, setting->kind, node, &texts))
        return error_set(err, ERROR_USAGE, "%s: %s must be %s", origin_of(reader, node),
                         setting->name, nodes_type_wanted(setting->kind));
    struct assignment assignment = {
        .setting = setting,
        .texts = texts.items,
        .text_count = texts.count,
        .origin = origin_of(reader, node),
        .directory = reader->directory,
        .schemes = reader->request->schemes,
    };
    return settings_assign(reader->settings, &assignment, err);
}

/* NOLINTNEXTLINE(misc-no-recursion): only into known groups, so as deep as the table's names */
static bool read_group(const struct reader *reader, const config_setting_t *group,
                       const char *prefix, struct error *err)
{
    for (unsigned i = 0; i < (unsigned)config_setting_length(group); i++) {
        const config_setting_t *node = config_setting_get_elem(group, i);
        const char *path = arena_printf(reader->arena, "%s%s", prefix, config_setting_name(node));
        const struct setting *setting = setting_find(path);
        const struct setting *member = first_member(path);
        if (!setting && !member)
            return refuse_unknown(reader, node, path, err);
        if (member && !config_setting_is_group(node)) {
            error_set(err, ERROR_USAGE, "%s: %s must be a group", origin_of(reader, node), path);
            return error_hint(err, "Write %s = { %s = ...; };", config_setting_name(node),
                              member->name + strlen(path) + 1);
        }
        if (setting ? !read_setting(reader, node, setting, err)
                    : !read_group(reader, node, arena_printf(reader->arena, "%s.", path), err))
            return false;
    }
    return true;
}

/* Refuses what libconfig must not be given, and counts the lines. An included file would be read
 * with none of these limits. */
static bool screen(const char *path, const char *text, int *lines, struct error *err)
{
    int assignments = 0;
    *lines = 0;
    for (const char *next = text; *next; next++) {
        if (next == text || next[-1] == '\n') {
            ++*lines;
            if (strncmp(next + strspn(next, " \t"), "@include", strlen("@include")) == 0) {
                error_set(err, ERROR_USAGE, "%s:%d: @include is not supported", path, *lines);
                return error_hint(err, "Keep the settings in one file, and each password in a "
                                       "password_file.");
            }
        }
        if ((*next == '=' || *next == ':') && ++assignments > MAX_ASSIGNMENTS)
            return error_set(err, ERROR_USAGE, "%s:%d: the file has more than %d settings", path,
                             *lines, MAX_ASSIGNMENTS);
    }
    return true;
}

static const char *line_of(struct arena *arena, const char *text, int number)
{
    for (int i = 1; i < number && strchr(text, '\n'); i++)
        text = strchr(text, '\n') + 1;
    return arena_copy(arena, text, strcspn(text, "\n"));
}

/* Text pasted from a web page or a word processor looks right but is not. */
static bool name_lookalike(const char *line, struct error *err)
{
    static const char *const lookalikes[][2] = {
        {"\u00a0", "a no-break space; type a plain one"},
        {"\u201c", "a curly quote; type a plain one"},
        {"\u201d", "a curly quote; type a plain one"},
    };
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++) {
        if (strstr(line, lookalikes[i][0])) {
            error_detail(err, "The line holds %s.", lookalikes[i][1]);
            return true;
        }
    }
    return false;
}

/* Whether the line sets what can be a column's name in MySQL, but no name in libconfig. */
static bool sets_odd_name(const char *line)
{
    const char *plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
    for (const char *word = line; *word; word++) {
        size_t size = *word == '"' ? 1 + strcspn(word + 1, "\"") : strcspn(word, " \t{}(),;=:\"");
        size += *word == '"' && word[size];
        char next = word[size + strspn(word + size, " \t")];
        if (size && (next == '=' || next == ':') &&
            (!isalpha((unsigned char)*word) || strspn(word, plain) < size))
            return true;
        word += size ? size - 1 : 0;
    }
    return false;
}

static bool parse(const struct reader *reader, const char *text, config_t *config,
                  struct error *err)
{
    const char *path = reader->request->file;
    int lines = 0;
    if (!screen(path, text, &lines, err))
        return false;
    bool parsed =
        config_read_string(config, arena_printf(reader->arena, "%s\n" END_MARK " = true;\n", text));
    if (parsed && config_setting_remove(config_root_setting(config), END_MARK))
        return true;
    if (parsed || config_error_line(config) > lines) {
        error_set(err, ERROR_USAGE, "%s:%d: syntax error at the end of the file", path, lines);
        return error_hint(err, "Look above for a quote, bracket or /* comment that is not closed.");
    }
    error_set(err, ERROR_USAGE, "%s:%d: %s", path, config_error_line(config),
              config_error_text(config));
    const char *line = line_of(reader->arena, text, config_error_line(config));
    if (!name_lookalike(line, err) && sets_odd_name(line))
        return error_hint(
            err, "A name has no quotes, starts with a letter, and holds only A-Z a-z 0-9 _ -. "
                 "For another column, write mask = ( { column = \"name\"; steps = \"hash\"; } );");
    return error_hint(err, "Write each setting once, as name = \"value\"; with plain double "
                           "quotes, a group as name = { ... }; and a list as [ \"a\", \"b\" ] with "
                           "no comma after its last item.");
}

bool settings_read_file(struct settings *settings, const struct settings_request *request,
                        struct error *err)
{
    struct arena *arena = &settings->arena;
    const char *text = text_read_file(arena, request->file, MAX_FILE_BYTES, err);
    if (!text)
        return error_context(err, "settings file");
    const char *slash = strrchr(request->file, '/');
    struct reader reader = {settings, arena, request, NULL};
    if (slash)
        reader.directory = arena_copy(arena, request->file, (size_t)(slash + 1 - request->file));

    config_t config;
    config_init(&config);
    bool ok = parse(&reader, text, &config, err) &&
              read_group(&reader, config_root_setting(&config), "", err);
    config_destroy(&config);
    return ok;
}
