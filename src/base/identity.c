#include "base/identity.h"

#include <limits.h>
#include <pthread.h>
#include <pwd.h>
#include <unistd.h>

#include "base/mem.h"
#include "base/utf8.h"

static struct identity identity;

/* A container's user often has no name. */
static void identify(void)
{
    char text[4096] = "";
    struct passwd account;
    struct passwd *found = NULL;
    (void)getpwuid_r(getuid(), &account, text, sizeof text, &found);
    identity.user = found ? utf8_mend(found->pw_name) : mem_printf("%u", getuid());
    char name[HOST_NAME_MAX + 1] = "";
    (void)gethostname(name, sizeof name - 1);
    identity.host = utf8_mend(name);
}

const struct identity *identity_get(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, identify);
    return &identity;
}
