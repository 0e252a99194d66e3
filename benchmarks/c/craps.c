#include "peer.h"

enum { NATURALS = 1 << 7 | 1 << 11, CRAPS = 1 << 2 | 1 << 3 | 1 << 12 };

static void simulate(Dice dice, int64_t trials) {
    static int64_t lengths[201];
    int64_t wins = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        int point = total(&dice, 2, 6), steps = 1;
        if ((NATURALS | CRAPS) >> point & 1) {
            wins += NATURALS >> point & 1;
        } else {
            int throw, ends = 1 << 7 | 1 << point;
            do throw = total(&dice, 2, 6);
            while (++steps < 200 && !(ends >> throw & 1));
            wins += throw == point;
        }
        lengths[steps]++;
    }
    chance("won", wins, trials);
    HISTOGRAM("steps", lengths);
}
