/* Threads that register and delete descriptors on a loop that another thread is running, as a load
 * generator does when it hands each new connection to a worker. Exits with 0 if every connection
 * was served with its own data, and the loop ends up empty. */
#define _POSIX_C_SOURCE 200809L
#include <ae.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each round has a new loop, whose tables have yet to grow. */
enum { rounds = 20, registrars = 3, connections_each = 100, set_size = 1024 };

static aeEventLoop* loop;
static sem_t served;

static void require(int holds, const char* claim) {
  if (holds) return;
  fprintf(stderr, "it is not so that %s\n", claim);
  _exit(1);
}

static void on_writable(aeEventLoop* own, int fd, void* data, int mask) {
  require(own == loop && (mask & AE_WRITABLE), "a handler gets its loop and its mask");
  require(*(int*)data == fd, "a handler gets its own data");
  aeDeleteFileEvent(own, fd, AE_WRITABLE);
  close(fd);
  free(data);
  sem_post(&served);
}

/* It may run even after its deletion, so it uses nothing. */
static void on_passing(aeEventLoop* own, int fd, void* data, int mask) {
  AE_NOTUSED(own);
  AE_NOTUSED(fd);
  AE_NOTUSED(data);
  AE_NOTUSED(mask);
}

static int on_tick(aeEventLoop* own, long long id, void* data) {
  AE_NOTUSED(own);
  AE_NOTUSED(id);
  AE_NOTUSED(data);
  return 1;
}

static void never_sleeps(aeEventLoop* own) {
  AE_NOTUSED(own);
  require(0, "a loop with nothing registered skips its poll");
}

static void* run_loop(void* unused) {
  aeMain(loop);
  return unused;
}

/* The peers stay open, so that the descriptors' numbers climb. */
static void* register_connections(void* peers) {
  for (int made = 0; made < connections_each; ++made) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0, "a socket pair opens");
    ((int*)peers)[made] = ends[1];
    require(aeCreateFileEvent(loop, ends[1], AE_WRITABLE, on_passing, nullptr) == AE_OK,
            "a peer is registered");

    int* data = malloc(sizeof *data);
    *data = ends[0];
    require(aeCreateFileEvent(loop, ends[0], AE_WRITABLE, on_writable, data) == AE_OK,
            "a connection is registered");
    aeDeleteFileEvent(loop, ends[1], AE_WRITABLE);
  }
  return nullptr;
}

static void run_round(void) {
  pthread_t runner;
  pthread_t threads[registrars];
  int peers[registrars][connections_each];

  loop = aeCreateEventLoop(set_size);
  aeCreateTimeEvent(loop, 1, on_tick, nullptr, nullptr); /* so that the loop notices aeStop */
  pthread_create(&runner, nullptr, run_loop, nullptr);
  for (int i = 0; i < registrars; ++i) {
    pthread_create(&threads[i], nullptr, register_connections, peers[i]);
  }
  for (int i = 0; i < registrars; ++i) pthread_join(threads[i], nullptr);
  for (int left = registrars * connections_each; left > 0; --left) sem_wait(&served);
  aeStop(loop);
  pthread_join(runner, nullptr);

  aeSetBeforeSleepProc(loop, never_sleeps);
  aeProcessEvents(loop, AE_FILE_EVENTS | AE_DONT_WAIT | AE_CALL_BEFORE_SLEEP);
  require(aeResizeSetSize(loop, 0) == AE_OK, "every slot is empty");
  aeDeleteEventLoop(loop);
  for (int i = 0; i < registrars; ++i) {
    for (int made = 0; made < connections_each; ++made) close(peers[i][made]);
  }
}

int main(void) {
  sem_init(&served, 0, 0);
  for (int left = rounds; left > 0; --left) run_round();
  return 0;
}
