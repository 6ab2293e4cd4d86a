// Runs the module. It boots disarmed; `evoflash monitor --arm` or its arm switch starts it.
//
// On a core other than AVR, a module with wiring also needs the chip's watchdog:
//     void ef_port_watchdog_start(uint16_t milliseconds) { ... }
//     void ef_port_watchdog_feed() { ... }
#include <Evoflash.h>

void setup()
{
    Stream *left = nullptr, *right = nullptr;
    Serial.begin(115200);
#if EF_LEFT_ID != EF_ANY_MODULE
    Serial1.begin(115200);
    left = &Serial1;
#endif
#if EF_RIGHT_ID != EF_ANY_MODULE
    Serial2.begin(115200);
    right = &Serial2;
#endif
    evoflash::begin(Serial, left, right);
}

void loop()
{
    evoflash::poll();
}
