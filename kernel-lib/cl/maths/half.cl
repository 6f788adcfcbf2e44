// The functions of half that rounding a float result would get wrong. Values are passed as their bits.

ushort __nan_half(ushort code) {
    return 0x7e00 | (code & 0x1ff);
}

ushort __nextafter_half(ushort from, ushort toward) {
    float x = __from_half(from), y = __from_half(toward);
    ushort next = (x < y) == (x > 0) ? from + 1 : from - 1;
    next = x == 0 ? (toward & 0x8000) | 1 : next;
    return (x != x) | (y != y) ? 0x7e00 : x == y ? toward : next;
}

ushort __fract_half(ushort x, private ushort *whole) {
    float floored, fraction = fract(__from_half(x), &floored);
    *whole = __to_half(floored);
    return __to_half(__lesser(0x1.ffcp-1f, fraction));
}

// The product is exact in a float. The sum is rounded to odd, so that rounding it again does no harm.
ushort __fma_half(ushort a, ushort b, ushort c) {
    float product = __from_half(a) * __from_half(b), addend = __from_half(c);
    float sum = product + addend, from_addend = sum - product;
    float error = (product - (sum - from_addend)) + (addend - from_addend);
    uint toward_zero = as_uint(sum) - ((as_uint(sum) ^ as_uint(error)) >> 31);
    return __to_half(__fabs(error) > 0 ? as_float(toward_zero | 1) : sum);
}
