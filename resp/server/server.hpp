#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ae/environment.hpp"
#include "resp/server/append_only_file.hpp"
#include "resp/server/reclaimer.hpp"
#include "resp/store/connection.hpp"
#include "resp/store/store.hpp"

namespace ae::resp {

struct ServerOptions {
  Endpoint endpoint{6379};
  std::size_t max_clients = 10'000;
  std::chrono::seconds idle_timeout{0};  // zero for none
  ClientLimits limits{};
  std::size_t read_bytes = std::size_t{128} << 10U;  // from one client in one iteration
  std::optional<std::string> append_only_file{};
  CompactionRules compaction{};
  std::uint64_t hash_seed = 0;
  Log log = [](std::string_view) {};

  // It may then tune the allocator and start a thread, neither of which a simulation allows.
  bool owns_process = false;

  // False loses acknowledged writes. It exists for the test that shows this.
  bool barrier = true;
};

// ae-server, on real sockets or simulated ones. It uses the loop as Redis does: a read only runs
// commands; before the loop sleeps, their changes are synced and then their replies are sent; a
// write handler is installed only for what is left.
//
// If it cannot start, or cannot keep its promise of durability, it throws.
class Server {
 public:
  Server(Environment& environment, ServerOptions options);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server();

  [[nodiscard]] std::uint16_t port() const { return store_.status.port; }
  [[nodiscard]] const Store& store() const { return store_; }

  // For when the loop has stopped: answers the last requests, and sees that the file is in place.
  void finish();

 private:
  struct Client {
    [[no_unique_address]] Descriptor<Environment> socket;  // the flags fit in its padding
    bool input_ended = false;
    bool output_ended = false;  // any further replies are thrown away
    Connection connection;
    Instant last_active;
    std::size_t counted_bytes = 0;  // its part of Status::client_bytes

    [[nodiscard]] int fd() const { return socket.get(); }
  };

  void listen();
  void describe_settings();

  void accept_clients();
  void admit(Descriptor<Environment> socket);
  void read_from(Client& client);
  void before_sleep();
  void write_to(Client& client);
  void send_output(Client& client);
  void end_output(Client& client);
  void settle(Client& client);
  void count_memory(Client& client);
  bool drop_if_at_fault(Client& client);
  void drop_largest_clients();
  void close(Client& client);

  Again expire_keys();
  void look_around();
  void close_idle_clients();

  void lend_buffer(Buffer& output);
  void take_back_buffer(Buffer& output);
  void log_seldom(std::optional<Instant>& latest, std::string_view line);
  UnixTime wall_time();
  std::unique_ptr<Client>& slot(int fd) { return clients_[static_cast<std::size_t>(fd)]; }

  Environment& environment_;
  Environment::Loop& loop_;
  ServerOptions options_;
  Store store_;
  Reclaimer reclaimer_;
  Descriptor<Environment> listener_;
  std::optional<AppendOnlyFile> file_;

  std::vector<std::unique_ptr<Client>> clients_;  // by descriptor
  std::vector<int> awaiting_reply_;
  std::size_t next_to_inspect_ = 0;
  std::optional<std::uint64_t> commands_at_last_slice_;  // while expiry is behind
  std::optional<Instant> warned_of_accept_;
  std::optional<Instant> warned_of_http_;

  // Shared, so that an idle client holds no buffer.
  std::unique_ptr<char[]> input_;
  Batch batch_;
  std::vector<Buffer> spare_buffers_;

  FileHandler on_connection_ = [this](int, Mask) { accept_clients(); };
  FileHandler on_readable_ = [this](int fd, Mask) { read_from(*slot(fd)); };
  FileHandler on_writable_ = [this](int fd, Mask) { write_to(*slot(fd)); };
  TimerId expiry_timer_{};
  TimerId upkeep_timer_{};
};

}  // namespace ae::resp
