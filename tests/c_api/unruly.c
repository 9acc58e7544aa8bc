/* libae, made to misbehave in aeWait, as the variable AE_UNRULY says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char* habit) { return strcmp(getenv("AE_UNRULY"), habit) == 0; }

static void announce(void) {
  FILE* list = fopen(getenv("AE_UNRULY_PIDS"), "a");
  fprintf(list, "%d\n%d\n", (int)getppid(), (int)getpid());
  fclose(list);
}

int __real_poll(void* fds, unsigned long count, int timeout);

int __wrap_poll(void* fds, unsigned long count, int timeout) {
  enum { mebibyte = 1 << 20 };
  static char* volatile hoard;
  if (is("prints")) printf("FAIL noise\n"), fprintf(stderr, "FAIL noise\n"), fflush(stdout);
  if (is("forks") && fork() == 0) announce(); /* and then runs on, into the harness */
  if (is("daemonises") && fork() == 0) announce(), pause();
  if (is("blocks")) announce(), pause();
  while (is("hoards")) memset(hoard = malloc(mebibyte), 1, mebibyte);
  return __real_poll(fds, count, timeout);
}
