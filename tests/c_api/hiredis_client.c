/* hiredis_client PORT: asynchronous commands through hiredis's own adapter, as C99. */
#include <hiredis/adapters/ae.h>
#include <stdio.h>
#include <stdlib.h>

enum { increments = 1000 };

static long long latest = 0;

static void onIncremented(redisAsyncContext* context, void* answer, void* loop) {
  const redisReply* reply = answer;
  if (reply == NULL || reply->integer != latest + 1) exit(1);
  if (++latest < increments) return;
  redisAsyncDisconnect(context);
  aeStop(loop);
}

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  aeEventLoop* loop = aeCreateEventLoop(64);
  redisAsyncContext* context = redisAsyncConnect("127.0.0.1", atoi(argv[1]));
  if (loop == NULL || context->err != 0 || redisAeAttach(loop, context) != REDIS_OK) return 1;
  for (int i = 0; i < increments; ++i) redisAsyncCommand(context, onIncremented, loop, "INCR n");
  aeMain(loop);
  aeDeleteEventLoop(loop);
  printf("%lld replies in order, over %s\n", latest, aeGetApiName());
  return 0;
}
