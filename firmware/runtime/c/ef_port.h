/* All that the runtime needs of a board. No hook may wait for long, or call back into the runtime. */
#ifndef EF_PORT_H
#define EF_PORT_H

#include <stdbool.h>
#include <stdint.h>

#include "ef_protocol.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The port starts its clock, starts a module of its own (see ef_module.h) and then polls it for ever, without
 * moving it. A poll returns the microseconds for which the port may sleep if no byte arrives. */
typedef struct ef_module ef_module_t;
void ef_module_start(ef_module_t *module);
uint32_t ef_module_poll(ef_module_t *module);
/* The same, for a port that leaves it to ef_default.c to own the module. */
void ef_start(void);
uint32_t ef_poll(void);

/* A free-running clock that wraps at 2^32. */
uint32_t ef_port_microseconds(void);

/* Links are UARTs at 115,200 baud, 8N1. Only those that the module uses are opened. */
enum { EF_HOST, EF_LEFT, EF_RIGHT };
void ef_port_open(uint8_t link);
/* The next byte, or -1. EF_RECEIVE_BYTES must be kept while a step runs; ef_ring.h does that. */
int ef_port_read(uint8_t link);
/* False if the transmitter is busy. */
bool ef_port_write(uint8_t link, uint8_t byte);

/* A pin is the number that board.toml gives it for that use. Inputs are pulled up. Outputs of every
 * kind stay low until they are first written. */
enum { EF_PIN_ADC, EF_PIN_INPUT, EF_PIN_OUTPUT, EF_PIN_PWM, EF_PIN_SERVO };
void ef_port_pin_start(uint8_t use, uint8_t pin);
/* From 0 to EF_FULL_SCALE - 1, or -1 if the conversion failed. */
int16_t ef_port_adc(uint8_t pin);
bool ef_port_input(uint8_t pin);
void ef_port_output(uint8_t pin, bool high);
/* From 0, always low, to EF_FULL_SCALE, always high. */
void ef_port_pwm(uint8_t pin, uint16_t duty);
/* A pulse of this width every 20 ms. */
void ef_port_servo(uint8_t pin, uint16_t microseconds);

/* Resets the chip unless it is fed; the time may be rounded up. */
void ef_port_watchdog_start(uint16_t milliseconds);
void ef_port_watchdog_feed(void);
/* An EF_RESET_ value; EF_RESET_OTHER when in doubt. Called once. */
uint8_t ef_port_reset_cause(void);

/* The image as it stands in flash. */
uint32_t ef_port_image_size(void);
uint8_t ef_port_image_byte(uint32_t offset);

#ifdef __cplusplus
}
#endif

#endif
