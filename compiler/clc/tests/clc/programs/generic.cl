int counter = 5, table[4] = {1, 2}, *second = table + 1;
extern global int later;
global struct { int *self; int n; } looped = {&looped.n, 9};
global int later = 3;
atomic_int shared = ATOMIC_VAR_INIT(2);

int next(void) { static int calls; return ++calls; }
int add(int *to, const int *from) { return *to += *from; }

int test(void) {
    int mine = 1, *either = counter ? &mine : second;
    CHECK(add(&counter, either) == 6 && add(either, second) == 3 && *looped.self == 9 && later == 3);
    CHECK(next() == 1 && next() == 2 && *(global int *)&shared == 2);
    CHECK(to_private(either) == &mine && !to_global(either) && to_global(second) == table + 1 && !to_local(second));
    CHECK(get_fence(second) == CLK_GLOBAL_MEM_FENCE && memory_order_seq_cst == 5);
    return 0;
}
