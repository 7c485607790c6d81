#include <cenju.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition)                                                              \
    do {                                                                               \
        if (!(condition)) {                                                            \
            fprintf(stderr, "%s:%d: %s\n%s\n", __FILE__, __LINE__, #condition, CJMessage()); \
            abort();                                                                   \
        }                                                                              \
    } while (0)

#define OK(call) EXPECT((call) == CJ_OK)
