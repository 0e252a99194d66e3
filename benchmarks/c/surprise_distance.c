#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static int64_t distances[101];
    int64_t party_first = 0, monsters_first = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 6, 6), apart = pair(&dice, 3, 6);
        int party = roll.first == 1, monsters = roll.second * (roll.second <= 3);
        party_first += monsters > party;
        monsters_first += party > monsters;
        distances[10 * (party + monsters ? apart.first : apart.second + 4)]++;
    }
    chance("party.acts_first", party_first, trials);
    chance("monsters.acts_first", monsters_first, trials);
    chance("even", trials - party_first - monsters_first, trials);
    HISTOGRAM("distance", distances);
}
