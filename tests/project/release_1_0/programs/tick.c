#include <ae.h>
#include <stdio.h>

static int tick(aeEventLoop* loop, long long id, void* clientData) {
  int* ticks = clientData;
  AE_NOTUSED(id);
  if (++*ticks < 3) return 10; /* again in 10 ms */
  aeStop(loop);
  return AE_NOMORE;
}

int main(void) {
  int ticks = 0;
  aeEventLoop* loop = aeCreateEventLoop(1024);
  if (loop == NULL || aeCreateTimeEvent(loop, 10, tick, &ticks, NULL) == AE_ERR) return 1;
  aeMain(loop);
  aeDeleteEventLoop(loop);
  printf("%d ticks on %s\n", ticks, aeGetApiName());
  return ticks == 3 ? 0 : 1;
}
