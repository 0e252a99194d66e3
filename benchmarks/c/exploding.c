#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t counts[512];
    int damage = 0, left = 4;
    /* One stream of throws, cut into encounters by arithmetic: a branch on a six is often mispredicted. */
    for (int64_t trial = 0; trial < trials;) {
        Pair roll = pair(&dice, 6, 6);
        UNROLL for (int half = 0; half < 2; half++) {
            int pips = half ? roll.second : roll.first;
            damage += pips;
            left -= pips != 6;
            int done = left == 0;
            counts[damage & 511] += done;
            trial += done;
            damage &= done - 1;
            left += 4 * done;
        }
    }
    HISTOGRAM("damage", counts);
}
