/* The melee of workloads/rules/melee.toml. A peer first defines PARTY, MONSTERS, LIMIT and TOUGHNESS.
   A side's members are alike, so the standing are kept at the front and the fallen cost nothing. */
#include "peer.h"

INLINE void attack(Dice *dice, int *hp, int foes, int needed, int damage) {
    Pair roll = pair(dice, foes, 20);
    hp[roll.first - 1] -= damage & -(roll.second >= needed);
}

INLINE void strike(Dice *dice, int attackers, int weapon, int *hp, int foes, int needed) {
    for (; attackers >= 2; attackers -= 2) {
        Pair damage = pair(dice, weapon, weapon);
        attack(dice, hp, foes, needed, damage.first);
        attack(dice, hp, foes, needed, damage.second);
    }
    if (attackers) attack(dice, hp, foes, needed, die(dice, weapon));
}

INLINE int close_ranks(int *hp, int size) {
    int standing = 0;
    for (int member = 0; member < size; member++) {
        int left = hp[member];
        hp[standing] = left;
        standing += left > 0;
    }
    return standing;
}

static void simulate(Dice dice, int64_t trials) {
    static int64_t lengths[LIMIT + 1];
    int64_t wins = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        int party_hp[PARTY], monster_hp[MONSTERS], party = PARTY, monsters = MONSTERS, steps = 0;
        int toughness = TOUGHNESS;
        for (int member = 0; member < PARTY; member++) party_hp[member] = 8 * toughness;
        for (int member = 0; member < MONSTERS; member++) monster_hp[member] = 4 * toughness;
        for (; party && monsters && steps < LIMIT; steps++) {
            strike(&dice, party, 8, monster_hp, monsters, 12);
            strike(&dice, monsters, 6, party_hp, party, 14);
            party = close_ranks(party_hp, party);
            monsters = close_ranks(monster_hp, monsters);
        }
        wins += party && !monsters;
        lengths[steps]++;
    }
    chance("party.wins", wins, trials);
    HISTOGRAM("steps", lengths);
}
