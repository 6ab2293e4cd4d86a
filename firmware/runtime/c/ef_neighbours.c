/* Keeps the modules of a chain in step: a message is used exactly one step after it was made. */
#include "ef_runtime.h"

#if EF_LINKED

#define READY_US (EF_MISSES_TO_STOP * (EF_PERIOD_US + EF_MESSAGE_TIMEOUT_US))
#define FIRST_SIDE (EF_LEFT_ID == EF_ANY_MODULE ? 1u : 0u)
#define LAST_SIDE (EF_RIGHT_ID == EF_ANY_MODULE ? 0u : 1u)
#define FOR_EACH_NEIGHBOUR(side) for (uint8_t side = FIRST_SIDE; side <= LAST_SIDE; side++)

static const uint8_t ids[] = {EF_LEFT_ID, EF_RIGHT_ID};
static const uint8_t controller_hash[EF_CONTROLLER_HASH_BYTES] = EF_CONTROLLER_HASH;

static void send(ef_module_t *module, uint8_t side, uint8_t kind)
{
    ef_line_t *line = &module->neighbours[side].line;
    if (ef_line_room(line) < EF_WIRE_BYTES(EF_LINK_BYTES)) {
        return;
    }
    uint8_t frame[EF_FRAME_BYTES(EF_LINK_BYTES)];
    const uint16_t counter = kind == EF_LINK_MESSAGE ? (uint16_t)module->steps : 0;
    uint8_t *end = ef_put_header(frame, kind, (uint16_t)(EF_MODULE + 256u * ids[side]), counter);
    if (kind == EF_LINK_MESSAGE) {
        end = ef_put_values(end, module->outputs + EF_ACTUATORS + side * EF_MESSAGE_WIDTH, EF_MESSAGE_WIDTH);
    } else if (kind == EF_LINK_READY) {
        end = ef_put_bytes(end, controller_hash, EF_READY_HASH_BYTES);
    }
    ef_line_delimit(line);
    ef_line_send(line, frame, end);
}

static bool is_our_hash(const uint8_t *payload, size_t length)
{
    bool same = length == EF_READY_HASH_BYTES;
    for (uint8_t i = 0; same && i < EF_READY_HASH_BYTES; i++) {
        same = payload[i] == controller_hash[i];
    }
    return same;
}

static uint8_t handle_frame(ef_neighbour_t *neighbour, uint8_t id, size_t payload_length)
{
    const uint8_t kind = neighbour->frame[0], *payload = neighbour->frame + EF_HEADER_BYTES;
    const uint16_t step = ef_get16(neighbour->frame + 3);
    const bool is_message = kind == EF_LINK_MESSAGE && payload_length == 2u * EF_MESSAGE_WIDTH;

    if (ef_get16(neighbour->frame + 1) != id + 256u * EF_MODULE ||
        (kind == EF_LINK_READY && !is_our_hash(payload, payload_length))) {
        return EF_STOP_WRONG_NEIGHBOUR;
    }
    if (kind == EF_LINK_READY || (is_message && step == 0)) {
        neighbour->is_ready = true;
        neighbour->ready_since = ef_port_microseconds();
    }
    if (is_message) {
        ef_message_t *message = &neighbour->messages[step % EF_MESSAGE_SLOTS];
        message->is_full = true;
        message->step = step;
        ef_get_values(message->values, payload, EF_MESSAGE_WIDTH);
    }
    return kind == EF_LINK_STOP ? EF_STOP_NEIGHBOUR : EF_STOP_NONE;
}

/* The neighbour's message of the step before this one, or NULL if it has not come. Step 0 has zeros. */
static const int16_t *message_from(const ef_module_t *module, uint8_t side)
{
    static const ef_message_t silence = {0};
    const uint16_t step = (uint16_t)(module->steps - 1u);
    const ef_message_t *message = &module->neighbours[side].messages[step % EF_MESSAGE_SLOTS];
    const bool has_come = message->is_full && message->step == step;
    return module->steps == 0 ? silence.values : has_come ? message->values : NULL;
}

void ef_neighbours_start(ef_module_t *module)
{
    FOR_EACH_NEIGHBOUR(side) {
        ef_neighbour_t *neighbour = &module->neighbours[side];
        ef_line_open(&neighbour->line, (uint8_t)(EF_LEFT + side), neighbour->frame, sizeof neighbour->frame,
                     neighbour->queue, sizeof neighbour->queue);
    }
}

void ef_neighbours_reset(ef_module_t *module)
{
    FOR_EACH_NEIGHBOUR(side) {
        ef_neighbour_t *neighbour = &module->neighbours[side];
        neighbour->is_ready = neighbour->was_told = false;
        for (uint8_t slot = 0; slot < EF_MESSAGE_SLOTS; slot++) {
            neighbour->messages[slot].is_full = false;
        }
    }
}

uint8_t ef_neighbours_receive(ef_module_t *module, bool *busy)
{
    uint8_t reason = EF_STOP_NONE;
    FOR_EACH_NEIGHBOUR(side) {
        uint8_t budget = EF_RECEIVE_BYTES;
        for (size_t length; (length = ef_line_receive(&module->neighbours[side].line, &budget)) != 0;) {
            if (reason == EF_STOP_NONE && ef_is_armed(module)) {
                reason = handle_frame(&module->neighbours[side], ids[side], length - EF_HEADER_BYTES);
            }
        }
        *busy |= budget == 0;
    }
    return reason;
}

bool ef_neighbours_announce(ef_module_t *module, bool repeat)
{
    bool is_ready[] = {true, true}; /* as a side with no neighbour always is */
    FOR_EACH_NEIGHBOUR(side) {
        ef_neighbour_t *neighbour = &module->neighbours[side];
        neighbour->is_ready &= ef_port_microseconds() - neighbour->ready_since < READY_US;
        is_ready[side] = neighbour->is_ready;
    }
    FOR_EACH_NEIGHBOUR(side) {
        if (is_ready[1 - side] && (repeat || !module->neighbours[side].was_told)) {
            send(module, side, EF_LINK_READY);
        }
        module->neighbours[side].was_told = is_ready[1 - side];
    }
    return is_ready[0] && is_ready[1];
}

bool ef_neighbours_have_sent(const ef_module_t *module)
{
    return message_from(module, FIRST_SIDE) != NULL && message_from(module, LAST_SIDE) != NULL;
}

uint8_t ef_neighbours_deliver(ef_module_t *module)
{
    uint8_t reason = EF_STOP_NONE;
    FOR_EACH_NEIGHBOUR(side) {
        int16_t *to = module->inputs + EF_SENSORS + side * EF_MESSAGE_WIDTH;
        const int16_t *message = message_from(module, side);
        if (message != NULL) {
            module->neighbours[side].misses_in_a_row = 0;
            for (size_t left = EF_MESSAGE_WIDTH; left > 0; left--) {
                *to++ = *message++;
            }
        } else {
            module->misses += module->misses < UINT16_MAX;
            if (++module->neighbours[side].misses_in_a_row >= EF_MISSES_TO_STOP) {
                reason = EF_STOP_LINK_SILENT;
            }
        }
    }
    return reason;
}

void ef_neighbours_send(ef_module_t *module, uint8_t kind)
{
    FOR_EACH_NEIGHBOUR(side) {
        send(module, side, kind);
    }
}

bool ef_neighbours_pump(ef_module_t *module)
{
    bool more = false;
    FOR_EACH_NEIGHBOUR(side) {
        more |= ef_line_pump(&module->neighbours[side].line);
    }
    return more;
}

#endif
