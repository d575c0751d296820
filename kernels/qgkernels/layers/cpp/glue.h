// The small layers of glue.py. They mostly move and add, so one build serves every instruction set.
#pragma once

#include "arguments.h"

Run bind_glue(const std::string& name, const Layers* layers, Arguments& given);
