// The kernels as a careful user of OpenMP would write them. Loops are reordered to run along rows, with
// vectors. Each element still takes its terms in the original order, so the bits are those of the Rust.

#include <omp.h>
#include <stdlib.h>

#include "common.h"

#define PRAGMA(text) _Pragma(#text)
#define OMP(directive) PRAGMA(omp directive)
#define SIMD(counter, start, end) OMP(simd) FOR(counter, start, end)
// This thread's part of some columns.
#define CUT(start, end, part) ((start) + ((end) - (start)) * (part) / omp_get_num_threads())
#define COLUMNS(start, end)                                  \
    const int first = CUT(start, end, omp_get_thread_num()), \
              limit = CUT(start, end, omp_get_thread_num() + 1)

// Inside a parallel region, as are the next two.
static void centre(int m, int n, double float_n, M(data, m), V(mean)) {
    COLUMNS(0, m);
    FOR(j, first, limit) mean[j] = 0.0;
    FOR(i, 0, n) SIMD(j, first, limit) mean[j] += data[i][j];
    FOR(j, first, limit) mean[j] /= float_n;
    FOR(i, 0, n) SIMD(j, first, limit) data[i][j] -= mean[j];
}

static void multiply(int rows, int columns, int depth, double alpha, int is_scaled, double beta,
                     M(c, columns), M(a, depth), M(b, columns)) {
    OMP(for schedule(static))
    FOR(i, 0, rows) {
        FOR(j, 0, columns) c[i][j] = is_scaled ? c[i][j] * beta : 0.0;
        FOR(k, 0, depth) SIMD(j, 0, columns) c[i][j] += alpha * a[i][k] * b[k][j];
    }
}

static void transpose(int rows, int columns, M(from, columns), M(to, rows)) {
    OMP(for)
    FOR(j, 0, columns) FOR(i, 0, rows) to[j][i] = from[i][j];
}

void correlation(int m, int n, double float_n, M(data, m), M(corr, m), V(mean), V(stddev)) {
    OMP(parallel) {
        centre(m, n, float_n, data, mean);
        COLUMNS(0, m);
        FOR(j, first, limit) stddev[j] = 0.0;
        FOR(i, 0, n) SIMD(j, first, limit) stddev[j] += data[i][j] * data[i][j];
        FOR(j, first, limit) {
            stddev[j] = sqrt(stddev[j] / float_n);
            stddev[j] = stddev[j] <= 0.1 ? 1.0 : stddev[j];
        }
        FOR(i, 0, n) SIMD(j, first, limit) data[i][j] /= sqrt(float_n) * stddev[j];
        OMP(barrier)
        OMP(for schedule(static, 8) nowait)
        FOR(i, 0, m) {
            corr[i][i] = 1.0;
            FOR(j, i + 1, m) corr[i][j] = 0.0;
            FOR(k, 0, n) SIMD(j, i + 1, m) corr[i][j] += data[k][i] * data[k][j];
            FOR(j, i + 1, m) corr[j][i] = corr[i][j];
        }
    }
}

void covariance(int m, int n, double float_n, M(data, m), M(cov, m), V(mean)) {
    OMP(parallel) {
        centre(m, n, float_n, data, mean);
        OMP(barrier)
        OMP(for schedule(static, 8) nowait)
        FOR(i, 0, m) {
            FOR(j, i, m) cov[i][j] = 0.0;
            FOR(k, 0, n) SIMD(j, i, m) cov[i][j] += data[k][i] * data[k][j];
            FOR(j, i, m) cov[j][i] = cov[i][j] /= float_n - 1.0;
        }
    }
}

void gemm(int ni, int nj, int nk, double alpha, double beta, M(c, nj), M(a, nk), M(b, nj)) {
    OMP(parallel)
    multiply(ni, nj, nk, alpha, 1, beta, c, a, b);
}

