/* Prints the nanoseconds of one barrier among argv[1] threads or ranks. It is built once for each
 * library, so that all are timed by the same loop. */

#define _POSIX_C_SOURCE 200809L

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#if defined(WITH_CENJU)
#include <cenju.h>
#define BARRIER CJSysBarrier()
#define IS_FIRST (CJPeId() == 0)
#elif defined(_OPENMP)
#include <omp.h>
#define BARRIER _Pragma("omp barrier")
#define IS_FIRST (omp_get_thread_num() == 0)
#else
#include <mpi.h>
#define BARRIER MPI_Barrier(MPI_COMM_WORLD)
#define IS_FIRST (rank == 0)
static int rank;
#endif

enum { EPISODES = 30000 };

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1e9 + time.tv_nsec;
}

static void measure(void *unused) {
    (void)unused;
    double start = 0;
    /* The first half lets the threads find their cores. */
    for (int episode = -EPISODES; episode < EPISODES; episode++) {
        if (episode == 0) start = now();
        BARRIER;
    }
    if (IS_FIRST) printf("%.1f\n", (now() - start) / EPISODES);
}

int main(int count, char **words) {
    if (count != 2) return EXIT_FAILURE;
#if defined(WITH_CENJU)
    if (CJForki(atoi(words[1]), measure, NULL) != CJ_OK) {
        fprintf(stderr, "%s\n", CJMessage());
        return EXIT_FAILURE;
    }
#elif defined(_OPENMP)
#pragma omp parallel num_threads(atoi(words[1]))
    measure(NULL);
#else
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    measure(NULL);
    MPI_Finalize();
#endif
    return EXIT_SUCCESS;
}
