/* Vector table and start-up for any Cortex-M. The board's port supplies main. */
#include "cortex_m.h"

#define AIRCR REGISTER(0xE000ED0Cu)
#define AIRCR_RESET_THE_SYSTEM 0x05FA0004u
#define SURVIVOR 0x65766F66u

#ifdef __ARM_ARCH_6M__
#define INTERRUPTS 32
#else
#define INTERRUPTS 128
#endif

extern const uint8_t ef_image_start[], ef_image_end[], ef_data_in_flash[];
extern uint8_t ef_data_start[], ef_data_end[], ef_bss_end[], ef_stack_top[];

int main(void);

/* A fault resets the chip, since a timer would go on driving its motor under a halted core. */
static void fault(void)
{
    AIRCR = AIRCR_RESET_THE_SYSTEM;
    for (;;) {
    }
}

__attribute__((weak)) void ef_cortex_systick(void)
{
    fault();
}

void ef_reset(void)
{
    const uintptr_t data_size = (uintptr_t)ef_data_end - (uintptr_t)ef_data_start;
    const uintptr_t total_size = (uintptr_t)ef_bss_end - (uintptr_t)ef_data_start;
    for (uintptr_t i = 0; i < total_size; i++) {
        ef_data_start[i] = i < data_size ? ef_data_in_flash[i] : 0;
    }
    main();
    fault();
}

__attribute__((section(".vectors"), used)) static const struct {
    void *stack_top;
    void (*exceptions[15])(void);
    void (*interrupts[INTERRUPTS])(void);
} vectors = {
    ef_stack_top,
    {ef_reset, fault, fault, fault, fault, fault, 0, 0, 0, 0, fault, fault, 0, fault, ef_cortex_systick},
    {[0 ... INTERRUPTS - 1] = ef_cortex_interrupt},
};

bool ef_cortex_ram_survived(void)
{
    extern volatile uint32_t ef_uncleared_word;
    const bool survived = ef_uncleared_word == SURVIVOR;
    ef_uncleared_word = SURVIVOR;
    return survived;
}

uint32_t ef_port_image_size(void)
{
    return (uintptr_t)ef_image_end - (uintptr_t)ef_image_start;
}

uint8_t ef_port_image_byte(uint32_t offset)
{
    return ef_image_start[offset];
}
