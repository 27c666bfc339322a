/* libFuzzer's entry points. FUZZ_TARGET names the target. If FUZZ_SEEDS names a folder, the
 * target's seeds are first written into it. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/mem.h"
#include "fuzz.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static const struct fuzz_target *target;

static void write_seed(struct span seed)
{
    static unsigned count;
    char *path = mem_printf("%s/seed-%u", getenv("FUZZ_SEEDS"), count++);
    FILE *file = fopen(path, "wb");
    if (!file || fwrite(seed.bytes, 1, seed.size, file) != seed.size || fclose(file) != 0)
        err(2, "cannot write %s", path);
    free(path);
}

int LLVMFuzzerInitialize(int *argc, char ***argv)
{
    const char *name = getenv("FUZZ_TARGET");
    target = name ? fuzz_targets : NULL;
    while (target && strcmp(target->name, name) != 0)
        target = target->next;
    if (!target)
        errx(2, "set FUZZ_TARGET to the NAME of a tests/fuzz/NAME_fuzz.c");
    if (getenv("FUZZ_SEEDS"))
        fuzz_each_seed(target, write_seed);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    fuzz_run(target, (struct span){bytes, size});
    return 0;
}
