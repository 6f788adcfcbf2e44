#pragma unknown to everyone
#define LARGER(a, b) ({ typeof(a) first = (a); __auto_type second = (b); first > second ? first : second; })
#define OVERLOAD __attribute__((overloadable))

typedef unsigned int uint;
typedef int shadowed;
OVERLOAD int pick(int x) { return 1; }
OVERLOAD int pick(float x) { return 2; }
OVERLOAD int pick(constant char *x) { return 3; }
OVERLOAD int pick(int *to, int x) { return 4; }
OVERLOAD int pick(uint *to, uint x) { return 5; }
OVERLOAD int which(short x) { return 10; }
int which(float);
inline int plain_inline(void) { return 4; };
int unprototyped();
constant float fixed = 1;

int guarded(int n) { if (n) return n; __builtin_unreachable(); }
int early(int n) { return 1 + ({ if (n) return 7; 2; }); }

int test(void) {
    int count = 0, shadowed = 2, uchar4 = 3;
    CHECK(LARGER(++count, 0.5f) == 1 && count == 1 && shadowed * uchar4 == 6 && early(1) == 7 && early(0) == 3);
    CHECK(pick('a') == 1 && pick(1.f) == 2 && pick("") == 3 && plain_inline() == 4 && unprototyped() == 5);
    CHECK(pick(&count, 1u) == 4);
    float f = 0;
    CHECK(which((char)1) == 0 && which(f) == 1 && which(1.0) == 2 && which((float4)f) == 3);
    CHECK(which(&f) == 4 && which(&fixed) == 5 && which((short)1) == 10);
    CHECK((count++ ?: 9) == 1 && (count - 2 ?: 9) == 9 && __func__[3] == 't');

    uint word = 0x00f00100;
    CHECK(__builtin_clz(word) == 8 && __builtin_ctzl(word) == 8 && __builtin_popcount(word) == 5);
    CHECK(__builtin_bswap32(word) == 0x0001f000 && __builtin_ffs(word) == 9 && __builtin_ffs(0) == 0);
    CHECK(__builtin_expect(word, 0) == word && __builtin_constant_p(1 + 2) && !__builtin_constant_p(word));
    CHECK(__builtin_types_compatible_p(size_t, ulong) && __builtin_choose_expr(0, 1, 2.5) == 2.5);
    CHECK(__builtin_shufflevector((int2)(1, 2), (int2)(3, 4), 3, 0, 1).x == 4);
    CHECK(__builtin_convertvector((float2)(1.5f, 2.5f), int2).y == 2 && __builtin_astype(1.f, int) == 0x3f800000);
    __builtin_memcpy(&word, &fixed, sizeof word);
    __builtin_memset(&word, 1, 2);
    CHECK(word == 0x3f800101);
    __asm__ volatile("" : "+r"(word) : : "memory");
    __builtin_nontemporal_store(guarded(6), &word);
    CHECK(__builtin_nontemporal_load(&word) == 6);
#if !__has_builtin(__builtin_expect) || __has_builtin(__builtin_other) || !__has_attribute(__packed__)
    return __LINE__;
#endif
    return 0;
}

int unprototyped(void) { return 5; }
