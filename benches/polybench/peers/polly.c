// The kernels in PolyBench's loop order, which Polly changes as it sees fit.

#include "common.h"

void correlation(int m, int n, double float_n, M(data, m), M(corr, m), V(mean), V(stddev)) {
    FOR(j, 0, m) {
        mean[j] = 0.0;
        FOR(i, 0, n) mean[j] += data[i][j];
        mean[j] /= float_n;
    }
    FOR(j, 0, m) {
        stddev[j] = 0.0;
        FOR(i, 0, n) stddev[j] += (data[i][j] - mean[j]) * (data[i][j] - mean[j]);
        stddev[j] = sqrt(stddev[j] / float_n);
        stddev[j] = stddev[j] <= 0.1 ? 1.0 : stddev[j];
    }
    FOR(i, 0, n) FOR(j, 0, m) data[i][j] = (data[i][j] - mean[j]) / (sqrt(float_n) * stddev[j]);
    FOR(i, 0, m - 1) {
        corr[i][i] = 1.0;
        FOR(j, i + 1, m) {
            corr[i][j] = 0.0;
            FOR(k, 0, n) corr[i][j] += data[k][i] * data[k][j];
            corr[j][i] = corr[i][j];
        }
    }
    corr[m - 1][m - 1] = 1.0;
}

void covariance(int m, int n, double float_n, M(data, m), M(cov, m), V(mean)) {
    FOR(j, 0, m) {
        mean[j] = 0.0;
        FOR(i, 0, n) mean[j] += data[i][j];
        mean[j] /= float_n;
    }
    FOR(i, 0, n) FOR(j, 0, m) data[i][j] -= mean[j];
    FOR(i, 0, m) FOR(j, i, m) {
        cov[i][j] = 0.0;
        FOR(k, 0, n) cov[i][j] += data[k][i] * data[k][j];
        cov[i][j] /= float_n - 1.0;
        cov[j][i] = cov[i][j];
    }
}

void gemm(int ni, int nj, int nk, double alpha, double beta, M(c, nj), M(a, nk), M(b, nj)) {
    FOR(i, 0, ni) {
        FOR(j, 0, nj) c[i][j] *= beta;
        FOR(k, 0, nk) FOR(j, 0, nj) c[i][j] += alpha * a[i][k] * b[k][j];
    }
}

void gemver(int n, double alpha, double beta, M(a, n), V(u1), V(v1), V(u2), V(v2), V(w), V(x),
            V(y), V(z)) {
    FOR(i, 0, n) FOR(j, 0, n) a[i][j] = a[i][j] + u1[i] * v1[j] + u2[i] * v2[j];
    FOR(i, 0, n) FOR(j, 0, n) x[i] += beta * a[j][i] * y[j];
    FOR(i, 0, n) x[i] += z[i];
    FOR(i, 0, n) FOR(j, 0, n) w[i] += alpha * a[i][j] * x[j];
}

void gesummv(int n, double alpha, double beta, M(a, n), M(b, n), V(tmp), V(x), V(y)) {
    FOR(i, 0, n) {
        tmp[i] = y[i] = 0.0;
        FOR(j, 0, n) tmp[i] += a[i][j] * x[j], y[i] += b[i][j] * x[j];
        y[i] = alpha * tmp[i] + beta * y[i];
    }
}

void symm(int m, int n, double alpha, double beta, M(c, n), M(a, m), M(b, n)) {
    FOR(i, 0, m) FOR(j, 0, n) {
        double sum = 0.0;
        FOR(k, 0, i) c[k][j] += alpha * b[i][j] * a[i][k], sum += b[k][j] * a[i][k];
        c[i][j] = beta * c[i][j] + alpha * b[i][j] * a[i][i] + alpha * sum;
    }
}

void syr2k(int m, int n, double alpha, double beta, M(c, n), M(a, m), M(b, m)) {
    FOR(i, 0, n) {
        FOR(j, 0, i + 1) c[i][j] *= beta;
        FOR(k, 0, m) FOR(j, 0, i + 1) c[i][j] += a[j][k] * alpha * b[i][k] + b[j][k] * alpha * a[i][k];
    }
}

void syrk(int m, int n, double alpha, double beta, M(c, n), M(a, m)) {
    FOR(i, 0, n) {
        FOR(j, 0, i + 1) c[i][j] *= beta;
        FOR(k, 0, m) FOR(j, 0, i + 1) c[i][j] += alpha * a[i][k] * a[j][k];
    }
}

void trmm(int m, int n, double alpha, M(a, m), M(b, n)) {
    FOR(i, 0, m) FOR(j, 0, n) {
        FOR(k, i + 1, m) b[i][j] += a[k][i] * b[k][j];
        b[i][j] *= alpha;
    }
}

