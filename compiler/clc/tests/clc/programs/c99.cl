#define twice(v) twice(v)
#define QUOTE(x) #x
#define \u00e9t\u00e9 4
int (twice)(int v) { return 2 * v; }

typedef int Operation(int, int);
typedef Operation Same;
Operation add;
static Same subtract;
__typeof__(add) multiply;
int later(), narrow(int), open_length(int n, int a[*]);

float scaled(values, count, factor) const int values[], count; float factor; { return values[count - 1] * factor; }

int operator(void) { typeof(1.5) x = 1.5; const typeof(int *) p = 0; return sizeof(typeof(x)) + sizeof p; }
int local_name(int typeof) { struct { int typeof; } s = {typeof}; return s.typeof * (typeof); }
int (typeof)(int cell) { return cell & 3; }

int test(void) {
    int asm = 2, \u03b1 = 3, x\U000003B2 = 5, a·b = 1, values[] = {1, 4};
    CHECK(twice(asm) == 4 && α == 3 && xβ == 5 && été == 4 && a\u00b7b == 1 && sizeof "\u03b1" == 3 && QUOTE(\u03b1)[1] == "α"[1]);
    CHECK(add(1, 2) == 3 && subtract(1, 2) == -1 && multiply(2, 3) == 6);
    CHECK(scaled(values, 2, 0.5f) == 2 && narrow(257) == 1 && later((char)1, 2.5f) == 3);
    typeof(asm);
    int wide[] = L"aα" "\x1234";
    CHECK(sizeof wide == 16 && wide[1] == 0x3b1 && wide[2] == 0x1234 && L"xy"[asm - 1] == 'y' && L'\x100' == 256);
    CHECK(operator() == 16 && local_name(3) == 9 && typeof(7) == 3);
    return 0;
}

int add(a, b) int b, a; { return a + b; }
static int subtract(int a, int b) { return a - b; }
int multiply(int a, int b) { return a * b; }
int narrow(c) char c; { return c; }
int later(a, b) short a; float b; { return a + b; }
