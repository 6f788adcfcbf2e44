// Written by tools/coefficients.py. Change that script, not this file.

#if PRECISION == 32

#define PI (0x1.921fb6p+1f)
#define INVERSE_PI (0x1.45f306p-2f)
#define LN_2 (0x1.62e43p-1f)
#define LOG2_E (0x1.715476p+0f)
#define LOG2_10 (0x1.a934fp+1f)
#define LOG10_E (0x1.bcb7b2p-2f)
#define LOG10_2 (0x1.344136p-2f)
#define SQRT_HALF (0x1.6a09e6p-1f)
#define TAN_EIGHTH_PI (0x1.a8279ap-2f)
#define CBRT_2 (0x1.428a3p+0f)
#define CBRT_4 (0x1.965feap+0f)
#define DEGREES_PER_RADIAN (0x1.ca5dc2p+5f)
#define RADIANS_PER_DEGREE (0x1.1df46ap-6f)
#define HALF_LN_2PI (0x1.d67f1cp-1f)
#define SQRT_2PI (0x1.40d932p+1f)

// Constants as sums of pieces.
#define HALF_PI_1 (0x1.921fb6p+0f)
#define HALF_PI_2 (-0x1.777a5cp-25f)
#define HALF_PI_3 (-0x1.ee59dap-50f)
#define TWO_THIRDS_1 (0x1.555556p-1f)
#define TWO_THIRDS_2 (-0x1.555556p-26f)

// The first piece is short, so that its product with any exponent is exact.
#define LN_2_1 (0x1.62e4p-1f)
#define LN_2_2 (0x1.7f7d1cp-20f)
#define LOG10_2_1 (0x1.3442p-2f)
#define LOG10_2_2 (-0x1.95ec1p-19f)

// The digits of 2 / pi in base 2^24.
#define TWO_OVER_PI_DIGIT_COUNT 9
#define TWO_OVER_PI_DIGITS \
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163

// exp(x) = 1 + x P(x), on [-0.3466, 0.3466]. Error 2^-23.4.
static inline real exp_tail(real x) {
    real p = 0x1.0fa804p-7f;
    p = __mul_add(p, x, 0x1.573a86p-5f);
    p = __mul_add(p, x, 0x1.555a6cp-3f);
    p = __mul_add(p, x, 0x1.fffdc4p-2f);
    p = __mul_add(p, x, 0x1.fffff6p-1f);
    return p;
}

// exp2(x) = 1 + x P(x), on [-0.5001, 0.5001]. Error 2^-23.4.
static inline real exp2_tail(real x) {
    real p = 0x1.5bb9d6p-10f;
    p = __mul_add(p, x, 0x1.3ceab6p-7f);
    p = __mul_add(p, x, 0x1.c6b754p-5f);
    p = __mul_add(p, x, 0x1.ebf9bcp-3f);
    p = __mul_add(p, x, 0x1.62e42ap-1f);
    return p;
}

// exp10(x) = 1 + x P(x), on [-0.1505, 0.1505]. Error 2^-28.9.
static inline real exp10_tail(real x) {
    real p = 0x1.a68beap-3f;
    p = __mul_add(p, x, 0x1.158476p-1f);
    p = __mul_add(p, x, 0x1.2bd9d6p+0f);
    p = __mul_add(p, x, 0x1.046f68p+1f);
    p = __mul_add(p, x, 0x1.53524ap+1f);
    p = __mul_add(p, x, 0x1.26bb1cp+1f);
    return p;
}

// expm1(x) = x + x^2 P(x), on [-0.3466, 0.3466]. Error 2^-26.2.
static inline real expm1_tail(real x) {
    real p = 0x1.6bebfep-10f;
    p = __mul_add(p, x, 0x1.122784p-7f);
    p = __mul_add(p, x, 0x1.555674p-5f);
    p = __mul_add(p, x, 0x1.5554bp-3f);
    p = __mul_add(p, x, 0x1.fffffep-2f);
    return p;
}

// exp2(x) = 1 + x P(x), on [0.0, 1.0]. Error 2^-23.5.
static inline real fraction_exp2_tail(real x) {
    real p = 0x1.e97538p-10f;
    p = __mul_add(p, x, 0x1.277846p-7f);
    p = __mul_add(p, x, 0x1.c91ce8p-5f);
    p = __mul_add(p, x, 0x1.ebdb56p-3f);
    p = __mul_add(p, x, 0x1.62e4bap-1f);
    return p;
}