void gemver(int n, double alpha, double beta, M(a, n), V(u1), V(v1), V(u2), V(v2), V(w), V(x),
            V(y), V(z)) {
    OMP(parallel) {
        COLUMNS(0, n);
        FOR(i, 0, n) SIMD(j, first, limit) {
            a[i][j] = a[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
            x[j] += beta * a[i][j] * y[i];
        }
        FOR(i, first, limit) x[i] += z[i];
        OMP(barrier)
        FOR(i, first, limit) FOR(j, 0, n) w[i] += alpha * a[i][j] * x[j];
    }
}

void gesummv(int n, double alpha, double beta, M(a, n), M(b, n), V(tmp), V(x), V(y)) {
    OMP(parallel for)
    FOR(i, 0, n) {
        double one = 0.0, other = 0.0;
        FOR(j, 0, n) one += a[i][j] * x[j], other += b[i][j] * x[j];
        tmp[i] = one, y[i] = alpha * one + beta * other;
    }
}

void symm(int m, int n, double alpha, double beta, M(c, n), M(a, m), M(b, n)) {
    OMP(parallel) {
        COLUMNS(0, n);
        double sum[n];
        FOR(i, 0, m) {
            FOR(j, first, limit) sum[j] = 0.0;
            FOR(k, 0, i) {
                const double factor = a[i][k];
                SIMD(j, first, limit) c[k][j] += alpha * b[i][j] * factor;
                SIMD(j, first, limit) sum[j] += b[k][j] * factor;
            }
            FOR(j, first, limit) c[i][j] = beta * c[i][j] + alpha * b[i][j] * a[i][i] + alpha * sum[j];
        }
    }
}

void syr2k(int m, int n, double alpha, double beta, M(c, n), M(a, m), M(b, m)) {
    double(*at)[n] = malloc(sizeof(double[m][n])), (*bt)[n] = malloc(sizeof(double[m][n]));
    OMP(parallel) {
        transpose(n, m, a, at);
        transpose(n, m, b, bt);
        OMP(for schedule(static, 1) nowait)
        FOR(i, 0, n) {
            FOR(j, 0, i + 1) c[i][j] *= beta;
            FOR(k, 0, m) SIMD(j, 0, i + 1) c[i][j] += at[k][j] * alpha * b[i][k] + bt[k][j] * alpha * a[i][k];
        }
    }
    free(at), free(bt);
}

void syrk(int m, int n, double alpha, double beta, M(c, n), M(a, m)) {
    double(*at)[n] = malloc(sizeof(double[m][n]));
    OMP(parallel) {
        transpose(n, m, a, at);
        OMP(for schedule(static, 1) nowait)
        FOR(i, 0, n) {
            FOR(j, 0, i + 1) c[i][j] *= beta;
            FOR(k, 0, m) SIMD(j, 0, i + 1) c[i][j] += alpha * a[i][k] * at[k][j];
        }
    }
    free(at);
}

void trmm(int m, int n, double alpha, M(a, m), M(b, n)) {
    OMP(parallel) {
        COLUMNS(0, n);
        FOR(i, 0, m) {
            FOR(k, i + 1, m) SIMD(j, first, limit) b[i][j] += a[k][i] * b[k][j];
            FOR(j, first, limit) b[i][j] *= alpha;
        }
    }
}

void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, M(tmp, nj), M(a, nk),
            M(b, nj), M(c, nl), M(d, nl)) {
    OMP(parallel) {
        multiply(ni, nj, nk, alpha, 0, 0.0, tmp, a, b);
        multiply(ni, nl, nj, 1.0, 1, beta, d, tmp, c);
    }
}

void three_mm(int ni, int nj, int nk, int nl, int nm, M(e, nj), M(a, nk), M(b, nj), M(f, nl),
              M(c, nm), M(d, nl), M(g, nl)) {
    OMP(parallel) {
        multiply(ni, nj, nk, 1.0, 0, 0.0, e, a, b);
        multiply(nj, nl, nm, 1.0, 0, 0.0, f, c, d);
        multiply(ni, nl, nj, 1.0, 0, 0.0, g, e, f);
    }
}

static double dot(double sum, int n, V(x), V(y)) {
    FOR(j, 0, n) sum += x[j] * y[j];
    return sum;
}

void atax(int m, int n, M(a, n), V(x), V(y), V(tmp)) {
    OMP(parallel) {
        OMP(for)
        FOR(i, 0, m) tmp[i] = dot(0.0, n, a[i], x);
        COLUMNS(0, n);
        FOR(j, first, limit) y[j] = 0.0;
        FOR(i, 0, m) SIMD(j, first, limit) y[j] += a[i][j] * tmp[i];
    }
}

void bicg(int m, int n, M(a, m), V(s), V(q), V(p), V(r)) {
    OMP(parallel) {
        OMP(for nowait)
        FOR(i, 0, n) q[i] = dot(0.0, m, a[i], p);
        COLUMNS(0, m);
        FOR(j, first, limit) s[j] = 0.0;
        FOR(i, 0, n) SIMD(j, first, limit) s[j] += r[i] * a[i][j];
    }
}

