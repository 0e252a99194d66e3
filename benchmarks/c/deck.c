#include "peer.h"

/* A step of the Fisher-Yates shuffle. It is fair from any order, so the deck is never put back. */
INLINE int deal(uint8_t *deck, int dealt, int roll) {
    int at = dealt + roll - 1, card = deck[at];
    deck[at] = deck[dealt];
    return deck[dealt] = card;
}

static void simulate(Dice dice, int64_t trials) {
    static int64_t best[55];
    int64_t leads = 0;
    uint8_t deck[54];
    for (int card = 0; card < 54; card++) deck[card] = card + 1;
    for (int64_t trial = 0; trial < trials; trial++) {
        int highest[2] = {0, 0};
        UNROLL for (int dealt = 0; dealt < 8; dealt += 2) {
            Pair roll = pair(&dice, 54 - dealt, 53 - dealt);
            highest[dealt >= 5] = max(highest[dealt >= 5], deal(deck, dealt, roll.first));
            highest[dealt >= 4] = max(highest[dealt >= 4], deal(deck, dealt + 1, roll.second));
        }
        leads += highest[0] > highest[1];
        best[highest[0]]++;
    }
    chance("leads", leads, trials);
    HISTOGRAM("best", best);
}
