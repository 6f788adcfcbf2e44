typedef struct { float x, y; } Point;
typedef struct { Point corners[2]; bool is_open; char tag; } Box;
typedef union { float f; uint u; uchar bytes[6]; } Word;
typedef struct { int values[300]; Point last; } Big;
struct Node { struct Node *next; union { int whole; struct { short low, high; }; }; };

Point swapped(Point p) { float x = p.x; p.x = p.y; p.y = x; return p; }
Box box(float size) { return (Box){{{0, 1}, {size, size + 1}}, .tag = 'b', .is_open = 7}; }
Big shifted(Big big) { big.values[299]++; return big; }
float total(const Point *points, int count) { float sum = 0; while (count--) sum += points[count].y; return sum; }

int test(void) {
    Point p = {1, 2}, q = swapped(p);
    CHECK(p.x == 1 && q.x == 2);
    p = swapped(p);
    q = (Point){q.y, q.x};
    CHECK(p.x == 2 && p.y == 1 && q.x == 1 && q.y == 2);
    CHECK((p.x > 1 ? q : p).y == 2 && (p = q).x == 1 && (p.x++, p).x == 2);
    CHECK(box(5).corners[1].y == 6 && box(1).is_open == 1 && total(box(5).corners, 2) == 7);

    Word word = {.bytes = {0, 0, 0x80, 0x3f, 5, 6}}, copy;
    copy = word;
    CHECK(copy.f == 1 && copy.bytes[5] == 6 && sizeof word == 8);

    Big big = {{[299] = 4}, p}, other = shifted(shifted(big));
    CHECK(big.values[299] == 4 && other.values[299] == 6 && other.values[150] == 0 && other.last.x == 2);

    struct Node tail = {0, {0x20001}}, head = {.next = &tail, .high = 3};
    CHECK(head.next->high == 2 && head.next->low == 1 && head.whole == 0x30000 && !tail.next);
    { struct Node { char c; } inner; CHECK(sizeof inner == 1); }
    return 0;
}
