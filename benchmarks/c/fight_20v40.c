#define PARTY 20
#define MONSTERS 40
#define LIMIT 100
#define TOUGHNESS 1
#include "melee.h"
