#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t scores[19];
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair a = pair(&dice, 6, 6), b = pair(&dice, 6, 6);
        int lowest = min(min(a.first, a.second), min(b.first, b.second));
        scores[a.first + a.second + b.first + b.second - lowest]++;
    }
    HISTOGRAM("score", scores);
}
