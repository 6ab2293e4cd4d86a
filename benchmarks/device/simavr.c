/* Runs an AVR image in simavr: simavr MCU IMAGE.bin < requests > replies
 *
 * The image reads and writes the two streams through GPIOR0, and the run ends with its input.
 * A write of 0 to GPIOR1 starts a stopwatch; a write of 1 puts its cycles out as four bytes.
 */
#include <simavr/sim_avr.h>
#include <simavr/sim_io.h>
#include <stdio.h>
#include <stdlib.h>

enum { STREAM = 0x3E, STOPWATCH = 0x4A, CYCLE_LIMIT = 100000000 };
static avr_cycle_count_t started;

static uint8_t get(avr_t *avr, avr_io_addr_t address, void *unused)
{
    const int byte = getchar();
    if (byte == EOF) exit(0);
    return (uint8_t)byte;
}

static void put(avr_t *avr, avr_io_addr_t address, uint8_t byte, void *unused) { putchar(byte); }

static void stopwatch(avr_t *avr, avr_io_addr_t address, uint8_t stop, void *unused)
{
    for (int shift = 0; stop && shift < 32; shift += 8) putchar((uint8_t)((avr->cycle - started) >> shift));
    started = avr->cycle;
}

int main(int count, char **arguments)
{
    avr_t *avr = count == 3 ? avr_make_mcu_by_name(arguments[1]) : NULL;
    FILE *image = avr ? fopen(arguments[2], "rb") : NULL;
    if (!image || avr_init(avr) != 0) return 2;
    avr->codeend = (uint32_t)fread(avr->flash, 1, avr->flashend + 1, image);
    avr_register_io_read(avr, STREAM, get, NULL);
    avr_register_io_write(avr, STREAM, put, NULL);
    avr_register_io_write(avr, STOPWATCH, stopwatch, NULL);
    while (avr_run(avr) == cpu_Running && avr->cycle - started < CYCLE_LIMIT) {}
    return 1;
}
