#include "output/history_file.h"

#include <fcntl.h>
#include <stdio.h>

#include "journal/folder.h"

/* An output's name holds no dot, so a draft's name is no other's. */
static struct file_name name_of(const char *output, bool draft)
{
    struct file_name name;
    (void)snprintf(name.text, sizeof name.text, CURSOR_PREFIX "%s%s" HISTORY_SUFFIX, output,
                   draft ? ".new" : "");
    return name;
}

bool history_load(const char *dir, const char *output, uint64_t journal_id, struct history *out,
                  struct error *err)
{
    struct folder folder;
    struct file file = {0};
    struct file_facts facts;
    struct buffer bytes = {0};
    struct file_name name = name_of(output, false);
    *out = (struct history){0};
    bool ok =
        (folder_open(&folder, dir, err) && file_open(&file, &folder, name.text, O_RDONLY, err) &&
         file_examine(&file, &facts, err) && file_read(&file, 0, facts.size, &bytes, err)) ||
        err->kind == ERROR_MISSING;
    if (ok && !history_unpack(buffer_span(&bytes), journal_id, out, err))
        ok = error_hint(err,
                        "Give the output's rules the present names of their tables and "
                        "columns, and then remove %s/%s.",
                        dir, name.text);
    buffer_free(&bytes);
    file_close(&file);
    folder_close(&folder);
    return ok;
}

bool history_save(const char *dir, const char *output, struct history *history, struct error *err)
{
    if (!history->changed)
        return true;
    struct folder folder;
    struct file draft = {0};
    struct buffer bytes = {0};
    history_pack(history, &bytes);
    bool ok =
        folder_open(&folder, dir, err) &&
        file_open(&draft, &folder, name_of(output, true).text, O_WRONLY | O_CREAT | O_TRUNC, err) &&
        file_write(&draft, 0, buffer_span(&bytes), err) && file_sync(&draft, err) &&
        (renameat(folder.fd, draft.name.text, folder.fd, name_of(output, false).text) == 0 ||
         file_fail(&draft, "rename", err)) &&
        folder_sync(&folder, err);
    history->changed = !ok;
    buffer_free(&bytes);
    file_close(&draft);
    folder_close(&folder);
    return ok;
}
