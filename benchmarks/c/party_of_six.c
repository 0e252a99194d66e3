#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static const int faces[6] = {4, 6, 6, 6, 8, 10};
    static int64_t counts[7];
    const int target = settings ? atoi(settings[0]) : 7, keen_bonus = settings ? atoi(settings[1]) : 1;
    const int bonus[6] = {0, 1, 1, 2 + keen_bonus, 1, 2};
    for (int64_t trial = 0; trial < trials; trial++) {
        int caught = 0;
        UNROLL for (int member = 0; member < 6; member++)
            caught += total(&dice, 2, faces[member]) <= target - bonus[member];
        counts[caught]++;
    }
    chance("surprised", counts[6], trials);
    HISTOGRAM("caught", counts);
}
