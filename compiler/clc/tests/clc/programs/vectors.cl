#define EQUAL4(v, a, b, c, d) CHECK((v).x == (a) && (v).y == (b) && (v).z == (c) && (v).w == (d))

typedef float real4 __attribute__((ext_vector_type(4)));
constant int4 table[] = {(int4)(1, 2, 3, 4) * 2, (int4)((int2)(5), 6, 7).wzyx, {8, 9, 10, 11}, 12};

float3 rotate3(float3 v) { return v.yzx; }

int test(void) {
    int4 v = (int4)(1, (int2)(2, 3), 4);
    EQUAL4(v.wzyx + 10, 14, 13, 12, 11);
    EQUAL4(v > 2, 0, 0, -1, -1);
    EQUAL4(!(v & 1), 0, -1, 0, -1);
    EQUAL4(v - 1 && v - 4, 0, -1, -1, 0);
    EQUAL4(v > 2 ? v : -v, -1, -2, 3, 4);
    EQUAL4(v ? 1 : 0, 0, 0, 0, 0);
    EQUAL4((int4)true, -1, -1, -1, -1);
    EQUAL4((uchar4)(1, 2, 128, 255) << 9, 2, 4, 0, 254);
    EQUAL4((real4)(1, 2, 3, 4).s3210, 4, 3, 2, 1);
    v.xz = v.zx;
    v.odd += 10;
    v.hi.y++;
    EQUAL4(v, 3, 12, 1, 15);
    int lane = 2;
    v[lane] = v[lane + 1] + v[0];
    EQUAL4(v, 3, 12, 18, 15);

    long16 wide = 0;
    wide.sAf = (long2)(10, 15);
    CHECK(wide.hi.even.y == 10 && wide.odd.s7 == 15 && wide[10] == 10);
    double2 d = (double2)(1, 2);
    CHECK(_Generic(d < d, long2: 1) && (d < 1.5).x == -1);

    float3 three[2] = {(float3)(1, 2, 3), (float3)(4)};
    three[0].hi = (float2)(7, 8);
    three[1][lane] = 9;
    CHECK(sizeof three == 32 && vec_step(float3) == 4 && vec_step(lane) == 1 && three[1].b == 9);
    CHECK(rotate3(three[0]).y == 7 && three[1].x == 4);

    uint word = 0x04030201;
    EQUAL4(as_uchar4(word), 1, 2, 3, 4);
    CHECK(as_ulong((ushort4)(1, 2, 3, word)) == 0x0201000300020001);
    CHECK(as_int3(v).z == 18 && as_short8(v.xyz).s4 == 18 && as_float(0x3f800000) == 1);

    EQUAL4(table[0], 2, 4, 6, 8);
    EQUAL4(table[lane - 1], 7, 6, 5, 5);
    EQUAL4(table[2] + table[3], 20, 21, 22, 23);
    return 0;
}
