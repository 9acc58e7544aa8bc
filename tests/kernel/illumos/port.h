/* What port_create(3C), port_associate(3C) and port_get(3C) say that <port.h> declares, so that the
 * calls can be compiled where there is no such header. */
#pragma once

#include <stdint.h>
#include <time.h>

#define PORT_SOURCE_FD 4

typedef struct {
  int portev_events;
  unsigned short portev_source;
  uintptr_t portev_object;
  void* portev_user;
} port_event_t;

int port_create(void);
int port_associate(int port, int source, uintptr_t object, int events, void* user);
int port_dissociate(int port, int source, uintptr_t object);
int port_getn(int port, port_event_t list[], unsigned max, unsigned* nget,
              const struct timespec* timeout);
