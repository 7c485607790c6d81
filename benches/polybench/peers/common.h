// What both sets of C kernels share. Their parameters are those of the Rust kernels.

#include <math.h>

#define V(name) double name[restrict]
#define M(name, columns) double name[restrict][columns]
#define IMAGE(name) float name[restrict][h]
#define FOR(counter, start, end) for (int counter = (start); counter < (end); counter++)
#define DOWN(counter, start, end) for (int counter = (end) - 1; counter >= (start); counter--)
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

#define HEAT(a)                                                          \
    (0.125 * (a[i + 1][j][k] - 2.0 * a[i][j][k] + a[i - 1][j][k]) +      \
     0.125 * (a[i][j + 1][k] - 2.0 * a[i][j][k] + a[i][j - 1][k]) +      \
     0.125 * (a[i][j][k + 1] - 2.0 * a[i][j][k] + a[i][j][k - 1]) + a[i][j][k])
#define MEAN_OF_3(a) (0.33333 * (a[i - 1] + a[i] + a[i + 1]))
#define MEAN_OF_5(a) (0.2 * (a[i][j] + a[i][j - 1] + a[i][j + 1] + a[i + 1][j] + a[i - 1][j]))
#define MEAN_OF_9(a)                                                             \
    ((a[i - 1][j - 1] + a[i - 1][j] + a[i - 1][j + 1] + a[i][j - 1] + a[i][j] +  \
      a[i][j + 1] + a[i + 1][j - 1] + a[i + 1][j] + a[i + 1][j + 1]) / 9.0)

#define DERICHE_WEIGHTS                                                                      \
    const float alpha = (float)wide_alpha, decay = expf(-alpha);                             \
    const float a1 = (1 - decay) * (1 - decay) / (1 + 2 * alpha * decay - expf(2 * alpha));  \
    const float a2 = a1 * decay * (alpha - 1), a3 = a1 * decay * (alpha + 1);                \
    const float a4 = -a1 * expf(-2 * alpha), b1 = exp2f(-alpha), b2 = -expf(-2 * alpha)

// `at` is a subscript for the filter's state, or nothing.
#define FORWARDS(from, at)                                                      \
    y1[i][j] = a1 * from[i][j] + a2 * x1 at + b1 * last at + b2 * earlier at,   \
    x1 at = from[i][j], earlier at = last at, last at = y1[i][j]
#define BACKWARDS(from, at)                                                     \
    y2[i][j] = a3 * x1 at + a4 * x2 at + b1 * last at + b2 * earlier at,        \
    x2 at = x1 at, x1 at = from[i][j], earlier at = last at, last at = y2[i][j]

#define ADI_WEIGHTS                                                      \
    const double dx = 1.0 / n, dt = 1.0 / tsteps;                        \
    const double mul1 = 2.0 * dt / (dx * dx), mul2 = dt / (dx * dx);     \
    const double a = -mul1 / 2.0, b = 1.0 + mul1, c = a, d = -mul2 / 2.0, e = 1.0 + mul2, f = d
#define ALONG_COLUMN                                                                          \
    p[i][j] = -c / (a * p[i][j - 1] + b),                                                     \
    q[i][j] = (-d * u[j][i - 1] + (1.0 + 2.0 * d) * u[j][i] - f * u[j][i + 1] - a * q[i][j - 1]) / \
              (a * p[i][j - 1] + b)
#define ALONG_ROW                                                                             \
    p[i][j] = -f / (d * p[i][j - 1] + e),                                                     \
    q[i][j] = (-a * v[i - 1][j] + (1.0 + 2.0 * a) * v[i][j] - c * v[i + 1][j] - d * q[i][j - 1]) / \
              (d * p[i][j - 1] + e)

// Its sum has a fixed order, so both sets have the one form.
void durbin(int n, V(r), V(y), V(z)) {
    double beta = 1.0, alpha = y[0] = -r[0];
    FOR(k, 1, n) {
        beta *= 1.0 - alpha * alpha;
        double sum = 0.0;
        FOR(i, 0, k) sum += r[k - i - 1] * y[i];
        alpha = -(r[k] + sum) / beta;
        FOR(i, 0, k) z[i] = y[i] + alpha * y[k - i - 1];
        FOR(i, 0, k) y[i] = z[i];
        y[k] = alpha;
    }
}
