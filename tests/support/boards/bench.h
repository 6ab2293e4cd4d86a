/* A board that is nothing but variables, so that a test can be its clock, its wires and its lines. */
#include "ef_module.h"
#include "ef_ring.h"

extern ef_module_t bench_module;
extern uint32_t bench_now, bench_last_fed, bench_image_size;
extern const uint8_t *bench_image;
extern int16_t bench_readings[256];
extern uint16_t bench_pins[256], bench_watchdog_ms;
extern uint8_t bench_switch_is_open, bench_reset_cause;

/* Starts bench_module, from junk: its owner need not clear it. */
void bench_start(void);
/* Gives as many bytes as the link's ring has room for, and returns how many that was. */
int bench_give(int link, const uint8_t *bytes, int count);
int bench_take(int link, uint8_t *bytes, int capacity);
