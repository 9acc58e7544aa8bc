#include "conformance/resp/contact/performance.hpp"

#include <algorithm>

#include "conformance/resp/cases/keys.hpp"

namespace ae::conformance {
namespace {

using namespace std::chrono_literals;

// Silence is waited out in slices, and after each the server must answer another connection. So
// neither a loaded machine nor a pause of the whole server passes for a stall.
constexpr int slices = 10;

// What a server with threads is given to do something that it should not.
constexpr Patience grace = 10ms;

struct Actor {
  Client client;
  std::string bytes;
  bool reads;
  bool has_given_up = false;
};

class Performance {
 public:
  Performance(const Case& one, Patience patience, ServerUnderTest& server)
      : case_(one), bytes_(one.bytes()), server_(server) {
    // A slow server is not a stalled one, so a large case gets longer.
    const auto weight = std::min<std::size_t>(1 + bytes_.size() / 131'072, slices);
    slice_ = std::max<Patience>(1ms, patience * static_cast<int>(weight) / slices);
    deadline_ = server.transport().now() + 60s + 100 * patience;
  }

  Observation run(const Words& marks) && {
    connect(marks);
    if (case_.other_resets) reset_other_clients();
    send_pieces();
    if (case_.half_close) {
      for (Actor& actor : actors_) actor.client.link().half_close();
    }
    if (case_.slow_reader) sip();
    await_the_end();
    Observation seen{.timed_out = timed_out_};
    for (std::size_t i = 0; i < marks.size(); ++i) {
      replace_marks(seen.answers.emplace_back(actors_[i].client.take()).bytes, marks[i],
                    blank_mark);
    }
    return seen;
  }

 private:
  void connect(const Words& marks) {
    const std::size_t most = 2 * (bytes_.size() + case_.expected.bytes.size()) + largest_size;
    for (const std::string& its_mark : marks) {
      actors_.push_back({server_.connect(most), bytes_, !case_.slow_reader});
      if (case_.short_writes) actors_.back().client.link().narrow(window());
      replace_marks(actors_.back().bytes, blank_mark, its_mark);
      catch_up();  // or it might accept late, and read the first two pieces as one
    }
  }

  // Even the shortest reply takes two writes, and no case takes very many.
  [[nodiscard]] std::size_t window() const {
    return std::max<std::size_t>(3, case_.expected.bytes.size() / 4);
  }

  // One is reset once its whole request has been answered, and one before it has been read.
  void reset_other_clients() {
    for (const bool is_answered : {true, false}) {
      Client other = server_.connect(largest_size);
      std::string_view requests = "*1\r\n$4\r\nPING\r\n*2\r\n$4\r\nPING\r\n$5\r\nab";
      other.send(requests);
      if (is_answered) catch_up();
      other.link().reset_on_close();
    }
  }

  // Connections start at different turns, so that they are at different points of a request.
  void send_pieces() {
    const std::vector<Piece> pieces = pieces_of(case_);
    const std::size_t stagger = std::min(pieces.size(), actors_.size());
    const bool lingers = case_.lingers || pieces.size() <= 4;
    for (std::size_t turn = 0; turn + 1 < pieces.size() + stagger; ++turn) {
      if (std::ranges::all_of(actors_, &Actor::has_given_up)) return;
      // A reply shows as well as anything that the server has read the piece before.
      const bool follows_a_reply = turn < pieces.size() && stagger == 1 && turn > 0 &&
                                   pieces[turn].after_replies > pieces[turn - 1].after_replies;
      if (turn > 0 && !follows_a_reply) {
        catch_up();
        // The thread that answered may not be the one that reads these pieces.
        if (lingers && !server_.transport().settle()) server_.transport().sleep(1ms);
      }
      for (std::size_t i = 0; i < actors_.size(); ++i) {
        const std::size_t late = i % stagger;
        if (turn >= late && turn - late < pieces.size()) send(actors_[i], pieces[turn - late]);
      }
    }
  }

  void send(Actor& actor, const Piece& piece) {
    await(actor, {}, [&] { return actor.client.replies() >= piece.after_replies; });
    if (actor.has_given_up) return;
    // It begins once the earlier requests are answered, so a slow server only gets a longer one.
    if (piece.pause.count() > 0) {
      server_.transport().sleep(piece.pause);
      catch_up();
    }
    await(actor, std::string_view{actor.bytes}.substr(piece.begin, piece.end - piece.begin),
          [] { return true; });
  }

  // Sends `unsent`, and receives until `is_enough`.
  void await(Actor& actor, std::string_view unsent, const auto& is_enough) {
    for (int silences = 0; !actor.has_given_up;) {
      if (actor.client.send(unsent)) silences = 0;
      if (unsent.empty() && is_enough()) return;
      const bool reads = actor.reads || unsent.empty();
      if (actor.client.is_over()) {
        actor.has_given_up = true;
      } else if (silences >= slices || server_.transport().now() > deadline_) {
        timed_out_ = true;
        for (Actor& each : actors_) each.has_given_up = true;
      } else if (!actor.client.link().wait({reads, !unsent.empty()}, slice_)) {
        catch_up();
        ++silences;
        actor.reads = true;  // a server may stop reading from a client that does not read
      } else if (reads && actor.client.receive()) {
        silences = 0;
      }
    }
  }

  // So that the server has to stop and resume its writing many times.
  void sip() {
    constexpr int sips = 32;
    for (int i = 0; i < sips; ++i) {
      catch_up();
      for (Actor& actor : actors_) actor.client.receive();
    }
    for (Actor& actor : actors_) actor.reads = true;
  }

  void await_the_end() {
    const Request* tail = case_.tail();
    const bool may_wait = tail != nullptr && tail->form != Form::malformed;
    // When a malformed request is cut, the only question is whether it is still refused.
    const bool must_close = case_.expected.closed && !may_wait && (!tail || case_.cuts().empty());
    const std::size_t owed =
        may_wait ? case_.commands() : split_replies(case_.expected.bytes).whole.size();
    for (Actor& actor : actors_) {
      await(actor, {}, [&] { return !must_close && actor.client.replies() >= owed; });
    }
    // A server that is dying may close its connections one by one.
    const bool is_cut_short = std::ranges::any_of(
        actors_, [&](const Actor& actor) { return actor.client.replies() < owed; });
    if ((may_wait || is_cut_short) && !server_.transport().settle()) {
      server_.transport().sleep(grace);
    }
    // For anything extra. Twice, because one iteration's replies leave in any order.
    do {
      catch_up();
      catch_up();
    } while (receive_all() && server_.transport().now() < deadline_);
  }

  bool receive_all() {
    bool any = false;
    for (Actor& actor : actors_) {
      while (actor.reads && actor.client.receive()) any = true;
    }
    return any;
  }

  void catch_up() {
    server_.catch_up([this] { receive_all(); });
  }

  const Case& case_;
  std::string bytes_;
  ServerUnderTest& server_;
  Patience slice_;
  std::chrono::nanoseconds deadline_;  // for a server that answers a byte at a time, for ever
  std::vector<Actor> actors_;
  bool timed_out_ = false;
};

}  // namespace

Observation perform(const Case& one, const Words& marks, Patience patience,
                    ServerUnderTest& server) {
  return Performance{one, patience, server}.run(marks);
}

}  // namespace ae::conformance
