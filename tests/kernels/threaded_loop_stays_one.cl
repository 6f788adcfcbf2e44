// A stack walk whose back edges all know its flag keeps its count, on each of them.
// run: global=4 children=[1, 2, 3, 0, 0, 0, 0, 0] out=[0; 4] => out=[3, 1, 0, 0]
kernel void descendants(global const int *children, global int *out) {
    int parents[4], sides[4], depth = 0, parent = get_global_id(0), side = 0, count = 0;
    for (bool more = true; more;) {
        int child = children[2 * parent + side];
        if (child) {
            parents[depth] = parent, sides[depth++] = side;
            parent = child, side = 0, count++;
            continue;
        }
        while (++side == 2 && (more = depth > 0)) parent = parents[--depth], side = sides[depth];
    }
    out[get_global_id(0)] = count;
}