void two_mm(int ni, int nj, int nk, int nl, double alpha, double beta, M(tmp, nj), M(a, nk),
            M(b, nj), M(c, nl), M(d, nl)) {
    FOR(i, 0, ni) FOR(j, 0, nj) {
        tmp[i][j] = 0.0;
        FOR(k, 0, nk) tmp[i][j] += alpha * a[i][k] * b[k][j];
    }
    FOR(i, 0, ni) FOR(j, 0, nl) {
        d[i][j] *= beta;
        FOR(k, 0, nj) d[i][j] += tmp[i][k] * c[k][j];
    }
}

#define PRODUCT(c, a, b, rows, columns, depth)           \
    FOR(i, 0, rows) FOR(j, 0, columns) {                 \
        c[i][j] = 0.0;                                   \
        FOR(k, 0, depth) c[i][j] += a[i][k] * b[k][j];   \
    }

void three_mm(int ni, int nj, int nk, int nl, int nm, M(e, nj), M(a, nk), M(b, nj), M(f, nl),
              M(c, nm), M(d, nl), M(g, nl)) {
    PRODUCT(e, a, b, ni, nj, nk)
    PRODUCT(f, c, d, nj, nl, nm)
    PRODUCT(g, e, f, ni, nl, nj)
}

void atax(int m, int n, M(a, n), V(x), V(y), V(tmp)) {
    FOR(i, 0, n) y[i] = 0.0;
    FOR(i, 0, m) {
        tmp[i] = 0.0;
        FOR(j, 0, n) tmp[i] += a[i][j] * x[j];
        FOR(j, 0, n) y[j] += a[i][j] * tmp[i];
    }
}

void bicg(int m, int n, M(a, m), V(s), V(q), V(p), V(r)) {
    FOR(i, 0, m) s[i] = 0.0;
    FOR(i, 0, n) {
        q[i] = 0.0;
        FOR(j, 0, m) s[j] += r[i] * a[i][j], q[i] += a[i][j] * p[j];
    }
}

void doitgen(int nq, int nr, int np, double a[restrict][nq][np], M(c4, np), V(sum)) {
    FOR(r, 0, nr) FOR(q, 0, nq) {
        FOR(p, 0, np) {
            sum[p] = 0.0;
            FOR(s, 0, np) sum[p] += a[r][q][s] * c4[s][p];
        }
        FOR(p, 0, np) a[r][q][p] = sum[p];
    }
}

void mvt(int n, V(x1), V(x2), V(y1), V(y2), M(a, n)) {
    FOR(i, 0, n) FOR(j, 0, n) x1[i] += a[i][j] * y1[j];
    FOR(i, 0, n) FOR(j, 0, n) x2[i] += a[j][i] * y2[j];
}

void cholesky(int n, M(a, n)) {
    FOR(i, 0, n) {
        FOR(j, 0, i) {
            FOR(k, 0, j) a[i][j] -= a[i][k] * a[j][k];
            a[i][j] /= a[j][j];
        }
        FOR(k, 0, i) a[i][i] -= a[i][k] * a[i][k];
        a[i][i] = sqrt(a[i][i]);
    }
}

void gramschmidt(int m, int n, M(a, n), M(r, n), M(q, n)) {
    FOR(k, 0, n) {
        double norm = 0.0;
        FOR(i, 0, m) norm += a[i][k] * a[i][k];
        r[k][k] = sqrt(norm);
        FOR(i, 0, m) q[i][k] = a[i][k] / r[k][k];
        FOR(j, k + 1, n) {
            r[k][j] = 0.0;
            FOR(i, 0, m) r[k][j] += q[i][k] * a[i][j];
            FOR(i, 0, m) a[i][j] -= q[i][k] * r[k][j];
        }
    }
}

void lu(int n, M(a, n)) {
    FOR(i, 0, n) {
        FOR(j, 0, i) {
            FOR(k, 0, j) a[i][j] -= a[i][k] * a[k][j];
            a[i][j] /= a[j][j];
        }
        FOR(j, i, n) FOR(k, 0, i) a[i][j] -= a[i][k] * a[k][j];
    }
}

void ludcmp(int n, M(a, n), V(b), V(x), V(y)) {
    lu(n, a);
    FOR(i, 0, n) {
        y[i] = b[i];
        FOR(j, 0, i) y[i] -= a[i][j] * y[j];
    }
    DOWN(i, 0, n) {
        x[i] = y[i];
        FOR(j, i + 1, n) x[i] -= a[i][j] * x[j];
        x[i] /= a[i][i];
    }
}

void trisolv(int n, M(l, n), V(x), V(b)) {
    FOR(i, 0, n) {
        x[i] = b[i];
        FOR(j, 0, i) x[i] -= l[i][j] * x[j];
        x[i] /= l[i][i];
    }
}

