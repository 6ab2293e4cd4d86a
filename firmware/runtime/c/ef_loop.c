/* The states, and the loop that senses, steps and drives once a period. */
#include "ef_runtime.h"

/* Without wiring, a tick has nothing to do. */
#define TICK_US (EF_WIRED ? EF_PERIOD_US : 1000000ul)

ef_status_t ef_status;
controller_state_t ef_controller;
int16_t ef_inputs[CONTROLLER_INPUTS], ef_outputs[CONTROLLER_OUTPUTS];

static uint32_t due;
static bool step_had_to_wait;
static uint32_t heartbeat_us, last_heartbeat;
static bool will_autostart;
static uint32_t autostart_at;

static int32_t time_until(uint32_t moment)
{
    return (int32_t)(moment - ef_port_microseconds());
}

static void forget_inputs(void)
{
    for (size_t i = 0; i < CONTROLLER_INPUTS; i++) {
        ef_inputs[i] = 0;
    }
}

static void enter_safe_state(uint8_t state, uint8_t reason)
{
    const bool was_armed = ef_is_armed();
    ef_status.state = state;
    ef_status.stop_reason = reason;
    ef_wires_make_safe();
    if (was_armed) {
        ef_neighbours_stop();
    }
}

void ef_arm(uint16_t heartbeat_ms)
{
    if (!EF_WIRED || ef_status.state != EF_STATE_DISARMED) {
        return;
    }
    const ef_status_t armed = {EF_STATE_WAITING, EF_STOP_NONE, ef_status.reset_cause, 0, 0, 0, 0};
    ef_status = armed;
    heartbeat_us = heartbeat_ms * 1000ul;
    ef_heartbeat();
    controller_reset(&ef_controller);
    forget_inputs();
    ef_neighbours_forget();
}

void ef_heartbeat(void)
{
    last_heartbeat = ef_port_microseconds();
}

void ef_cancel_autostart(void)
{
    will_autostart = false;
}

void ef_disarm(void)
{
    if (ef_status.state != EF_STATE_TEST) {
        enter_safe_state(EF_STATE_DISARMED, EF_STOP_NONE);
    }
}

void ef_stop(uint8_t reason)
{
    if (ef_is_armed()) {
        enter_safe_state(EF_STATE_STOPPED, reason);
    }
}

void ef_begin_test(void)
{
    enter_safe_state(EF_STATE_TEST, EF_STOP_NONE);
    controller_reset(&ef_controller);
}

#ifdef EF_ARM_PIN
static bool switch_is_off;

bool ef_switch_forbids_arming(void)
{
    return switch_is_off;
}

/* The switch is off from the first open reading until it has stayed closed. */
static void watch_arm_switch(void)
{
    static bool was_open, arms_on_closing;
    static uint32_t last_read, steady_us;

    const bool open = ef_port_input(EF_ARM_PIN);
    const uint32_t now = ef_port_microseconds(), gap = now - last_read;
    last_read = now;
    if (open != was_open) {
        was_open = open;
        steady_us = 0;
        if (open) {
            switch_is_off = true;
            ef_disarm();
        }
    } else if (steady_us < (open ? EF_SWITCH_OPEN_US : EF_SWITCH_CLOSED_US)) {
        steady_us += gap < EF_SWITCH_LONGEST_GAP_US ? gap : EF_SWITCH_LONGEST_GAP_US;
    } else if (open) {
        arms_on_closing = true;
    } else {
        switch_is_off = false;
        if (arms_on_closing) {
            arms_on_closing = false;
            ef_arm(0);
        }
    }
}
#endif

/* A flasher's reset looks like any other, so the delay leaves its handshake the time to cancel the start. */
static void watch_autostart(void)
{
    if (EF_AUTOSTART_US != 0 && will_autostart && time_until(autostart_at) <= 0) {
        will_autostart = false;
        ef_arm(0);
    }
}

static void control_step(void)
{
    const uint32_t start = ef_port_microseconds();
    if (!ef_neighbours_deliver()) {
        ef_stop(EF_STOP_LINK_SILENT);
        return;
    }
    if (!ef_wires_sense()) {
        ef_stop(EF_STOP_SENSOR);
        return;
    }
    controller_step(&ef_controller, ef_inputs, ef_outputs);
    ef_wires_drive();
    ef_neighbours_send();
    ef_status.steps++;
    const uint32_t elapsed = ef_port_microseconds() - start;
    ef_status.worst_us = EF_LARGER(ef_status.worst_us, elapsed);
}

static void idle_step(void)
{
    ef_wires_make_safe();
    if (ef_status.state != EF_STATE_TEST) {
        forget_inputs();
        if (!ef_wires_sense()) {
            ef_stop(EF_STOP_SENSOR);
        }
    }
    if (ef_status.state == EF_STATE_WAITING) {
        ef_neighbours_announce(true);
    } else if (ef_status.state == EF_STATE_STOPPED) {
        ef_neighbours_stop();
    }
}

static void tick(void)
{
    due = (step_had_to_wait ? ef_port_microseconds() : due) + TICK_US;
    step_had_to_wait = false;
    watch_autostart();
    if (ef_status.state == EF_STATE_RUNNING) {
        control_step();
    } else {
        idle_step();
    }
    if (time_until(due) < 0) {
        due = ef_port_microseconds();
        if (ef_status.state == EF_STATE_RUNNING) {
            ef_count(&ef_status.overruns);
        }
    }
    ef_host_sample();
    if (EF_WIRED) {
        ef_port_watchdog_feed();
    }
}

static int32_t time_until_tick(void)
{
    const int32_t left = time_until(due);
    if (left > 0 || ef_status.state != EF_STATE_RUNNING || ef_neighbours_have_sent()) {
        return left;
    }
    step_had_to_wait = true;
    return left + (int32_t)EF_PATIENCE_US;
}

static int32_t time_until_heartbeat_is_lost(void)
{
    return ef_is_armed() && heartbeat_us != 0 ? time_until(last_heartbeat + heartbeat_us) : (int32_t)TICK_US;
}

void ef_start(void)
{
    ef_status.reset_cause = ef_port_reset_cause();
    if (EF_WIRED) {
        ef_port_watchdog_start(EF_WATCHDOG_MS);
    }
    ef_wires_start();
    ef_host_start();
    ef_neighbours_start();
    due = ef_port_microseconds();
    will_autostart = ef_status.reset_cause == EF_RESET_POWER || ef_status.reset_cause == EF_RESET_PIN;
    autostart_at = due + EF_AUTOSTART_US;
}

uint32_t ef_poll(void)
{
#ifdef EF_ARM_PIN
    watch_arm_switch();
#endif
    bool busy = ef_host_poll();
    busy |= ef_neighbours_poll();
    if (time_until_heartbeat_is_lost() <= 0) {
        ef_stop(EF_STOP_HEARTBEAT);
    }
    if (ef_status.state == EF_STATE_WAITING && ef_neighbours_announce(false)) {
        ef_status.state = EF_STATE_RUNNING;
        due = ef_port_microseconds();
    }
    const int32_t until_tick = time_until_tick(), until_lost = time_until_heartbeat_is_lost();
    if (until_tick <= 0) {
        tick();
    }
    busy |= ef_neighbours_pump();
    busy |= ef_host_pump();
    int32_t idle = until_tick < until_lost ? until_tick : until_lost;
#ifdef EF_ARM_PIN
    idle = idle < (int32_t)EF_SWITCH_READ_EVERY_US ? idle : (int32_t)EF_SWITCH_READ_EVERY_US;
#endif
    return busy || idle < 0 ? 0 : (uint32_t)idle;
}
