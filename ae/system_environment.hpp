#pragma once

#include "ae/environment.hpp"

namespace ae {

// The part of an Environment that passes each call to a system. The rest is a loop and its poller.
template <class S>
class SystemEnvironment : public Environment {
 public:
  explicit SystemEnvironment(S& system) : os_(system) {}

  Instant monotonic_time() override { return os_.monotonic_time(); }
  Instant wall_time() override { return os_.wall_time(); }

  Result<FdPair> pipe() override { return os_.pipe(); }
  Result<FdPair> socket_pair() override { return os_.socket_pair(); }
  Result<int> listen(Endpoint at, int backlog) override { return os_.listen(at, backlog); }
  Result<int> accept(int listener) override { return os_.accept(listener); }
  Result<int> connect(Endpoint endpoint) override { return os_.connect(endpoint); }
  Result<std::uint16_t> local_port(int fd) override { return os_.local_port(fd); }
  Result<Endpoint> peer(int fd) override { return os_.peer(fd); }
  Result<> take_error(int fd) override { return os_.take_error(fd); }
  Result<> set_no_delay(int fd) override { return os_.set_no_delay(fd); }
  Result<std::size_t> read(int fd, std::span<char> to) override { return os_.read(fd, to); }
  Result<std::size_t> write(int fd, std::string_view from) override { return os_.write(fd, from); }
  Result<std::size_t> receive(int fd, std::span<char> to) override { return os_.receive(fd, to); }
  Result<std::size_t> send(int fd, std::string_view from) override { return os_.send(fd, from); }
  Result<> shutdown(int fd, Shutdown how) override { return os_.shutdown(fd, how); }
  Result<> close(int fd) override { return os_.close(fd); }

  Result<int> open(const std::string& path, OpenMode mode) override { return os_.open(path, mode); }
  Result<> sync(int fd) override { return os_.sync(fd); }
  Result<> truncate(int fd, std::uint64_t size) override { return os_.truncate(fd, size); }
  Result<> lock(int fd) override { return os_.lock(fd); }
  Result<> sync_directory(const std::string& path) override { return os_.sync_directory(path); }
  Result<> rename(const std::string& from, const std::string& to) override {
    return os_.rename(from, to);
  }
  Result<> unlink(const std::string& path) override { return os_.unlink(path); }
  Result<FileStatus> file_status(int fd) override { return os_.file_status(fd); }
  Result<FileStatus> path_status(const std::string& path) override { return os_.path_status(path); }
  Result<std::string> real_path(const std::string& path) override { return os_.real_path(path); }
  Result<> copy_access(int from, int to) override { return os_.copy_access(from, to); }

 private:
  S& os_;
};

}  // namespace ae
