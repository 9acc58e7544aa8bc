/* A RESP server with only PING and ECHO, which may be told to make one mistake:
 *
 *   careless_server [short_write | sigpipe | split | inotify | spin]
 */
#include <netinet/in.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/socket.h>
#include <unistd.h>

enum { MOST = 128, ROOM = 4096 };

static const char* mistake = "";
static struct pollfd watched[MOST];
static char input[MOST][ROOM];

static int makes(const char* name) { return strcmp(mistake, name) == 0; }

static void reply(int fd, const char* text) {
  send(fd, text, strlen(text), makes("short_write") ? MSG_DONTWAIT : 0);
}

/* Answers the first request, and returns its length; or 0 if it is not whole. */
static size_t answer(int fd, const char* request) {
  const char* lines[8] = {};
  const char* end = request;
  const int words = *request == '*' ? atoi(request + 1) : 0;
  for (int line = 0; line <= 2 * words; ++line) {
    if (line < 8) lines[line] = end;
    if ((end = strstr(end, "\r\n")) == nullptr) return 0;
    end += 2;
  }
  char text[ROOM] = "-ERR unknown command\r\n";
  if (words == 1 && strncmp(lines[2], "PING\r", 5) == 0) strcpy(text, "+PONG\r\n");
  if (words == 2 && strncmp(lines[2], "ECHO\r", 5) == 0) {
    snprintf(text, sizeof text, "%.*s", (int)(end - lines[3]), lines[3]);
  }
  reply(fd, text);
  return (size_t)(end - request);
}

static atomic_bool is_done;

static void* help(void* unused) {
  usleep(1);
  is_done = true;
  return unused;
}

static void serve(int fd) {
  pthread_t helper;
  if (makes("spin")) pthread_create(&helper, nullptr, help, nullptr);
  while (makes("spin") && !is_done) {
  }
  char* const held = input[fd];
  const size_t size = strlen(held);
  const ssize_t count = read(fd, held + size, ROOM - 1 - size);
  if (count <= 0) {
    if (count < 0) reply(fd, "-ERR goodbye\r\n");
    close(fd);
    watched[fd].fd = -1;
    return;
  }
  if (size > 0 && makes("split")) abort();
  held[size + (size_t)count] = 0;
  for (size_t used; (used = answer(fd, held)) > 0;)
    memmove(held, held + used, strlen(held + used) + 1);
}

int main(int argc, char** argv) {
  if (argc > 1) mistake = argv[1];
  if (!makes("sigpipe")) signal(SIGPIPE, SIG_IGN);
  if (makes("inotify")) inotify_init1(0);
  const struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int listener = socket(AF_INET, SOCK_STREAM, 0);
  if (bind(listener, (const struct sockaddr*)&address, sizeof address) + listen(listener, 64))
    return 1;
  for (int fd = 0; fd < MOST; ++fd)
    watched[fd] = (struct pollfd){fd == listener ? fd : -1, POLLIN, 0};
  while (poll(watched, MOST, -1) > 0) {
    for (int fd = 0; fd < MOST; ++fd) {
      if (watched[fd].revents != 0 && fd != listener) serve(fd);
    }
    const int fd = watched[listener].revents != 0 ? accept(listener, nullptr, nullptr) : -1;
    if (fd < 0 || fd >= MOST) continue;
    watched[fd].fd = fd;
    input[fd][0] = 0;
  }
  return 1;
}
