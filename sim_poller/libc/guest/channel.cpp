// The guest's half of the channel.
#include <linux/futex.h>

#include <algorithm>
#include <bit>

#include "sim_poller/libc/guest/guest.hpp"

namespace ae::sim::libc {

Channel* channel = nullptr;
int running_thread = 0;

namespace {

// Calls `copy(in the program, in the channel, size)` for each piece of the first `size` bytes.
void each_piece(const Argument& argument, char* shared, std::size_t size, const auto& copy) {
  std::size_t skip = argument.skip;
  for (const iovec& part :
       argument.parts.empty() ? std::span{&argument.buffer, 1} : argument.parts) {
    const std::size_t skipped = std::min(skip, part.iov_len);
    const std::size_t length = std::min(size, part.iov_len - skipped);
    if (length > 0) copy(static_cast<char*>(part.iov_base) + skipped, shared, length);
    skip -= skipped;
    shared += length;
    size -= length;
  }
}

char* bytes_at(std::size_t place) { return reinterpret_cast<char*>(channel->words.data() + place); }

bool write_request(long number, std::span<const Argument> arguments) {
  std::size_t place = arguments.size();
  unsigned buffers = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.size > (channel->words.size() - place) * sizeof(long)) return false;
    const auto whole = static_cast<std::uint32_t>(argument.size);
    const Channel::Extent extent{whole, argument.is_given ? whole : 0};
    channel->words[i] = whole == 0 ? argument.value : std::bit_cast<long>(extent);
    if (whole == 0) continue;
    buffers |= 1U << i;
    each_piece(argument, bytes_at(place), extent.filled,
               [](char* own, char* shared, std::size_t size) { std::memcpy(shared, own, size); });
    place += words_for(argument.size);
  }
  channel->number = static_cast<std::int16_t>(number);
  channel->count = static_cast<std::uint8_t>(arguments.size());
  channel->buffers = static_cast<std::uint8_t>(buffers);
  return true;
}

void read_answer(std::span<const Argument> arguments) {
  std::size_t place = arguments.size();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_returned) {
      each_piece(arguments[i], bytes_at(place),
                 std::bit_cast<Channel::Extent>(channel->words[i]).filled,
                 [](char* own, char* shared, std::size_t size) { std::memcpy(own, shared, size); });
    }
    place += words_for(arguments[i].size);
  }
}

// As signal(7) lists them. The pollers may also be interrupted as a fault, with no signal at all.
bool is_repeated(long number, Delivery delivery) {
  if (number == futex_wait) return false;  // it may have missed its wake while a handler ran
  const bool polls = number == SYS_epoll_wait || number == SYS_poll || number == SYS_select;
  if (delivery == Delivery::none) return !polls;
  if (delivery == Delivery::handled_with_restart) return !polls && number != SYS_nanosleep;
  return delivery == Delivery::ignored;
}

}  // namespace

Argument given(const void* bytes, std::size_t size) {
  Argument argument = returned(const_cast<void*>(bytes), size);
  argument.is_given = true;
  argument.is_returned = false;
  return argument;
}

Argument returned(void* bytes, std::size_t size) {
  Argument argument;
  argument.size = bytes == nullptr ? 0 : size;
  argument.buffer = {bytes, argument.size};
  argument.is_returned = true;
  return argument;
}

Argument updated(void* bytes, std::size_t size) {
  Argument argument = returned(bytes, size);
  argument.is_given = true;
  return argument;
}

void await_turn(int thread) {
  std::atomic<std::uint32_t>& sleeps = slot(thread).sleeps;
  const auto has_turn = [&] { return (channel->turn & ~runner_sleeps) == turn_of(thread); };
  channel->watch_turn(runners_turn);
  while (!has_turn()) {
    sleeps = 1;
    if (!has_turn()) natively(SYS_futex, &sleeps, FUTEX_WAIT, 1);
    sleeps = 0;
  }
  running_thread = thread;
}

long ask_with(long number, std::span<const Argument> arguments) {
  for (;;) {
    if (!write_request(number, arguments)) return -EINVAL;
    const int self = running_thread;
    const bool wakes = (channel->turn.exchange(runners_turn) & runner_sleeps) != 0;
    if (wakes) natively(SYS_futex, &channel->turn, FUTEX_WAKE, 1);
    await_turn(self);
    read_answer(arguments);

    const long result = channel->result;
    Delivery delivery = Delivery::none;
    if (channel->signal != 0) {
      delivery = deliver(channel->signal);
      ask(take_signal);
    }
    if (result != -EINTR || !is_repeated(number, delivery)) return result;
  }
}

}  // namespace ae::sim::libc
