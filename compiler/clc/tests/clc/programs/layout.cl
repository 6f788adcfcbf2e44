#define offsetof(T, member) ((size_t)&((T *)0)->member)

struct plain { char c; float3 v; short s; };
struct __attribute__((packed)) packed { char c; int i; };
struct member { char c; int i __attribute__((packed)); short s __attribute__((aligned(16))); };
typedef struct { char c; } __attribute__((aligned(8))) padded;
typedef int loose __attribute__((aligned(1)));
#pragma pack(push, 2)
struct pragma { char c; long l; };
#pragma pack(pop)
struct after { char c; long l; int rest[]; };
struct empty {};
enum small { ZERO, FIVE = 5, SIX };
enum big { HUGE = 1UL << 63, NEXT };
enum negative { BELOW = -1 };
enum __attribute__((packed)) tiny { BYTE = 255 };

_Static_assert(sizeof(struct plain) == 48 && __alignof__(struct plain) == 16, "vectors align to their size");
_Static_assert(sizeof(struct packed) == 5 && offsetof(struct member, i) == 1 && sizeof(struct member) == 32, "");
_Static_assert(sizeof(padded[3]) == 24 && sizeof(struct { char c; loose i; }) == 5, "");
_Static_assert(sizeof(struct pragma) == 10 && sizeof(struct after) == 16 && sizeof(struct empty) == 0, "");
_Static_assert(__builtin_offsetof(struct after, rest[2]) == 24 && _Alignof(long16) == 128, "");
_Static_assert(SIX == 6 && NEXT - HUGE == 1 && sizeof(enum big) == 8 && sizeof(enum tiny) == 1, "");
_Static_assert((enum small)-1 > 0 && (enum negative)-1 < 0 && sizeof(int (*)[3]) == 8 && sizeof(int *[3]) == 24, "");

int test(void) {
    struct packed items[2] = {{1, 2}, {3, 4}};
    char aligned[3] __attribute__((aligned(64)));
    items[0] = items[1];
    CHECK(((char *)items)[1] == 4 && (size_t)aligned % 64 == 0);
    return 0;
}
