#include "ef_frame.h"

#include "ef_protocol.h"

static uint16_t crc16(const uint8_t *data, size_t length)
{
    unsigned crc = 0xFFFFu;
    for (size_t i = 0; i < length; i++) {
        unsigned top = (crc >> 8) ^ data[i];
        top ^= top >> 4;
        crc = ((crc << 8) ^ (top << 12) ^ (top << 5) ^ top) & 0xFFFFu;
    }
    return (uint16_t)crc;
}

static void append(ef_receiver_t *receiver, uint8_t byte)
{
    if (receiver->length < receiver->capacity) {
        receiver->buffer[receiver->length++] = byte;
    } else {
        receiver->overflowed = true;
    }
}

static size_t finish(ef_receiver_t *receiver)
{
    const bool whole = !receiver->overflowed && receiver->run_left == 0 && receiver->length > EF_CRC_BYTES;
    const size_t length = whole ? receiver->length - EF_CRC_BYTES : 0;
    receiver->length = 0;
    receiver->run_left = 0;
    receiver->zero_follows = false;
    receiver->overflowed = false;
    return whole && crc16(receiver->buffer, length) == ef_get16(receiver->buffer + length) ? length : 0;
}

size_t ef_frame_receive(ef_receiver_t *receiver, uint8_t byte)
{
    if (byte == 0) {
        return finish(receiver);
    }
    if (receiver->run_left > 0) {
        append(receiver, byte);
        receiver->run_left--;
    } else {
        if (receiver->zero_follows) {
            append(receiver, 0);
        }
        receiver->run_left = (uint8_t)(byte - 1);
        receiver->zero_follows = receiver->run_left < EF_COBS_RUN;
    }
    return 0;
}

void ef_frame_send(uint8_t *message, size_t length, void (*write)(void *, uint8_t), void *to)
{
    const size_t end = length + EF_CRC_BYTES;
    ef_put16(message + length, crc16(message, length));
    for (size_t at = 0; at <= end;) {
        size_t run = 0;
        while (run < EF_COBS_RUN && at + run < end && message[at + run] != 0) {
            run++;
        }
        write(to, (uint8_t)(run + 1));
        for (size_t i = 0; i < run; i++) {
            write(to, message[at++]);
        }
        if (run < EF_COBS_RUN) {
            at++; /* past the zero that the code byte stands for, or past the end */
        }
    }
    write(to, 0);
}
