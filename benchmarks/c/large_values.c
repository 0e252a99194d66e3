#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    /* Too many outcomes for a histogram, here as in simkit. */
    unsigned __int128 sum = 0, squares = 0;
    int64_t rich = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 1000000, 10000);
        uint64_t hoard = (uint64_t)roll.first * roll.second + total(&dice, 2, 1000);
        sum += hoard;
        squares += (unsigned __int128)hoard * hoard;
        rich += hoard > 2000000000;
    }
    moments("hoard", trials, sum, squares);
    chance("rich", rich, trials);
}
