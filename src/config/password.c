#include "config/password.h"

#include <string.h>
#include <sys/stat.h>

#include "config/text.h"

enum {
    MAX_PASSWORD_BYTES = 16 << 10, /* room for a cloud provider's token */
};

const char *password_read(struct arena *arena, const char *file, struct error *err)
{
    char *text = text_read_file(arena, file, MAX_PASSWORD_BYTES, err);
    if (!text)
        return NULL;
    size_t size = strcspn(text, "\n");
    if (size == 0 || text[size + strspn(text + size, "\n")]) {
        error_set(err, ERROR_USAGE, "\"%s\" must hold the password alone, on its first line", file);
        return NULL;
    }
    text[size] = '\0';
    return text;
}

/* A pipe can be read only once, and a file may be caught half written. */
static const char *read_again(struct arena *arena, const char *file)
{
    struct stat status;
    struct error ignored;
    if (stat(file, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    return password_read(arena, file, &ignored);
}

struct secret password_secret(const char *text, const char *file)
{
    return (struct secret){text, file, read_again};
}
