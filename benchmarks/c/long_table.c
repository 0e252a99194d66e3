#include "peer.h"

static const uint8_t treasure[100] = {
    17, 17, 63, 27, 33, 33, 86, 55, 55, 99, 99, 99, 99, 99, 99, 99, 99, 80, 80, 80,
    109, 38, 38, 38, 53, 64, 106, 106, 49, 73, 44, 68, 68, 68, 74, 52, 52, 74, 74, 29,
    29, 29, 29, 29, 29, 29, 115, 43, 87, 87, 117, 118, 3, 3, 3, 3, 3, 3, 3, 109,
    109, 35, 35, 35, 35, 35, 35, 77, 77, 77, 85, 89, 89, 20, 20, 89, 110, 41, 69, 115,
    73, 72, 13, 13, 91, 83, 83, 27, 81, 106, 73, 73, 73, 34, 36, 36, 36, 15, 15, 15,
};

static void simulate(Dice dice, int64_t trials) {
    static int64_t gold[256];
    for (int64_t trial = 0; trial < trials; trial++) {
        Pair roll = pair(&dice, 100, 100);
        gold[treasure[roll.first - 1] + treasure[roll.second - 1]]++;
    }
    HISTOGRAM("gold", gold);
}
