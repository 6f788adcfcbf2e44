// The geometric functions, for two to four components.

typedef BY_TYPE(float2, double2) real2;
typedef BY_TYPE(float3, double3) real3;
typedef BY_TYPE(float4, double4) real4;

#if PRECISION == 32
#define WIDE_NAME(name, n) __##name##_float##n
#else
#define WIDE_NAME(name, n) __##name##_double##n
#endif

// A sum of squares above this has lost nothing that matters to underflow.
#define SAFE_SQUARES BY_TYPE(0x1p-100f, 0x1p-960)

real NAME(dot)(real p, real q) {
    return p * q;
}

real WIDE_NAME(dot, 2)(real2 p, real2 q) {
    return __mul_add(p.y, q.y, p.x * q.x);
}

real WIDE_NAME(dot, 3)(real3 p, real3 q) {
    return __mul_add(p.z, q.z, WIDE_NAME(dot, 2)(p.xy, q.xy));
}

real WIDE_NAME(dot, 4)(real4 p, real4 q) {
    return __mul_add(p.w, q.w, WIDE_NAME(dot, 3)(p.xyz, q.xyz));
}

// Not fused, so that the product of parallel vectors is exactly zero.
real3 WIDE_NAME(cross, 3)(real3 p, real3 q) {
    return p.yzx * q.zxy - p.zxy * q.yzx;
}

real4 WIDE_NAME(cross, 4)(real4 p, real4 q) {
    return (real4)(WIDE_NAME(cross, 3)(p.xyz, q.xyz), K(0.0));
}

real NAME(length)(real p) {
    return __fabs(p);
}

real NAME(distance)(real p, real q) {
    return __fabs(p - q);
}

real NAME(normalize)(real p) {
    return pick(__fabs(p) > 0, flip(1, sign_of(p)), p);
}

real NAME(fast_length)(real p) {
    return NAME(length)(p);
}

real NAME(fast_distance)(real p, real q) {
    return NAME(distance)(p, q);
}

real NAME(fast_normalize)(real p) {
    return NAME(normalize)(p);
}

static inline bool needs_scaling(real squares) {
    return !((squares >= SAFE_SQUARES) & (squares < INF));
}

static inline real scale_for_squares(real squares) {
    const real step = BY_TYPE(0x1p100f, 0x1p600);
    return pick(squares < 1, step, 1 / step);
}

// Where a vector has an infinity, that component counts as one and the finite ones as zero.
static inline real direction_of(real component, bool infinite) {
    real limiting = pick(__fabs(component) == INF, flip(1, sign_of(component)), 0 * component);
    return pick(infinite, limiting, component);
}

#define EACH_2(f, p, extra) (real2)(f(p.x, extra), f(p.y, extra))
#define EACH_3(f, p, extra) (real3)(EACH_2(f, p, extra), f(p.z, extra))
#define EACH_4(f, p, extra) (real4)(EACH_3(f, p, extra), f(p.w, extra))

#define DEFINE_NORMS(n)                                                                   \
    real WIDE_NAME(length, n)(real##n p) {                                                \
        real squares = WIDE_NAME(dot, n)(p, p);                                           \
        real factor = scale_for_squares(squares), inverse = invert_power_of_two(factor);  \
        real scaled = WIDE_NAME(dot, n)(p * factor, p * factor);                          \
        bool extreme = needs_scaling(squares);                                            \
        real sum = pick(extreme, scaled, squares), unit = pick(extreme, inverse, 1);      \
        return __sqrt(sum) * unit;                                                        \
    }                                                                                     \
                                                                                          \
    real WIDE_NAME(distance, n)(real##n p, real##n q) {                                   \
        return WIDE_NAME(length, n)(p - q);                                               \
    }                                                                                     \
                                                                                          \
    real WIDE_NAME(fast_length, n)(real##n p) {                                           \
        return __sqrt(WIDE_NAME(dot, n)(p, p));                                           \
    }                                                                                     \
                                                                                          \
    real WIDE_NAME(fast_distance, n)(real##n p, real##n q) {                              \
        return WIDE_NAME(fast_length, n)(p - q);                                          \
    }                                                                                     \
                                                                                          \
    real##n WIDE_NAME(fast_normalize, n)(real##n p) {                                     \
        real squares = WIDE_NAME(dot, n)(p, p);                                           \
        return p * pick(squares == 0, 1, rsqrt(squares));                                 \
    }                                                                                     \
                                                                                          \
    real##n WIDE_NAME(normalize_cold, n)(real##n p) {                                     \
        real factor = scale_for_squares(WIDE_NAME(dot, n)(p, p));                         \
        bool infinite = WIDE_NAME(dot, n)(p * factor, p * factor) == INF;                 \
        p = EACH_##n(direction_of, p, infinite);                                          \
        factor = pick(infinite, 1, factor);                                               \
        real squares = WIDE_NAME(dot, n)(p * factor, p * factor);                         \
        /* Shrinking all at once would flush components that the result still shows. */   \
        real late = __sqrt(__lesser(factor, K(1.0)));                                     \
        return p * (factor / late) * pick(squares == 0, 1, rsqrt(squares)) * late;        \
    }                                                                                     \
                                                                                          \
    real##n WIDE_NAME(normalize, n)(real##n p) {                                          \
        real squares = WIDE_NAME(dot, n)(p, p);                                           \
        real##n unit = p * rsqrt(squares);                                                \
        if (needs_scaling(squares)) unit = WIDE_NAME(normalize_cold, n)(p);               \
        return unit;                                                                      \
    }

DEFINE_NORMS(2)
DEFINE_NORMS(3)
DEFINE_NORMS(4)
