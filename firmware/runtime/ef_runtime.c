/* Answers the host's requests. Sensor values come only from the wire, and no actuator is driven. */
#include "controller.h"
#include "ef_frame.h"
#include "ef_identity.h"
#include "ef_old_port.h"
#include "ef_protocol.h"

#define LARGER(a, b) ((a) > (b) ? (a) : (b))
#define FRAME_BYTES(payload) (EF_HEADER_BYTES + (payload) + EF_CRC_BYTES)
#define STEP_REQUEST_BYTES (2u * CONTROLLER_INPUTS)
#define STEP_REPLY_BYTES (2u * CONTROLLER_OUTPUTS + EF_STEP_TRAILER_BYTES)

static uint8_t request[FRAME_BYTES(STEP_REQUEST_BYTES)];
static ef_receiver_t receiver = {request, sizeof request, 0, 0, false, false};

/* The last request that was carried out, and its reply, kept in case the host asks again. */
static struct {
    bool open;
    bool may_step;
    uint16_t nonce;
    uint16_t counter;
    size_t reply_length;
    uint8_t reply[FRAME_BYTES(LARGER(EF_IDENTITY_BYTES, STEP_REPLY_BYTES))];
} session;

static uint8_t state;
static uint32_t image_crc;
static controller_state_t controller;

/* The CRC-32 of zlib. */
static uint32_t crc_of_image(void)
{
    uint32_t crc = 0xFFFFFFFFul;
    for (uint32_t offset = 0; offset < ef_port_image_size(); offset++) {
        crc ^= ef_port_image_byte(offset);
        for (int bit = 0; bit < 8; bit++) {
            crc = (crc >> 1) ^ (crc & 1u ? 0xEDB88320ul : 0u);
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

static uint8_t *put_header(uint8_t *to, uint8_t kind)
{
    *to = kind;
    return put_bytes(to + 1, request + 1, EF_HEADER_BYTES - 1);
}

static uint8_t *hello(uint8_t *reply)
{
    static const uint8_t board[EF_BOARD_NAME_BYTES] = EF_BOARD_NAME;
    static const uint8_t controller_hash[EF_CONTROLLER_HASH_BYTES] = EF_CONTROLLER_HASH;
    static const uint8_t build_hash[EF_BUILD_HASH_BYTES] = EF_BUILD_HASH;

    session.open = true;
    session.may_step = false;
    *reply++ = EF_VERSION;
    *reply++ = state;
    *reply++ = EF_MODULE;
    reply = put_bytes(reply, board, sizeof board);
    reply = put_bytes(reply, controller_hash, sizeof controller_hash);
    reply = put_bytes(reply, build_hash, sizeof build_hash);
    reply = ef_put16(reply, CONTROLLER_INPUTS);
    reply = ef_put16(reply, CONTROLLER_OUTPUTS);
    reply = ef_put32(reply, EF_PERIOD_US);
    return ef_put32(reply, image_crc);
}

static void begin_test(void)
{
    state = EF_STATE_TEST;
    session.may_step = true;
    controller_reset(&controller);
}

static uint8_t *step(const uint8_t *payload, uint8_t *reply)
{
    static int16_t inputs[CONTROLLER_INPUTS];
    static int16_t outputs[CONTROLLER_OUTPUTS];

    for (size_t i = 0; i < CONTROLLER_INPUTS; i++) {
        inputs[i] = (int16_t)ef_get16(payload + 2 * i);
    }
    const uint32_t start = ef_port_microseconds();
    controller_step(&controller, inputs, outputs);
    const uint32_t elapsed = ef_port_microseconds() - start;
    for (size_t i = 0; i < CONTROLLER_OUTPUTS; i++) {
        reply = ef_put16(reply, (uint16_t)outputs[i]);
    }
    return ef_put32(ef_put16(reply, controller_checksum(&controller)), elapsed);
}

/* Why a request within the session cannot be carried out, or 0. */
static uint8_t objection(uint8_t kind, uint16_t counter, size_t payload_length)
{
    if (counter != (uint16_t)(session.counter + 1u)) {
        return EF_REFUSED_OUT_OF_ORDER;
    }
    switch (kind) {
    case EF_BEGIN_TEST:
        return payload_length == 0 ? 0 : EF_REFUSED_WRONG_LENGTH;
    case EF_STEP:
        if (!session.may_step) {
            return EF_REFUSED_NOT_TESTING;
        }
        return payload_length == STEP_REQUEST_BYTES ? 0 : EF_REFUSED_WRONG_LENGTH;
    default:
        return EF_REFUSED_UNKNOWN_KIND;
    }
}

/* A refusal changes nothing, not even the stored reply. */
static void refuse(uint8_t reason)
{
    uint8_t refusal[FRAME_BYTES(1)];
    *put_header(refusal, EF_REFUSAL) = reason;
    ef_frame_send(refusal, EF_HEADER_BYTES + 1, ef_port_write);
}

static void carry_out(uint8_t kind)
{
    uint8_t *end = put_header(session.reply, (uint8_t)(kind | EF_REPLY));
    if (kind == EF_HELLO) {
        end = hello(end);
    } else if (kind == EF_BEGIN_TEST) {
        begin_test();
    } else {
        end = step(request + EF_HEADER_BYTES, end);
    }
    session.reply_length = (size_t)(end - session.reply);
}

static void answer(size_t payload_length)
{
    const uint8_t kind = request[0];
    const uint16_t nonce = ef_get16(request + 1);
    const uint16_t counter = ef_get16(request + 3);
    bool repeated = false;

    if (kind != EF_HELLO) {
        if (!session.open || nonce != session.nonce) {
            refuse(EF_REFUSED_NO_SESSION);
            return;
        }
        repeated = counter == session.counter && (kind | EF_REPLY) == session.reply[0];
        const uint8_t reason = repeated ? 0 : objection(kind, counter, payload_length);
        if (reason != 0) {
            refuse(reason);
            return;
        }
    }
    if (!repeated) {
        session.nonce = nonce;
        session.counter = counter;
        carry_out(kind);
    }
    ef_frame_send(session.reply, session.reply_length, ef_port_write);
}

void ef_start(void)
{
    state = EF_STATE_DISARMED;
    image_crc = crc_of_image();
}

void ef_poll(void)
{
    for (int byte = ef_port_read(); byte >= 0; byte = ef_port_read()) {
        const size_t length = ef_frame_receive(&receiver, (uint8_t)byte);
        /* Replies are ignored: on a line that echoes, answering them would never end. */
        if (length >= EF_HEADER_BYTES && !(request[0] & EF_REPLY)) {
            answer(length - EF_HEADER_BYTES);
        }
    }
}
