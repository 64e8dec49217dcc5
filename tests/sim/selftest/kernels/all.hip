#include "broken.hip"
#include "counted.hip"
#include "hazards.hip"
#include "instructions.hip"
