#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static const char *words[8] = {
        "doing = watching", "doing = packing",  "doing = swatting", "doing = tumbling",
        "doing = dreaming", "doing = chatting", "doing = reading",  "doing = limping",
    };
    static const uint8_t distraction[13] = {[1] = 1, 1, 1, 2, 3, 3, 4, 4, 5, 5, 6, 7};
    static int64_t counts[8];
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 6, 12);
        counts[(roll.first > 2) * distraction[roll.second]]++;
    }
    for (int word = 0; word < 8; word++) chance(words[word], counts[word], trials);
}
