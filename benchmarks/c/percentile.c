#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    int64_t party_wins = 0, monsters_win = 0, criticals = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 100, 100);
        int party = roll.first * (roll.first <= 65), monsters = roll.second * (roll.second <= 45);
        party_wins += party > monsters;
        monsters_win += monsters > party;
        criticals += roll.first <= 13;
    }
    chance("party.wins", party_wins, trials);
    chance("monsters.wins", monsters_win, trials);
    chance("party.critical", criticals, trials);
}
