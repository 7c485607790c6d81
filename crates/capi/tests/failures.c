/* Each failure's code and message, and that it sticks. */

#include "expect.h"

static double number;
static int whole;
static CJBlock block;

static void nothing(void *unused) { (void)unused; }

static void expect_failure(CJCode actual, CJCode code, const char *message) {
    if (actual != code || strcmp(CJMessage(), message) != 0) {
        fprintf(stderr, "expected %d: %s\n     got %d: %s\n", code, message, actual, CJMessage());
        abort();
    }
    EXPECT(CJSysBarrier() == code && CJStatus() == code && CJForki(1, nothing, NULL) == code);
    EXPECT(strcmp(CJMessage(), message) == 0);
    CJClear();
    EXPECT(CJStatus() == CJ_OK && *CJMessage() == 0);
    OK(CJForki(2, nothing, NULL));
}

static void blocks(const void *argument, void *result) {
    (void)argument, (void)result;
    EXPECT(CJBarron(0) == CJ_MISUSE);
}

/* A code, the message after the PE and the call, and what PE 1 does while the others wait. */
#define CASES(X)                                                                                    \
    X(MISUSE, "`CJSendDbl`, but `data` is a null pointer", CJSendDbl(0, NULL, 1, 1))                \
    X(MISUSE, "`CJARecv`, but `buffer` is a null pointer", CJARecv(0, NULL, 1))                     \
    X(MISUSE, "`CJASend`, but `bytes` is -1, which is below 0", CJASend(0, "", -1))                 \
    X(MISUSE, "`CJRecvInt`, but `stride` is 0, which is below 1", CJRecvInt(0, &whole, 1, 0))       \
    X(MISUSE, "`CJASendDbl`, but no buffer can hold 1073741824 elements, 2147483647 apart",         \
      CJASendDbl(0, &number, 1 << 30, INT32_MAX))                                                   \
    X(MISUSE, "`CJSend`, but there is no PE -1", CJSend(-1, "", 1))                                 \
    X(MISUSE, "`CJRecv`, but there is no PE 3: the last is PE 2", CJRecv(3, &whole, 1))             \
    X(MISUSE, "`CJBarrier`, but its group's master is PE 0, and not PE 1", CJBarrier(1))            \
    X(MISUSE, "`CJRpc`, but `procedure` is a null pointer", CJRpc(0, NULL, NULL, 0, NULL, 0))       \
    X(MISUSE, "`CJRpc`, but `result` is a null pointer", CJRpc(0, blocks, NULL, 0, NULL, 4))        \
    X(MISUSE, "`CJNbRpc`, but `argument` is a null pointer", CJNbRpc(0, blocks, NULL, 4))           \
    X(MISUSE, "`CJBarron`, but an RPC handler must not block", CJRpc(1, blocks, NULL, 0, NULL, 0))  \
    X(MISUSE, "`CJAlloc`, but `block` is a null pointer", CJAlloc(1, NULL))                         \
    X(MISUSE, "`CJPutInt`, but the block was made by `CJAllocDbl`",                                 \
      CJPutInt(own, 0, 0, 1, &whole, 1, 1))                                                         \
    X(MISUSE, "`CJGetDbl`, but 1 elements from offset 4 do not fit in a block of 4",                \
      CJGetDbl(own, 0, 4, 1, &number, 1, 1))                                                        \
    X(MISUSE, "`CJReadDbl`, but block 1 was never made, or this PE has freed it",                   \
      (CJFree(own), CJReadDbl(own, 0, 1, &number, 1, 1)))                                           \
    X(MISUSE, "`CJFail`, but `reason` is a null pointer", CJFail(NULL))                             \
    X(MISUSE, "`CJForki`, but it is already in one", CJForki(2, nothing, NULL))

