#include "output/http/lanes.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/mem.h"

enum state {
    STATE_WAITING,
    STATE_SENT,
    STATE_ARRIVED,
};

/* A lane is a chain of turns. A turn is one message, or a run of one copy's rows. */
struct turn {
    const struct turn *previous;
    const struct message *first;
    size_t missing;
};

struct slot {
    enum state state;
    struct turn *turn;
};

struct lanes {
    const struct message *messages;
    struct slot *slots;
    struct turn *turns;
    size_t count;
    size_t taken;
};

static bool of_one_copy(const struct message *a, const struct message *b)
{
    const char *copied = event_op_names[EVENT_COPIED];
    return a->version == b->version && strcmp(a->op, copied) == 0 && strcmp(b->op, copied) == 0;
}

struct lanes *lanes_new(const struct message *messages, size_t count)
{
    struct lanes *lanes = mem_new(1, sizeof *lanes);
    lanes->messages = messages;
    lanes->count = count;
    lanes->slots = mem_new(count, sizeof *lanes->slots);
    lanes->turns = mem_new(count, sizeof *lanes->turns);
    struct map last_turns = {0};
    for (size_t i = 0; i < count; i++) {
        const struct message *message = &messages[i];
        struct turn *turn = map_get(&last_turns, &message->lane, sizeof message->lane);
        if (!turn || !of_one_copy(turn->first, message)) {
            lanes->turns[i] = (struct turn){.previous = turn, .first = message};
            turn = &lanes->turns[i];
            map_put(&last_turns, &message->lane, sizeof message->lane, turn);
        }
        turn->missing++;
        lanes->slots[i].turn = turn;
    }
    map_free(&last_turns, NULL);
    return lanes;
}

void lanes_free(struct lanes *lanes)
{
    free(lanes->slots);
    free(lanes->turns);
    free(lanes);
}

size_t lanes_ready(struct lanes *lanes, size_t *indexes, size_t most)
{
    size_t found = 0;
    for (size_t i = lanes->taken; i < lanes->count && found < most; i++) {
        const struct slot *slot = &lanes->slots[i];
        const struct turn *previous = slot->turn->previous;
        bool alone = lanes->messages[i].whole_table;
        bool clear = alone ? i == lanes->taken : !previous || !previous->missing;
        if (clear && slot->state == STATE_WAITING)
            indexes[found++] = i;
        if (alone)
            break;
    }
    return found;
}

void lanes_sent(struct lanes *lanes, size_t index)
{
    lanes->slots[index].state = STATE_SENT;
}

void lanes_settle(struct lanes *lanes, size_t index, bool arrived)
{
    lanes->slots[index].state = arrived ? STATE_ARRIVED : STATE_WAITING;
    lanes->slots[index].turn->missing -= arrived;
    while (lanes->taken < lanes->count && lanes->slots[lanes->taken].state == STATE_ARRIVED)
        lanes->taken++;
}

size_t lanes_taken(const struct lanes *lanes)
{
    return lanes->taken;
}
