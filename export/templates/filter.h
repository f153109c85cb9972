/* A fixed filter for spectra, written by sigedge. It needs C99, and allocates nothing.
 *
 * y[n] = sum of TAPS[HALF_WIDTH + i] * x[n + i], for i from -HALF_WIDTH to HALF_WIDTH.
 * Past each end, x continues on the least-squares line of its last HALF_WIDTH + 1 points.
 * Both functions need more than HALF_WIDTH points, and y must not overlap x. */
#ifndef ${NAME}_H
#define ${NAME}_H

#include <stdint.h>

#define ${NAME}_HALF_WIDTH ${half_width}

static const float ${NAME}_TAPS[${count}] = {
${float_taps}};

/* The same, times 2 to the power of 30. */
static const int32_t ${NAME}_TAPS_Q30[${count}] = {
${fixed_taps}};

/* The weight of the kth point from an end in the line's value `beyond` points past that end, times
 * ${divisor}. */
static inline int32_t ${name}_line_weight(int32_t k, int32_t beyond)
{
    const int32_t m = ${NAME}_HALF_WIDTH;
    return m * (m + 2) - 3 * (2 * k - m) * (2 * beyond + m);
}

static inline int64_t ${name}_rounded(int64_t value, int64_t divisor)
{
    return (value + (value < 0 ? -divisor : divisor) / 2) / divisor;
}

static inline void ${name}_apply(const float *x, float *y, int32_t points)
{
    const int32_t m = ${NAME}_HALF_WIDTH;
    for (int32_t n = 0; n < points; n++) {
        float change = 0; /* the taps sum to 1, so the level takes none of the precision */
        for (int32_t at = n - m; at <= n + m; at++) {
            const int32_t beyond = at < 0 ? -at : at - (points - 1);
            float rise = beyond > 0 ? 0 : x[at] - x[n];
            for (int32_t k = 0; beyond > 0 && k <= m; k++) {
                const float weight = (float)${name}_line_weight(k, beyond) / ${divisor}.0f;
                rise += weight * (x[at < 0 ? k : points - 1 - k] - x[n]);
            }
            change += ${NAME}_TAPS[at - n + m] * rise;
        }
        y[n] = x[n] + change;
    }
}

/* For counts of up to 24 bits, on a processor without floats. It is within one count of the exact result. */
static inline void ${name}_apply_fixed(const int32_t *x, int32_t *y, int32_t points)
{
    const int32_t m = ${NAME}_HALF_WIDTH;
    for (int32_t n = 0; n < points; n++) {
        int64_t change = 0;
        for (int32_t at = n - m; at <= n + m; at++) {
            const int32_t beyond = at < 0 ? -at : at - (points - 1);
            int64_t rise = beyond > 0 ? 0 : x[at] - x[n];
            if (beyond > 0) {
                for (int32_t k = 0; k <= m; k++) {
                    rise += (int64_t)${name}_line_weight(k, beyond) * (x[at < 0 ? k : points - 1 - k] - x[n]);
                }
                rise = ${name}_rounded(rise, ${divisor});
            }
            change += ${NAME}_TAPS_Q30[at - n + m] * rise;
        }
        y[n] = x[n] + (int32_t)${name}_rounded(change, INT64_C(1) << 30);
    }
}

#endif
