/* Serves the controllers that controllers.h lists in EACH, over the streams of simavr.c.
 * A request is a controller's number, then 0 to reset it, or 1 and its inputs. */
#include <avr/io.h>
#include <stddef.h>

#include "controllers.h"

static void get(void *bytes, size_t count) { for (uint8_t *at = bytes; count--;) *at++ = GPIOR0; }
static void put(const void *bytes, size_t count) { for (const uint8_t *at = bytes; count--;) GPIOR0 = *at++; }

#define SERVE(number, name, NAME) \
    if (which == number) { \
        static name##_state_t state; \
        int16_t in[NAME##_INPUTS], out[NAME##_OUTPUTS]; \
        uint16_t checksum; \
        if (!steps) { name##_reset(&state); continue; } \
        get(in, sizeof in); \
        GPIOR1 = 0; \
        name##_step(&state, in, out); \
        GPIOR1 = 1; \
        checksum = name##_checksum(&state); \
        put(out, sizeof out); \
        put(&checksum, sizeof checksum); \
    }

int main(void)
{
    for (;;) {
        const uint8_t which = GPIOR0, steps = GPIOR0;
        EACH
    }
}
