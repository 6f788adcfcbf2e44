void fill(int count, int rows[count][3]) { for (int i = 0; i < count * 3; i++) rows[i / 3][i % 3] = i; }
void step(int **cursor) { ++*cursor; }
int addressed(int parameter) { int *p = &parameter; *p += 1; return parameter; }

int test(void) {
    int rows[2][3], *p = rows[0], (*row)[3] = rows + 1;
    fill(2, rows);
    step(&p);
    CHECK(*p == 1 && 2[p] == 3 && (*row)[2] == 5 && row[-1][1] == 1 && addressed(4) == 5);
    CHECK(&rows[1][2] - p == 4 && p - *row == -2 && p < *row && p != NULL && !(p == 0));
    uint back = 1;
    CHECK(*(p - back) == 0 && *(int *)((uintptr_t)p + 4) == 2 && *(int *)((void *)p + 8) == 3);
    *p++ += 10;
    CHECK(p[-1] == 11 && *(back ? p : NULL) == 2);

    volatile float f = 1;
    bool flags[2] = {true, p};
    CHECK(*(volatile uint *)&f == 0x3f800000 && ((uchar *)flags)[1] == 1);
    return 0;
}
