/* An STM32F405 with no parts of its board assumed: it runs at 168 MHz from its internal oscillator.
 * Host: USART1 on PA9 (TX) and PA10. Left: USART2 on PA2 (TX) and PA3. Right: USART3 on PB10 (TX) and PB11. */
#include "cortex_m.h"
#include "ef_module.h"
#include "ef_ring.h"

#define RCC_CR REGISTER(0x40023800u)
#define RCC_PLLCFGR REGISTER(0x40023804u)
#define RCC_CFGR REGISTER(0x40023808u)
#define RCC_AHB1ENR 0x40023830u
#define RCC_APB1ENR 0x40023840u
#define RCC_APB2ENR 0x40023844u
#define RCC_CSR REGISTER(0x40023874u)
#define FLASH_ACR REGISTER(0x40023C00u)

#define GPIO(pin, offset) REGISTER(0x40020000u + 0x400u * ((pin) / 16u) + (offset))
#define GPIO_MODER(pin) GPIO(pin, 0x00u)
#define GPIO_PUPDR(pin) GPIO(pin, 0x0Cu)
#define GPIO_IDR(pin) GPIO(pin, 0x10u)
#define GPIO_BSRR(pin) GPIO(pin, 0x18u)
#define GPIO_AFR(pin) GPIO(pin, 0x20u + 4u * ((pin) % 16u / 8u))

#define USART_SR(link) REGISTER(usarts[link].base + 0x00u)
#define USART_DR(link) REGISTER(usarts[link].base + 0x04u)
#define USART_BRR(link) REGISTER(usarts[link].base + 0x08u)
#define USART_CR1(link) REGISTER(usarts[link].base + 0x0Cu)

#define TIM3 0x40000400u
#define TIM4 0x40000800u
#define TIM_CR1(timer) REGISTER((timer) + 0x00u)
#define TIM_EGR(timer) REGISTER((timer) + 0x14u)
#define TIM_CCMR(timer, channel) REGISTER((timer) + 0x18u + 4u * ((channel) / 2u))
#define TIM_CCER(timer) REGISTER((timer) + 0x20u)
#define TIM_PSC(timer) REGISTER((timer) + 0x28u)
#define TIM_ARR(timer) REGISTER((timer) + 0x2Cu)
#define TIM_CCR(timer, channel) REGISTER((timer) + 0x34u + 4u * (channel))
/* Pins 6 to 9 are channels 1 to 4: of TIM3 on port C, and of TIM4 on port B. */
#define CHANNEL_OF(pin) ((pin) % 16u - 6u)

#define ADC_SR REGISTER(0x40012000u)
#define ADC_CR2 REGISTER(0x40012008u)
#define ADC_SMPR1 REGISTER(0x4001200Cu)
#define ADC_SMPR2 REGISTER(0x40012010u)
#define ADC_SQR3 REGISTER(0x40012034u)
#define ADC_DR REGISTER(0x4001204Cu)
#define ADC_CCR REGISTER(0x40012304u)

#define IWDG_KR REGISTER(0x40003000u)
#define IWDG_PR REGISTER(0x40003004u)
#define IWDG_RLR REGISTER(0x40003008u)
#define IWDG_SR REGISTER(0x4000300Cu)

#define SYSTICK_CTRL REGISTER(0xE000E010u)
#define SYSTICK_LOAD REGISTER(0xE000E014u)
#define SYSTICK_VALUE REGISTER(0xE000E018u)
#define ICSR REGISTER(0xE000ED04u)

enum {
    CORE_MHZ = 168,
    TIMER_MHZ = 84,
    TICK_US = 1000,
    MOST_POLLS = 100000, /* for a hardware flag, which takes well under a millisecond */

