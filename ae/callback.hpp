#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace ae {

// Whether there is nothing to call: a null function pointer, or an empty std::function or the like.
template <class F>
constexpr bool is_null(const F& callable) {
  // A lambda with no captures can be compared with nullptr too, but compilers warn of it.
  if constexpr (!std::is_empty_v<F> && requires { callable == nullptr; }) {
    return callable == nullptr;
  } else {
    return false;
  }
}

// A move-only std::function, which C++20 lacks. A callable that captures up to three pointers is
// stored in place, so creating a timer does not allocate and moving one is a plain copy. A null
// callable makes an empty Callback.
template <class Signature>
class Callback;

template <class R, class... Args>
class Callback<R(Args...)> {
 public:
  Callback() = default;

  template <class F>
    requires(!std::same_as<F, Callback> && std::is_invocable_r_v<R, F&, Args...>)
  Callback(F callable) {
    if (is_null(callable)) return;
    if constexpr (fits_in_place<F>) {
      ::new (storage_.data()) F(std::move(callable));
    } else {
      ::new (storage_.data()) F*(new F(std::move(callable)));
    }
    operations_ = &operations_for<F>;
  }

  Callback(Callback&& other) noexcept
      : operations_(std::exchange(other.operations_, nullptr)), storage_(other.storage_) {}

  Callback& operator=(Callback&& other) noexcept {
    const Callback released = std::move(*this);
    operations_ = std::exchange(other.operations_, nullptr);
    storage_ = other.storage_;
    return *this;
  }

  ~Callback() {
    if (needs_destroying()) operations_->destroy(storage_);
  }

  [[nodiscard]] bool needs_destroying() const {
    return operations_ != nullptr && operations_->destroy != nullptr;
  }

  explicit operator bool() const { return operations_ != nullptr; }
  bool operator==(std::nullptr_t) const { return operations_ == nullptr; }
  R operator()(Args... args) { return operations_->call(storage_, std::move(args)...); }

 private:
  using Storage = std::array<std::byte, 3 * sizeof(void*)>;

  struct Operations {
    R (*call)(Storage&, Args...);
    void (*destroy)(Storage&);  // null if there is nothing to do
  };

  template <class F>
  static constexpr bool fits_in_place =
      std::is_trivially_copy_constructible_v<F> && std::is_trivially_destructible_v<F> &&
      sizeof(F) <= sizeof(Storage) && alignof(F) <= alignof(void*);

  template <class F>
  static F& target(Storage& storage) {
    if constexpr (fits_in_place<F>) {
      return *std::launder(reinterpret_cast<F*>(storage.data()));
    } else {
      return **std::launder(reinterpret_cast<F**>(storage.data()));
    }
  }

  template <class F>
  static R call(Storage& storage, Args... args) {
    return static_cast<R>(target<F>(storage)(std::move(args)...));
  }

  template <class F>
  static void destroy(Storage& storage) {
    if constexpr (!fits_in_place<F>) delete &target<F>(storage);
  }

  template <class F>
  static constexpr Operations operations_for{&call<F>, fits_in_place<F> ? nullptr : &destroy<F>};

  const Operations* operations_ = nullptr;
  alignas(void*) Storage storage_{};
};

// A callback with an identity: copies of a Handler are the same handler. The loop holds a copy
// during each call, so a handler may replace or remove itself. A null callable makes an empty one.
template <class Signature>
class Handler;

template <class... Args>
class Handler<void(Args...)> {
 public:
  // Tells handlers apart without keeping what they captured alive.
  using Identity = std::weak_ptr<const void>;

  Handler() = default;

  template <class F>
    requires(!std::same_as<F, Handler> && std::invocable<F&, Args...>)
  Handler(F callable) {
    if (is_null(callable)) return;
    callback_ = std::make_shared<Callback<void(Args...)>>(std::move(callable));
  }

  explicit operator bool() const { return callback_ != nullptr; }
  bool operator==(const Handler&) const = default;
  bool operator==(std::nullptr_t) const { return callback_ == nullptr; }

  [[nodiscard]] Identity identity() const { return callback_; }
  [[nodiscard]] bool is(const Identity& other) const {
    return !callback_.owner_before(other) && !other.owner_before(callback_);
  }

  [[gnu::always_inline]] void operator()(Args... args) const {
    const auto keep_alive = callback_;
    (*keep_alive)(args...);
  }

 private:
  std::shared_ptr<Callback<void(Args...)>> callback_;
};

}  // namespace ae
