#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t counts[11];
    for (int64_t trial = 0; trial < trials; trial++) {
        int successes = 0;
        UNROLL for (int at = 0; at < 5; at++) {
            Pair roll = pair(&dice, 10, 10);
            successes += (roll.first >= 8) + (roll.second >= 8);
        }
        counts[successes]++;
    }
    HISTOGRAM("successes", counts);
}