    FLASH_5_WAITS_AND_CACHES = 5 | 7 << 8,
    PLL_FIELDS = 0x0F437FFF,
    PLL_HSI_TO_168_MHZ = 8 | 168 << 6 | 7 << 24, /* 16 MHz / 8 * 168 / 2 */
    PLL_ON = 1 << 24,
    PLL_READY = 1 << 25,
    BUSES_AT_42_AND_84_MHZ = 5 << 10 | 4 << 13,
    RUN_FROM_PLL = 2,
    RUNS_FROM_PLL = 2 << 2,

    MODE_INPUT = 0,
    MODE_OUTPUT = 1,
    MODE_ALTERNATE = 2,
    MODE_ANALOGUE = 3,
    PULL_UP = 1,
    FUNCTION_TIM3_TO_5 = 2,
    FUNCTION_USART1_TO_3 = 7,

    USART_OVERRUN = 1 << 3,
    USART_RECEIVED = 1 << 5,
    USART_CAN_SEND = 1 << 7,
    USART_ON_WITH_RECEIVE_INTERRUPT = 1 << 13 | 1 << 5 | 1 << 3 | 1 << 2,

    TIM_PWM_MODE_1_PRELOADED = 0x68,
    TIM_RUN_PRELOADED = 0x81,

    ADC_ON = 1,
    ADC_START = 1 << 30,
    ADC_DONE = 1 << 1,
    ADC_CLOCK_AT_21_MHZ = 1 << 16,
    ADC_SAMPLE_FOR_84_CYCLES = 04444444444, /* octal: three bits a channel */

    IWDG_START = 0xCCCC,
    IWDG_UNLOCK = 0x5555,
    IWDG_FOOD = 0xAAAA,
    IWDG_DIVIDE_BY_128 = 5,

    SYSTICK_RUN_FROM_CORE_WITH_INTERRUPT = 7,
    SYSTICK_PENDING = 1 << 26,

    CLEAR_RESET_FLAGS = 1 << 24,
    RESET_BY_LOW_SUPPLY = 1 << 25,
    RESET_BY_PIN = 1 << 26,
    RESET_BY_POWER_ON = 1 << 27,
    RESET_BY_WATCHDOGS = 3 << 29,
};

static const struct {
    uint32_t base, clock_register;
    uint8_t clock_bit, bus_mhz, interrupt, tx_pin; /* RX is the next pin */
} usarts[] = {
    [EF_HOST] = {0x40011000u, RCC_APB2ENR, 4, 84, 37, 9},
    [EF_LEFT] = {0x40004400u, RCC_APB1ENR, 17, 42, 38, 2},
    [EF_RIGHT] = {0x40004800u, RCC_APB1ENR, 18, 42, 39, 26},
};

static ef_ring_t received[EF_RIGHT + 1];
static volatile bool is_open[EF_RIGHT + 1];
static volatile uint32_t last_tick_us;

static bool wait_for(const volatile uint32_t *flags, uint32_t mask, uint32_t wanted)
{
    for (int polls = 0; polls < MOST_POLLS; polls++) {
        if ((*flags & mask) == wanted) {
            return true;
        }
    }
    return false;
}

static void set_field(volatile uint32_t *word, uint32_t bits, uint32_t index, uint32_t value)
{
    *word = (*word & ~(((1u << bits) - 1u) << bits * index)) | value << bits * index;
}

static void enable_clock(uint32_t enable_register, uint32_t bit)
{
    REGISTER(enable_register) |= 1u << bit;
    (void)REGISTER(enable_register); /* the peripheral needs two bus cycles before its first access */
}

static void set_pin(uint8_t pin, uint32_t mode, uint32_t function, uint32_t pull)
{
    enable_clock(RCC_AHB1ENR, pin / 16u);
    set_field(&GPIO_AFR(pin), 4, pin % 8u, function);
    set_field(&GPIO_PUPDR(pin), 2, pin % 16u, pull);
    set_field(&GPIO_MODER(pin), 2, pin % 16u, mode);
}

