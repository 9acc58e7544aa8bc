// The guest's half of the channel.
#include <linux/futex.h>

#include <algorithm>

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

bool write_request(long number, const std::array<Argument, 6>& arguments) {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const Argument& argument = arguments[i];
    if (argument.size > channel->data.size() - offset) return false;
    channel->arguments[i] = {argument.value, static_cast<std::uint32_t>(argument.size), 0,
                             argument.is_given};
    if (argument.is_given) {
      each_piece(argument, channel->data.data() + offset, argument.size,
                 [](char* own, char* shared, std::size_t size) { std::memcpy(shared, own, size); });
    }
    offset += padded_size(argument.size);
  }
  channel->number = number;
  return true;
}

void read_answer(const std::array<Argument, 6>& arguments) {
  std::size_t offset = 0;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].is_returned) {
      each_piece(arguments[i], channel->data.data() + offset, channel->arguments[i].returned,
                 [](char* own, char* shared, std::size_t size) { std::memcpy(own, shared, size); });
    }
    offset += padded_size(arguments[i].size);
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
  std::atomic<std::uint32_t>& turn = slot(thread).has_turn;
  while (turn.exchange(0) == 0) natively(SYS_futex, &turn, FUTEX_WAIT, 0);
  running_thread = thread;
}

long ask_with(long number, const std::array<Argument, 6>& arguments) {
  for (;;) {
    if (!write_request(number, arguments)) return -EINVAL;
    const int self = running_thread;
    channel->guest_runs = 0;
    natively(SYS_futex, &channel->guest_runs, FUTEX_WAKE, 1);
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
