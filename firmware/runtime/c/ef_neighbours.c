/* Keeps the modules of a chain in step: a message is used exactly one step after it was made. */
#include "ef_runtime.h"

#define SIDES 2u
/* A neighbour is at most one step ahead while nothing is lost, and stops before it is four ahead. */
#define SLOTS 4u
#define MESSAGE_BYTES (2u * EF_MESSAGE_WIDTH)
#define PAYLOAD_BYTES EF_LARGER(MESSAGE_BYTES, EF_READY_HASH_BYTES)
#define READY_US (EF_MISSES_TO_STOP * (EF_PERIOD_US + EF_PATIENCE_US))
#define FIRST_FLAG (EF_SENSORS + SIDES * EF_MESSAGE_WIDTH)
#define IS_LINKED (EF_LEFT_ID != EF_ANY_MODULE || EF_RIGHT_ID != EF_ANY_MODULE)

#if IS_LINKED

typedef struct {
    ef_line_t line;
    uint8_t frame[EF_FRAME_BYTES(PAYLOAD_BYTES)];
    uint8_t queue[3 * EF_WIRE_BYTES(PAYLOAD_BYTES)];
    bool is_ready, was_told;
    uint32_t ready_since;
    uint8_t misses_in_a_row;
    struct {
        bool is_full;
        uint16_t step;
        int16_t values[EF_LARGER(EF_MESSAGE_WIDTH, 1)];
    } slots[SLOTS];
} neighbour_t;

static neighbour_t neighbours[SIDES];
static const uint8_t ids[SIDES] = {EF_LEFT_ID, EF_RIGHT_ID};
static const uint8_t controller_hash[EF_CONTROLLER_HASH_BYTES] = EF_CONTROLLER_HASH;

#define FIRST_SIDE (EF_LEFT_ID == EF_ANY_MODULE ? 1u : 0u)
#define LAST_SIDE (EF_RIGHT_ID == EF_ANY_MODULE ? 0u : 1u)
#define FOR_EACH_NEIGHBOUR(side) for (uint8_t side = FIRST_SIDE; side <= LAST_SIDE; side++)

