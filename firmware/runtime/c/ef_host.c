/* Answers the host's requests, and sends the telemetry that it asked for. */
#include "ef_runtime.h"

#define STEP_REQUEST_BYTES (2u * CONTROLLER_INPUTS)
#define STORED_BYTES EF_LARGER(2u * CONTROLLER_OUTPUTS + EF_STEP_TRAILER_BYTES, EF_STATUS_BYTES)
#define SAMPLE_BYTES (EF_STATUS_BYTES + 2u * (CONTROLLER_INPUTS + CONTROLLER_OUTPUTS))
#define REPLY_ROOM EF_WIRE_BYTES(EF_LARGER(STORED_BYTES, EF_IDENTITY_BYTES))
#define SAMPLE_ROOM (EF_WIRED ? EF_WIRE_BYTES(SAMPLE_BYTES) : 0u)

static ef_line_t line;
static uint8_t request[EF_FRAME_BYTES(STEP_REQUEST_BYTES)];
static uint8_t queue[REPLY_ROOM + 2u * SAMPLE_ROOM];
static uint32_t image_crc;

static struct {
    bool is_open, may_step, has_armed;
    uint16_t nonce, counter;
    uint16_t ticks_a_sample, ticks_to_sample, samples;
} session;

/* Kept in case the host asks again. A kind of 0 marks an empty one. */
typedef struct {
    uint8_t frame[EF_FRAME_BYTES(STORED_BYTES)];
    uint8_t *end;
} reply_t;
static reply_t replies[EF_STORED_REPLIES];

/* The CRC-32 of zlib. */
static uint32_t crc_of_image(void)
{
    uint32_t crc = 0xFFFFFFFFul;
    const uint32_t size = ef_port_image_size();
    for (uint32_t offset = 0; offset < size; offset++) {
        crc ^= ef_port_image_byte(offset);
        for (uint8_t bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ (crc & 1u ? 0xEDB88320ul : 0u);
        }
        if (EF_WIRED && offset % 256u == 0) {
            ef_port_watchdog_feed(); /* a large image takes longer than a tick */
        }
    }
    return ~crc;
}

static uint8_t *put_bytes(uint8_t *to, const uint8_t *from, size_t count)
{
    while (count-- > 0) {
        *to++ = *from++;
    }
    return to;
}

static uint8_t *put_reply_header(uint8_t *to, uint8_t kind)
{
    *to = (uint8_t)(kind | EF_REPLY);
    return put_bytes(to + 1, request + 1, EF_HEADER_BYTES - 1);
}

static uint8_t *put_status(uint8_t *to)
{
    *to++ = ef_status.state;
    *to++ = ef_status.stop_reason;
    *to++ = ef_status.reset_cause;
    to = ef_put16(ef_put16(ef_put32(to, ef_status.steps), ef_status.overruns), ef_status.misses);
    return ef_put32(to, ef_status.worst_us);
}

static void hello(uint16_t nonce, uint16_t counter)
{
    static const uint8_t board[EF_BOARD_NAME_BYTES] = EF_BOARD_NAME;
    static const uint8_t controller_hash[EF_CONTROLLER_HASH_BYTES] = EF_CONTROLLER_HASH;
    static const uint8_t build_hash[EF_BUILD_HASH_BYTES] = EF_BUILD_HASH;

    session.is_open = true;
    session.may_step = session.has_armed = false;
    session.nonce = nonce;
    session.counter = counter;
    session.ticks_a_sample = 0;
    for (uint8_t i = 0; i < EF_STORED_REPLIES; i++) {
        replies[i].frame[0] = 0;
    }

    uint8_t frame[EF_FRAME_BYTES(EF_IDENTITY_BYTES)];
    uint8_t *to = put_reply_header(frame, EF_HELLO);
    *to++ = EF_VERSION;
    *to++ = ef_status.state;
    *to++ = EF_MODULE;
    to = put_bytes(to, board, sizeof board);
    to = put_bytes(to, controller_hash, sizeof controller_hash);
    to = put_bytes(to, build_hash, sizeof build_hash);
    to = ef_put16(ef_put16(to, CONTROLLER_INPUTS), CONTROLLER_OUTPUTS);
    ef_line_send(&line, frame, ef_put32(ef_put32(to, EF_PERIOD_US), image_crc));
}

/* The outputs go to the host alone. */
static uint8_t *test_step(const uint8_t *payload, uint8_t *to)
{
    ef_get_values(ef_inputs, payload, CONTROLLER_INPUTS);
    const uint32_t start = ef_port_microseconds();
    controller_step(&ef_controller, ef_inputs, ef_outputs);
    const uint32_t elapsed = ef_port_microseconds() - start;
    to = ef_put_values(to, ef_outputs, CONTROLLER_OUTPUTS);
    return ef_put32(ef_put16(to, controller_checksum(&ef_controller)), elapsed);
}

static uint8_t unless_of_length(size_t length, size_t wanted)
{
    return length == wanted ? 0 : EF_REFUSED_WRONG_LENGTH;
}

