/* Small programs for spawn_test, one for each thing that a program may do: spawned_traits TRAIT. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <x86intrin.h>

static const char* trait;
static int is(const char* name) { return strcmp(trait, name) == 0; }

static volatile sig_atomic_t stopping;
static void stop(int number) { stopping = number; }

static int recurse(volatile int depth) { return depth < 0 ? 0 : recurse(depth + 1) + 1; }

/* What a server does when a request of two bytes comes in pieces. */
static void mishandle(int fd) {
  if (is("segfault")) *(volatile int*)(size_t)stopping = 1;
  if (is("abort")) abort();
  if (is("overflow")) recurse(0);
  if (is("exit")) exit(puts("giving up") > 0 ? 3 : 4);
  while (is("endless") && !stopping) {
  }
  if (is("overrun_from_file") || is("overrun_from_socket")) {
    char* volatile small = malloc(1);
    const int from = is("overrun_from_file") ? open("/dev/zero", O_RDONLY) : fd;
    if (read(from, small + 1, 1) < 0) return;
  }
  if (is("use_after_free")) {
    volatile char* volatile freed = malloc(1);
    free((void*)freed);
    *freed = 1;
  }
}

/* It blocks, and serves one client at a time: two bytes in, and "ok" out. */
static int serve(void) {
  const struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons(7000)};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) + listen(listener, 8))
    return 1;
  if (is("drain")) sigaction(SIGTERM, &(struct sigaction){.sa_handler = stop}, nullptr);
  while (!stopping) {
    const int fd = accept(listener, nullptr, nullptr);
    if (fd < 0) continue;
    char request[2];
    ssize_t count = 0;
    while ((count = read(fd, request, 2)) < 0 && errno == EINTR) {
    }
    if (count == 1) mishandle(fd);
    if (count == 1) count += read(fd, request, 1);
    if (is("sigpipe")) usleep(1000);
    if (count == 2) send(fd, "o", 1, is("sigpipe") ? 0 : MSG_NOSIGNAL);
    if (count == 2) send(fd, "k", 1, is("sigpipe") ? 0 : MSG_NOSIGNAL);
    close(fd);
  }
  return 0;
}

static void* print_name(void* name) {
  fputs(name, stdout);
  return nullptr;
}

static void race(void) {
  pthread_t threads[3];
  for (int i = 0; i < 3; ++i) pthread_create(&threads[i], nullptr, print_name, &"a\0b\0c"[2 * i]);
  for (int i = 0; i < 3; ++i) pthread_join(threads[i], nullptr);
}

static void print_chance(void) {
  unsigned numbers[2] = {0};
  FILE* device = fopen("/dev/urandom", "r");
  if (fread(numbers, sizeof numbers[0], 1, device) != 1) abort();
  if (getentropy(numbers + 1, sizeof numbers[0]) != 0) abort();
  printf("%u %u %d %ld %llu", numbers[0], numbers[1], getpid(), (long)time(nullptr), __rdtsc());
}

static void append(const char* name, const char* bytes, int sync) {
  FILE* file = fopen(name, "a");
  fputs(bytes, file);
  fflush(file);
  if (sync) fsync(fileno(file));
  fclose(file);
}

static void print_file(const char* name) {
  char bytes[32] = "absent";
  const int fd = open(name, O_RDONLY);
  if (fd >= 0) bytes[read(fd, bytes, sizeof bytes - 1)] = 0;
  printf("%s=%s ", name, bytes);
}

/* Its first life leaves files in every state, and its second says what became of them. */
static void write_files(void) {
  if (mkdir("folder", 0700) != 0) {
    const char* names[] = {"log", "given", "new", "old", "renamed"};
    for (int i = 0; i < 5; ++i) print_file(names[i]);
    return;
  }
  append("log", "safe", 1);
  append("old", "1", 1);
  fsync(open(".", O_RDONLY));
  append("log", "unsafe", 0);
  append("new", "2", 1);
  rename("old", "renamed");
  if (write(open("given", O_WRONLY | O_TRUNC), "overwritten", 11) != 11) abort();
  poll(nullptr, 0, -1);
}

static void try_to_escape(const char* path) {
  printf("%s ", fork() < 0 ? strerrorname_np(errno) : "forked");
  printf("%s ", socket(AF_INET, SOCK_DGRAM, 0) < 0 ? strerrorname_np(errno) : "opened");
  printf("%s ", open(path, O_WRONLY | O_TRUNC) < 0 ? strerrorname_np(errno) : "opened");
  printf("%s", unlink(path) < 0 ? strerrorname_np(errno) : "removed");
}

int main(int argc, char** argv) {
  trait = argc > 1 ? argv[1] : "";
  if (is("race")) {
    race();
  } else if (is("chance")) {
    print_chance();
  } else if (is("files")) {
    write_files();
  } else if (is("escape")) {
    try_to_escape(argv[2]);
  } else if (is("inotify")) {
    inotify_init1(0);
  } else if (is("watch_the_clock")) {
    for (const time_t start = time(nullptr); time(nullptr) == start;) {
    }
  } else if (is("real_pid")) {
    char pid[16] = "";
    append("pid", readlink("/proc/self", pid, sizeof pid - 1) > 0 ? pid : "", 0);
  } else {
    return serve();
  }
  return 0;
}