void deriche(int w, int h, double wide_alpha, IMAGE(in), IMAGE(out), IMAGE(y1), IMAGE(y2)) {
    DERICHE_WEIGHTS;
    FOR(i, 0, w) {
        float x1 = 0, last = 0, earlier = 0;
        FOR(j, 0, h) FORWARDS(in, );
    }
    FOR(i, 0, w) {
        float x1 = 0, x2 = 0, last = 0, earlier = 0;
        DOWN(j, 0, h) BACKWARDS(in, );
    }
    FOR(i, 0, w) FOR(j, 0, h) out[i][j] = y1[i][j] + y2[i][j];
    FOR(j, 0, h) {
        float x1 = 0, last = 0, earlier = 0;
        FOR(i, 0, w) FORWARDS(out, );
    }
    FOR(j, 0, h) {
        float x1 = 0, x2 = 0, last = 0, earlier = 0;
        DOWN(i, 0, w) BACKWARDS(out, );
    }
    FOR(i, 0, w) FOR(j, 0, h) out[i][j] = y1[i][j] + y2[i][j];
}

void floyd_warshall(int n, int path[restrict][n]) {
    FOR(k, 0, n) FOR(i, 0, n) FOR(j, 0, n) path[i][j] = MIN(path[i][j], path[i][k] + path[k][j]);
}

void nussinov(int n, int seq[restrict], int table[restrict][n]) {
    DOWN(i, 0, n) FOR(j, i + 1, n) {
        table[i][j] = MAX(table[i][j], table[i][j - 1]);
        table[i][j] = MAX(table[i][j], table[i + 1][j]);
        table[i][j] = MAX(table[i][j], table[i + 1][j - 1] + (i < j - 1 && seq[i] + seq[j] == 3));
        FOR(k, i + 1, j) table[i][j] = MAX(table[i][j], table[i][k] + table[k + 1][j]);
    }
}

void adi(int tsteps, int n, M(u, n), M(v, n), M(p, n), M(q, n)) {
    ADI_WEIGHTS;
    FOR(t, 0, tsteps) {
        FOR(i, 1, n - 1) {
            v[0][i] = q[i][0] = v[n - 1][i] = 1.0, p[i][0] = 0.0;
            FOR(j, 1, n - 1) ALONG_COLUMN;
            DOWN(j, 1, n - 1) v[j][i] = p[i][j] * v[j + 1][i] + q[i][j];
        }
        FOR(i, 1, n - 1) {
            u[i][0] = q[i][0] = u[i][n - 1] = 1.0, p[i][0] = 0.0;
            FOR(j, 1, n - 1) ALONG_ROW;
            DOWN(j, 1, n - 1) u[i][j] = p[i][j] * u[i][j + 1] + q[i][j];
        }
    }
}

void fdtd_2d(int tmax, int nx, int ny, M(ex, ny), M(ey, ny), M(hz, ny), V(fict)) {
    FOR(t, 0, tmax) {
        FOR(j, 0, ny) ey[0][j] = fict[t];
        FOR(i, 1, nx) FOR(j, 0, ny) ey[i][j] -= 0.5 * (hz[i][j] - hz[i - 1][j]);
        FOR(i, 0, nx) FOR(j, 1, ny) ex[i][j] -= 0.5 * (hz[i][j] - hz[i][j - 1]);
        FOR(i, 0, nx - 1) FOR(j, 0, ny - 1)
            hz[i][j] -= 0.7 * (ex[i][j + 1] - ex[i][j] + ey[i + 1][j] - ey[i][j]);
    }
}

void heat_3d(int tsteps, int n, double a[restrict][n][n], double b[restrict][n][n]) {
    FOR(t, 0, tsteps) {
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) FOR(k, 1, n - 1) b[i][j][k] = HEAT(a);
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) FOR(k, 1, n - 1) a[i][j][k] = HEAT(b);
    }
}

void jacobi_1d(int tsteps, int n, V(a), V(b)) {
    FOR(t, 0, tsteps) {
        FOR(i, 1, n - 1) b[i] = MEAN_OF_3(a);
        FOR(i, 1, n - 1) a[i] = MEAN_OF_3(b);
    }
}

void jacobi_2d(int tsteps, int n, M(a, n), M(b, n)) {
    FOR(t, 0, tsteps) {
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) b[i][j] = MEAN_OF_5(a);
        FOR(i, 1, n - 1) FOR(j, 1, n - 1) a[i][j] = MEAN_OF_5(b);
    }
}

void seidel_2d(int tsteps, int n, M(a, n)) {
    FOR(t, 0, tsteps) FOR(i, 1, n - 1) FOR(j, 1, n - 1) a[i][j] = MEAN_OF_9(a);
}
