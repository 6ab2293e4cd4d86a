/* The micro:bit v1: an nRF51822 whose UART reaches the USB interface chip on P0.24 and P0.25. */
#include "ef_old_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

#define CLOCK_TASKS_HFCLKSTART REGISTER(0x40000000u)
#define CLOCK_EVENTS_HFCLKSTARTED REGISTER(0x40000100u)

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

#define TIMER_TASKS_START REGISTER(0x40008000u)
#define TIMER_TASKS_CAPTURE0 REGISTER(0x40008040u)
#define TIMER_BITMODE REGISTER(0x40008508u)
#define TIMER_PRESCALER REGISTER(0x40008510u)
#define TIMER_CC0 REGISTER(0x40008540u)

#define GPIO_OUTSET REGISTER(0x50000508u)
#define GPIO_PIN_CNF(pin) REGISTER(0x50000700u + 4u * (pin))

#define NVIC_ISER REGISTER(0xE000E100u)
#define NVIC_ICPR REGISTER(0xE000E280u)

enum {
    TX_PIN = 24,
    RX_PIN = 25,
    PIN_OUTPUT = 0x3,
    PIN_INPUT_PULLED_UP = 0xC,
    UART_ENABLED = 4,
    UART_115200_BAUD = 0x01D7E000,
    UART_INTERRUPT_ON_RXDRDY = 1 << 2,
    UART_IRQ_MASK = 1 << 2,
    TIMER_32_BITS = 3,
    TIMER_1_MHZ = 4,
};

/* The RC oscillator that runs after a reset is too loose for a UART. */
static void start_crystal(void)
{
    CLOCK_EVENTS_HFCLKSTARTED = 0;
    CLOCK_TASKS_HFCLKSTART = 1;
    while (!CLOCK_EVENTS_HFCLKSTARTED) {
    }
}

static void start_timer(void)
{
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = TIMER_1_MHZ;
    TIMER_TASKS_START = 1;
}

static void start_uart(void)
{
    GPIO_OUTSET = 1u << TX_PIN; /* the line idles high */
    GPIO_PIN_CNF(TX_PIN) = PIN_OUTPUT;
    GPIO_PIN_CNF(RX_PIN) = PIN_INPUT_PULLED_UP;
    UART_PSELTXD = TX_PIN;
    UART_PSELRXD = RX_PIN;
    UART_BAUDRATE = UART_115200_BAUD;
    UART_ENABLE = UART_ENABLED;
    UART_INTENSET = UART_INTERRUPT_ON_RXDRDY;
    NVIC_ISER = UART_IRQ_MASK;
    UART_TASKS_STARTTX = 1;
    UART_TASKS_STARTRX = 1;
}

/* A byte that arrives after the check leaves the interrupt pending, and WFI then returns at once. */
static void sleep_until_a_byte_arrives(void)
{
    NVIC_ICPR = UART_IRQ_MASK;
    if (!UART_EVENTS_RXDRDY) {
        __asm__ volatile("dsb\n\twfi" ::: "memory");
    }
}

int ef_port_read(void)
{
    if (!UART_EVENTS_RXDRDY) {
        return -1;
    }
    UART_EVENTS_RXDRDY = 0; /* first, since reading RXD raises the event for the next byte */
    return (uint8_t)UART_RXD;
}

void ef_port_write(uint8_t byte)
{
    UART_EVENTS_TXDRDY = 0;
    UART_TXD = byte;
    while (!UART_EVENTS_TXDRDY) {
    }
}

uint32_t ef_port_microseconds(void)
{
    TIMER_TASKS_CAPTURE0 = 1;
    return TIMER_CC0;
}

int main(void)
{
    start_crystal();
    start_timer();
    ef_start();
    start_uart();
    for (;;) {
        ef_poll();
        sleep_until_a_byte_arrives();
    }
}