// log1p(x) = x + x^2 P(x), on [-0.2929, 0.4142]. Error 2^-25.0.
static inline real log_tail(real x) {
    real p = 0x1.65c7bep-4f;
    p = __mul_add(p, x, -0x1.25049cp-3f);
    p = __mul_add(p, x, 0x1.318514p-3f);
    p = __mul_add(p, x, -0x1.535d2ep-3f);
    p = __mul_add(p, x, 0x1.98d2c2p-3f);
    p = __mul_add(p, x, -0x1.00049ap-2f);
    p = __mul_add(p, x, 0x1.5556f4p-2f);
    p = __mul_add(p, x, -0x1.fffffap-2f);
    return p;
}

// 2 atanh(s) = 2 s + s^3 P(s^2), on [0.0, 0.02947]. Error 2^-30.2.
static inline real atanh_tail(real x) {
    real p = 0x1.31e67ap-2f;
    p = __mul_add(p, x, 0x1.995e9cp-2f);
    p = __mul_add(p, x, 0x1.55557ap-1f);
    return p;
}

// sin(s) = s + s^3 P(s^2), on [0.0, 0.6487]. Error 2^-27.7.
static inline real sin_tail(real x) {
    real p = -0x1.98e9c2p-13f;
    p = __mul_add(p, x, 0x1.11063p-7f);
    p = __mul_add(p, x, -0x1.555542p-3f);
    return p;
}

// cos(s) = 1 + s^2 P(s^2), on [0.0, 0.6487]. Error 2^-24.3.
static inline real cos_tail(real x) {
    real p = -0x1.63e518p-10f;
    p = __mul_add(p, x, 0x1.553c06p-5f);
    p = __mul_add(p, x, -0x1.ffffa6p-2f);
    return p;
}

// tan(s) = s + s^3 P(s^2), on [0.0, 0.6487]. Error 2^-25.2.
static inline real tan_tail(real x) {
    real p = 0x1.452cdcp-7f;
    p = __mul_add(p, x, 0x1.20d6cap-9f);
    p = __mul_add(p, x, 0x1.99afc4p-6f);
    p = __mul_add(p, x, 0x1.b437a4p-5f);
    p = __mul_add(p, x, 0x1.113808p-3f);
    p = __mul_add(p, x, 0x1.5554acp-2f);
    return p;
}

// asin(s) = s + s^3 P(s^2), on [0.0, 0.25]. Error 2^-27.6.
static inline real asin_tail(real x) {
    real p = 0x1.596d6ep-5f;
    p = __mul_add(p, x, 0x1.8c2802p-6f);
    p = __mul_add(p, x, 0x1.747e4cp-5f);
    p = __mul_add(p, x, 0x1.3301e4p-4f);
    p = __mul_add(p, x, 0x1.5555c8p-3f);
    return p;
}

// atan(s) = s + s^3 P(s^2), on [0.0, 0.1716]. Error 2^-25.5.
static inline real atan_tail(real x) {
    real p = 0x1.49d6dep-4f;
    p = __mul_add(p, x, -0x1.1c357cp-3f);
    p = __mul_add(p, x, 0x1.99249cp-3f);
    p = __mul_add(p, x, -0x1.555454p-2f);
    return p;
}

// sinh(s) = s + s^3 P(s^2), on [0.0, 1.0]. Error 2^-25.3.
static inline real sinh_tail(real x) {
    real p = 0x1.ab3c6ap-13f;
    p = __mul_add(p, x, 0x1.10f77cp-7f);
    p = __mul_add(p, x, 0x1.555598p-3f);
    return p;
}

// cbrt(x) = P(x), on [0.7071, 1.414]. Error 2^-13.7.
static inline real cbrt_seed(real x) {
    real p = 0x1.dcf1a6p-5f;
    p = __mul_add(p, x, -0x1.2958f4p-2f);
    p = __mul_add(p, x, 0x1.7abc32p-1f);
    p = __mul_add(p, x, 0x1.f85482p-2f);
    return p;
}

