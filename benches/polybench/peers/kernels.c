// Ten kernels in PolyBench's loop order. Polly and GCC get the bare loops, and OpenMP the
// directives too. No sum is regrouped, so all three match the Rust bit for bit.

#ifdef _OPENMP
#include <omp.h>
#define PRAGMA(text) _Pragma(#text)
#define OMP(directive) PRAGMA(omp directive)
#else
#define OMP(directive)
#endif

void covariance(int m, int n, double float_n, double data[restrict n][m],
                double cov[restrict m][m], double mean[restrict m]) {
    OMP(parallel) {
        OMP(for)
        for (int j = 0; j < m; j++) {
            mean[j] = 0.0;
            for (int i = 0; i < n; i++)
                mean[j] += data[i][j];
            mean[j] /= float_n;
        }
        OMP(for)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < m; j++)
                data[i][j] -= mean[j];
        // Chunks of a cache line, since each thread also writes its rows as columns.
        OMP(for schedule(static, 8) nowait)
        for (int i = 0; i < m; i++)
            for (int j = i; j < m; j++) {
                cov[i][j] = 0.0;
                for (int k = 0; k < n; k++)
                    cov[i][j] += data[k][i] * data[k][j];
                cov[i][j] /= float_n - 1.0;
                cov[j][i] = cov[i][j];
            }
    }
}

void gemm(int ni, int nj, int nk, double alpha, double beta, double c[restrict ni][nj],
          const double a[restrict ni][nk], const double b[restrict nk][nj]) {
    OMP(parallel for)
    for (int i = 0; i < ni; i++) {
        for (int j = 0; j < nj; j++)
            c[i][j] *= beta;
        for (int k = 0; k < nk; k++)
            for (int j = 0; j < nj; j++)
                c[i][j] += alpha * a[i][k] * b[k][j];
    }
}

void syrk(int m, int n, double alpha, double beta, double c[restrict n][n],
          const double a[restrict n][m]) {
    OMP(parallel for schedule(static, 1))
    for (int i = 0; i < n; i++) {
        for (int j = 0; j <= i; j++)
            c[i][j] *= beta;
        for (int k = 0; k < m; k++)
            for (int j = 0; j <= i; j++)
                c[i][j] += alpha * a[i][k] * a[j][k];
    }
}

void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, double tmp[restrict ni][nj],
            const double a[restrict ni][nk], const double b[restrict nk][nj],
            const double c[restrict nj][nl], double d[restrict ni][nl]) {
    OMP(parallel) {
        // Static schedules give a thread the same rows in both loops.
        OMP(for schedule(static) nowait)
        for (int i = 0; i < ni; i++)
            for (int j = 0; j < nj; j++) {
                tmp[i][j] = 0.0;
                for (int k = 0; k < nk; k++)
                    tmp[i][j] += alpha * a[i][k] * b[k][j];
            }
        OMP(for schedule(static) nowait)
        for (int i = 0; i < ni; i++)
            for (int j = 0; j < nl; j++) {
                d[i][j] *= beta;
                for (int k = 0; k < nj; k++)
                    d[i][j] += tmp[i][k] * c[k][j];
            }
    }
}

void atax(int m, int n, const double a[restrict m][n], const double x[restrict n],
          double y[restrict n], double tmp[restrict m]) {
#ifdef _OPENMP
    // Every row adds to all of y, so the second product is divided by columns.
    OMP(parallel) {
        OMP(for)
        for (int i = 0; i < m; i++) {
            double sum = 0.0;
            for (int j = 0; j < n; j++)
                sum += a[i][j] * x[j];
            tmp[i] = sum;
        }
        int thread = omp_get_thread_num(), threads = omp_get_num_threads();
        int first = n * thread / threads, end = n * (thread + 1) / threads;
        for (int j = first; j < end; j++)
            y[j] = 0.0;
        for (int i = 0; i < m; i++)
            for (int j = first; j < end; j++)
                y[j] += a[i][j] * tmp[i];
    }
#else
    for (int i = 0; i < n; i++)
        y[i] = 0.0;
    for (int i = 0; i < m; i++) {
        tmp[i] = 0.0;
        for (int j = 0; j < n; j++)
            tmp[i] += a[i][j] * x[j];
        for (int j = 0; j < n; j++)
            y[j] += a[i][j] * tmp[i];
    }
#endif
}