/* Why the session's next request cannot be carried out, or 0. */
static uint8_t objection(uint8_t kind, size_t length)
{
    switch (kind) {
    case EF_BEGIN_TEST:
    case EF_DISARM:
    case EF_STATUS:
        return unless_of_length(length, 0);
    case EF_TELEMETRY:
        return unless_of_length(length, 2);
    case EF_STEP:
        return session.may_step ? unless_of_length(length, STEP_REQUEST_BYTES) : EF_REFUSED_NOT_TESTING;
    case EF_ARM:
        return length != 2                              ? EF_REFUSED_WRONG_LENGTH
               : !EF_WIRED                              ? EF_REFUSED_NOT_WIRED
               : ef_status.state != EF_STATE_DISARMED   ? EF_REFUSED_NOT_DISARMED
               : ef_get16(request + EF_HEADER_BYTES) == 0 ? EF_REFUSED_NO_HEARTBEAT
#ifdef EF_ARM_PIN
               : ef_switch_forbids_arming()             ? EF_REFUSED_SWITCH_OPEN
#endif
                                                        : 0;
    default:
        return EF_REFUSED_UNKNOWN_KIND;
    }
}

static uint8_t *carry_out(uint8_t kind, uint8_t *to)
{
    const uint8_t *payload = request + EF_HEADER_BYTES;
    switch (kind) {
    case EF_BEGIN_TEST:
        session.may_step = true;
        ef_begin_test();
        return to;
    case EF_STEP:
        return test_step(payload, to);
    case EF_TELEMETRY:
        session.ticks_a_sample = ef_get16(payload);
        session.ticks_to_sample = 1;
        session.samples = 0;
        return to;
    case EF_ARM:
        session.has_armed = true;
        ef_arm(ef_get16(payload));
        break;
    case EF_DISARM:
        ef_disarm();
        break;
    default:
        break;
    }
    return put_status(to);
}

static void answer(size_t payload_length)
{
    const uint8_t kind = request[0];
    const uint16_t nonce = ef_get16(request + 1), counter = ef_get16(request + 3);
    const bool is_ours = session.is_open && nonce == session.nonce;
    const uint8_t reason = !is_ours                                     ? EF_REFUSED_NO_SESSION
                           : counter != (uint16_t)(session.counter + 1u) ? EF_REFUSED_OUT_OF_ORDER
                                                                         : objection(kind, payload_length);
    reply_t *reply = &replies[counter % EF_STORED_REPLIES];
    uint8_t unstored[EF_FRAME_BYTES(EF_STATUS_BYTES)];

    ef_cancel_autostart();
    if (kind == EF_HELLO) {
        hello(nonce, counter);
    } else if (reason == 0) {
        session.counter = counter;
        reply->end = carry_out(kind, put_reply_header(reply->frame, kind));
        ef_line_send(&line, reply->frame, reply->end);
        if (session.has_armed) {
            ef_heartbeat();
        }
    } else if (kind == EF_DISARM) {
        ef_line_send(&line, unstored, carry_out(kind, put_reply_header(unstored, kind)));
    } else if (is_ours && reply->frame[0] == (kind | EF_REPLY) && ef_get16(reply->frame + 3) == counter) {
        ef_line_send(&line, reply->frame, reply->end);
    } else {
        uint8_t *to = put_reply_header(unstored, EF_REFUSAL);
        *to++ = reason;
#ifdef EF_ARM_PIN
        static const uint8_t pin_name[] = EF_ARM_PIN_NAME;
        to = put_bytes(to, pin_name, reason == EF_REFUSED_SWITCH_OPEN ? sizeof pin_name : 0);
#endif
        ef_line_send(&line, unstored, to);
    }
}

void ef_host_start(void)
{
    image_crc = crc_of_image();
    ef_line_open(&line, EF_HOST, request, sizeof request, queue, sizeof queue);
}

/* One request at most, so that a flood of them cannot keep the loop from its tick. */
bool ef_host_poll(void)
{
    if (ef_line_room(&line) < REPLY_ROOM) {
        return true;
    }
    uint8_t budget = EF_RECEIVE_BYTES;
    const size_t length = ef_line_receive(&line, &budget);
    /* Replies are ignored: on a line that echoes, answering them would never end. */
    if (length != 0 && !(request[0] & EF_REPLY)) {
        answer(length - EF_HEADER_BYTES);
    }
    return length != 0 || budget == 0;
}

bool ef_host_pump(void)
{
    return ef_line_pump(&line);
}

void ef_host_sample(void)
{
    if (!EF_WIRED || session.ticks_a_sample == 0 || ef_status.state == EF_STATE_TEST ||
        --session.ticks_to_sample > 0) {
        return;
    }
    session.ticks_to_sample = session.ticks_a_sample;
    const uint16_t number = session.samples++;
    if (ef_line_room(&line) >= SAMPLE_ROOM + REPLY_ROOM) {
        uint8_t frame[EF_FRAME_BYTES(SAMPLE_BYTES)];
        uint8_t *to = put_status(ef_put_header(frame, EF_SAMPLE, session.nonce, number));
        to = ef_put_values(to, ef_inputs, CONTROLLER_INPUTS);
        ef_line_send(&line, frame, ef_put_values(to, ef_outputs, CONTROLLER_OUTPUTS));
    }
}