// erf(s) = s P(s^2) / Q(s^2), on [0.0, 15.37]. Error 2^-25.7.
static inline real erf_quotient(real x) {
    real p = 0x1.13283cp-19f;
    p = __mul_add(p, x, 0x1.2ab8eep-12f);
    p = __mul_add(p, x, 0x1.ed92acp-9f);
    p = __mul_add(p, x, 0x1.b01e64p-5f);
    p = __mul_add(p, x, 0x1.85f462p-3f);
    p = __mul_add(p, x, 0x1.20dd74p+0f);
    real q = 0x1.3f895p-15f;
    q = __mul_add(q, x, 0x1.30c132p-10f);
    q = __mul_add(q, x, 0x1.ea83aap-7f);
    q = __mul_add(q, x, 0x1.d3648ap-4f);
    q = __mul_add(q, x, 0x1.01103ep-1f);
    q = __mul_add(q, x, 0x1p+0f);
    return p / q;
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3), on [-1.0, 0.55]. Error 2^-28.7.
static inline real erfc_scaled(real x) {
    real p = -0x1.54478p-12f;
    p = __mul_add(p, x, -0x1.f8ff64p-12f);
    p = __mul_add(p, x, 0x1.93c9bap-9f);
    p = __mul_add(p, x, -0x1.41b78p-10f);
    p = __mul_add(p, x, -0x1.b7bfb4p-6f);
    p = __mul_add(p, x, 0x1.e99776p-4f);
    p = __mul_add(p, x, -0x1.3deacap-2f);
    p = __mul_add(p, x, 0x1.2e3268p-1f);
    p = __mul_add(p, x, -0x1.c44c48p-1f);
    p = __mul_add(p, x, 0x1.12f21ep+0f);
    return p;
}

#else

#define PI (0x1.921fb54442d18p+1)
#define INVERSE_PI (0x1.45f306dc9c883p-2)
#define LN_2 (0x1.62e42fefa39efp-1)
#define LOG2_E (0x1.71547652b82fep+0)
#define LOG2_10 (0x1.a934f0979a371p+1)
#define LOG10_E (0x1.bcb7b1526e50ep-2)
#define LOG10_2 (0x1.34413509f79ffp-2)
#define SQRT_HALF (0x1.6a09e667f3bcdp-1)
#define TAN_EIGHTH_PI (0x1.a827999fcef32p-2)
#define CBRT_2 (0x1.428a2f98d728bp+0)
#define CBRT_4 (0x1.965fea53d6e3dp+0)
#define DEGREES_PER_RADIAN (0x1.ca5dc1a63c1f8p+5)
#define RADIANS_PER_DEGREE (0x1.1df46a2529d39p-6)
#define HALF_LN_2PI (0x1.d67f1c864beb5p-1)
#define SQRT_2PI (0x1.40d931ff62706p+1)

// Constants as sums of pieces.
#define HALF_PI_1 (0x1.921fb54442d18p+0)
#define HALF_PI_2 (0x1.1a62633145c07p-54)
#define HALF_PI_3 (-0x1.f1976b7ed8fbcp-110)
#define TWO_THIRDS_1 (0x1.5555555555555p-1)
#define TWO_THIRDS_2 (0x1.5555555555555p-55)

// The first piece is short, so that its product with any exponent is exact.
#define LN_2_1 (0x1.62e42fefa38p-1)
#define LN_2_2 (0x1.ef35793c7673p-45)
#define LOG10_2_1 (0x1.34413509f78p-2)
#define LOG10_2_2 (0x1.fef311f12b358p-46)

// The digits of 2 / pi in base 2^24.
#define TWO_OVER_PI_DIGIT_COUNT 49
#define TWO_OVER_PI_DIGITS \
    0xa2f983, 0x6e4e44, 0x1529fc, 0x2757d1, 0xf534dd, 0xc0db62, 0x95993c, 0x439041, 0xfe5163, 0xabdebb, \
    0xc561b7, 0x246e3a, 0x424dd2, 0xe00649, 0x2eea09, 0xd1921c, 0xfe1deb, 0x1cb129, 0xa73ee8, 0x8235f5, \
    0x2ebb44, 0x84e99c, 0x7026b4, 0x5f7e41, 0x3991d6, 0x398353, 0x39f49c, 0x845f8b, 0xbdf928, 0x3b1ff8, \
    0x97ffde, 0x05980f, 0xef2f11, 0x8b5a0a, 0x6d1f6d, 0x367ecf, 0x27cb09, 0xb74f46, 0x3f669e, 0x5fea2d, \
    0x7527ba, 0xc7ebe5, 0xf17b3d, 0x0739f7, 0x8a5292, 0xea6bfb, 0x5fb11f, 0x8d5d08, 0x560330

