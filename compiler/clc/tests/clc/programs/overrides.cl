// Each initialiser is tried as a constant, as a table that never changes, and as a variable.
typedef struct { int a[3]; char text[6]; } Inner;
typedef union { int words[2]; char bytes[8]; long whole; } Either;
typedef struct { Inner inner; Either either; constant int *pointers[2]; } Outer;
constant int one = 1;
constant Inner full = {{1, 2, 3}, "hello"}, sparse = {{4}};

#define CASES(X) \
    X(braces, v.inner.a[0] == 3 && v.inner.a[1] == 0, .inner.a = {1, 2}, .inner.a = {3}) \
    X(empty, v.inner.a[2] == 0 && v.inner.text[0] == 0, {{1, 2, 3}, "x"}, .inner = {}) \
    X(element, v.inner.a[0] == 1 && v.inner.a[1] == 5, .inner.a = {1, 2}, .inner.a[1] = 5) \
    X(elided, v.inner.a[0] == 7 && v.inner.a[1] == 2, .inner.a = {1, 2}, .inner.a = 7) \
    X(string, v.inner.text[1] == 0 && v.inner.text[3] == 0, .inner.text = "hello", .inner.text = "a") \
    X(value, v.inner.a[0] == 4 && v.inner.a[2] == 0, .inner.a[2] = 9, .inner = sparse) \
    X(within, v.inner.a[0] == 8 && v.inner.a[1] == 0 && v.inner.text[4] == 'o', .inner = full, .inner.a = {8}) \
    X(member, v.either.whole == 0x200, .either.whole = -1, .either.bytes[1] = 2) \
    X(back, v.either.words[0] == 0, .either.words[0] = 1, .either.bytes[7] = 2, .either.words[1] = 3) \
    X(same, v.either.words[0] == 1 && v.either.words[1] == 3, .either.words[0] = 1, .either.words[1] = 3) \
    X(range, v.either.whole == 0x010100, .either.whole = -1, .either.bytes[1 ... 2] = 1) \
    X(address, v.pointers[1] == 0 && *v.pointers[0] == 1, .pointers = {0, &one}, .pointers = {&one})

#define CONSTANT(name, holds, ...) constant Outer name = {__VA_ARGS__};
#define TRY(name, holds, ...) \
    { Outer v = name; CHECK(holds); } \
    { Outer v = {__VA_ARGS__}; CHECK(holds); } \
    { Outer table[] = {{__VA_ARGS__}}, v = table[0]; CHECK(holds); }
CASES(CONSTANT)

constant int grid[4][2] = {[0 ... 3] = {1, 2}, [1 ... 2] = {3}};
constant Either unions[3] = {[0 ... 2].whole = -1, [0].bytes[0] = 1, [1 ... 2].words[1] = 0};
typedef struct { int count; short values[]; } List;
constant List braced = {2, {11, 22}}, bare = {3, 1, 2, 3}, named = {.values[4] = 5}, again = {1, {1, 2}, .values = {7}, .values[2] = 3};
constant struct { char length, text[]; } word = {2, "hi"};
constant int second = braced.values[1];

int test(void) {
    CASES(TRY)
    CHECK(grid[0][1] == 2 && grid[1][0] == 3 && grid[1][1] == 0 && grid[2][1] == 0 && grid[3][1] == 2);
    CHECK(unions[0].whole == 1 && unions[1].whole == 0 && unions[2].whole == 0);
    int count = 0, dropped[] = {[0] = ++count, [0] = 5};
    CHECK(count == 0 && dropped[0] == 5);

    CHECK(sizeof braced == 4 && second == 22 && braced.values[count + 1] == 22 && bare.values[count + 2] == 3);
    CHECK(named.values[count + 4] == 5 && named.values[count] == 0 && again.values[count + 1] == 0);
    CHECK(word.text[count + 1] == 'i' && word.text[count + 2] == 0);
    return 0;
}
