#include "conformance/ae/reproduce/helpers.hpp"

#include <algorithm>
#include <array>
#include <ranges>

#include "conformance/ae/source/definitions.hpp"

namespace ae::conformance {
namespace {

struct Helper {
  std::string_view name;
  std::string_view code;
};

// Each names only those before it.
constexpr std::array helpers{
    Helper{"AE_CALL_BEFORE_SLEEP", R"c(#ifndef AE_CALL_BEFORE_SLEEP
#define AE_CALL_BEFORE_SLEEP 0
#endif
)c"},
    Helper{"AE_CALL_AFTER_SLEEP", R"c(#ifndef AE_CALL_AFTER_SLEEP
#define AE_CALL_AFTER_SLEEP 0
#endif
)c"},
    Helper{"AE_BARRIER", R"c(#ifndef AE_BARRIER
#define AE_BARRIER 0
#endif
)c"},
    Helper{"aeCreateEventLoop", R"c(#ifdef AE_SETSIZE
#define aeCreateEventLoop(size) aeCreateEventLoop()
#endif
)c"},
    Helper{"period",
           R"c(typedef __typeof__(((aeTimeProc *)0)(0, 0, 0)) period; /* int or long long */
)c"},
    Helper{"loop", "static aeEventLoop *loop;\n"},
    Helper{"ending", "static int ending;\n"},
    Helper{"polls_left", "static int polls_left;\n"},
    Helper{"output", "static int output;\n"},
    Helper{"peer", "static int peer[FDS];\n"},
    Helper{"script", "static void (*script[FDS][3])(void); /* of handlers A, B and C */\n"},
    Helper{"say", R"c(
static void say(const char *format, ...) {
  static struct timespec start;
  struct timespec now;
  va_list values;
  clock_gettime(CLOCK_MONOTONIC, &now);
  if (!start.tv_sec) start = now;
  dprintf(output, "%9.1f ms  ", (now.tv_sec - start.tv_sec) * 1e3 + (now.tv_nsec - start.tv_nsec) / 1e6);
  va_start(values, format);
  vdprintf(output, format, values);
  va_end(values);
  dprintf(output, "\n");
}
)c"},
    Helper{"DO", "\n#define DO(call) (say(\"%s\", #call), call)\n"},
    Helper{"SHOW", R"c(#define SHOW(call) say("  = %lld", (long long)DO(call))
)c"},
    Helper{"move", R"c(
/* Gives a descriptor the lowest free number from `least`, and makes it non-blocking. */
static int move(int fd, int least) {
  int moved = fcntl(fd, F_DUPFD, least);
  if (moved < 0) perror("cannot open a descriptor (see ulimit -n)"), exit(2);
close(fd);
fcntl(moved, F_SETFL, O_NONBLOCK);
return moved;
}  // namespace
)c"},
    Helper{"hang_up", R"c(
static void hang_up(int fd) {
  if (peer[fd] > 0) close(peer[fd]);
  peer[fd] = -1;
}
)c"},
    Helper{"open_as", R"c(
enum kind { SOCKET, PIPE_READER, PIPE_WRITER };

static void open_as(enum kind kind, int fd) {
  int ends[2], own;
  if (kind == SOCKET ? socketpair(AF_UNIX, SOCK_STREAM, 0, ends) : pipe(ends)) exit(2);
  own = move(ends[kind == PIPE_WRITER], FDS);
  hang_up(fd);
  peer[fd] = move(ends[kind != PIPE_WRITER], FDS);
  close(fd);
  move(own, fd);
}
)c"},
    Helper{"send_byte", "\nstatic int send_byte(int fd) { return write(fd, \"x\", 1) == 1; }\n"},
    Helper{"read_all", R"c(
static void read_all(int fd) {
  char bytes[4096];
  while (read(fd, bytes, sizeof bytes) > 0) {}
}
)c"},
    Helper{"fill", R"c(
static void fill(int fd) {
  static const char bytes[4096];
  while (write(fd, bytes, sizeof bytes) > 0) {}
}
)c"},
    Helper{"sleep_us", R"c(
static void sleep_us(long us) {
  struct timespec left = {us / 1000000, us % 1000000 * 1000};
  while (nanosleep(&left, &left)) {}
}
)c"},
    Helper{"main_thread", "\nstatic pthread_t main_thread;\n"},
    Helper{"in_thread", R"c(
static void in_thread(void *(*steps)(void *)) {
  pthread_t thread;
  pthread_create(&thread, NULL, steps, NULL);
}
)c"},
};  // namespace ae::conformance

}  // namespace

std::string helpers_for(std::string_view code) {
  std::vector<std::string_view> named = words_in(code);
  std::string needed;
  for (const Helper& helper : std::views::reverse(helpers)) {
    if (!std::ranges::contains(named, helper.name)) continue;
    needed.insert(0, helper.code);
    std::ranges::copy(words_in(helper.code), std::back_inserter(named));
  }
  return needed;
}

}  // namespace ae::conformance
