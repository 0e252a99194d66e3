#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t scores[51];
    for (int64_t trial = 0; trial < trials; trial++) {
        uint64_t showing = 0; /* five bits count each face, which is quicker than sorting */
        UNROLL for (int at = 0; at < 10; at++) {
            Pair roll = pair(&dice, 10, 10);
            showing += (1ull << 5 * roll.first) + (1ull << 5 * roll.second);
        }
        int score = 0, at_least = 0;
        UNROLL for (int pips = 10; pips > 0; pips--) {
            at_least += showing >> 5 * pips & 31;
            score += min(at_least, 5);
        }
        scores[score]++;
    }
    HISTOGRAM("score", scores);
}
