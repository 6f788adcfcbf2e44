int classify(long n) {
    int seen = 0;
    switch (n) {
        int skipped;
    case -5 ... 2: return 1;
    case 1L << 40: seen += 10;
    default: skipped = 100; seen += skipped;
    case 7: seen += 1000; break;
    case 8: { continue_here: return 8; }
    case 9: goto continue_here;
    }
    return seen;
}

int duff(int count) {
    int steps = 0, rounds = (count + 3) / 4;
    switch (count % 4) {
    case 0: do { steps++;
    case 3: steps++;
    case 2: steps++;
    case 1: steps++;
            } while (--rounds > 0);
    }
    return steps;
}

int touch(int *count, int result) { ++*count; return result; }
int undefined(void);

int test(void) {
    CHECK(classify(-5) == 1 && classify(2) == 1 && classify(-6) == 1100 && classify(1L << 40) == 1110);
    CHECK(classify(7) == 1000 && classify(9) == 8 && duff(7) == 7 && duff(8) == 8);
    int sum = 0, i = 100;
    for (int i = 0; i < 10; i++) {
        switch (i) { case 2: continue; case 3: break; default: sum += i; }
        if (i == 5) break;
    }
    CHECK(sum == 10 && i == 100);
    do { if (++sum < 13) continue; sum += 100; } while (sum < 12);
    CHECK(sum == 12);
    goto inside;
    while (sum < 20) { sum += 2; inside: sum++; }
    CHECK(sum == 22);

    int count = 0;
    CHECK(!(touch(&count, 0) && touch(&count, 1)) && (touch(&count, 1) || touch(&count, 1)) && count == 2);
    int chosen = count ? touch(&count, 5) : touch(&count, 6), both = touch(&count, 3) && touch(&count, 0);
    CHECK(chosen == 5 && !both && count == 5 && sizeof(count++) == 4 && (count++, count) == 6);
    if (0) undefined();
    switch (2) { case 1: return undefined(); case 2: count = 0; }
    count ? (void)0 : (void)touch(&count, 0);
    CHECK(count == 1);
    for (;;) { if (count++ > 3) goto end; };;
end:
    return count - 5;
}
