/* Barriers with non-blocking messages: two plates cool at once, each in a group of its own.
 *
 * A plate is stored by rows and divided by columns, so its halos are strided. The groups take
 * different numbers of steps, and neither waits for the other. */

#include <cenju.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

enum { PLATES = 2, PES_PER_PLATE = 3, ROWS = 48, COLUMNS = 48, WIDTH = COLUMNS / PES_PER_PLATE };
static const double TOLERANCE = 1e-5, CONDUCTIVITY[PLATES] = {0.24, 0.08};

/* Some columns of a plate, with a border of one cell. */
typedef double Strip[ROWS + 2][WIDTH + 2];

typedef struct {
    int steps;
    uint64_t checksum;
} Result;

/* Returns the largest change. */
static double step(Strip cells, double conductivity) {
    Strip old;
    double largest = 0;
    memcpy(old, cells, sizeof old);
    for (int i = 1; i <= ROWS; i++) {
        for (int j = 1; j <= WIDTH; j++) {
            double around = old[i][j - 1] + old[i][j + 1] + old[i - 1][j] + old[i + 1][j];
            double change = conductivity * (around - 4 * old[i][j]);
            cells[i][j] += change;
            largest = fmax(largest, fabs(change));
        }
    }
    return largest;
}

/* Each PE writes its number into every member's block, and then reads its own. */
static double largest_in_group(CJBlock changes, int master, double own) {
    double all[PES_PER_PLATE] = {0}, largest = 0;
    for (int to = master; to < master + PES_PER_PLATE; to++)
        CJPutDbl(changes, to, CJPeId() - master, 1, &own, 1, 1);
    CJBarrier(master);
    CJReadDbl(changes, 0, 1, all, PES_PER_PLATE, 1);
    for (int rank = 0; rank < PES_PER_PLATE; rank++)
        largest = fmax(largest, all[rank]);
    return largest;
}

static void solve(void *results) {
    int pe = CJPeId(), plate = pe / PES_PER_PLATE, rank = pe % PES_PER_PLATE, master = pe - rank;
    int has_left = rank > 0, has_right = rank < PES_PER_PLATE - 1;
    Result result = {1, 0};
    CJBlock changes;

    /* The plate is cold, and its top edge gets hotter from left to right. */
    Strip cells = {{0}};
    for (int j = 0; j < WIDTH + 2; j++)
        cells[0][j] = (double)(rank * WIDTH + j) / COLUMNS;

    CJBarron(master);
    CJAllocDbl(PES_PER_PLATE, &changes);
    while (CJStatus() == CJ_OK &&
           largest_in_group(changes, master, step(cells, CONDUCTIVITY[plate])) > TOLERANCE) {
        if (has_left) CJASendDbl(pe - 1, &cells[1][1], ROWS, WIDTH + 2);
        if (has_right) CJASendDbl(pe + 1, &cells[1][WIDTH], ROWS, WIDTH + 2);
        CJBarrier(master);
        if (has_left) CJARecvDbl(pe - 1, &cells[1][0], ROWS, WIDTH + 2);
        if (has_right) CJARecvDbl(pe + 1, &cells[1][WIDTH + 1], ROWS, WIDTH + 2);
        result.steps++;
    }

    for (int i = 1; i <= ROWS; i++) {
        for (int j = 1; j <= WIDTH; j++) {
            uint64_t bits;
            memcpy(&bits, &cells[i][j], sizeof bits);
            result.checksum ^= bits;
        }
    }
    ((Result *)results)[pe] = result;
}

int main(void) {
    Result results[PLATES * PES_PER_PLATE];
    if (CJForki(PLATES * PES_PER_PLATE, solve, results) != CJ_OK) {
        fprintf(stderr, "%s\n", CJMessage());
        return 1;
    }
    for (int pe = 0; pe < PLATES * PES_PER_PLATE; pe++)
        printf("PE %d: steady after %d steps, checksum %016" PRIX64 "\n", pe, results[pe].steps,
               results[pe].checksum);
    return 0;
}
