#define PARTY 4
#define MONSTERS 6
#define LIMIT 100
#define TOUGHNESS 1
#include "melee.h"
