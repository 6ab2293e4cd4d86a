/* The Arduino Uno: an ATmega328P at 16 MHz. Pins 0 to 7 are port D, and 8 to 13 port B.
 * Timer 1 is the clock and drives the servos; timers 0 and 2 make PWM at 977 Hz. */
#include <avr/interrupt.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <util/atomic.h>

#include "ef_module.h"
#include "ef_ring.h"

#define FRAME_US 20000u
#define COUNTS_A_US 2u
#define LONGEST_SLEEP_US 1100u /* timer 2 overflows every 1,024 us */
#define SURVIVOR 0x65766F66ul
#define BIT_OF(pin) ((uint8_t)(1u << (pin) % 8u))

static ef_ring_t received;
static volatile uint32_t frame_start_us;

ISR(USART_RX_vect)
{
    ef_ring_put(&received, UDR0);
}

ISR(TIMER1_OVF_vect)
{
    frame_start_us += FRAME_US;
}

EMPTY_INTERRUPT(TIMER2_OVF_vect)

uint32_t ef_port_microseconds(void)
{
    uint32_t now = 0;
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE)
    {
        const uint16_t elapsed = TCNT1 / COUNTS_A_US;
        const bool has_just_wrapped = TIFR1 & _BV(TOV1) && elapsed < FRAME_US / 2u;
        now = frame_start_us + elapsed + (has_just_wrapped ? FRAME_US : 0u);
    }
    return now;
}

void ef_port_open(uint8_t link)
{
    (void)link;
    UCSR0A = _BV(U2X0);
    UBRR0 = 16; /* 117,647 baud, as the board's USB bridge has it too */
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UCSR0B = _BV(RXEN0) | _BV(TXEN0) | _BV(RXCIE0);
}

int ef_port_read(uint8_t link)
{
    (void)link;
    return ef_ring_take(&received);
}

bool ef_port_write(uint8_t link, uint8_t byte)
{
    (void)link;
    const bool can_send = UCSR0A & _BV(UDRE0);
    if (can_send) {
        UDR0 = byte;
    }
    return can_send;
}

static void set_bits(volatile uint8_t *bits, uint8_t mask, bool on)
{
    *bits = (uint8_t)(on ? *bits | mask : *bits & ~mask);
}

void ef_port_output(uint8_t pin, bool high)
{
    set_bits(pin < 8 ? &PORTD : &PORTB, BIT_OF(pin), high);
}

bool ef_port_input(uint8_t pin)
{
    return (pin < 8 ? PIND : PINB) & BIT_OF(pin);
}

void ef_port_pin_start(uint8_t use, uint8_t pin)
{
    if (use == EF_PIN_ADC) {
        DIDR0 |= BIT_OF(pin);
        ADCSRA = _BV(ADEN) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0); /* at 125 kHz */
    } else {
        ef_port_output(pin, use == EF_PIN_INPUT); /* on an input, high is the pull-up */
        set_bits(pin < 8 ? &DDRD : &DDRB, BIT_OF(pin), use != EF_PIN_INPUT);
    }
}

int16_t ef_port_adc(uint8_t pin)
{
    ADMUX = _BV(REFS0) | pin; /* against the supply */
    ADCSRA |= _BV(ADSC);
    while (ADCSRA & _BV(ADSC)) {
    }
    return (int16_t)(ADC * (EF_FULL_SCALE / 1024u));
}

/* A timer's pulse is never shorter than one count, so for none the pin is taken off the timer. */
void ef_port_pwm(uint8_t pin, uint16_t duty)
{
    const uint16_t counts = (duty + 8u) / (EF_FULL_SCALE / 256u);
    const bool is_timer_0 = pin == 5 || pin == 6, is_a = pin == 6 || pin == 11;
    if (counts > 0) {
        *(is_timer_0 ? (is_a ? &OCR0A : &OCR0B) : (is_a ? &OCR2A : &OCR2B)) = (uint8_t)(counts - 1u);
    }
    set_bits(is_timer_0 ? &TCCR0A : &TCCR2A, is_a ? _BV(COM0A1) : _BV(COM0B1), counts > 0);
}

void ef_port_servo(uint8_t pin, uint16_t microseconds)
{
    if (pin == 9) {
        OCR1A = microseconds * COUNTS_A_US - 1u;
    } else {
        OCR1B = microseconds * COUNTS_A_US - 1u;
    }
    TCCR1A |= pin == 9 ? _BV(COM1A1) : _BV(COM1B1);
}

/* The watchdog's times are 16 ms and the doublings of that. */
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

static uint8_t reset_flags __attribute__((section(".noinit")));

/* Turns the watchdog off before main: after its own reset it stays on, at its shortest time. */
__attribute__((naked, used, section(".init3"))) static void calm_watchdog(void)
{
    reset_flags = MCUSR;
    MCUSR = 0;
    wdt_disable();
}

/* The Uno's bootloader clears the flags. All that is known then is whether RAM lost its contents. */
uint8_t ef_port_reset_cause(void)
{
    static volatile uint32_t uncleared __attribute__((section(".noinit")));
    const bool ram_survived = uncleared == SURVIVOR;
    uncleared = SURVIVOR;
    const uint8_t supply = reset_flags & (_BV(BORF) | _BV(PORF));
    return reset_flags & _BV(WDRF)    ? EF_RESET_WATCHDOG
           : supply == _BV(BORF)      ? EF_RESET_BROWN_OUT
           : !ram_survived            ? EF_RESET_POWER
           : supply                   ? EF_RESET_BROWN_OUT
           : reset_flags & _BV(EXTRF) ? EF_RESET_PIN
                                      : EF_RESET_OTHER;
}

uint32_t ef_port_image_size(void)
{
    extern const uint8_t __data_load_end[];
    return (uint16_t)__data_load_end;
}

uint8_t ef_port_image_byte(uint32_t offset)
{
    return pgm_read_byte((uint16_t)offset);
}

static void start_timers(void)
{
    TCCR0A = _BV(WGM01) | _BV(WGM00);
    TCCR0B = _BV(CS01) | _BV(CS00);
    TCCR2A = _BV(WGM21) | _BV(WGM20);
    TCCR2B = _BV(CS22);
    TIMSK2 = _BV(TOIE2);
    TCCR1A = _BV(WGM11); /* fast PWM up to ICR1, which can be written only in such a mode */
    TCCR1B = _BV(WGM13) | _BV(WGM12);
    ICR1 = FRAME_US * COUNTS_A_US - 1u;
    TCCR1B |= _BV(CS11);
    TIMSK1 = _BV(TOIE1);
}

int main(void)
{
    static ef_module_t module;
    start_timers();
    sleep_enable();
    sei();
    ef_module_start(&module);
    for (;;) {
        if (ef_module_poll(&module) > LONGEST_SLEEP_US) {
            cli();
            if (ef_ring_is_empty(&received)) {
                sei(); /* takes effect after the next instruction, so no byte slips in between */
                sleep_cpu();
            }
            sei();
        }
    }
}
