// One module of a robot. Open the streams at 115,200 baud, call begin once, and then poll without delays.
#ifndef EVOFLASH_H
#define EVOFLASH_H

#include <Arduino.h>

#include "ef_port.h"
#include "ef_wiring.h"

namespace evoflash {

// A stream must implement availableForWrite. A neighbour without one is a neighbour that never answers.
void begin(Stream &host, Stream *left = nullptr, Stream *right = nullptr);
void poll();

}

#endif
