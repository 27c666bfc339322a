#include "mysql/ddl/alter.h"

bool alter_follow(struct span text, const struct dialect *dialect, const struct schema *old,
                  struct arena *arena, struct alteration *out)
{
    (void)text, (void)dialect, (void)old, (void)arena;
    *out = (struct alteration){.reason = "a statement changed its definition"};
    return false;
}
