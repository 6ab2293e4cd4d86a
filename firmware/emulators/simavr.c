/* The part of the emulated AVR that runs between instructions. avr.py loads it, and drives it. */
#include <simavr/avr_adc.h>
#include <simavr/avr_ioport.h>
#include <simavr/avr_timer.h>
#include <simavr/avr_uart.h>
#include <simavr/sim_avr.h>
#include <simavr/sim_hex.h>
#include <stdlib.h>
#include <string.h>

enum { HERTZ = 16000000, MILLIVOLTS = 5000, QUIET_CYCLES = 8000, MCUSR = 0x54 };

typedef struct {
    avr_t *avr;
    avr_uart_t *uart;
    uint8_t *sent;
    int sent_count, sent_capacity;
    avr_cycle_count_t last_traffic;
    uint64_t cycles; /* the core's own count may start again at a reset */
} chip_t;

static void do_not_sleep(avr_t *avr, avr_cycle_count_t cycles)
{
    (void)avr, (void)cycles;
}

static void be_quiet(avr_t *avr, int level, const char *format, va_list arguments)
{
    (void)avr, (void)level, (void)format, (void)arguments;
}

static void note_sent_byte(avr_irq_t *irq, uint32_t byte, void *context)
{
    chip_t *chip = context;
    (void)irq;
    if (chip->sent_count < chip->sent_capacity) {
        chip->sent[chip->sent_count++] = (uint8_t)byte;
    }
    chip->last_traffic = chip->cycles;
}

/* In a PWM mode that counts up to ICR, simavr 1.6 announces a new compare value but goes on with the old. */
static void adopt_compare_value(avr_irq_t *irq, uint32_t value, void *context)
{
    avr_timer_t *timer = context;
    if (timer->mode.top == avr_timer_wgm_reg_icr) {
        timer->comp[irq->irq - TIMER_IRQ_OUT_PWM0].comp_cycles = timer->cs_div_value * (value + 1ull);
    }
}

static avr_irq_t *pin_irq(chip_t *chip, int pin)
{
    return avr_io_getirq(chip->avr, AVR_IOCTL_IOPORT_GETIRQ(pin < 8 ? 'D' : 'B'), pin % 8);
}

chip_t *chip_open(const char *model, const uint8_t *flash, uint32_t size)
{
    avr_global_logger_set(be_quiet);
    avr_t *avr = avr_make_mcu_by_name(model);
    if (avr == NULL || avr_init(avr) != 0 || size > avr->flashend + 1) {
        return NULL;
    }
    chip_t *chip = calloc(1, sizeof *chip);
    chip->avr = avr;
    avr->frequency = HERTZ;
    avr->vcc = avr->avcc = avr->aref = MILLIVOLTS;
    avr->sleep = do_not_sleep;
    memcpy(avr->flash, flash, size);
    avr->codeend = avr->flashend;
    memset(avr->data + avr->ioend + 1, 0xA5, avr->ramend - avr->ioend); /* RAM starts as junk */
    for (avr_io_t *io = avr->io_port; io != NULL; io = io->next) {
        if (strcmp(io->kind, "uart") == 0) {
            chip->uart = (avr_uart_t *)io;
        } else if (strcmp(io->kind, "timer") == 0) {
            avr_irq_register_notify(io->irq + TIMER_IRQ_OUT_PWM0, adopt_compare_value, io);
            avr_irq_register_notify(io->irq + TIMER_IRQ_OUT_PWM1, adopt_compare_value, io);
        }
    }
    chip->uart->flags = 0; /* neither print its lines nor sleep when it is polled */
    avr_irq_register_notify(chip->uart->io.irq + UART_IRQ_OUTPUT, note_sent_byte, chip);
    return chip;
}

int chip_load_bootloader(chip_t *chip, const char *hex_file)
{
    uint32_t size, start;
    uint8_t *code = read_ihex_file(hex_file, &size, &start);
    const int fits = code != NULL && start + size <= chip->avr->flashend + 1;
    if (fits) {
        memcpy(chip->avr->flash + start, code, size);
        chip->avr->reset_pc = start;
    }
    free(code);
    return fits;
}

void chip_reset(chip_t *chip, int flags)
{
    avr_reset(chip->avr);
    chip->avr->data[MCUSR] = (uint8_t)flags;
}

void chip_set_analogue(chip_t *chip, int channel, int millivolts)
{
    avr_raise_irq(avr_io_getirq(chip->avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_ADC0 + channel), millivolts);
}

void chip_set_digital(chip_t *chip, int pin, int high)
{
    avr_ioport_external_t outside = {.name = pin < 8 ? 'D' : 'B', .mask = 1 << pin % 8, .value = high << pin % 8};
    avr_ioctl(chip->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(outside.name), &outside);
    avr_raise_irq(pin_irq(chip, pin), high);
}

static int step(chip_t *chip)
{
    const avr_cycle_count_t before = chip->avr->cycle;
    const int state = avr_run(chip->avr);
    chip->cycles += chip->avr->cycle > before ? chip->avr->cycle - before : 1;
    return state != cpu_Crashed && state != cpu_Done;
}

/* Runs for `cycles`, and gives those for which the pin was driven high. Bytes sent meanwhile are lost. */
uint64_t chip_measure(chip_t *chip, int pin, uint64_t cycles)
{
    const avr_irq_t *irq = pin_irq(chip, pin);
    const uint8_t *directions = &chip->avr->data[pin < 8 ? 0x2A : 0x24];
    uint64_t high = 0;
    chip->sent_capacity = 0;
    for (const uint64_t end = chip->cycles + cycles; chip->cycles < end;) {
        const uint64_t before = chip->cycles;
        step(chip); /* a sleep comes last in a step, after the timers have moved their pins */
        const int level = irq->value & 1 && *directions >> pin % 8 & 1;
        high += level * ((chip->cycles < end ? chip->cycles : end) - before);
    }
    return high;
}

/* Feeds it `received`, and runs for `cycles` more or, with `until_quiet`, until it has answered or sleeps.
 * Returns the number of bytes that it sent, or -1 if it crashed. */
int chip_run(chip_t *chip, const uint8_t *received, int count, uint64_t cycles, int until_quiet, uint8_t *sent,
             int capacity)
{
    chip->sent = sent, chip->sent_count = 0, chip->sent_capacity = capacity;
    for (uint64_t start = chip->cycles; chip->cycles - start < cycles;) {
        const int is_receiving = chip->uart->input.read != chip->uart->input.write;
        if (count > 0 && !is_receiving) {
            avr_raise_irq(chip->uart->io.irq + UART_IRQ_INPUT, *received++);
            count--;
            start = chip->last_traffic = chip->cycles;
        } else if (is_receiving) {
            chip->last_traffic = chip->cycles;
        } else if (until_quiet && chip->cycles - chip->last_traffic > QUIET_CYCLES &&
                   (chip->sent_count > 0 || chip->avr->state == cpu_Sleeping)) {
            break;
        }
        if (!step(chip)) {
            return -1;
        }
    }
    return chip->sent_count;
}