/* Switches to the PLL. The chip itself delays that until the PLL has locked, so either wait may time out. */
static void start_clocks(void)
{
    FLASH_ACR = FLASH_5_WAITS_AND_CACHES;
    (void)FLASH_ACR;
    RCC_CFGR = BUSES_AT_42_AND_84_MHZ;
    RCC_PLLCFGR = (RCC_PLLCFGR & ~(uint32_t)PLL_FIELDS) | PLL_HSI_TO_168_MHZ;
    RCC_CR |= PLL_ON;
    wait_for(&RCC_CR, PLL_READY, PLL_READY);
    RCC_CFGR = BUSES_AT_42_AND_84_MHZ | RUN_FROM_PLL;
    wait_for(&RCC_CFGR, 3u << 2, RUNS_FROM_PLL);

    SYSTICK_LOAD = CORE_MHZ * TICK_US - 1;
    SYSTICK_VALUE = 0;
    SYSTICK_CTRL = SYSTICK_RUN_FROM_CORE_WITH_INTERRUPT;
}

void ef_cortex_systick(void)
{
    last_tick_us += TICK_US;
}

uint32_t ef_port_microseconds(void)
{
    static uint32_t latest;
    uint32_t tick, count;
    do {
        tick = last_tick_us;
        count = SYSTICK_VALUE;
    } while (ICSR & SYSTICK_PENDING || tick != last_tick_us);
    /* A count of 0 is both the end of one tick and the start of the next. */
    const uint32_t now = tick + (count == 0 ? 0 : (CORE_MHZ * TICK_US - count) / CORE_MHZ);
    if ((int32_t)(now - latest) > 0) {
        latest = now;
    }
    return latest;
}

void ef_cortex_interrupt(void)
{
    for (uint8_t link = EF_HOST; link <= EF_RIGHT; link++) {
        if (is_open[link] && USART_SR(link) & (USART_RECEIVED | USART_OVERRUN)) {
            ef_ring_put(&received[link], (uint8_t)USART_DR(link));
        }
    }
}

void ef_port_open(uint8_t link)
{
    enable_clock(usarts[link].clock_register, usarts[link].clock_bit);
    USART_BRR(link) = (usarts[link].bus_mhz * 1000000u + 115200u / 2u) / 115200u;
    is_open[link] = true;
    USART_CR1(link) = USART_ON_WITH_RECEIVE_INTERRUPT;
    set_pin(usarts[link].tx_pin, MODE_ALTERNATE, FUNCTION_USART1_TO_3, PULL_UP);
    set_pin((uint8_t)(usarts[link].tx_pin + 1u), MODE_ALTERNATE, FUNCTION_USART1_TO_3, PULL_UP);
    ef_cortex_enable_interrupt(usarts[link].interrupt);
}

int ef_port_read(uint8_t link)
{
    return ef_ring_take(&received[link]);
}

bool ef_port_write(uint8_t link, uint8_t byte)
{
    const bool can_send = USART_SR(link) & USART_CAN_SEND;
    if (can_send) {
        USART_DR(link) = byte;
    }
    return can_send;
}

static void start_pulses(uint32_t timer, uint8_t pin, uint32_t divider, uint32_t period)
{
    enable_clock(RCC_APB1ENR, timer == TIM3 ? 1 : 2);
    TIM_PSC(timer) = divider - 1u;
    TIM_ARR(timer) = period - 1u;
    set_field(&TIM_CCMR(timer, CHANNEL_OF(pin)), 8, CHANNEL_OF(pin) % 2u, TIM_PWM_MODE_1_PRELOADED);
    set_field(&TIM_CCER(timer), 4, CHANNEL_OF(pin), 1);
    TIM_EGR(timer) = 1; /* loads the prescaler */
    TIM_CR1(timer) = TIM_RUN_PRELOADED;
    set_pin(pin, MODE_ALTERNATE, FUNCTION_TIM3_TO_5, 0);
}

