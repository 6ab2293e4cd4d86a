/* All that the runtime needs of a board. The port's start-up code calls ef_start once, then
 * ef_poll whenever bytes may have arrived. */
#ifndef EF_PORT_H
#define EF_PORT_H

#include <stdint.h>

void ef_start(void);
void ef_poll(void);

/* The next byte from the host, or -1 if none is waiting. */
int ef_port_read(void);
void ef_port_write(uint8_t byte);

/* A free-running clock; it may wrap. */
uint32_t ef_port_microseconds(void);

/* The image as it stands in flash. */
uint32_t ef_port_image_size(void);
uint8_t ef_port_image_byte(uint32_t offset);

#endif
