#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t lengths[2001];
    int64_t escapes = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        int lead = 30, steps = 0;
        for (; lead > 0 && lead < 60 && steps < 2000; steps++) {
            Pair roll = pair(&dice, 6, 6);
            lead += roll.first - roll.second;
        }
        escapes += lead >= 60;
        lengths[steps]++;
    }
    chance("escapes", escapes, trials);
    HISTOGRAM("steps", lengths);
}