void mvt(int n, double x1[restrict n], double x2[restrict n], const double y1[restrict n],
         const double y2[restrict n], const double a[restrict n][n]) {
    OMP(parallel) {
        OMP(for nowait)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                x1[i] += a[i][j] * y1[j];
        OMP(for nowait)
        for (int i = 0; i < n; i++)
            for (int j = 0; j < n; j++)
                x2[i] += a[j][i] * y2[j];
    }
}

void lu(int n, double a[restrict n][n]) {
#ifdef _OPENMP
    // Right-looking, since the rows below a pivot are independent.
    OMP(parallel)
    for (int k = 0; k < n; k++) {
        OMP(for)
        for (int i = k + 1; i < n; i++) {
            double factor = a[i][k] /= a[k][k];
            OMP(simd)
            for (int j = k + 1; j < n; j++)
                a[i][j] -= factor * a[k][j];
        }
    }
#else
    for (int i = 0; i < n; i++) {
        for (int j = 0; j < i; j++) {
            for (int k = 0; k < j; k++)
                a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        for (int j = i; j < n; j++)
            for (int k = 0; k < i; k++)
                a[i][j] -= a[i][k] * a[k][j];
    }
#endif
}

void fdtd_2d(int tmax, int nx, int ny, double ex[restrict nx][ny], double ey[restrict nx][ny],
             double hz[restrict nx][ny], const double fict[restrict tmax]) {
    OMP(parallel)
    for (int t = 0; t < tmax; t++) {
        OMP(for nowait)
        for (int j = 0; j < ny; j++)
            ey[0][j] = fict[t];
        OMP(for nowait)
        for (int i = 1; i < nx; i++)
            for (int j = 0; j < ny; j++)
                ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
        OMP(for)
        for (int i = 0; i < nx; i++)
            for (int j = 1; j < ny; j++)
                ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
        OMP(for)
        for (int i = 0; i < nx - 1; i++)
            for (int j = 0; j < ny - 1; j++)
                hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
}

void heat_3d(int tsteps, int n, double a[restrict n][n][n], double b[restrict n][n][n]) {
    OMP(parallel)
    for (int t = 0; t < tsteps; t++) {
        OMP(for)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    b[i][j][k] = 0.125 * (a[i + 1][j][k] - 2.0 * a[i][j][k] + a[i - 1][j][k])
                               + 0.125 * (a[i][j + 1][k] - 2.0 * a[i][j][k] + a[i][j - 1][k])
                               + 0.125 * (a[i][j][k + 1] - 2.0 * a[i][j][k] + a[i][j][k - 1])
                               + a[i][j][k];
        OMP(for)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                for (int k = 1; k < n - 1; k++)
                    a[i][j][k] = 0.125 * (b[i + 1][j][k] - 2.0 * b[i][j][k] + b[i - 1][j][k])
                               + 0.125 * (b[i][j + 1][k] - 2.0 * b[i][j][k] + b[i][j - 1][k])
                               + 0.125 * (b[i][j][k + 1] - 2.0 * b[i][j][k] + b[i][j][k - 1])
                               + b[i][j][k];
    }
}

void jacobi_2d(int tsteps, int n, double a[restrict n][n], double b[restrict n][n]) {
    OMP(parallel)
    for (int t = 0; t < tsteps; t++) {
        OMP(for)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                b[i][j] = 0.2 * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j] + a[i - 1][j]);
        OMP(for)
        for (int i = 1; i < n - 1; i++)
            for (int j = 1; j < n - 1; j++)
                a[i][j] = 0.2 * (b[i][j] + b[i][j - 1] + b[i][j + 1] + b[i + 1][j] + b[i - 1][j]);
    }
}
