#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "ae/system.hpp"
#include "real_pollers/epoll.hpp"
#include "real_pollers/evport.hpp"
#include "real_pollers/kqueue.hpp"
#include "real_pollers/poll.hpp"
#include "real_pollers/select.hpp"

// The level-triggered pollers that a System, real or simulated, has the calls for.
namespace ae {

// Calls `[&]<class P>() { ... }` with each, the default first.
template <System S, class Visit>
constexpr void for_each_poller(Visit&& visit) {
  if constexpr (EventPortSystem<S>) visit.template operator()<EvportPoller<S>>();
  if constexpr (EpollSystem<S>) visit.template operator()<EpollPoller<S>>();
  if constexpr (KqueueSystem<S>) visit.template operator()<KqueuePoller<S>>();
  visit.template operator()<SelectPoller<S>>();
  visit.template operator()<PollPoller<S>>();
}

// Calls `visit` with the one of that name. False if there is none.
template <System S, class Visit>
bool with_poller(std::string_view name, Visit&& visit) {
  bool found = false;
  for_each_poller<S>([&]<class P>() {
    if (name != P::name) return;
    found = true;
    visit.template operator()<P>();
  });
  return found;
}

template <System S>
std::vector<std::string_view> poller_names() {
  std::vector<std::string_view> names;
  for_each_poller<S>([&]<class P>() { names.emplace_back(P::name); });
  return names;
}

namespace detail {

template <System S>
constexpr auto best_poller() {
  if constexpr (EventPortSystem<S>) {
    return std::type_identity<EvportPoller<S>>{};
  } else if constexpr (EpollSystem<S>) {
    return std::type_identity<EpollPoller<S>>{};
  } else if constexpr (KqueueSystem<S>) {
    return std::type_identity<KqueuePoller<S>>{};
  } else {
    return std::type_identity<SelectPoller<S>>{};
  }
}

}  // namespace detail

// Chosen in the order that ae chooses.
template <System S>
using BestPoller = typename decltype(detail::best_poller<S>())::type;

}  // namespace ae
