// Scalar code has a copy of the walk for each child, in which the child's place is a constant offset.
// test: vectorise lanes=1 specialised
// check: , 12:i64
// run: global=4 children=[1, 0, 2, 3, 0, 4, 0, 0, 0, 0, 0, 0, 5, 0, 0, 6, 0; 12] out=[0; 4] => out=[142356, 4, 0, 56]
kernel void descendants(global const int *children, global int *out) {
    int parents[4], turns[4], depth = 0, parent = get_global_id(0), turn = 0, order = 0;
    for (;;) {
        int child = (children + 4 * parent)[turn];
        if (child) {
            parents[depth] = parent, turns[depth++] = turn;
            parent = child, turn = 0, order = 10 * order + child;
            continue;
        }
        while (++turn == 4 && depth) parent = parents[--depth], turn = turns[depth];
        if (turn == 4) break;
    }
    out[get_global_id(0)] = order;
}
