/* What start.c and a Cortex-M port give each other. */
#ifndef EF_CORTEX_M_H
#define EF_CORTEX_M_H

#include "ef_port.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))

/* The port's: one handler for every peripheral's interrupt, and one for SysTick if it uses that. */
void ef_cortex_interrupt(void);
void ef_cortex_systick(void);

/* Whether RAM kept its contents through the last reset. True from the second call on. */
bool ef_cortex_ram_survived(void);

static inline void ef_cortex_enable_interrupt(uint32_t number)
{
    REGISTER(0xE000E100u + 4u * (number / 32u)) = 1u << number % 32u;
}

static inline void ef_cortex_mask_interrupts(void)
{
    __asm__ volatile("cpsid i" ::: "memory");
}

static inline void ef_cortex_unmask_interrupts(void)
{
    __asm__ volatile("cpsie i" ::: "memory");
}

/* An interrupt ends the sleep even while interrupts are masked, so check and sleep with them masked. */
static inline void ef_cortex_sleep(void)
{
    __asm__ volatile("dsb\n\twfi" ::: "memory");
}

#endif
