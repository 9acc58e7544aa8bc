/* libae, made to misbehave in aeWait, as the variable AE_UNRULY says. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

static int is(const char* habit) { return strcmp(getenv("AE_UNRULY"), habit) == 0; }

static void announce(void) {
  FILE* list = fopen(getenv("AE_UNRULY_PIDS"), "a");
  fprintf(list, "%d\n%d\n", (int)getppid(), (int)getpid());
  fclose(list);
}

/* A few bytes anywhere in the writable mappings whose lines in /proc/self/maps hold `kind`. */
static void scribble(const char* kind, unsigned long reach) {
  FILE* maps = fopen("/proc/self/maps", "r");
  char line[1000];
  while (fgets(line, sizeof line, maps) != nullptr) {
    char* rest = nullptr;
    const unsigned long begin = strtoul(line, &rest, 16);
    const unsigned long size = strtoul(rest + 1, nullptr, 16) - begin;
    if (strstr(line, " rw") == nullptr || strstr(line, kind) == nullptr) continue;
    for (int left = 3; left > 0; --left) {
      ((char*)begin)[(unsigned long)rand() % (size < reach ? size : reach)] = (char)rand();
    }
  }
  fclose(maps);
}

static void misuse_the_channel(void) {
  for (int fd = 3; fd <= 5; ++fd) {
    char noise[128];
    for (size_t i = 0; i < sizeof noise; ++i) noise[i] = (char)(rand() % 4);
    syscall(SYS_write, fd, noise, 1 + (size_t)rand() % sizeof noise);
    syscall(SYS_ftruncate, fd, 0);
  }
}

__attribute__((constructor)) static void start(void) {
  if (getenv("AE_UNRULY_SEED") != nullptr) srand((unsigned)atoi(getenv("AE_UNRULY_SEED")));
  if (is("crashes on loading")) raise(SIGSEGV);
  if (is("hangs on loading")) pause();
}

int __real_poll(void* fds, unsigned long count, int timeout);

int __wrap_poll(void* fds, unsigned long count, int timeout) {
  enum { mebibyte = 1 << 20 };
  static char* volatile hoard;
  if (is("prints")) printf("FAIL noise\n"), fprintf(stderr, "FAIL noise\n"), fflush(stdout);
  if (is("forks") && fork() == 0) announce(); /* and then runs on, into the harness */
  if (is("daemonises") && fork() == 0) announce(), pause();
  if (is("blocks")) announce(), pause();
  if (is("scribbles on the trace")) scribble("memfd:ae-conform", 1000);
  if (is("scribbles on the heap")) scribble("[heap]", -1UL);
  if (is("scribbles everywhere")) scribble("", 1UL << 19U);
  if (is("misuses the channel")) misuse_the_channel();
  if (is("kills the agent")) kill(getppid(), SIGKILL), pause();
  if (is("leaks")) memset(hoard = malloc(mebibyte), 1, mebibyte);
  while (is("hoards")) memset(hoard = malloc(mebibyte), 1, mebibyte);
  return __real_poll(fds, count, timeout);
}