static void start_adc(uint8_t pin)
{
    enable_clock(RCC_APB2ENR, 8);
    ADC_CCR = ADC_CLOCK_AT_21_MHZ;
    ADC_SMPR1 = ADC_SAMPLE_FOR_84_CYCLES >> 3;
    ADC_SMPR2 = ADC_SAMPLE_FOR_84_CYCLES;
    ADC_CR2 = ADC_ON;
    set_pin(pin, MODE_ANALOGUE, 0, 0);
}

void ef_port_pin_start(uint8_t use, uint8_t pin)
{
    if (use == EF_PIN_ADC) {
        start_adc(pin);
    } else if (use == EF_PIN_PWM) {
        start_pulses(TIM3, pin, 1, EF_FULL_SCALE);
    } else if (use == EF_PIN_SERVO) {
        start_pulses(TIM4, pin, TIMER_MHZ, 20000);
    } else if (use == EF_PIN_INPUT) {
        set_pin(pin, MODE_INPUT, 0, PULL_UP);
    } else {
        set_pin(pin, MODE_OUTPUT, 0, 0);
    }
}

int16_t ef_port_adc(uint8_t pin)
{
    static const uint8_t first_channel_of_port[] = {0, 8, 10};
    ADC_SQR3 = first_channel_of_port[pin / 16u] + pin % 16u;
    ADC_SR = 0;
    ADC_CR2 = ADC_ON | ADC_START;
    return wait_for(&ADC_SR, ADC_DONE, ADC_DONE) ? (int16_t)ADC_DR : -1;
}

bool ef_port_input(uint8_t pin)
{
    return GPIO_IDR(pin) >> pin % 16u & 1u;
}

void ef_port_output(uint8_t pin, bool high)
{
    GPIO_BSRR(pin) = 1u << (pin % 16u + (high ? 0u : 16u));
}

void ef_port_pwm(uint8_t pin, uint16_t duty)
{
    TIM_CCR(TIM3, CHANNEL_OF(pin)) = duty;
}

void ef_port_servo(uint8_t pin, uint16_t microseconds)
{
    TIM_CCR(TIM4, CHANNEL_OF(pin)) = microseconds;
}

/* The watchdog's oscillator runs at anything from 17 to 47 kHz. The count is for the fastest. */
void ef_port_watchdog_start(uint16_t milliseconds)
{
    IWDG_KR = IWDG_START;
    IWDG_KR = IWDG_UNLOCK;
    IWDG_PR = IWDG_DIVIDE_BY_128;
    IWDG_RLR = milliseconds * 47u / 128u + 1u;
    wait_for(&IWDG_SR, 3, 0);
    IWDG_KR = IWDG_FOOD;
}

void ef_port_watchdog_feed(void)
{
    IWDG_KR = IWDG_FOOD;
}

/* Every reset also sets the pin's flag. A dip below 1.7 V looks like power-on, but RAM outlives a short one. */
uint8_t ef_port_reset_cause(void)
{
    const uint32_t flags = RCC_CSR & 0xFE000000u;
    const bool ram_survived = ef_cortex_ram_survived();
    RCC_CSR |= CLEAR_RESET_FLAGS;
    return flags & RESET_BY_WATCHDOGS                    ? EF_RESET_WATCHDOG
           : flags & RESET_BY_POWER_ON && !ram_survived  ? EF_RESET_POWER
           : flags & RESET_BY_LOW_SUPPLY                 ? EF_RESET_BROWN_OUT
           : flags == RESET_BY_PIN                       ? EF_RESET_PIN
                                                         : EF_RESET_OTHER;
}

int main(void)
{
    static ef_module_t module;
    start_clocks();
    ef_module_start(&module);
    for (;;) {
        /* SysTick ends a sleep, so the last stretch before a step is spent awake. */
        if (ef_module_poll(&module) > TICK_US) {
            ef_cortex_mask_interrupts();
            if (ef_ring_is_empty(&received[EF_HOST]) && ef_ring_is_empty(&received[EF_LEFT]) &&
                ef_ring_is_empty(&received[EF_RIGHT])) {
                ef_cortex_sleep();
            }
            ef_cortex_unmask_interrupts();
        }
    }
}
