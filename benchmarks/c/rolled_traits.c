#include "peer.h"

static void simulate(Dice dice, int64_t trials) {
    static const uint8_t faces[19] = {[3] = 4, 4, 4, 4, 4, 4, 6, 6, 6, 6, 6, 6, 8, 8, 8, 10};
    static int64_t counts[5];
    for (int64_t trial = 0; trial < trials; trial++) {
        int caught = 0;
        UNROLL for (int member = 0; member < 4; member++) {
            Pair roll = pair(&dice, 6, 6);
            int level = roll.first, wisdom = roll.second + total(&dice, 2, 6);
            caught += total(&dice, 2, faces[wisdom]) + level / 2 <= 7;
        }
        counts[caught]++;
    }
    chance("surprised", counts[4], trials);
    HISTOGRAM("caught", counts);
}
