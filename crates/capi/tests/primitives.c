/* Every primitive, used rightly, on 1, 2 and 5 PEs. It is also compiled as C++. */

#include "expect.h"

enum { MOST_PES = 5 };

static int next(void) { return (CJPeId() + 1) % CJPeCount(); }
static int previous(void) { return (CJPeId() + CJPeCount() - 1) % CJPeCount(); }

static void barriers(void *argument) {
    int *seen = (int *)argument, pe = CJPeId(), master = pe % 2;
    seen[pe] = 1;
    OK(CJSysBarrier());
    EXPECT(seen[next()] == 1);
    OK(CJBarron(master));
    /* The groups pass different numbers of barriers. */
    for (int round = 2; round < 5 + master; round++) {
        seen[pe] = round;
        OK(CJBarrier(master));
        EXPECT(seen[master] == round);
        OK(CJBarrier(master));
    }
    OK(CJBarron(0));
    OK(CJBarrier(0));
}

#define TYPED(Suffix, T)                                                        \
    static void typed_##Suffix(void *unused) {                                  \
        T own = (T)(10 * CJPeId()), theirs = (T)(10 * previous());              \
        T data[5] = {own, 1, (T)(own + 2), 3, (T)(own + 4)}, got[7] = {0};      \
        CJBlock block;                                                          \
        (void)unused;                                                           \
        OK(CJASend##Suffix(next(), data, 3, 2));                                \
        OK(CJARecv##Suffix(previous(), got, 3, 3));                             \
        EXPECT(got[0] == theirs && got[3] == theirs + 2 && got[6] == theirs + 4); \
        EXPECT(got[1] == 0 && got[2] == 0 && got[4] == 0 && got[5] == 0);       \
        if (CJPeId() == 1) OK(CJSend##Suffix(0, data, 5, 1));                   \
        if (CJPeId() == 0 && CJPeCount() > 1) {                                 \
            OK(CJRecv##Suffix(1, got, 5, 1));                                   \
            EXPECT(got[0] == 10 && got[1] == 1 && got[4] == 14);                \
        }                                                                       \
        OK(CJAlloc##Suffix(8, &block));                                         \
        OK(CJPut##Suffix(block, next(), 1, 3, data, 3, 2));                     \
        OK(CJSysBarrier());                                                     \
        OK(CJRead##Suffix(block, 1, 1, got, 7, 1));                             \
        EXPECT(got[0] == theirs && got[1] == 0 && got[6] == theirs + 4);        \
        OK(CJGet##Suffix(block, next(), 4, 3, got, 2, 2));                      \
        EXPECT(got[0] == own + 2 && got[1] == 0 && got[2] == own + 4);          \
        OK(CJFree(block));                                                      \
    }
TYPED(Int, int)
TYPED(Lng, int64_t)
TYPED(Flt, float)
TYPED(Dbl, double)

static void bytes(void *unused) {
    char text[6] = "";
    CJBlock block;
    (void)unused;
    OK(CJASend(next(), "hello", 6));
    OK(CJASend(next(), NULL, 0));
    OK(CJARecv(previous(), text, 6));
    OK(CJRecv(previous(), NULL, 0));
    EXPECT(strcmp(text, "hello") == 0);
    if (CJPeId() == 1) OK(CJSend(0, "j", 1));
    if (CJPeId() == 0 && CJPeCount() > 1) EXPECT(!CJRecv(1, text, 1) && !strcmp(text, "jello"));
    OK(CJAlloc(9, &block));
    OK(CJPut(block, next(), 3, "world", 5));
    OK(CJSysBarrier());
    EXPECT(!CJRead(block, 3, text, 6) && !strcmp(text, "world"));
    EXPECT(!CJGet(block, next(), 6, text, 3) && !strcmp(text, "ld"));
}

/* Each PE has a column of one matrix, so the others work between its elements. */
static void shared_columns(void *unused) {
    static double matrix[100][MOST_PES];
    int pe = CJPeId();
    (void)unused;
    for (int row = 0; row < 100; row++) matrix[row][pe] = row + pe;
    for (int turn = 0; turn < 20 * CJPeCount(); turn++) {
        OK(CJASendDbl(next(), &matrix[0][pe], 100, MOST_PES));
        OK(CJRecvDbl(previous(), &matrix[0][pe], 100, MOST_PES));
    }
    for (int row = 0; row < 100; row++) EXPECT(matrix[row][pe] == row + pe);
}

static int totals[MOST_PES];

static void add(const void *argument, void *result) {
    EXPECT((uintptr_t)argument % 16 == 0 && (uintptr_t)result % 16 == 0);
    totals[CJPeId()] += *(const int *)argument;
    if (result) *(int *)result += totals[CJPeId()];
}

static void relay(const void *argument, void *result) {
    int hops = *(const int *)argument - 1;
    EXPECT(result == NULL);
    totals[CJPeId()]++;
    if (hops > 0) OK(CJNbRpc(next(), relay, &hops, sizeof hops));
}

static void procedures(void *unused) {
    int value = 7, hops = 3 * CJPeCount();
    (void)unused;
    totals[CJPeId()] = 100 * CJPeId();
    OK(CJRpc(next(), add, &value, sizeof value, &value, sizeof value));
    EXPECT(value == 100 * next() + 7);
    OK(CJSysBarrier());
    totals[CJPeId()] = 0;
    OK(CJSysBarrier());

    value = 1;
    OK(CJNbRpc(next(), add, &value, sizeof value));
    value = 50;
    while (totals[CJPeId()] == 0) OK(CJPoll());
    OK(CJNbRpc(next(), relay, &hops, sizeof hops));
    OK(CJSettle());
    EXPECT(totals[CJPeId()] == 1 + hops);
    OK(CJSysBarrier());
    /* Its target may have returned. */
    OK(CJNbRpc(next(), add, &value, sizeof value));
}

static void read_block(const void *argument, void *result) {
    OK(CJReadInt(*(const CJBlock *)argument, 0, 1, (int *)result, 1, 1));
}

static void a_new_block_is_known_everywhere(void *unused) {
    (void)unused;
    for (int turn = 0; turn < 200; turn++) {
        CJBlock block;
        int value = 1;
        OK(CJAllocInt(1, &block));
        OK(CJRpc(next(), read_block, &block, sizeof block, &value, sizeof value));
        EXPECT(value == 0);
    }
}

static void count(void *argument) {
    if (CJPeId() == 0) *(int *)argument = CJPeCount();
}

int main(void) {
    const CJBody bodies[] = {barriers, typed_Int, typed_Lng, typed_Flt, typed_Dbl, bytes,
                             shared_columns, a_new_block_is_known_everywhere, procedures};
    const int sizes[] = {1, 2, MOST_PES};
    int scratch[MOST_PES];
    for (int size = 0; size < 3; size++) {
        for (size_t body = 0; body < sizeof bodies / sizeof *bodies; body++)
            OK(CJForki(sizes[size], bodies[body], memset(scratch, 0, sizeof scratch)));
        EXPECT(totals[0] == 1 + 3 * sizes[size] + 50);
    }
    scratch[0] = 0;
    OK(CJForki(0, count, scratch));
    EXPECT(scratch[0] >= 1 && CJStatus() == CJ_OK && *CJMessage() == 0);
    return 0;
}
