#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t coins[12001];
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 100, 100);
        coins[roll.first * roll.second + total(&dice, 2, 1000)]++;
    }
    HISTOGRAM("coins", coins);
}
