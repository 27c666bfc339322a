#include "fuzz.h"

struct fuzz_target *fuzz_targets;

static struct buffer seed;
static void (*take_seed)(struct span seed);

bool fuzz_run(const struct fuzz_target *target, struct span input)
{
    struct arena arena = {0};
    bool accepted = target->run((struct cursor){input.bytes, input.size}, &arena);
    arena_free(&arena);
    return accepted;
}

void fuzz_each_seed(const struct fuzz_target *target, void (*take)(struct span seed))
{
    struct arena arena = {0};
    take_seed = take;
    target->seed(&arena);
    arena_free(&arena);
    buffer_free(&seed);
}

uint64_t fuzz_take_number(struct cursor *in, size_t width)
{
    uint64_t number = 0;
    return cursor_le(in, width, &number) ? number : 0;
}

struct span fuzz_take_part(struct cursor *in, struct arena *arena)
{
    size_t gap = strlen(FUZZ_SEPARATOR);
    const uint8_t *end = memmem(in->next, in->left, FUZZ_SEPARATOR, gap);
    size_t size = end ? (size_t)(end - in->next) : in->left;
    struct span part = {memcpy(arena_alloc(arena, size), in->next, size), size};
    size_t used = end ? size + gap : size;
    *in = (struct cursor){in->next + used, in->left - used};
    return part;
}

const char *fuzz_take_text(struct cursor *in, struct arena *arena)
{
    struct span part = fuzz_take_part(in, arena);
    return arena_copy(arena, part.bytes, strnlen((const char *)part.bytes, part.size));
}

void fuzz_add_number(uint64_t number, size_t width)
{
    buffer_add_le(&seed, number, width);
}

void fuzz_add_part(struct span part)
{
    buffer_add(&seed, part.bytes, part.size);
    buffer_add_text(&seed, FUZZ_SEPARATOR);
}

void fuzz_seed(void)
{
    take_seed(buffer_span(&seed));
    seed.size = 0;
}