static void one_pe_errs(void *argument) {
    int chosen = *(int *)argument, index = 0;
    CJBlock own;
    OK(CJBarron(0));
    CJAllocDbl(4, &own);
    if (CJPeId() == 1) {
#define RUN(code, message, call) \
    if (index++ == chosen) EXPECT((call) == CJ_##code);
        CASES(RUN)
    }
    EXPECT(CJBarrier(0) == CJ_MISUSE);
    CJClear();
    EXPECT(CJPoll() == CJ_MISUSE && CJStatus() == CJ_MISUSE && CJPeCount() == 3);
    EXPECT(strncmp(CJMessage(), "PE 1 called", 11) == 0);
}

static void deadlock(void *unused) {
    (void)unused;
    if (CJPeId() == 0) EXPECT(CJRecvDbl(1, &number, 1, 1) == CJ_DEADLOCK);
    if (CJPeId() == 1) EXPECT(CJSysBarrier() == CJ_DEADLOCK);
}

static void wrong_type(void *unused) {
    (void)unused;
    if (CJPeId() == 0) EXPECT(CJRecvDbl(1, &number, 1, 1) == CJ_MISMATCH && number == 0);
    if (CJPeId() == 1) CJSendInt(0, &whole, 1, 1);
}

static void wrong_collective(void *unused) {
    (void)unused;
    EXPECT((CJPeId() == 0 ? CJSysBarrier() : CJBarron(0)) == CJ_MISMATCH);
}

static void unreceived(void *unused) {
    (void)unused;
    if (CJPeId() == 0) OK(CJASend(1, "", 1));
}

static void gives_up(void *unused) {
    (void)unused;
    if (CJPeId() == 1) CJFail("no input: \xff");
    while (CJStatus() == CJ_OK) {}
}

static void no_memory(void *unused) {
    (void)unused;
    block = 1;
    EXPECT(CJAllocDbl(PTRDIFF_MAX, &block) == CJ_LIMIT && block == 0);
}

/* The first PE of the run before had a group. */
static void no_group(void *unused) {
    (void)unused;
    CJBarrier(0);
}

int main(void) {
    int index = 0;
#define CHECK(code, message, call)                                                          \
    expect_failure(CJForki(3, one_pe_errs, &index), CJ_##code, "PE 1 called " message); \
    index++;
    CASES(CHECK)
    expect_failure(CJForki(1, no_group, NULL), CJ_MISUSE,
                   "PE 0 called `CJBarrier`, but it has not called `CJBarron`");

    expect_failure(CJForki(3, deadlock, NULL), CJ_DEADLOCK,
                   "deadlock: no PE can go on\n"
                   "  PE 0 waits for PE 1 in `CJRecvDbl`\n"
                   "  PE 1 waits for PE 0 and PE 2 in `CJSysBarrier`\n"
                   "  PE 2 has returned");
    expect_failure(CJForki(2, wrong_type, NULL), CJ_MISMATCH,
                   "mismatched message: PE 0 called `CJRecvDbl` with length 1, "
                   "but PE 1 called `CJSendInt` with length 1");
    expect_failure(CJForki(2, wrong_collective, NULL), CJ_MISMATCH,
                   "mismatched collectives: PE 0 called `CJSysBarrier`, but PE 1 called `CJBarron`");
    expect_failure(CJForki(2, unreceived, NULL), CJ_UNRECEIVED,
                   "PE 1 returned without receiving the message that PE 0 sent with `CJASend`");
    expect_failure(CJForki(2, gives_up, NULL), CJ_FAILED, "PE 1 failed: no input: \xef\xbf\xbd");
    EXPECT(CJForki(1, no_memory, NULL) == CJ_LIMIT);
    CJClear();

    expect_failure(CJForki(2, NULL, NULL), CJ_MISUSE,
                   "`CJForki` was called, but `body` is a null pointer");
    expect_failure(CJForki(-1, nothing, NULL), CJ_MISUSE,
                   "`CJForki` was called, but `pes` is -1, and not from 0 to 4096");
    expect_failure(CJBarron(0), CJ_OUTSIDE,
                   "`CJBarron` was called outside `CJForki`, on a thread that is not a PE");
    EXPECT(CJPeId() == -1);
    expect_failure(CJStatus(), CJ_OUTSIDE,
                   "`CJPeId` was called outside `CJForki`, on a thread that is not a PE");
    return 0;
}
