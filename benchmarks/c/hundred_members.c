#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t counts[101];
    for (int64_t trial = 0; trial < trials; trial++) {
        int blast = total(&dice, 2, 6), slain = 0;
        for (int member = 0; member < 100; member++) {
            Pair roll = pair(&dice, 20, 8);
            slain += blast >> (roll.first >= 14) >= roll.second;
        }
        counts[slain]++;
    }
    HISTOGRAM("slain", counts);
}
