#include "broken.hip"
#include "counted.hip"
#include "instructions.hip"
