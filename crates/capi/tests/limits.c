/* Runs with 1 GB of address space, and 32 MiB of stack for each PE. */

#include "expect.h"

enum { MIB = 1 << 20 };

static void no_room_to_send(void *data) {
    EXPECT(CJASend(0, data, 600 * MIB) == CJ_LIMIT);
    EXPECT(strcmp(CJMessage(), "PE 0 called `CJASend`, but there is no memory for a copy of 629145600 bytes") == 0);
}

static void no_room_to_get(void *buffer) {
    CJBlock block;
    OK(CJAlloc(250 * MIB, &block));
    EXPECT(CJGet(block, 0, 0, buffer, 250 * MIB) == CJ_LIMIT);
}

static void large_local(void *unused) {
    volatile char local[16 * MIB];
    (void)unused;
    for (size_t end = sizeof local; end > 0; end -= 512) local[end - 1] = 1;
}

static void second_pe_has_a_large_local(void *unused) {
    void (*volatile not_inlined)(void *) = large_local;
    if (CJPeId() == 1) not_inlined(unused);
}

static void has_state(void *block) {
    OK(CJAllocInt(1, (CJBlock *)block));
    OK(CJBarron(0));
    EXPECT(CJBarrier(0) == CJ_OK && *(CJBlock *)block == 1);
}

/* By now the thread's destructors have run. */
static void at_exit(void) {
    CJBlock block;
    OK(CJForki(2, has_state, &block));
    EXPECT(CJForki(2, NULL, NULL) == CJ_MISUSE && CJStatus() == CJ_MISUSE && *CJMessage() != 0);
}

int main(void) {
    CJBlock block;
    void *large = calloc(600, MIB);
    EXPECT(large && CJForki(1, no_room_to_send, large) == CJ_LIMIT);
    CJClear();
    EXPECT(CJForki(1, no_room_to_get, large) == CJ_LIMIT);
    CJClear();
    free(large);
    OK(CJForki(2, second_pe_has_a_large_local, NULL));
    OK(CJForki(2, has_state, &block));
    return atexit(at_exit);
}
