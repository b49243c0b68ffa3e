// Time is a parameter, so that a test can make an hour pass.
#pragma once

#include <chrono>
#include <functional>

namespace fabricscope {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Instant = std::chrono::steady_clock::time_point;
using WallTime = std::chrono::system_clock::time_point;

struct Clock {
  std::function<Instant()> now = std::chrono::steady_clock::now;
  std::function<WallTime()> wall = std::chrono::system_clock::now;  // only ever shown
};

constexpr double seconds(Duration duration) {
  return std::chrono::duration<double>(duration).count();
}

}  // namespace fabricscope
