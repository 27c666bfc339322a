#include "mysql/refusal.h"

enum {
    CODE_DATABASE_DENIED = 1044,
    CODE_TABLE_DENIED = 1142,
    CODE_COLUMN_DENIED = 1143,
    CODE_BROKEN_VIEW = 1356,
};

void refusal_hint_grant(struct client *client, const char *privilege, const char *object,
                        struct error *err)
{
    struct arena arena = {0};
    struct result who;
    struct error ignored;
    struct buffer account = {0};
    char *user = NULL;
    if (client_query(client, "SELECT CURRENT_USER()", &arena, &who, &ignored) && who.row_count)
        user = arena_strdup(&arena, result_text(&who, 0, 0));
    char *at = user ? strrchr(user, '@') : NULL;
    if (at) {
        *at = '\0';
        buffer_add_quoted(&account, user, '`');
        buffer_add_byte(&account, '@');
        buffer_add_quoted(&account, at + 1, '`');
    }
    error_hint(err, "Run GRANT %s ON %s TO %s;", privilege, object,
               at ? buffer_text(&account) : "this account");
    err->denied = true;
    buffer_free(&account);
    arena_free(&arena);
}

bool refusal_blame_table(struct client *client, struct table_name name, struct error *err)
{
    unsigned code = client_errno(client);
    if (err->kind != ERROR_SETUP)
        return false;
    err->kind = code == CODE_BROKEN_VIEW ? ERROR_MISSING : ERROR_TABLE;
    if (code == CODE_DATABASE_DENIED || code == CODE_TABLE_DENIED || code == CODE_COLUMN_DENIED) {
        struct buffer object = {0};
        sql_add_table(&object, name);
        error_detail(err, "A copy needs SELECT on the whole table, not on some of its columns.");
        refusal_hint_grant(client, "SELECT", buffer_text(&object), err);
        buffer_free(&object);
    }
    return false;
}
