/* The changes of state that the host, the arm switch and faults ask for. */
#include "ef_runtime.h"

void ef_arm(ef_module_t *module, uint16_t heartbeat_ms)
{
    if (!EF_WIRED || module->state != EF_STATE_DISARMED) {
        return;
    }
    module->state = EF_STATE_WAITING;
    module->steps = module->worst_us = 0;
    module->overruns = module->misses = 0;
    module->heartbeat_ms = heartbeat_ms;
    controller_reset(&module->controller);
    if (EF_LINKED) {
        ef_neighbours_reset(module);
    }
}

void ef_halt(ef_module_t *module, uint8_t state)
{
    if (module->state == EF_STATE_TEST) {
        return;
    }
    const bool was_armed = ef_is_armed(module);
    module->state = state;
    module->stop_reason = EF_STOP_NONE;
    ef_wires_make_safe(module);
    if (EF_LINKED && was_armed) {
        ef_neighbours_send(module, EF_LINK_STOP);
    }
}

void ef_stop(ef_module_t *module, uint8_t reason)
{
    if (reason != EF_STOP_NONE && ef_is_armed(module)) {
        ef_halt(module, EF_STATE_STOPPED);
        module->stop_reason = reason;
    }
}