// exp(x) = 1 + x P(x), on [-0.3466, 0.3466]. Error 2^-58.0.
static inline real exp_tail(real x) {
    real p = 0x1.ad599e6034363p-26;
    p = __mul_add(p, x, 0x1.28afafc1984e3p-22);
    p = __mul_add(p, x, 0x1.71df48d8f39d1p-19);
    p = __mul_add(p, x, 0x1.a019974243f52p-16);
    p = __mul_add(p, x, 0x1.a01a0111b1c4p-13);
    p = __mul_add(p, x, 0x1.6c16c18564154p-10);
    p = __mul_add(p, x, 0x1.111111112f8cdp-7);
    p = __mul_add(p, x, 0x1.555555555016bp-5);
    p = __mul_add(p, x, 0x1.55555555554b3p-3);
    p = __mul_add(p, x, 0x1.000000000000bp-1);
    p = __mul_add(p, x, 0x1p+0);
    return p;
}

// exp2(x) = 1 + x P(x), on [-0.5001, 0.5001]. Error 2^-58.0.
static inline real exp2_tail(real x) {
    real p = 0x1.e79bde1cd6c9p-32;
    p = __mul_add(p, x, 0x1.e61b708a581c1p-28);
    p = __mul_add(p, x, 0x1.b5267cf17291dp-24);
    p = __mul_add(p, x, 0x1.62bfc78b5c5cap-20);
    p = __mul_add(p, x, 0x1.ffcbfba96295bp-17);
    p = __mul_add(p, x, 0x1.4309130edf6fbp-13);
    p = __mul_add(p, x, 0x1.5d87fe78cd781p-10);
    p = __mul_add(p, x, 0x1.3b2ab6fba00fbp-7);
    p = __mul_add(p, x, 0x1.c6b08d7049fe8p-5);
    p = __mul_add(p, x, 0x1.ebfbdff82c5a4p-3);
    p = __mul_add(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// exp10(x) = 1 + x P(x), on [-0.1505, 0.1505]. Error 2^-58.0.
static inline real exp10_tail(real x) {
    real p = 0x1.f995c1fbf8c2fp-13;
    p = __mul_add(p, x, 0x1.2f747f5ea77a9p-10);
    p = __mul_add(p, x, 0x1.4898b4b104508p-8);
    p = __mul_add(p, x, 0x1.41165e4bb327bp-6);
    p = __mul_add(p, x, 0x1.16e4df63c0b11p-4);
    p = __mul_add(p, x, 0x1.a7ed70a1f26e6p-3);
    p = __mul_add(p, x, 0x1.1429ffd1f3abbp-1);
    p = __mul_add(p, x, 0x1.2bd7609fd4f0dp+0);
    p = __mul_add(p, x, 0x1.0470591de2c29p+1);
    p = __mul_add(p, x, 0x1.53524c73cea77p+1);
    p = __mul_add(p, x, 0x1.26bb1bbb55516p+1);
    return p;
}

// expm1(x) = x + x^2 P(x), on [-0.3466, 0.3466]. Error 2^-55.6.
static inline real expm1_tail(real x) {
    real p = 0x1.ae6b9c17a99d6p-26;
    p = __mul_add(p, x, 0x1.28a1e914aeef5p-22);
    p = __mul_add(p, x, 0x1.71de881979e77p-19);
    p = __mul_add(p, x, 0x1.a019a766cc064p-16);
    p = __mul_add(p, x, 0x1.a01a017507c35p-13);
    p = __mul_add(p, x, 0x1.6c16c17ede33ap-10);
    p = __mul_add(p, x, 0x1.1111111118fdfp-7);
    p = __mul_add(p, x, 0x1.55555555522afp-5);
    p = __mul_add(p, x, 0x1.5555555555539p-3);
    p = __mul_add(p, x, 0x1.0000000000005p-1);
    return p;
}

// 2 atanh(s) = 2 s + 2/3 s^3 + s^5 P(s^2), on [0.0, 0.02947]. Error 2^-66.3.
static inline real atanh_far_tail(real x) {
    real p_odd = 0x1.0f7f1fca40278p-3;
    p_odd = __mul_add(p_odd, x * x, 0x1.745ce9b67dfe6p-3);
    p_odd = __mul_add(p_odd, x * x, 0x1.24924924577f9p-2);
    real p = 0x1.0e4a37823b0c3p-3;
    p = __mul_add(p, x * x, 0x1.3b1ef46c409a2p-3);
    p = __mul_add(p, x * x, 0x1.c71c722de44eep-3);
    p = __mul_add(p, x * x, 0x1.9999999999b33p-2);
    p = __mul_add(p_odd, x, p);
    return p;
}

// 2 atanh(s) = 2 s + s^3 P(s^2), on [0.0, 0.02947]. Error 2^-59.5.
static inline real atanh_tail(real x) {
    real p = 0x1.2f0d8b47e4a76p-3;
    p = __mul_add(p, x, 0x1.39a0f551d46c5p-3);
    p = __mul_add(p, x, 0x1.74664629beb5ep-3);
    p = __mul_add(p, x, 0x1.c71c51e802e1bp-3);
    p = __mul_add(p, x, 0x1.249249421797bp-2);
    p = __mul_add(p, x, 0x1.999999997fb32p-2);
    p = __mul_add(p, x, 0x1.5555555555593p-1);
    return p;
}

// sin(s) = s + s^3 P(s^2), on [0.0, 0.617]. Error 2^-57.9.
static inline real sin_tail(real x) {
    real p = 0x1.5d8f97a10144bp-33;
    p = __mul_add(p, x, -0x1.ae5e59cf577e8p-26);
    p = __mul_add(p, x, 0x1.71de3566e3dcfp-19);
    p = __mul_add(p, x, -0x1.a01a019bfce68p-13);
    p = __mul_add(p, x, 0x1.111111110f7c8p-7);
    p = __mul_add(p, x, -0x1.5555555555548p-3);
    return p;
}

// cos(s) = 1 + s^2 P(s^2), on [0.0, 0.617]. Error 2^-64.5.
static inline real cos_tail(real x) {
    real p = -0x1.8f74fefec1eedp-37;
    p = __mul_add(p, x, 0x1.1ee96c3c581b8p-29);
    p = __mul_add(p, x, -0x1.27e4f72a9bc5dp-22);
    p = __mul_add(p, x, 0x1.a01a019b2c3b9p-16);
    p = __mul_add(p, x, -0x1.6c16c16c13b97p-10);
    p = __mul_add(p, x, 0x1.5555555555539p-5);
    p = __mul_add(p, x, -0x1p-1);
    return p;
}

// tan(s) = s + s^3 P(s^2), on [0.0, 0.617]. Error 2^-56.2.
static inline real tan_tail(real x) {
    real p = 0x1.5e04b45c4bf72p-16;
    p = __mul_add(p, x, -0x1.786e7f4f646e5p-15);
    p = __mul_add(p, x, 0x1.772b831de1a4p-14);
    p = __mul_add(p, x, -0x1.ba96ee6b44378p-16);
    p = __mul_add(p, x, 0x1.1e4e264689528p-13);
    p = __mul_add(p, x, 0x1.d25e98f8faabdp-13);
    p = __mul_add(p, x, 0x1.37fc1afd7c187p-11);
    p = __mul_add(p, x, 0x1.7d5b2c4329b1bp-10);
    p = __mul_add(p, x, 0x1.d6d937c7ab0cep-9);
    p = __mul_add(p, x, 0x1.226e123cd5b3ap-7);
    p = __mul_add(p, x, 0x1.664f49a984826p-6);
    p = __mul_add(p, x, 0x1.ba1ba1b465422p-5);
    p = __mul_add(p, x, 0x1.1111111118366p-3);
    p = __mul_add(p, x, 0x1.55555555554f1p-2);
    return p;
}

// asin(s) = s + s^3 P(s^2), on [0.0, 0.25]. Error 2^-55.9.
static inline real asin_tail(real x) {
    real p = 0x1.056c884ec38b7p-5;
    p = __mul_add(p, x, -0x1.09d06c8f57da8p-6);
    p = __mul_add(p, x, 0x1.3ff2d2a3f5854p-6);
    p = __mul_add(p, x, 0x1.abd2381518242p-8);
    p = __mul_add(p, x, 0x1.8ec2a23fa6f3cp-7);
    p = __mul_add(p, x, 0x1.c6fdd08087225p-7);
    p = __mul_add(p, x, 0x1.1c6be0d57497bp-6);
    p = __mul_add(p, x, 0x1.6e89f44f5c11ap-6);
    p = __mul_add(p, x, 0x1.f1c72c3844b63p-6);
    p = __mul_add(p, x, 0x1.6db6db427cdc8p-5);
    p = __mul_add(p, x, 0x1.333333336e7c2p-4);
    p = __mul_add(p, x, 0x1.555555555539p-3);
    return p;
}

// atan(s) = s + s^3 P(s^2), on [0.0, 0.1716]. Error 2^-54.7.
static inline real atan_tail(real x) {
    real p_odd = -0x1.650d9a45bdd83p-5;
    p_odd = __mul_add(p_odd, x * x, -0x1.1004d6582c1fp-4);
    p_odd = __mul_add(p_odd, x * x, -0x1.745bc27b04ddap-4);
    p_odd = __mul_add(p_odd, x * x, -0x1.2492490565dd8p-3);
    real p = 0x1.5c36850227b28p-6;
    p = __mul_add(p, x * x, 0x1.d25154b56a3d1p-5);
    p = __mul_add(p, x * x, 0x1.3afc2b44f3a3p-4);
    p = __mul_add(p, x * x, 0x1.c71c65c7f35adp-4);
    p = __mul_add(p, x * x, 0x1.99999999492ffp-3);
    p = __mul_add(p_odd, x, p);
    p = __mul_add(p, x, -0x1.5555555555316p-2);
    return p;
}

// sinh(s) = s + s^3 P(s^2), on [0.0, 1.0]. Error 2^-63.3.
static inline real sinh_tail(real x) {
    real p = 0x1.b4c75ce7ece98p-41;
    p = __mul_add(p, x, 0x1.611a56156b1c4p-33);
    p = __mul_add(p, x, 0x1.ae64671b30c52p-26);
    p = __mul_add(p, x, 0x1.71de3a465afadp-19);
    p = __mul_add(p, x, 0x1.a01a01a0289a1p-13);
    p = __mul_add(p, x, 0x1.11111111110a6p-7);
    p = __mul_add(p, x, 0x1.5555555555556p-3);
    return p;
}

// cbrt(x) = P(x), on [0.7071, 1.414]. Error 2^-16.7.
static inline real cbrt_seed(real x) {
    real p = -0x1.358f116d92c49p-5;
    p = __mul_add(p, x, 0x1.bc4924016169bp-3);
    p = __mul_add(p, x, -0x1.123de67e5ba7bp-1);
    p = __mul_add(p, x, 0x1.cf442b52e0448p-1);
    p = __mul_add(p, x, 0x1.ce81e3744376fp-2);
    return p;
}

// erf(s) = s P(s^2) / Q(s^2), on [0.0, 35.16]. Error 2^-54.9.
static inline real erf_quotient(real x) {
    real p = 0x1.21e7e2bb045b6p-56;
    p = __mul_add(p, x, 0x1.91319b62bcacp-46);
    p = __mul_add(p, x, 0x1.d58ed50622d76p-39);
    p = __mul_add(p, x, 0x1.7a22972d51496p-33);
    p = __mul_add(p, x, 0x1.d07b8c78e2835p-28);
    p = __mul_add(p, x, 0x1.6be753a1a2b15p-23);
    p = __mul_add(p, x, 0x1.05b9dabbfe1a1p-18);
    p = __mul_add(p, x, 0x1.dd9e69228065ep-15);
    p = __mul_add(p, x, 0x1.c094f2c005023p-11);
    p = __mul_add(p, x, 0x1.c378fc4615351p-8);
    p = __mul_add(p, x, 0x1.0ed34d1782e32p-4);
    p = __mul_add(p, x, 0x1.c2e3af12f97f7p-3);
    p = __mul_add(p, x, 0x1.20dd750429b6dp+0);
    real q = 0x1.fe4b0dd65fc83p-51;
    q = __mul_add(q, x, 0x1.75b858c8f3d3p-42);
    q = __mul_add(q, x, 0x1.c0749454cb6bfp-36);
    q = __mul_add(q, x, 0x1.3514d5b3751dfp-30);
    q = __mul_add(q, x, 0x1.2df187954d9b1p-25);
    q = __mul_add(q, x, 0x1.c03e7c1e488cbp-21);
    q = __mul_add(q, x, 0x1.03feafeffac75p-16);
    q = __mul_add(q, x, 0x1.da1c4699ac1c8p-13);
    q = __mul_add(q, x, 0x1.5023b5fafffacp-9);
    q = __mul_add(q, x, 0x1.6834d1f470494p-6);
    q = __mul_add(q, x, 0x1.13f56dcf62eafp-3);
    q = __mul_add(q, x, 0x1.0e90726faf373p-1);
    q = __mul_add(q, x, 0x1p+0);
    return p / q;
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3), on [-1.0, 0.81]. Error 2^-56.8.
static inline real erfc_scaled(real x) {
    real p = -0x1.765cecbe006p-30;
    p = __mul_add(p, x, -0x1.95cd1deefd961p-28);
    p = __mul_add(p, x, 0x1.ef8ae9e0345d3p-30);
    p = __mul_add(p, x, 0x1.94f0df016ec6dp-25);
    p = __mul_add(p, x, 0x1.5e227f9213438p-25);
    p = __mul_add(p, x, -0x1.ef5d54a4e3561p-23);
    p = __mul_add(p, x, -0x1.b06149f1da5ddp-22);
    p = __mul_add(p, x, 0x1.0bba99e4e5b2bp-20);
    p = __mul_add(p, x, 0x1.72bd06788a456p-19);
    p = __mul_add(p, x, -0x1.3ead6f02b12f1p-18);
    p = __mul_add(p, x, -0x1.25165651d5bc4p-16);
    p = __mul_add(p, x, 0x1.fdfe7d1ad5dd8p-16);
    p = __mul_add(p, x, 0x1.c324f4c5cfb3p-14);
    p = __mul_add(p, x, -0x1.2238fae7a332p-12);
    p = __mul_add(p, x, -0x1.1f78e015391d1p-11);
    p = __mul_add(p, x, 0x1.8dae3a1bed63ap-9);
    p = __mul_add(p, x, -0x1.3dd3e71d5aa25p-10);
    p = __mul_add(p, x, -0x1.b78993d69a225p-6);
    p = __mul_add(p, x, 0x1.e995f11b19558p-4);
    p = __mul_add(p, x, -0x1.3deb21415dd7dp-2);
    p = __mul_add(p, x, 0x1.2e326945de2a2p-1);
    p = __mul_add(p, x, -0x1.c44c471baa375p-1);
    p = __mul_add(p, x, 0x1.12f21ddd9f5e2p+0);
    return p;
}

// 1 / gamma(1 + x) = 1 + x P(x), on [-0.5, 0.5]. Error 2^-60.7.
static inline real reciprocal_gamma_tail(real x) {
    real p = 0x1.5f9cc96ee9234p-28;
    p = __mul_add(p, x, 0x1.5373ad4d46dc1p-28);
    p = __mul_add(p, x, -0x1.b9b57c7d8a35fp-23);
    p = __mul_add(p, x, 0x1.3045d57173bfcp-20);
    p = __mul_add(p, x, -0x1.4fac5bf325f96p-20);
    p = __mul_add(p, x, -0x1.51cef9de9876bp-16);
    p = __mul_add(p, x, 0x1.0c8a788c60748p-13);
    p = __mul_add(p, x, -0x1.c364fccf5cc1p-13);
    p = __mul_add(p, x, -0x1.317112cd90e39p-10);
    p = __mul_add(p, x, 0x1.d919c527227bap-8);
    p = __mul_add(p, x, -0x1.3b4af28484cdp-7);
    p = __mul_add(p, x, -0x1.59af103c3335bp-5);
    p = __mul_add(p, x, 0x1.5512320b43fc3p-3);
    p = __mul_add(p, x, -0x1.5815e8fa2707p-5);
    p = __mul_add(p, x, -0x1.4fcf4026afa2ep-1);
    p = __mul_add(p, x, 0x1.2788cfc6fb619p-1);
    return p;
}

// lgamma(s) = (s - 1/2) log(s) - s + log(2 pi) / 2 + P(1 / s^2) / s, on [0.0, 0.006944]. Error 2^-66.1.
static inline real stirling_tail(real x) {
    real p = -0x1.d30ebdcf45e23p-10;
    p = __mul_add(p, x, 0x1.b8b702f6755e5p-11);
    p = __mul_add(p, x, -0x1.3812dde0d4699p-11);
    p = __mul_add(p, x, 0x1.a01a014c0646fp-11);
    p = __mul_add(p, x, -0x1.6c16c16c121c4p-9);
    p = __mul_add(p, x, 0x1.5555555555555p-4);
    return p;
}

#endif
