// Each expression is checked as a constant and at run time.
#define BINARY(A, a, op, B, b, result) { A x = a; B y = b; CHECK((x op y) == result); CHECK(((A)a op (B)b) == result); }
#define CONVERT(A, a, B, result) { A x = a; CHECK((B)x == result); CHECK((B)(A)a == result); }
#define IS(T, x) CHECK(_Generic(x, T: 1, default: 0))

int test(void) {
    BINARY(int, -7, /, int, 2, -3)
    BINARY(int, -7, %, int, 2, -1)
    BINARY(int, -1, /, uint, 2, 0x7fffffff)
    BINARY(int, -1, <, uint, 1, 0)
    BINARY(long, -1, <, uint, 1, 1)
    BINARY(uchar, 200, +, uchar, 100, 300)
    BINARY(char, -128, >>, int, 3, -16)
    BINARY(uchar, 1, <<, int, 9, 512)
    BINARY(int, 1, <<, long, 33, 2)
    BINARY(ulong, 1, <<, int, 65, 2)
    BINARY(uint, 0x80000000, >>, char, 31, 1)
    BINARY(float, 0.1f, ==, double, 0.1, 0)
    BINARY(float, NAN, !=, float, NAN, 1)
    BINARY(float, NAN, >=, float, 0, 0)
    BINARY(float, 0.5f, &&, int, 2, 1)
    BINARY(half, 2048, +, half, 1, 2048)
    BINARY(half, 2048, +, float, 1, 2049)
    CONVERT(float, -3.9f, int, -3)
    CONVERT(float, 4e9f, uint, 4000000000u)
    CONVERT(double, 200.7, uchar, 200)
    CONVERT(ulong, ULONG_MAX, float, 0x1p64f)
    CONVERT(uint, UINT_MAX, double, 4294967295.0)
    CONVERT(char, -1, ulong, ULONG_MAX)
    CONVERT(float, 0.25f, bool, 1)
    CONVERT(int, 256, bool, 1)
    CONVERT(half, -0.0f, bool, 0)
    // Through a float, this would first round to a tie and then down.
    CONVERT(double, 0x1.0020000001p0, half, 0x1.004p0)
    CONVERT(double, 1e300, half, INFINITY)

    IS(int, 2147483647); IS(long, 2147483648); IS(uint, 0x80000000); IS(ulong, 0x8000000000000000);
    IS(uint, 1u); IS(ulong, 1ul); IS(long, 1LL); IS(double, 1.); IS(float, 1e0f); IS(half, 1.h);
    IS(int, 'a'); IS(int, (char)1 + (char)1); IS(half, 1.h * 2); IS(ulong, sizeof(int)); IS(int, 1.f < 2);
    CHECK(017 == 15 && 0b101 == 5 && 0xfF == 255 && '\377' == -1 && '\x41' == 'A' && '\n' == 10);
    CHECK(as_uint(0x1p-149f) == 1 && as_uint(0x1.8p-149f) == 2 && as_uint(0x1p-150f) == 0);
    CHECK(as_uint(0x1.000001p0f) == 0x3f800000 && as_uint(0x1.0000010000000000001p0f) == 0x3f800001);
    CHECK(as_uint(0x1.ffffffp127f) == 0x7f800000 && as_ushort(HALF_MAX) == 0x7bff && as_ushort(0.0h) == 0);
    CHECK(as_ulong(DBL_MIN) == 1ul << 52 && as_uint(M_PI_F) == 0x40490fdb && as_uint(-0.0f) == 1u << 31);

    uchar c = 250;
    CHECK((c += 10) == 4 && c++ == 4 && --c == 4);
    int i = 7;
    i *= 0.5f;
    CHECK(i == 3);
    bool b = false;
    b += 2;
    b++;
    CHECK(b == 1 && sizeof b == 1 && -b == -1 && ~b == -2);
    float f = 2, g = 3;
    f -= f * g;
    CHECK(f == -4 && f * g - 1 == -13 && 1 - f * g == 13 && f * f + g * g == 25);
    return 0;
}
