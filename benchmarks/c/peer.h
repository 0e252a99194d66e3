/* What every C peer shares: the generator, the dice, the tallies' output and the clock.
   A peer defines `simulate`, and is run as `PEER TRIALS [SETTING...]`. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define RARELY(condition) __builtin_expect(condition, 0)
#define LENGTH(array) (int)(sizeof(array) / sizeof *(array))

/* `simulate` takes the state by value, so that it stays in registers. */
typedef struct { uint64_t a, b, c, d; } Dice;
typedef struct { int first, second; } Pair;

static char **settings; /* the swept values, in a peer that has them */
static void simulate(Dice dice, int64_t trials);

INLINE int min(int a, int b) { return a < b ? a : b; }
INLINE int max(int a, int b) { return a > b ? a : b; }
INLINE uint64_t rotate(uint64_t word, int by) { return word << by | word >> (64 - by); }

/* xoshiro256++, by Blackman and Vigna. */
INLINE uint64_t next_word(Dice *s) {
    uint64_t word = rotate(s->a + s->d, 23) + s->a, shifted = s->b << 17;
    s->c ^= s->a;
    s->d ^= s->b;
    s->b ^= s->c;
    s->a ^= s->d;
    s->c ^= shifted;
    s->d = rotate(s->d, 45);
    return word;
}

/* Lemire's multiply and shift, with the rejection that makes it unbiased. */
INLINE int face(Dice *dice, uint32_t bits, uint32_t faces) {
    uint64_t product = (uint64_t)bits * faces;
    if (RARELY((uint32_t)product < faces))
        while ((uint32_t)product < -faces % faces) product = (next_word(dice) >> 32) * faces;
    return (product >> 32) + 1;
}

INLINE int die(Dice *dice, int faces) { return face(dice, next_word(dice) >> 32, faces); }

/* Two dice from the halves of one word. */
INLINE Pair pair(Dice *dice, int first_faces, int second_faces) {
    uint64_t word = next_word(dice);
    int first = face(dice, word >> 32, first_faces);
    return (Pair){first, face(dice, word, second_faces)};
}

INLINE int total(Dice *dice, int count, int faces) {
    int sum = 0;
    UNROLL for (int at = 0; at < count / 2; at++) {
        Pair rolled = pair(dice, faces, faces);
        sum += rolled.first + rolled.second;
    }
    return count % 2 ? sum + die(dice, faces) : sum;
}

/* Two totals at once, so that an odd count wastes no half word. */
INLINE Pair totals(Dice *dice, int count, int faces) {
    Pair sums = {0, 0};
    UNROLL for (int at = 0; at < count; at++) {
        Pair rolled = pair(dice, faces, faces);
        sums.first += rolled.first;
        sums.second += rolled.second;
    }
    return sums;
}

INLINE void moments(const char *name, int64_t count, double sum, double squares) {
    printf("%s\t%lld\t%.17g\t%.17g\n", name, (long long)count, sum, squares);
}

INLINE void chance(const char *name, int64_t successes, int64_t count) {
    moments(name, count, successes, successes);
}

INLINE void histogram(const char *name, const int64_t *counts, int outcomes, int lowest) {
    int64_t count = 0;
    double sum = 0, squares = 0;
    for (int at = 0; at < outcomes; at++) {
        double outcome = lowest + at;
        count += counts[at];
        sum += counts[at] * outcome;
        squares += counts[at] * outcome * outcome;
    }
    moments(name, count, sum, squares);
}
#define HISTOGRAM(name, counts) histogram(name, counts, LENGTH(counts), 0)

/* Prints one line for each figure, and then the CPU seconds. */
int main(int count, char **arguments) {
    Dice dice = {0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f, 0xf88bb8a8724c81ec};
    settings = count > 2 ? arguments + 2 : NULL;
    clock_t start = clock();
    simulate(dice, atoll(arguments[1]));
    printf("%.9f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
}
