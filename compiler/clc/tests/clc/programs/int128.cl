typedef unsigned __int128 u128;
typedef __int128_t i128;
#define JOIN(high, low) ((u128)(high) << 64 | (low))

typedef struct { char tag; i128 value; } Tagged;
constant u128 big = JOIN(0x0123456789abcdef, 0xfedcba9876543210), powers[] = {1, (u128)1 << 100, -1};
constant Tagged tagged = {1, -5};
constant ulong folded = big / 1000000007 >> 64;

u128 same(__uint128_t x) { return x; }
int band(i128 x) {
    switch (x) {
    case -3 ... 3: return 1;
    case (i128)1 << 64: return 2;
    case ((i128)1 << 64) + 1 ... (i128)1 << 100: return 3;
    }
    return 0;
}

int test(void) {
    CHECK(sizeof(u128) == __SIZEOF_INT128__ && _Alignof(signed __int128) == 16 && sizeof(Tagged) == 32);
    u128 x = same(big), ones = same(-1), one = same(1);
    i128 minus = same(tagged.value);
    CHECK(same(ULONG_MAX) * ULONG_MAX == JOIN(ULONG_MAX - 1, 1) && ones + 1 == 0 && one - 2 == ones && -one == ~(u128)0);
    CHECK(x / 1000000007 >> 64 == folded && x / 1000000007 * 1000000007 + x % 1000000007 == x && ones / x == 225);
    CHECK(minus / 2 == -2 && minus % 3 == -2 && minus >> 100 == -1 && (u128)minus >> 127 == 1 && one << 129 == 2);
    CHECK(minus < 0 && minus < 1UL && minus > one && x > ULONG_MAX && !(x <= 5) && (x & ~x) == 0 && (x ^ ones) == ~x);
    CHECK((one << 64) && !!(one << 64) && (one << 64 ? x : 0) == big && powers[(int)one] >> 100 == 1);
    CHECK((uchar)x == 0x10 && (long)minus == -5 && (i128)(char)minus == -5 && (u128)(uint)minus == 0xfffffffb);
    CHECK((double)minus == -5 && (float)(one << 127) == 0x1p127f && (half)minus == -5 && (double)ones == 0x1p128);
    CHECK((float)((one << 100) + (one << 76) + 1) == 0x1.000002p100f && (float)((one << 100) + (one << 76)) == 0x1p100f);
    double huge = -0x1.8p100;
    CHECK((i128)huge == -((i128)3 << 99) && (u128)2.9f == 2 && x * 0.0f == 0 && as_ulong2(x).y == 0x0123456789abcdef);

    u128 counter = ULONG_MAX, array[3] = {x, [2] = ones}, *pointer = array;
    CHECK(++counter == one << 64 && counter-- != 0 && (counter <<= 4) >> 64 == 15 && (counter /= 16) == ULONG_MAX);
    pointer[one] += x;
    Tagged copy = {.value = minus}, other = copy;
    CHECK(array[1] == x && *(pointer + 2) == ones && other.value == -5 && ((int2)minus).y == -5);
    CHECK(band(minus + 2) == 1 && band(one << 64) == 2 && band(one << 80) == 3 && band(minus) == 0 && band(one << 101) == 0);
    const u128 shifted = (u128)3 << 64;
    int sized[shifted >> 64];
    CHECK(sizeof sized == 12 && __builtin_clzg(one << 70) == 57 && __builtin_popcountg(ones) == 128);
    return 0;
}