void doitgen(int nq, int nr, int np, double a[restrict][nq][np], M(c4, np), V(sum)) {
    OMP(parallel for)
    FOR(r, 0, nr) FOR(q, 0, nq) {
        double own[np];
        FOR(p, 0, np) own[p] = 0.0;
        FOR(s, 0, np) SIMD(p, 0, np) own[p] += a[r][q][s] * c4[s][p];
        FOR(p, 0, np) a[r][q][p] = own[p];
    }
    FOR(p, 0, np) sum[p] = a[nr - 1][nq - 1][p];
}

void mvt(int n, V(x1), V(x2), V(y1), V(y2), M(a, n)) {
    OMP(parallel) {
        COLUMNS(0, n);
        FOR(i, first, limit) x1[i] = dot(x1[i], n, a[i], y1);
        FOR(j, 0, n) SIMD(i, first, limit) x2[i] += a[j][i] * y2[j];
    }
}

// Right-looking, as is the next, since the rows below a pivot are independent.
void cholesky(int n, M(a, n)) {
    double column[n];
    OMP(parallel)
    FOR(k, 0, n) {
        OMP(single) {
            a[k][k] = sqrt(a[k][k]);
            FOR(i, k + 1, n) column[i] = a[i][k] /= a[k][k];
        }
        OMP(for schedule(static, 8))
        FOR(i, k + 1, n) SIMD(j, k + 1, i + 1) a[i][j] -= column[i] * column[j];
    }
}

void gramschmidt(int m, int n, M(a, n), M(r, n), M(q, n)) {
    double column[m];
    OMP(parallel)
    FOR(k, 0, n) {
        OMP(single) {
            double norm = 0.0;
            FOR(i, 0, m) norm += a[i][k] * a[i][k];
            r[k][k] = sqrt(norm);
            FOR(i, 0, m) column[i] = q[i][k] = a[i][k] / r[k][k];
        }
        COLUMNS(k + 1, n);
        FOR(j, first, limit) r[k][j] = 0.0;
        FOR(i, 0, m) SIMD(j, first, limit) r[k][j] += column[i] * a[i][j];
        FOR(i, 0, m) SIMD(j, first, limit) a[i][j] -= column[i] * r[k][j];
        OMP(barrier)
    }
}

void lu(int n, M(a, n)) {
    OMP(parallel)
    FOR(k, 0, n) {
        OMP(for)
        FOR(i, k + 1, n) {
            double factor = a[i][k] /= a[k][k];
            SIMD(j, k + 1, n) a[i][j] -= factor * a[k][j];
        }
    }
}

void ludcmp(int n, M(a, n), V(b), V(x), V(y)) {
    lu(n, a);
    FOR(i, 0, n) {
        y[i] = b[i];
        FOR(j, 0, i) y[i] -= a[i][j] * y[j];
    }
    DOWN(i, 0, n) {
        double rest = y[i];
        FOR(j, i + 1, n) rest -= a[i][j] * x[j];
        x[i] = rest / a[i][i];
    }
}

// Each band of rows first takes the terms of all earlier bands.
void trisolv(int n, M(l, n), V(x), V(b)) {
    OMP(parallel)
    for (int band = 0; band < n; band += 64) {
        OMP(for)
        FOR(i, band, MIN(band + 64, n)) {
            double rest = b[i];
            FOR(j, 0, band) rest -= l[i][j] * x[j];
            x[i] = rest;
        }
        OMP(single)
        FOR(i, band, MIN(band + 64, n)) {
            FOR(j, band, i) x[i] -= l[i][j] * x[j];
            x[i] /= l[i][i];
        }
    }
}

void deriche(int w, int h, double wide_alpha, IMAGE(in), IMAGE(out), IMAGE(y1), IMAGE(y2)) {
    DERICHE_WEIGHTS;
    OMP(parallel) {
        OMP(for)
        FOR(i, 0, w) {
            float x1 = 0, x2 = 0, last = 0, earlier = 0;
            FOR(j, 0, h) FORWARDS(in, );
            x1 = last = earlier = 0;
            DOWN(j, 0, h) BACKWARDS(in, );
            SIMD(j, 0, h) out[i][j] = y1[i][j] + y2[i][j];
        }
        COLUMNS(0, h);
        float x1[h], x2[h], last[h], earlier[h];
        FOR(j, first, limit) x1[j] = last[j] = earlier[j] = 0;
        FOR(i, 0, w) SIMD(j, first, limit) FORWARDS(out, [j]);
        FOR(j, first, limit) x1[j] = x2[j] = last[j] = earlier[j] = 0;
        DOWN(i, 0, w) SIMD(j, first, limit) BACKWARDS(out, [j]), out[i][j] = y1[i][j] + y2[i][j];
    }
}

