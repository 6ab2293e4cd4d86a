/* Converts between a channel's raw values and its pin. docs/reference/robot-file.md gives the formulas. */
#ifndef EF_WIRES_H
#define EF_WIRES_H

#include "ef_port.h"

static inline int16_t ef_clamp(int32_t value, int16_t low, int16_t high)
{
    return (int16_t)(value < low ? low : value > high ? high : value);
}

static inline bool ef_sense(int16_t *raw, uint8_t pin, int32_t origin, int32_t slope, int16_t low, int16_t high)
{
    const int16_t reading = ef_port_adc(pin);
    if (reading >= 0) {
        *raw = ef_clamp(origin + ((slope * reading + 2048) >> 12), low, high);
    }
    return reading >= 0;
}

/* From 0 to EF_FULL_SCALE, for a distance from the wire's origin. */
static inline uint16_t ef_level(int32_t distance, int32_t gain)
{
    return distance < 0 ? 0 : (uint16_t)ef_clamp((distance * gain + 32768) >> 16, 0, EF_FULL_SCALE);
}

static inline void ef_drive_bridge(uint8_t pin, uint8_t direction_pin, int32_t distance, int32_t gain)
{
    ef_port_output(direction_pin, distance < 0);
    ef_port_pwm(pin, ef_level(distance < 0 ? -distance : distance, gain));
}

static inline void ef_drive_servo(uint8_t pin, uint16_t level, uint16_t low_us, uint16_t span_us)
{
    ef_port_servo(pin, (uint16_t)(low_us + (((uint32_t)span_us * level + 2048u) >> 12)));
}

#endif
