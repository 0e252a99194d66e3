#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    int64_t party_first = 0, monsters_first = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 6, 6);
        int party = roll.first * (roll.first <= 2), monsters = roll.second * (roll.second <= 2);
        party_first += monsters > party;
        monsters_first += party > monsters;
    }
    chance("party.acts_first", party_first, trials);
    chance("monsters.acts_first", monsters_first, trials);
    chance("even", trials - party_first - monsters_first, trials);
}
