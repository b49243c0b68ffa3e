// A failure is a value: what went wrong, and of which kind.
#pragma once

#include <fmt/core.h>

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

namespace fabricscope {

// The kinds of failure. Their names are the `reason` label of fabric_collector_problems.
enum class Cause {
  unsupported,  // this machine does not have it, which is no fault
  denied,
  missing,
  malformed,
  timeout,
  limit,
  failed,
};

inline constexpr std::array kCauses = {Cause::unsupported, Cause::denied,  Cause::missing,
                                       Cause::malformed,   Cause::timeout, Cause::limit,
                                       Cause::failed};

std::string_view name_of(Cause cause);

struct Error {
  Cause cause = Cause::failed;
  std::string message;
  int code = 0;  // errno, where the system refused

  // The same error, as "context: message".
  [[nodiscard]] Error within(std::string_view context) const;
};

template <class... Args>
Error failure(Cause cause, fmt::format_string<Args...> format, Args&&... args) {
  return {cause, fmt::format(format, std::forward<Args>(args)...)};
}

// The error for an errno, as "context: permission denied".
Error system_failure(int code, std::string_view context = {});

template <class T>
class [[nodiscard]] Result {
 public:
  Result(T value) : state_(std::move(value)) {}
  Result(Error error) : state_(std::move(error)) {}

  explicit operator bool() const { return state_.index() == 0; }
  T& operator*() & { return std::get<T>(state_); }
  const T& operator*() const& { return std::get<T>(state_); }
  T operator*() && { return std::get<T>(std::move(state_)); }
  T* operator->() { return &std::get<T>(state_); }
  const T* operator->() const { return &std::get<T>(state_); }
  const Error& error() const { return std::get<Error>(state_); }

  T value_or(const T& fallback) const { return *this ? **this : fallback; }
  std::optional<T> optional() const { return *this ? std::optional<T>(**this) : std::nullopt; }

  Result within(std::string_view context) && {
    return *this ? std::move(*this) : Result(error().within(context));
  }

 private:
  std::variant<T, Error> state_;
};

template <>
class [[nodiscard]] Result<void> {
 public:
  Result() = default;
  Result(Error error) : error_(std::move(error)) {}

  explicit operator bool() const { return !error_; }
  void operator*() const {}
  const Error& error() const { return error_.value(); }

  Result within(std::string_view context) const {
    return *this ? Result() : Result(error().within(context));
  }

 private:
  std::optional<Error> error_;
};

}  // namespace fabricscope

// The value of a Result; or, from the enclosing function, return its error.
#define TRY(...) FABRICSCOPE_TRY_NUMBERED(__COUNTER__, __VA_ARGS__)
#define FABRICSCOPE_TRY_NUMBERED(number, ...) FABRICSCOPE_TRY(number, __VA_ARGS__)
#define FABRICSCOPE_TRY(number, ...)                    \
  __extension__({                                       \
    auto tried_##number = (__VA_ARGS__);                \
    if (!tried_##number) return tried_##number.error(); \
    *std::move(tried_##number);                         \
  })
