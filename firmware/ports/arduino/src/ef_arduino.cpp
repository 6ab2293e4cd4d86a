// The runtime's port, over the Arduino API.
#include "Evoflash.h"
#include "ef_module.h"

static const int pins[] = {
#include "ef_arduino_pins.h"
};
static Stream *streams[3];
static ef_module_t module;

void evoflash::begin(Stream &host, Stream *left, Stream *right)
{
    streams[EF_HOST] = &host;
    streams[EF_LEFT] = left;
    streams[EF_RIGHT] = right;
    ef_module_start(&module);
}

void evoflash::poll()
{
    ef_module_poll(&module);
}

uint32_t ef_port_microseconds(void)
{
    return micros();
}

void ef_port_open(uint8_t) {}

int ef_port_read(uint8_t link)
{
    return streams[link] ? streams[link]->read() : -1;
}

bool ef_port_write(uint8_t link, uint8_t byte)
{
    return !streams[link] || (streams[link]->availableForWrite() > 0 && streams[link]->write(byte) == 1);
}

#if defined(__AVR__) || defined(ESP8266)
#define ADC_BITS 10
#else
#define ADC_BITS 12
#endif

void ef_port_pin_start(uint8_t use, uint8_t pin)
{
    if (use == EF_PIN_INPUT) {
        pinMode(pins[pin], INPUT_PULLUP);
    } else if (use != EF_PIN_ADC) {
        pinMode(pins[pin], OUTPUT);
        digitalWrite(pins[pin], LOW);
    }
#if ADC_BITS != 10
    analogReadResolution(ADC_BITS);
#endif
}

int16_t ef_port_adc(uint8_t pin)
{
    return (int16_t)(analogRead(pins[pin]) * (EF_FULL_SCALE >> ADC_BITS));
}

bool ef_port_input(uint8_t pin)
{
    return digitalRead(pins[pin]) == HIGH;
}

void ef_port_output(uint8_t pin, bool high)
{
    digitalWrite(pins[pin], high ? HIGH : LOW);
}

void ef_port_pwm(uint8_t pin, uint16_t duty)
{
    analogWrite(pins[pin], (int)((duty * 255ul + EF_FULL_SCALE / 2) / EF_FULL_SCALE));
}

void ef_port_servo(uint8_t, uint16_t) {}  // the build refuses servo pins

// The Arduino API has no watchdog. On another core, a wired module links only if the sketch defines these two.
#if defined(__AVR__) && defined(MCUSR)
#include <avr/wdt.h>

void ef_port_watchdog_start(uint16_t milliseconds)
{
    uint8_t doublings = 0;
    while (16u << doublings < milliseconds) {
        doublings++;
    }
    wdt_enable(doublings);
}

void ef_port_watchdog_feed(void)
{
    wdt_reset();
}

// Turns the watchdog off before main: after its own reset it stays on, at its shortest time.
__attribute__((naked, used, section(".init3"))) static void calm_watchdog(void)
{
    MCUSR &= (uint8_t)~_BV(WDRF);
    wdt_disable();
}
#elif !EF_WIRED
void ef_port_watchdog_start(uint16_t) {}
void ef_port_watchdog_feed(void) {}
#endif

// The Arduino API gives no reset cause, so autostart is refused until the sketch defines this.
__attribute__((weak)) uint8_t ef_port_reset_cause(void)
{
    return EF_RESET_OTHER;
}

// The image is the sketch's, so there is none to check.
uint32_t ef_port_image_size(void)
{
    return 0;
}

uint8_t ef_port_image_byte(uint32_t)
{
    return 0;
}
