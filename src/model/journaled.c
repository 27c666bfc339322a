#include "model/journaled.h"

#include "model/journal.h"

/* An agent with no journal moves the position on and leaves the mark as it was. */
bool checkpoint_is_journaled(const struct checkpoint *checkpoint)
{
    if (!checkpoint->journal.size)
        return false;
    struct arena arena = {0};
    struct journal_state state;
    struct error ignored;
    bool current =
        !journal_state_unpack(buffer_span(&checkpoint->journal), &arena, &state, &ignored) ||
        !state.position || !checkpoint->position ||
        strcmp(state.position, checkpoint->position) == 0;
    arena_free(&arena);
    return current;
}