// No distance is negative, so row k and column k stay as they are in step k.
void floyd_warshall(int n, int path[restrict][n]) {
    OMP(parallel)
    FOR(k, 0, n) {
        OMP(for)
        FOR(i, 0, n) if (i != k) {
            const int to_k = path[i][k];
            SIMD(j, 0, n) path[i][j] = MIN(path[i][j], to_k + path[k][j]);
        }
    }
}

// By diagonals, with a transposed copy so that both operands run along rows.
void nussinov(int n, int seq[restrict], int table[restrict][n]) {
    int(*mirror)[n] = malloc(sizeof(int[n][n]));
    FOR(i, 0, n) mirror[i][i] = table[i][i];
    OMP(parallel)
    FOR(length, 1, n) {
        OMP(for)
        FOR(i, 0, n - length) {
            const int j = i + length, pair = i < j - 1 && seq[i] + seq[j] == 3;
            int best = MAX(MAX(table[i][j], table[i][j - 1]), MAX(table[i + 1][j], table[i + 1][j - 1] + pair));
            FOR(k, i + 1, j) best = MAX(best, table[i][k] + mirror[j][k + 1]);
            table[i][j] = mirror[j][i] = best;
        }
    }
    free(mirror);
}

// Four systems at a time, so that their divisions overlap.
void adi(int tsteps, int n, M(u, n), M(v, n), M(p, n), M(q, n)) {
    ADI_WEIGHTS;
    OMP(parallel)
    FOR(t, 0, tsteps) {
        OMP(for)
        for (int first = 1; first < n - 1; first += 4) {
            const int limit = MIN(first + 4, n - 1);
            FOR(i, first, limit) v[0][i] = q[i][0] = v[n - 1][i] = 1.0, p[i][0] = 0.0;
            FOR(j, 1, n - 1) FOR(i, first, limit) ALONG_COLUMN;
            DOWN(j, 1, n - 1) FOR(i, first, limit) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
        }
        OMP(for)
        for (int first = 1; first < n - 1; first += 4) {
            const int limit = MIN(first + 4, n - 1);
            FOR(i, first, limit) u[i][0] = q[i][0] = u[i][n - 1] = 1.0, p[i][0] = 0.0;
            FOR(j, 1, n - 1) FOR(i, first, limit) ALONG_ROW;
            DOWN(j, 1, n - 1) FOR(i, first, limit) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
        }
    }
}

void fdtd_2d(int tmax, int nx, int ny, M(ex, ny), M(ey, ny), M(hz, ny), V(fict)) {
    OMP(parallel)
    FOR(t, 0, tmax) {
        OMP(for)
        FOR(i, 0, nx) {
            if (i == 0) FOR(j, 0, ny) ey[0][j] = fict[t];
            else SIMD(j, 0, ny) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
            SIMD(j, 1, ny) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
        }
        OMP(for)
        FOR(i, 0, nx - 1) SIMD(j, 0, ny - 1)
            hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
}

void heat_3d(int tsteps, int n, double a[restrict][n][n], double b[restrict][n][n]) {
    OMP(parallel)
    FOR(t, 0, tsteps) {
        OMP(for)
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) SIMD(k, 1, n - 1) b[i][j][k] = HEAT(a);
        OMP(for)
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) SIMD(k, 1, n - 1) a[i][j][k] = HEAT(b);
    }
}

// A sweep of PolyBench's sizes takes less time than a barrier.
void jacobi_1d(int tsteps, int n, V(a), V(b)) {
    FOR(t, 0, tsteps) {
        SIMD(i, 1, n - 1) b[i] = MEAN_OF_3(a);
        SIMD(i, 1, n - 1) a[i] = MEAN_OF_3(b);
    }
}

void jacobi_2d(int tsteps, int n, M(a, n), M(b, n)) {
    OMP(parallel)
    FOR(t, 0, tsteps) {
        OMP(for)
        FOR(i, 1, n - 1) SIMD(j, 1, n - 1) b[i][j] = MEAN_OF_5(a);
        OMP(for)
        FOR(i, 1, n - 1) SIMD(j, 1, n - 1) a[i][j] = MEAN_OF_5(b);
    }
}

// A wavefront of rows. Those of one front are two apart, and in successive steps.
void seidel_2d(int tsteps, int n, M(a, n)) {
    OMP(parallel)
    FOR(front, 1, 2 * tsteps + n - 3) {
        OMP(for)
        FOR(t, MAX(0, (front - n + 3) / 2), MIN(tsteps, (front + 1) / 2)) {
            const int i = front - 2 * t;
            FOR(j, 1, n - 1) a[i][j] = MEAN_OF_9(a);
        }
    }
}
