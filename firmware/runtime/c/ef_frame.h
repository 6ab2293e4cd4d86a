/* COBS frames that end in a CRC-16. Knows nothing of what they hold, or of which link they are on. */
#ifndef EF_FRAME_H
#define EF_FRAME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Give it a buffer and its capacity, and zero the rest. */
typedef struct {
    uint8_t *buffer;   /* The caller's. It holds the decoded bytes. */
    size_t capacity;   /* The buffer's size. A longer frame is dropped. */
    size_t length;     /* The bytes decoded since the last delimiter. */
    uint8_t run_left;  /* The data bytes before the next COBS code byte. */
    bool zero_follows; /* The current run ends in a zero, unless the frame ends there. */
    bool overflowed;   /* This frame has outgrown the buffer. */
} ef_receiver_t;

/* Takes one byte off the wire. If it ends a sound frame, returns the length of the message now in
 * the buffer; otherwise 0. */
size_t ef_frame_receive(ef_receiver_t *receiver, uint8_t byte);

/* `message` must have room for EF_CRC_BYTES more than `length`. */
void ef_frame_send(uint8_t *message, size_t length, void (*write)(void *, uint8_t), void *to);

static inline uint16_t ef_get16(const uint8_t *from)
{
    return (uint16_t)(from[0] | (unsigned)from[1] << 8);
}

static inline uint8_t *ef_put16(uint8_t *to, uint16_t value)
{
    to[0] = (uint8_t)value;
    to[1] = (uint8_t)(value >> 8);
    return to + 2;
}

static inline uint8_t *ef_put_bytes(uint8_t *to, const uint8_t *from, size_t count)
{
    while (count-- > 0) {
        *to++ = *from++;
    }
    return to;
}

static inline uint8_t *ef_put_values(uint8_t *to, const int16_t *values, size_t count)
{
    while (count-- > 0) {
        to = ef_put16(to, (uint16_t)*values++);
    }
    return to;
}

static inline void ef_get_values(int16_t *values, const uint8_t *from, size_t count)
{
    for (; count > 0; count--, from += 2) {
        *values++ = (int16_t)ef_get16(from);
    }
}

static inline uint8_t *ef_put32(uint8_t *to, uint32_t value)
{
    return ef_put16(ef_put16(to, (uint16_t)value), (uint16_t)(value >> 16));
}

#endif
