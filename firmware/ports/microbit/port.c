/* The micro:bit v1: an nRF51822 whose UART reaches the USB interface chip on P0.24 and P0.25. */
#include "cortex_m.h"
#include "ef_module.h"
#include "ef_ring.h"

#define CLOCK_TASKS_HFCLKSTART REGISTER(0x40000000u)
#define CLOCK_EVENTS_HFCLKSTARTED REGISTER(0x40000100u)
#define POWER_RESETREAS REGISTER(0x40000400u)

#define UART_TASKS_STARTRX REGISTER(0x40002000u)
#define UART_TASKS_STARTTX REGISTER(0x40002008u)
#define UART_EVENTS_RXDRDY REGISTER(0x40002108u)
#define UART_EVENTS_TXDRDY REGISTER(0x4000211Cu)
#define UART_INTENSET REGISTER(0x40002304u)
#define UART_ENABLE REGISTER(0x40002500u)
#define UART_PSELTXD REGISTER(0x4000250Cu)
#define UART_PSELRXD REGISTER(0x40002514u)
#define UART_RXD REGISTER(0x40002518u)
#define UART_TXD REGISTER(0x4000251Cu)
#define UART_BAUDRATE REGISTER(0x40002524u)

#define ADC_TASKS_START REGISTER(0x40007000u)
#define ADC_EVENTS_END REGISTER(0x40007100u)
#define ADC_ENABLE REGISTER(0x40007500u)
#define ADC_CONFIG REGISTER(0x40007504u)
#define ADC_RESULT REGISTER(0x40007508u)

#define TIMER(timer, offset) REGISTER(0x40008000u + 0x1000u * (timer) + (offset))
#define TIMER_TASKS_START(timer) TIMER(timer, 0x000u)
#define TIMER_TASKS_CLEAR(timer) TIMER(timer, 0x00Cu)
#define TIMER_TASKS_CAPTURE0(timer) TIMER(timer, 0x040u)
#define TIMER_EVENTS_COMPARE(timer, n) TIMER(timer, 0x140u + 4u * (n))
#define TIMER_INTENSET(timer) TIMER(timer, 0x304u)
#define TIMER_BITMODE(timer) TIMER(timer, 0x508u)
#define TIMER_PRESCALER(timer) TIMER(timer, 0x510u)
#define TIMER_CC(timer, n) TIMER(timer, 0x540u + 4u * (n))
#define INTERRUPT_ON_COMPARE(n) (1u << (16u + (n)))

#define WDT_TASKS_START REGISTER(0x40010000u)
#define WDT_CRV REGISTER(0x40010504u)
#define WDT_RR0 REGISTER(0x40010600u)

#define GPIO_OUTSET REGISTER(0x50000508u)
#define GPIO_OUTCLR REGISTER(0x5000050Cu)
#define GPIO_IN REGISTER(0x50000510u)
#define GPIO_PIN_CNF(pin) REGISTER(0x50000700u + 4u * (pin))

enum {
    TX_PIN = 24,
    RX_PIN = 25,
    PIN_OUTPUT = 0x3,
    PIN_INPUT_PULLED_UP = 0xC,
    UART_ENABLED = 4,
    UART_115200_BAUD = 0x01D7E000,
    UART_INTERRUPT_ON_RXDRDY = 1 << 2,
    UART_IRQ = 2,
    TIMER0_IRQ = 8,
    TIMER_32_BITS = 3,
    TIMER_1_MHZ = 4,
    /* 10 bits, and a third of the input against a third of the supply */
    ADC_RATIOMETRIC = 2 | 2 << 2 | 3 << 5,
    MOST_ADC_POLLS = 1000, /* a conversion takes 68 us */
    WDT_FOOD = 0x6E524635,
    RESET_BY_PIN = 1,
    RESET_BY_WATCHDOG = 2,
};

enum { CLOCK_TIMER, PWM_TIMER, SERVO_TIMER };
enum { NOW, ALARM };

/* The chip has no PWM unit. A timer's last comparator raises three pins, and each of the others lowers one. */
enum { PULSED_PINS = 3, PERIOD = 3, PWM_PERIOD_US = 2048, SERVO_PERIOD_US = 20000 };