static void send(uint8_t side, uint8_t kind)
{
    ef_line_t *line = &neighbours[side].line;
    if (ef_line_room(line) < EF_WIRE_BYTES(PAYLOAD_BYTES)) {
        return;
    }
    uint8_t frame[EF_FRAME_BYTES(PAYLOAD_BYTES)];
    const uint16_t counter = kind == EF_LINK_MESSAGE ? (uint16_t)ef_status.steps : 0;
    uint8_t *end = ef_put_header(frame, kind, (uint16_t)(EF_MODULE + 256u * ids[side]), counter);
    if (kind == EF_LINK_MESSAGE) {
        end = ef_put_values(end, ef_outputs + EF_ACTUATORS + side * EF_MESSAGE_WIDTH, EF_MESSAGE_WIDTH);
    }
    for (uint8_t i = 0; kind == EF_LINK_READY && i < EF_READY_HASH_BYTES; i++) {
        *end++ = controller_hash[i];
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

static void heed(uint8_t side, size_t payload_length)
{
    neighbour_t *neighbour = &neighbours[side];
    const uint8_t kind = neighbour->frame[0], *payload = neighbour->frame + EF_HEADER_BYTES;
    const uint16_t step = ef_get16(neighbour->frame + 3);
    const bool is_message = kind == EF_LINK_MESSAGE && payload_length == MESSAGE_BYTES;

    if (ef_get16(neighbour->frame + 1) != ids[side] + 256u * EF_MODULE ||
        (kind == EF_LINK_READY && !is_our_hash(payload, payload_length))) {
        ef_stop(EF_STOP_WRONG_NEIGHBOUR);
    } else if (kind == EF_LINK_STOP) {
        ef_stop(EF_STOP_NEIGHBOUR);
    } else if (kind == EF_LINK_READY || (is_message && step == 0)) {
        neighbour->is_ready = true;
        neighbour->ready_since = ef_port_microseconds();
    }
    if (is_message) {
        neighbour->slots[step % SLOTS].is_full = true;
        neighbour->slots[step % SLOTS].step = step;
        ef_get_values(neighbour->slots[step % SLOTS].values, payload, EF_MESSAGE_WIDTH);
    }
}

/* The neighbour's message of the step before this one, or NULL. */
static const int16_t *message_from(uint8_t side)
{
    const uint16_t step = (uint16_t)(ef_status.steps - 1u);
    const neighbour_t *neighbour = &neighbours[side];
    const bool has_come = neighbour->slots[step % SLOTS].is_full && neighbour->slots[step % SLOTS].step == step;
    return has_come ? neighbour->slots[step % SLOTS].values : NULL;
}

void ef_neighbours_start(void)
{
    FOR_EACH_NEIGHBOUR(side) {
        neighbour_t *neighbour = &neighbours[side];
        ef_line_open(&neighbour->line, (uint8_t)(EF_LEFT + side), neighbour->frame, sizeof neighbour->frame,
                     neighbour->queue, sizeof neighbour->queue);
    }
}

bool ef_neighbours_poll(void)
{
    bool more = false;
    FOR_EACH_NEIGHBOUR(side) {
        uint8_t budget = EF_RECEIVE_BYTES;
        for (size_t length; (length = ef_line_receive(&neighbours[side].line, &budget)) != 0;) {
            if (ef_is_armed()) {
                heed(side, length - EF_HEADER_BYTES);
            }
        }
        more |= budget == 0;
    }
    return more;
}

bool ef_neighbours_pump(void)
{
    bool more = false;
    FOR_EACH_NEIGHBOUR(side) {
        more |= ef_line_pump(&neighbours[side].line);
    }
    return more;
}

void ef_neighbours_forget(void)
{
    FOR_EACH_NEIGHBOUR(side) {
        neighbours[side].is_ready = neighbours[side].was_told = false;
        neighbours[side].misses_in_a_row = 0;
        for (uint8_t slot = 0; slot < SLOTS; slot++) {
            neighbours[side].slots[slot].is_full = false;
        }
    }
}

bool ef_neighbours_announce(bool repeat)
{
    bool is_clear[SIDES] = {true, true};
    FOR_EACH_NEIGHBOUR(side) {
        neighbours[side].is_ready &= ef_port_microseconds() - neighbours[side].ready_since < READY_US;
        is_clear[side] = neighbours[side].is_ready;
    }
    FOR_EACH_NEIGHBOUR(side) {
        const bool may_tell = is_clear[1 - side];
        if (may_tell && (repeat || !neighbours[side].was_told)) {
            send(side, EF_LINK_READY);
        }
        neighbours[side].was_told = may_tell;
    }
    return is_clear[0] && is_clear[1];
}

bool ef_neighbours_have_sent(void)
{
    bool all = true;
    FOR_EACH_NEIGHBOUR(side) {
        all &= ef_status.steps == 0 || message_from(side) != NULL;
    }
    return all;
}

bool ef_neighbours_deliver(void)
{
    bool all_alive = true;
    FOR_EACH_NEIGHBOUR(side) {
        int16_t *to = ef_inputs + EF_SENSORS + side * EF_MESSAGE_WIDTH;
        const int16_t *message = ef_status.steps == 0 ? NULL : message_from(side);
#if EF_LINK_FLAGS
        ef_inputs[FIRST_FLAG + side] = 1;
#endif
        if (message != NULL) {
            neighbours[side].misses_in_a_row = 0;
            for (size_t left = EF_MESSAGE_WIDTH; left > 0; left--) {
                *to++ = *message++;
            }
        } else if (ef_status.steps != 0) {
            ef_count(&ef_status.misses);
            all_alive &= ++neighbours[side].misses_in_a_row < EF_MISSES_TO_STOP;
        }
    }
    return all_alive;
}

void ef_neighbours_send(void)
{
    FOR_EACH_NEIGHBOUR(side) {
        send(side, EF_LINK_MESSAGE);
    }
}

void ef_neighbours_stop(void)
{
    FOR_EACH_NEIGHBOUR(side) {
        send(side, EF_LINK_STOP);
    }
}

#else /* A module on its own is a whole chain. */

void ef_neighbours_start(void) {}
bool ef_neighbours_poll(void) { return false; }
bool ef_neighbours_pump(void) { return false; }
void ef_neighbours_forget(void) {}
bool ef_neighbours_announce(bool repeat) { (void)repeat; return true; }
bool ef_neighbours_have_sent(void) { return true; }
bool ef_neighbours_deliver(void) { return true; }
void ef_neighbours_send(void) {}
void ef_neighbours_stop(void) {}

#endif
