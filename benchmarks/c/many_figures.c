#include "peer.h"

enum { STR, INT, WIS, DEX, CON, CHA };

static void simulate(Dice dice, int64_t trials) {
    static const char *names[6] = {"str", "int", "wis", "dex", "con", "cha"};
    static int64_t scores[6][19], bests[19], worsts[19], sums[109], talented[7];
    int64_t paladin = 0, ranger = 0, druid = 0, assassin = 0, monk = 0, hopeless = 0;
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair a = totals(&dice, 3, 6), b = totals(&dice, 3, 6), c = totals(&dice, 3, 6);
        int score[6] = {a.first, a.second, b.first, b.second, c.first, c.second};
        int best = 0, worst = 18, points = 0, talents = 0;
        UNROLL for (int at = 0; at < 6; at++) {
            scores[at][score[at]]++;
            best = max(best, score[at]);
            worst = min(worst, score[at]);
            points += score[at];
            talents += score[at] >= 13;
        }
        bests[best]++;
        worsts[worst]++;
        sums[points]++;
        talented[talents]++;
        paladin += (score[STR] >= 12) & (score[WIS] >= 13) & (score[CHA] >= 17);
        ranger += (score[STR] >= 13) & (score[INT] >= 13) & (score[WIS] >= 14) & (score[CON] >= 14);
        druid += (score[WIS] >= 12) & (score[CHA] >= 15);
        assassin += (score[STR] >= 12) & (score[INT] >= 11) & (score[DEX] >= 12);
        monk += (score[STR] >= 15) & (score[WIS] >= 15) & (score[DEX] >= 15);
        hopeless += (best <= 12) | (points < 55);
    }
    for (int at = 0; at < 6; at++) HISTOGRAM(names[at], scores[at]);
    HISTOGRAM("best", bests);
    HISTOGRAM("worst", worsts);
    HISTOGRAM("points", sums);
    HISTOGRAM("talents", talented);
    chance("paladin", paladin, trials);
    chance("ranger", ranger, trials);
    chance("druid", druid, trials);
    chance("assassin", assassin, trials);
    chance("monk", monk, trials);
    chance("hopeless", hopeless, trials);
}
