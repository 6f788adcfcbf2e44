#define FIRST(v) ({ __label__ end, other; int s = 0; if (v) goto end; s = 9; other: end: s + 1; })

typedef int word;
typedef unsigned tiny __attribute__((mode(QI))), wide __attribute__((__mode__(__TI__)));
typedef int machine __attribute__((mode(word))), four __attribute__((mode(V4HI)));
typedef float precise __attribute__((mode(DF)));
typedef enum __attribute__((mode(HI))) { LOW } Level;
struct __attribute__((packed)) Early;
struct Early { char a; int b __attribute__((mode(HI))); };
struct [[gnu::packed]] Tight { char a; [[maybe_unused]] int b [[deprecated("old")]]; };
typedef union { int i; float f; } Bits;
typedef struct { short low, high; } Halves;

constant int table[8] = {1};
constant long distance = &table[6] - (table + 1), bytes = (ulong)&table[2] - (ulong)table, ordered = table < table + 1;
constant int counts[] = {__builtin_ffs(8), __builtin_bswap16(1), __builtin_parity(7), __builtin_clrsb(-2), __builtin_strlen("abc"),
                         __builtin_strcmp("ab", "ac"), __builtin_reduce_add((int2)(1, 2)), __builtin_align_up(13, 8)};
constant int *constant chosen = table ? table + 1 : 0, terse[] = {[1] 3};
[[]];
constant Bits unit = (Bits)1.0f;

[[nodiscard, gnu::always_inline]] static int next([[maybe_unused]] int v) {
    switch (v) { case 0: v++; [[fallthrough]]; default: [[clang::opencl_unroll_hint]] for (; v < 0;) v++; }
    return v + 1;
}

int test(void) {
    int one = 1, aligned [[gnu::aligned(64)]] [2];
    CHECK(FIRST(one) + FIRST(0) == 11 && next(0) == 2 && __alignof__(aligned) == 64);
    CHECK((tiny)257 == 1 && (tiny)-1 > 0 && sizeof(wide) == 16 && sizeof(machine) == 8 && sizeof(four) == 8);
    CHECK(sizeof(precise) == 8 && sizeof(Level) == 2 && sizeof(struct Early) == 3 && sizeof(struct Tight) == 5);
    CHECK(((Bits)(2.0f * one)).i == 0x40000000 && unit.i == 0x3f800000 && __builtin_bit_cast(Halves, 0x20000 + one).high == 2);
    CHECK(distance == 5 && bytes == 8 && ordered == 1);
    CHECK(counts[0] == 4 && counts[1] == 256 && counts[2] == 1 && counts[3] == 30 && counts[4] == 3 && counts[5] < 0);
    CHECK(counts[6] == 3 && counts[7] == 16 && __builtin_is_aligned(aligned, 64) && __builtin_align_up(aligned + 1, 8) == aligned + 2);
    CHECK(__FLT_MAX__ == FLT_MAX && __DBL_MIN_EXP__ == -1021 && __FLT_DENORM_MIN__ == as_float(1) && __FLT16_MAX__ == 65504);
    CHECK(__INT_MAX__ == INT_MAX && __SIZE_MAX__ == ULONG_MAX && __UINT8_MAX__ == 255 && __LONG_LONG_MAX__ == LONG_MAX);
    CHECK((__SIZE_TYPE__)-1 > 0 && sizeof(__INT_LEAST16_TYPE__) == 2 && __SHRT_WIDTH__ == 16 && __ATOMIC_SEQ_CST == 5);

    __typeof_unqual__(table[0]) copy = 1;
    __builtin_choose_expr(0, one, *__builtin_addressof(copy)) += terse[1];
    CHECK(copy == 4 && chosen == table + 1 && __builtin_vectorelements(int3) == 3 && __builtin_classify_type(1.f) == 8);
    CHECK(as_uint(__builtin_nanf("0x12")) == 0x7fc00012 && as_ulong(__builtin_nan("")) == 0x7ff8UL << 48 && as_uint(INFINITY) == 0x7f800000);
    CHECK(__builtin_issignaling(__builtin_nansf("")) && !__builtin_issignaling(NAN) && __builtin_iszero(-0.0 * one));
    CHECK(__builtin_issubnormal(as_half((short)one)) && __builtin_isfpclass(-1.f * one, 8) && !__builtin_isfpclass(1.f * one, 0x2ff));

    uint carry, word;
    ulong long_carry;
    char small;
    __int128 signed_wide;
    unsigned __int128 top = (unsigned __int128)one << 127, result;
    CHECK(__builtin_addc(~0u, one, 0, &carry) == 0 && carry == 1 && __builtin_subc(5, 4, one, &carry) == 0 && carry == 0);
    CHECK(__builtin_subcl(0, ULONG_MAX, one, &long_carry) == 0 && long_carry == 1);
    CHECK(__builtin_add_overflow(-one, 0u, &word) && word == ~0u && !__builtin_add_overflow(-one, 1UL, &word));
    CHECK(!__builtin_sub_overflow(1u, 129L, &small) && small == -128 && __builtin_mul_overflow(~0u, ~0u, &word) && word == 1);
    CHECK(__builtin_mul_overflow(~0UL, ~0UL, &long_carry) && __builtin_mul_overflow(~0UL, ~0UL, &signed_wide));
    CHECK(!__builtin_mul_overflow(~0UL, ~0UL, &result) && !__builtin_mul_overflow(top, -1, &signed_wide) && signed_wide < 0);
    CHECK(__builtin_mul_overflow(top, 2, &result) && __builtin_add_overflow(top, top, &result) && !__builtin_mul_overflow(-1, 0, &result));
    CHECK(!__builtin_add_overflow(top, -1, &signed_wide) && __builtin_sub_overflow(0, one, &result) && !__builtin_sub_overflow(0, top, &signed_wide));
    CHECK(!__builtin_sub_overflow(top, top - 3, &small) && small == 3 && __builtin_sub_overflow(-1, top, &signed_wide));
    CHECK(__builtin_ctzg(0u * one, -1) == -1 && __builtin_clzg((uchar)one) == 7 && __builtin_clrsbl(one) == 62);
#if !__has_c_attribute(fallthrough) || !__has_c_attribute(gnu::packed) || __has_c_attribute(packed) || !__has_attribute(mode) \
    || __has_attribute(cleanup) || !__has_builtin(__sync_fetch_and_add) || !__has_builtin(__builtin_bit_cast) || __has_builtin(__atomic_odd)
    return __LINE__;
#endif
    return 0;
}
