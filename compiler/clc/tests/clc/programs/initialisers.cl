#define TEN(n) n, n + 1, n + 2, n + 3, n + 4, n + 5, n + 6, n + 7, n + 8, n + 9

typedef struct { int a[2]; struct { char c; long d; } inner; float e; } Record;
constant Record records[] = {1, 2, 3, 4, 5, {.inner.d = 6, 7}, [3].a[1] = 8, 9};
constant int sparse[] = {[5] = 1, 2, [1 ... 3] = 7, [2] = 0};
constant char text[] = "ab" "c\0d", exact[2] = "xy";
constant char *constant names[] = {"zero", "one", text + 1};
constant int *constant inside = &sparse[6];
constant int size = sizeof sparse / sizeof *sparse, twice = size * 2, first = sparse[1];
constant Record literal = (Record){.e = 1.5f};
constant sampler_t sampler = CLK_FILTER_LINEAR | CLK_ADDRESS_CLAMP;

int test(void) {
    CHECK(sizeof records == 4 * sizeof(Record) && records[0].inner.d == 4 && records[0].e == 5);
    CHECK(records[1].e == 7 && records[2].a[0] == 0 && records[3].a[1] == 8 && records[3].inner.c == 9);
    CHECK(twice == 14 && first == 7 && sparse[2] == 0 && sparse[3] == 7 && *inside == 2 && literal.e == 1.5f);
    CHECK(sizeof text == 6 && text[4] == 'd' && exact[1] == 'y' && names[1][2] == 'e' && *names[2] == 'b');

    const int length = 3;
    int zero = 0, grid[length][2] = {{zero + 1}, 2, 3}, braced = {4}, none[2] = {};
    CHECK(grid[0][1] == 0 && grid[1][1] == 3 && grid[2][0] == 0 && braced == 4 && none[1] == 0);
    char word[8] = {"hi"};
    word[zero] = 'H';
    CHECK(word[0] == 'H' && word[1] == 'i' && word[7] == 0);

    for (int round = 0; round < 2; round++) {
        short fixed[] = {TEN(0), TEN(10)};
        short changed[200] = {TEN(0), TEN(10), TEN(20), TEN(30), TEN(40), TEN(50), TEN(60)};
        int cleared[500] = {round};
        CHECK(fixed[round + 12] == round + 12 && changed[69]++ == 69 && changed[199]++ == 0 && cleared[499]++ == 0);
    }
    CHECK(((int[]){1, 2, 3})[zero + 2] == 3 && sizeof((char[]){1, 2}) == 2);
    return 0;
}
