#include "tests/support/servers.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <chrono>
#include <csignal>
#include <stdexcept>
#include <thread>

#include "real_pollers/real_system.hpp"

namespace ae::test {

Background::Background(std::vector<std::string> command, const std::filesystem::path& log,
                       const std::string& name) {
  const std::string program = command.front();
  if (!name.empty()) command.front() = name;
  std::vector<char*> arguments;
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  pid_ = fork();
  if (pid_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
  if (pid_ > 0) return;
#ifdef __linux__
  prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
  std::signal(SIGINT, SIG_DFL);  // which a shell ignores for its background jobs
  const int output =
      open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR);
  dup2(output, STDOUT_FILENO);
  dup2(output, STDERR_FILENO);
  execvp(program.c_str(), arguments.data());
  std::perror(program.c_str());
  _exit(127);
}

Background::~Background() { finish(SIGKILL); }

bool Background::is_running() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_)
    status_ = shell_status(status);
  return !status_;
}

int Background::finish(int signal) {
  if (!status_) {
    kill(pid_, signal);
    int status = 0;
    waitpid(pid_, &status, 0);
    status_ = shell_status(status);
  }
  return *status_;
}

std::uint16_t free_port() {
  const Descriptor listener{real_system, real_system.listen({}, 1).or_throw("listen")};
  return *real_system.local_port(listener.get());
}

RedisServer::RedisServer(const std::string& program, const std::vector<std::string>& options) {
  // Another test may take the port first.
  for (int attempt = 0; attempt < 5; ++attempt) {
    log_ = folder_.path() / ("log" + std::to_string(attempt));
    port_ = free_port();
    std::vector<std::string> command{
        program,  "--bind", "127.0.0.1", "--port",      std::to_string(port_),
        "--save", "",       "--dir",     folder_.path()};
    command.insert(command.end(), options.begin(), options.end());
    process_.emplace(command, log_, "redis-server");
    while (process_->is_running()) {
      if (log().contains("Ready to accept connections")) return;
      std::this_thread::sleep_for(std::chrono::milliseconds{5});
    }
  }
  throw std::runtime_error(program + " did not start:\n" + contents_of(folder_.path() / "log0"));
}

}  // namespace ae::test