typedef struct {
    uint8_t count;
    uint8_t pins[PULSED_PINS];
    uint16_t widths[PULSED_PINS];
} volatile pulses_t;

static pulses_t pulses[SERVO_TIMER + 1];
static ef_ring_t received;

static uint16_t period_of(uint8_t timer)
{
    return timer == PWM_TIMER ? PWM_PERIOD_US : SERVO_PERIOD_US;
}

static bool take_compare_event(uint8_t timer, uint8_t comparator)
{
    const bool happened = TIMER_EVENTS_COMPARE(timer, comparator) != 0;
    if (happened) {
        TIMER_EVENTS_COMPARE(timer, comparator) = 0;
    }
    return happened;
}

static void pulse(uint8_t timer)
{
    const pulses_t *set = &pulses[timer];
    for (uint8_t i = 0; i < set->count; i++) {
        if (take_compare_event(timer, i)) {
            GPIO_OUTCLR = 1u << set->pins[i];
        }
    }
    if (set->count > 0 && take_compare_event(timer, PERIOD)) {
        uint32_t high = 0, low = 0;
        for (uint8_t i = 0; i < set->count; i++) {
            const uint16_t width = set->widths[i];
            const bool has_an_end = width > 0 && width < period_of(timer);
            TIMER_CC(timer, i) = has_an_end ? width : 0xFFFFu;
            *(width > 0 ? &high : &low) |= 1u << set->pins[i];
        }
        /* Cleared here, not by a shortcut, so that a late interrupt cannot miss the end of a short pulse. */
        TIMER_TASKS_CLEAR(timer) = 1;
        GPIO_OUTSET = high;
        GPIO_OUTCLR = low;
    }
}

void ef_cortex_interrupt(void)
{
    pulse(SERVO_TIMER);
    pulse(PWM_TIMER);
    take_compare_event(CLOCK_TIMER, ALARM);
    while (UART_EVENTS_RXDRDY) {
        UART_EVENTS_RXDRDY = 0; /* first, since reading RXD raises the event for the next byte */
        ef_ring_put(&received, (uint8_t)UART_RXD);
    }
}

static void start_timer(uint8_t timer, uint32_t interrupts)
{
    TIMER_PRESCALER(timer) = TIMER_1_MHZ;
    TIMER_INTENSET(timer) = interrupts;
    ef_cortex_enable_interrupt(TIMER0_IRQ + timer);
    TIMER_TASKS_START(timer) = 1;
}

static void add_pulsed_pin(uint8_t timer, uint8_t pin)
{
    pulses_t *set = &pulses[timer];
    const uint8_t index = set->count;
    set->pins[index] = pin;
    set->count = (uint8_t)(index + 1u);
    TIMER_INTENSET(timer) = INTERRUPT_ON_COMPARE(index);
    if (index == 0) {
        TIMER_CC(timer, PERIOD) = period_of(timer);
        start_timer(timer, INTERRUPT_ON_COMPARE(PERIOD));
    }
}

static void set_width(uint8_t timer, uint8_t pin, uint16_t microseconds)
{
    for (uint8_t i = 0; i < pulses[timer].count; i++) {
        if (pulses[timer].pins[i] == pin) {
            pulses[timer].widths[i] = microseconds;
        }
    }
}

uint32_t ef_port_microseconds(void)
{
    TIMER_TASKS_CAPTURE0(CLOCK_TIMER) = 1;
    return TIMER_CC(CLOCK_TIMER, NOW);
}

void ef_port_open(uint8_t link)
{
    (void)link;
    GPIO_OUTSET = 1u << TX_PIN; /* the line idles high */
    GPIO_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RX_PIN) = PIN_INPUT_PULLED_UP;
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = UART_115200_BAUD;
    UART_ENABLE = UART_ENABLED;
    UART_INTENSET = UART_INTERRUPT_ON_RXDRDY;
    ef_cortex_enable_interrupt(UART_IRQ);
    UART_TASKS_STARTTX = 1;
    UART_TASKS_STARTRX = 1;
}

int ef_port_read(uint8_t link)
{
    (void)link;
    return ef_ring_take(&received);
}

