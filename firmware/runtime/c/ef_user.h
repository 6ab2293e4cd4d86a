/* What a user's hook file defines. Values are raw, and controller.h names their indices. */
#ifndef EF_USER_H
#define EF_USER_H

#include "controller.h"
#include "ef_port.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Once, at boot. The watchdog is already running. */
void ef_user_start(void);

/* At each tick, after the ADC pins were read. `step` counts from 0 at arming. False stops the module. */
bool ef_user_sense(uint32_t step, int16_t *sensors);

/* At each tick, and at once on a stop. The values are within their limits, and safe unless running. */
void ef_user_drive(const int16_t *actuators);

#ifdef __cplusplus
}
#endif

#endif
