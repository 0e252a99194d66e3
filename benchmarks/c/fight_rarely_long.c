#define PARTY 4
#define MONSTERS 6
#define LIMIT 5000
#define TOUGHNESS (die(&dice, 1000) == 1 ? 200 : 1)
#include "melee.h"
