#include "peer.h"

typedef struct { int8_t hp, needed, weapon, unused; } Member; /* `needed` is the roll that hits it */
typedef struct { Member members[6]; int standing; } Side;

INLINE void attack(Dice *dice, Side *foe, int damage) {
    Pair roll = pair(dice, foe->standing, 20);
    Member *target = &foe->members[roll.first - 1];
    target->hp -= damage & -(roll.second >= target->needed);
}

INLINE void strike(Dice *dice, const Side *side, Side *foe) {
    int at = 0;
    for (; at + 1 < side->standing; at += 2) {
        Pair damage = pair(dice, side->members[at].weapon, side->members[at + 1].weapon);
        attack(dice, foe, damage.first);
        attack(dice, foe, damage.second);
    }
    if (at < side->standing) attack(dice, foe, die(dice, side->members[at].weapon));
}

INLINE void close_ranks(Side *side) {
    int standing = 0;
    for (int at = 0; at < side->standing; at++) {
        Member member = side->members[at];
        side->members[standing] = member;
        standing += member.hp > 0;
    }
    side->standing = standing;
}

static void simulate(Dice dice, int64_t trials) {
    static int64_t party_deaths[5], orc_deaths[7], hit_points[27], lengths[201];
    int64_t party_wins = 0, orcs_win = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair a = pair(&dice, 8, 8), b = pair(&dice, 6, 4);
        Side party = {{{a.first, 15, 8}, {a.second, 15, 8}, {b.first, 15, 6}, {b.second, 12, 8}}, 4};
        Side orcs = {.standing = 6};
        UNROLL for (int at = 0; at < 6; at += 2) {
            Pair hp = pair(&dice, 8, 8);
            orcs.members[at] = (Member){hp.first, 13, 6};
            orcs.members[at + 1] = (Member){hp.second, 13, 6};
        }
        Pair morale = totals(&dice, 2, 6), surprise = pair(&dice, 6, 6);
        int flee_at = morale.first > 6 ? 5 : morale.second > 6 ? 3 : 0; /* orcs left standing */
        int free_round = (surprise.second <= 2) - (surprise.first <= 2), rounds = 0;
        for (; party.standing && orcs.standing > flee_at && rounds < 200; rounds++, free_round = 0) {
            Pair initiative = pair(&dice, 6, 6);
            int lead = free_round ? free_round : initiative.first - initiative.second;
            if (lead >= 0) strike(&dice, &party, &orcs);
            if (lead > 0) close_ranks(&orcs);
            if (free_round <= 0 && orcs.standing > flee_at) {
                strike(&dice, &orcs, &party);
                close_ranks(&party);
            }
            if (lead < 0 && !free_round) strike(&dice, &party, &orcs);
            if (lead <= 0) close_ranks(&orcs);
        }
        int left = 0, beaten = orcs.standing <= flee_at;
        for (int at = 0; at < party.standing; at++) left += party.members[at].hp;
        party_wins += beaten & (party.standing > 0);
        orcs_win += !beaten & (party.standing == 0);
        party_deaths[4 - party.standing]++;
        orc_deaths[6 - orcs.standing]++;
        hit_points[left]++;
        lengths[rounds]++;
    }
    chance("party.wins", party_wins, trials);
    chance("monsters.wins", orcs_win, trials);
    HISTOGRAM("party.deaths", party_deaths);
    HISTOGRAM("monsters.deaths", orc_deaths);
    HISTOGRAM("party.hit_points_left", hit_points);
    HISTOGRAM("rounds", lengths);
}
