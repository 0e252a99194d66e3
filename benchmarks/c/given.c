#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t damage[21];
    int64_t hits = 0, criticals = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 20, 8);
        int hit = roll.first >= 12, critical = roll.first == 20;
        damage[(roll.second + 2) << critical] += hit;
        hits += hit;
        criticals += critical;
    }
    HISTOGRAM("damage", damage);
    chance("critical", criticals, hits);
}
