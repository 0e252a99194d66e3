#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t lengths[101];
    int64_t wins = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        int party = 8, monster = 4, steps = 0;
        for (; (party > 0) & (monster > 0) & (steps < 100); steps++) {
            Pair attack = pair(&dice, 20, 20), damage = pair(&dice, 8, 6);
            monster -= damage.first & -(attack.first >= 12);
            party -= damage.second & -(attack.second >= 14);
        }
        wins += (party > 0) & (monster <= 0);
        lengths[steps]++;
    }
    chance("party.wins", wins, trials);
    HISTOGRAM("steps", lengths);
}
