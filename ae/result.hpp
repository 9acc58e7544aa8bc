#pragma once

#include <cassert>
#include <concepts>
#include <system_error>
#include <utility>

namespace ae {

// A value or the errno that explains its absence. `Result<>` carries success alone.
template <class T = void>
class Result;

template <>
class [[nodiscard]] Result<void> {
 public:
  constexpr Result() = default;
  constexpr Result(std::errc error) : error_(error) {}

  constexpr explicit operator bool() const { return error_ == std::errc{}; }
  [[nodiscard]] constexpr std::errc error() const { return error_; }

  void or_throw(const char* attempt) const {
    if (!*this) throw std::system_error(std::make_error_code(error_), attempt);
  }

 private:
  std::errc error_{};
};

template <class T>
class [[nodiscard]] Result : public Result<void> {
 public:
  constexpr Result(T value) : value_(std::move(value)) {}
  constexpr Result(std::errc error) : Result<void>(error) {}

  constexpr const T& operator*() const {
    assert(*this);
    return value_;
  }
  constexpr const T* operator->() const { return &**this; }

  T or_throw(const char* attempt) const {
    Result<void>::or_throw(attempt);
    return value_;
  }

 private:
  T value_{};
};

}  // namespace ae
