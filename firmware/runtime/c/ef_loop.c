/* The loop that serves the links, and senses, steps and drives once a period. */
#include "ef_runtime.h"

/* Without wiring, a tick has nothing to do. */
#define TICK_US (EF_WIRED ? EF_PERIOD_US : 1000000ul)

static int32_t time_until(uint32_t moment)
{
    return (int32_t)(moment - ef_port_microseconds());
}

#ifdef EF_ARM_PIN
#define LONGEST_SLEEP_US EF_SWITCH_READ_EVERY_US

static void watch_arm_switch(ef_module_t *module)
{
    const bool open = ef_port_input(EF_ARM_PIN);
    const uint32_t now = ef_port_microseconds(), gap = now - module->switch_read_at;
    module->switch_read_at = now;
    if (open != module->switch_was_open) {
        module->switch_was_open = open;
        module->switch_steady_us = 0;
        if (open) {
            module->switch_is_off = true;
            ef_halt(module, EF_STATE_DISARMED);
        }
    } else if (module->switch_steady_us < (open ? EF_SWITCH_OPEN_US : EF_SWITCH_CLOSED_US)) {
        module->switch_steady_us += EF_SMALLER(gap, EF_SWITCH_LONGEST_GAP_US);
    } else if (open) {
        module->arms_on_closing = true;
    } else {
        module->switch_is_off = false;
        if (module->arms_on_closing) {
            module->arms_on_closing = false;
            ef_arm(module, 0);
        }
    }
}
#else
#define LONGEST_SLEEP_US TICK_US
#endif

/* Gives a reason to stop, or EF_STOP_NONE. */
static uint8_t control_step(ef_module_t *module)
{
    const uint32_t start = ef_port_microseconds();
    const uint8_t reason = EF_LINKED ? ef_neighbours_deliver(module) : EF_STOP_NONE;
    if (reason != EF_STOP_NONE) {
        return reason;
    }
    if (!ef_wires_sense(module)) {
        return EF_STOP_SENSOR;
    }
    controller_step(&module->controller, module->inputs, module->outputs);
    ef_wires_drive(module);
    const uint32_t elapsed = ef_port_microseconds() - start;
    module->worst_us = EF_LARGER(module->worst_us, elapsed);
    if (EF_LINKED) {
        ef_neighbours_send(module, EF_LINK_MESSAGE);
    }
    module->steps++;
    return EF_STOP_NONE;
}

static void idle_step(ef_module_t *module)
{
    ef_wires_make_safe(module);
    if (module->state != EF_STATE_TEST && !ef_wires_sense(module)) {
        ef_stop(module, EF_STOP_SENSOR);
    }
    if (EF_LINKED && module->state == EF_STATE_WAITING) {
        ef_neighbours_announce(module, true);
    } else if (EF_LINKED && module->state == EF_STATE_STOPPED) {
        ef_neighbours_send(module, EF_LINK_STOP);
    }
}

static void tick(ef_module_t *module)
{
    module->due = (EF_LINKED && module->step_had_to_wait ? ef_port_microseconds() : module->due) + TICK_US;
    module->step_had_to_wait = false;
    if (module->state == EF_STATE_RUNNING) {
        ef_stop(module, control_step(module));
    } else {
        idle_step(module);
    }
    if (time_until(module->due) < 0) {
        module->due = ef_port_microseconds();
        module->overruns += module->state == EF_STATE_RUNNING && module->overruns < UINT16_MAX;
    }
    if (EF_WIRED) {
        ef_host_sample(module);
        ef_port_watchdog_feed();
    }
}

static int32_t time_until_tick(ef_module_t *module)
{
    const int32_t left = time_until(module->due);
    if (!EF_LINKED || left > 0 || module->state != EF_STATE_RUNNING || ef_neighbours_have_sent(module)) {
        return left;
    }
    module->step_had_to_wait = true;
    return left + (int32_t)EF_MESSAGE_TIMEOUT_US;
}

void ef_module_start(ef_module_t *module)
{
    for (size_t i = 0; i < sizeof *module; i++) {
        ((uint8_t *)module)[i] = 0;
    }
    module->reset_cause = ef_port_reset_cause();
    if (EF_WIRED) {
        ef_port_watchdog_start(EF_WATCHDOG_MS);
    }
    ef_wires_start(module);
    ef_host_start(module);
    if (EF_LINKED) {
        ef_neighbours_start(module);
    }
    module->due = ef_port_microseconds();
    /* A flasher's reset looks like any other, so the delay leaves its handshake the time to cancel the start. */
    module->will_autostart = module->reset_cause == EF_RESET_POWER || module->reset_cause == EF_RESET_PIN;
    module->autostart_at = module->due + EF_AUTOSTART_US;
}

uint32_t ef_module_poll(ef_module_t *module)
{
#ifdef EF_ARM_PIN
    watch_arm_switch(module);
#endif
    bool busy = ef_host_poll(module);
    if (EF_LINKED) {
        ef_stop(module, ef_neighbours_receive(module, &busy));
    }
    if (EF_AUTOSTART_US != 0 && module->will_autostart && time_until(module->autostart_at) <= 0) {
        module->will_autostart = false;
        ef_arm(module, 0);
    }
    const bool needs_heartbeat = ef_is_armed(module) && module->heartbeat_ms != 0;
    const int32_t until_lost = needs_heartbeat ? time_until(module->heartbeat_ends) : INT32_MAX;
    if (until_lost <= 0) {
        ef_stop(module, EF_STOP_HEARTBEAT);
    }
    if (module->state == EF_STATE_WAITING && (!EF_LINKED || ef_neighbours_announce(module, false))) {
        module->state = EF_STATE_RUNNING;
        module->due = ef_port_microseconds();
    }
    const int32_t until_tick = time_until_tick(module), idle = EF_SMALLER(until_tick, until_lost);
    if (until_tick <= 0) {
        tick(module);
    }
    busy |= EF_LINKED && ef_neighbours_pump(module);
    busy |= ef_line_pump(&module->host);
    return busy || idle < 0 ? 0 : EF_SMALLER((uint32_t)idle, LONGEST_SLEEP_US);
}
