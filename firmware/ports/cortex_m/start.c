/* Vector table and start-up for any Cortex-M. The board's port supplies main. */
#include "ef_old_port.h"

extern const uint8_t ef_image_start[], ef_image_end[], ef_data_in_flash[];
extern uint8_t ef_data_start[], ef_data_end[], ef_bss_end[], ef_stack_top[];

int main(void);

static void halt(void)
{
    for (;;) {
    }
}

void ef_reset(void)
{
    /* Interrupts stay masked. A pending one still ends a WFI, which is all that ports use them for. */
    __asm__ volatile("cpsid i" ::: "memory");

    const uintptr_t data_size = (uintptr_t)ef_data_end - (uintptr_t)ef_data_start;
    const uintptr_t total_size = (uintptr_t)ef_bss_end - (uintptr_t)ef_data_start;
    for (uintptr_t i = 0; i < total_size; i++) {
        ef_data_start[i] = i < data_size ? ef_data_in_flash[i] : 0;
    }
    main();
    halt();
}

/* The core's own 16 entries; with interrupts masked, no later one is ever fetched. */
__attribute__((section(".vectors"), used)) static const struct {
    void *stack_top;
    void (*handlers[15])(void);
} vectors = {
    ef_stack_top,
    {ef_reset, halt, halt, halt, halt, halt, 0, 0, 0, 0, halt, halt, 0, halt, halt},
};

uint32_t ef_port_image_size(void)
{
    return (uintptr_t)ef_image_end - (uintptr_t)ef_image_start;
}

uint8_t ef_port_image_byte(uint32_t offset)
{
    return ef_image_start[offset];
}
