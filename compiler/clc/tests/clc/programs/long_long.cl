#define OVERLOAD __attribute__((overloadable))
#define ROTATE(x, n) ((x) << (n) | (x) >> (64 - (n)))
#define MASK(bits) ((bits) == 64 ? ~0ULL : (1ULL << (bits)) - 1)

OVERLOAD int kind(long), kind(long long);
OVERLOAD int kind(int x) { return 0; }
OVERLOAD int kind(long x) { return 1; }
OVERLOAD int kind(long long x) { return 2; }
OVERLOAD int kind(ulong x) { return 3; }
OVERLOAD int kind(unsigned long long x) { return 4; }
OVERLOAD int kind(const long *x) { return 5; }
OVERLOAD int kind(const long long *x) { return 6; }

// Where only one of the two is offered, each stands for the other.
typedef long word;
typedef long long word;
typedef long long pair __attribute__((ext_vector_type(2)));
extern constant long table[];
constant long long table[2] = {1, 2};
long first(long *);
OVERLOAD int only(long);
OVERLOAD int only(int x) { return 0; }
static ulong unused(unsigned long long x) { return x >> 64; }

int test(void) {
    long a = -1;
    long long b = -1, *pointer = &a;
    CHECK(kind(a) == 1 && kind(b) == 2 && kind(1L) == 1 && kind(1LL) == 2 && kind(1ul) == 3 && kind(1llu) == 4);
    CHECK(kind(a + b) == 2 && kind(b + 1u) == 2 && kind(b + 1UL) == 4 && kind(&a) == 5 && kind(&b) == 6);
    CHECK(sizeof b == 8 && b > 0UL && b < 0u && (b + 0UL) / 2 == LONG_MAX && (float)~0ULL > 0 && kind(0xffffffffffffffffLL) == 4);
    CHECK(_Generic(b, long: 1, long long: 2) == 2 && _Generic(b, long: 1, default: 2) == 1 && _Generic(&a, private long long *: 1));
    CHECK(first(&b) == -1 && pointer == &a && only(a) == 1 && only(b) == 1 && table[1] == 2);
    long2 both = (pair)(1, 2) + b;
    CHECK(both.y == 1 && ROTATE(5ULL + a, 0) == 4 && ROTATE(5ULL, 0) == 5 && MASK(64) == ULONG_MAX);
    union { long long whole; uint halves[2]; } parts = {1ULL << (64 + (int)a)};
    CHECK(parts.halves[1] == 0x80000000);
    if (sizeof b > 8) return b >> 64;
    return 0;
}

long long first(long long *x) { return *x; }
OVERLOAD int only(long long x) { return 1; }
