#include <string.h>

#include "bench.h"

ef_module_t bench_module;
uint32_t bench_now, bench_last_fed, bench_image_size;
const uint8_t *bench_image;
int16_t bench_readings[256];
uint16_t bench_pins[256], bench_watchdog_ms;
uint8_t bench_switch_is_open = 1, bench_reset_cause;

static ef_ring_t received[EF_RIGHT + 1], sent[EF_RIGHT + 1];

static bool put(ef_ring_t *ring, uint8_t byte)
{
    const uint8_t head = ring->head;
    ef_ring_put(ring, byte);
    return ring->head != head;
}

void bench_start(void)
{
    memset(&bench_module, 0xA5, sizeof bench_module);
    ef_module_start(&bench_module);
}

int bench_give(int link, const uint8_t *bytes, int count)
{
    int given = 0;
    while (given < count && put(&received[link], bytes[given])) {
        given++;
    }
    return given;
}

int bench_take(int link, uint8_t *bytes, int capacity)
{
    int count = 0;
    for (int byte; count < capacity && (byte = ef_ring_take(&sent[link])) >= 0;) {
        bytes[count++] = (uint8_t)byte;
    }
    return count;
}

uint32_t ef_port_microseconds(void) { return bench_now; }
void ef_port_open(uint8_t link) { (void)link; }
int ef_port_read(uint8_t link) { return ef_ring_take(&received[link]); }
bool ef_port_write(uint8_t link, uint8_t byte) { return put(&sent[link], byte); }
void ef_port_pin_start(uint8_t use, uint8_t pin) { (void)use, (void)pin; }
int16_t ef_port_adc(uint8_t pin) { return bench_readings[pin]; }
bool ef_port_input(uint8_t pin) { return (void)pin, bench_switch_is_open; }
void ef_port_output(uint8_t pin, bool high) { bench_pins[pin] = high; }
void ef_port_pwm(uint8_t pin, uint16_t duty) { bench_pins[pin] = duty; }
void ef_port_servo(uint8_t pin, uint16_t microseconds) { bench_pins[pin] = microseconds; }
void ef_port_watchdog_start(uint16_t milliseconds) { bench_watchdog_ms = milliseconds; }
void ef_port_watchdog_feed(void) { bench_last_fed = bench_now; }
uint8_t ef_port_reset_cause(void) { return bench_reset_cause; }
uint32_t ef_port_image_size(void) { return bench_image_size; }
uint8_t ef_port_image_byte(uint32_t offset) { return bench_image[offset]; }