bool ef_port_write(uint8_t link, uint8_t byte)
{
    static bool has_sent;
    (void)link;
    if (has_sent && !UART_EVENTS_TXDRDY) {
        return false;
    }
    has_sent = true;
    UART_EVENTS_TXDRDY = 0;
    UART_TXD = byte;
    return true;
}

void ef_port_pin_start(uint8_t use, uint8_t pin)
{
    if (use == EF_PIN_ADC) {
        return;
    }
    GPIO_OUTCLR = 1u << pin;
    GPIO_PIN_CNF(pin) = use == EF_PIN_INPUT ? PIN_INPUT_PULLED_UP : PIN_OUTPUT;
    if (use == EF_PIN_PWM || use == EF_PIN_SERVO) {
        add_pulsed_pin(use == EF_PIN_PWM ? PWM_TIMER : SERVO_TIMER, pin);
    }
}

int16_t ef_port_adc(uint8_t pin)
{
    ADC_CONFIG = ADC_RATIOMETRIC | 1u << (8u + pin);
    ADC_ENABLE = 1;
    ADC_EVENTS_END = 0;
    ADC_TASKS_START = 1;
    for (int polls = 0; polls < MOST_ADC_POLLS; polls++) {
        if (ADC_EVENTS_END) {
            return (int16_t)(ADC_RESULT * (EF_FULL_SCALE / 1024u));
        }
    }
    return -1;
}

bool ef_port_input(uint8_t pin)
{
    return GPIO_IN >> pin & 1u;
}

void ef_port_output(uint8_t pin, bool high)
{
    *(high ? &GPIO_OUTSET : &GPIO_OUTCLR) = 1u << pin;
}

void ef_port_pwm(uint8_t pin, uint16_t duty)
{
    set_width(PWM_TIMER, pin, (uint16_t)(duty / (EF_FULL_SCALE / PWM_PERIOD_US)));
}

void ef_port_servo(uint8_t pin, uint16_t microseconds)
{
    set_width(SERVO_TIMER, pin, microseconds);
}

/* The watchdog counts at 32,768 Hz, from an oscillator that it starts itself, and by default also during sleep. */
void ef_port_watchdog_start(uint16_t milliseconds)
{
    WDT_CRV = milliseconds * 33u;
    WDT_TASKS_START = 1;
}

void ef_port_watchdog_feed(void)
{
    WDT_RR0 = WDT_FOOD;
}

/* Neither power-on nor a brown-out leaves a flag, but RAM outlives a short dip. */
uint8_t ef_port_reset_cause(void)
{
    const uint32_t flags = POWER_RESETREAS;
    const bool ram_survived = ef_cortex_ram_survived();
    POWER_RESETREAS = flags;
    return flags & RESET_BY_WATCHDOG ? EF_RESET_WATCHDOG
           : flags == RESET_BY_PIN   ? EF_RESET_PIN
           : flags != 0              ? EF_RESET_OTHER
           : ram_survived            ? EF_RESET_BROWN_OUT
                                     : EF_RESET_POWER;
}

static void sleep_for(uint32_t microseconds)
{
    const uint32_t alarm = ef_port_microseconds() + microseconds;
    ef_cortex_mask_interrupts();
    TIMER_CC(CLOCK_TIMER, ALARM) = alarm;
    if (ef_ring_is_empty(&received) && (int32_t)(alarm - ef_port_microseconds()) > 0) {
        ef_cortex_sleep();
    }
    ef_cortex_unmask_interrupts();
}

int main(void)
{
    static ef_module_t module;
    /* Starts the crystal: the RC oscillator that runs after a reset is too inexact for a UART. */
    CLOCK_EVENTS_HFCLKSTARTED = 0;
    CLOCK_TASKS_HFCLKSTART = 1;
    while (!CLOCK_EVENTS_HFCLKSTARTED) {
    }
    TIMER_BITMODE(CLOCK_TIMER) = TIMER_32_BITS;
    start_timer(CLOCK_TIMER, INTERRUPT_ON_COMPARE(ALARM));
    ef_module_start(&module);
    for (;;) {
        const uint32_t idle = ef_module_poll(&module);
        if (idle > 0) {
            sleep_for(idle);
        }
    }
}
