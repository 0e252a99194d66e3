#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static const int8_t reaction[13] = {[2] = -4, -1, -1, -1, 0, 0, 0, 2, 2, 2, 5};
    static int64_t counts[10];
    for (int64_t trial = 0; trial < trials; trial++) counts[reaction[total(&dice, 2, 6)] + 4]++;
    histogram("reaction", counts, LENGTH(counts), -4);
}
