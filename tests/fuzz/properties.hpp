// The words in which properties are stated: what must hold for any input at all. The fuzz targets
// and the seeded unit tests both ask. A check throws if one does not hold, and else returns whether
// its parser took the input.
#pragma once

#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <set>
#include <span>
#include <stdexcept>

#include "fabricscope/batch.hpp"
#include "fabricscope/text.hpp"
#include "sys/fd.hpp"

namespace fabricscope::fuzz {

using Bytes = std::span<const uint8_t>;
using Check = bool (*)(std::string_view input);

inline void demand(bool holds, const char* property) {
  if (!holds) throw std::logic_error(property);
}

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// The first byte of an input is the letter of the check that gets the rest. libFuzzer keeps no
// input for which this returns -1.
inline int run_one_of(std::initializer_list<std::pair<char, Check>> checks, Bytes bytes) {
  const std::string_view input = text_of(bytes);
  for (const auto& [letter, check] : checks) {
    if (!input.starts_with(letter)) continue;
    check(input.substr(1));
    return 0;
  }
  return -1;
}

// What comes before the first NUL, and what comes after it.
inline std::pair<std::string_view, std::string_view> halves_of(std::string_view input) {
  const size_t end = std::min(input.find('\0'), input.size());
  return {input.substr(0, end), input.substr(std::min(end + 1, input.size()))};
}

inline bool lies_in(Bytes part, Bytes whole) {
  return part.empty() ||
         (part.data() >= whole.data() && part.data() + part.size() <= whole.data() + whole.size());
}

// By table 3-7 of the Unicode standard, and so not by the code under test.
inline bool is_utf8(std::string_view text) {
  int due = 0;
  int least = 0x80;
  int most = 0xBF;
  for (const uint8_t byte : bytes_of(text)) {
    if (due > 0 ? byte < least || byte > most : byte > 0xF4 || (byte > 0x7F && byte < 0xC2)) {
      return false;
    }
    due = due > 0 ? due - 1 : byte < 0x80 ? 0 : byte < 0xE0 ? 1 : byte < 0xF0 ? 2 : 3;
    least = byte == 0xE0 ? 0xA0 : byte == 0xF0 ? 0x90 : 0x80;
    most = byte == 0xED ? 0x9F : byte == 0xF4 ? 0x8F : 0xBF;
  }
  return due == 0;
}

inline bool is_one_clean_line(std::string_view text) {
  return is_utf8(text) &&
         std::ranges::none_of(bytes_of(text), [](uint8_t byte) { return byte < ' '; });
}

template <class T>
bool is_taken(const Result<T>& result) {
  demand(result || !result.error().message.empty(), "a refusal gives its reason");
  return static_cast<bool>(result);
}

inline void check_series(const Batch& batch) {
  std::set<std::pair<const Metric*, std::string_view>> seen;
  for (const Sample& sample : batch.samples()) {
    demand(is_one_clean_line(batch.labels(sample)), "labels are UTF-8 on one line");
    demand(seen.emplace(sample.metric, batch.labels(sample)).second, "no series comes twice");
  }
}

// For a parser that takes a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view content)
      : file_(*sys::Fd::adopt(memfd_create("input", MFD_CLOEXEC))) {
    demand(write(file_.get(), content.data(), content.size()) == std::ssize(content),
           "the input can be written");
  }

  std::string path() const { return fmt::format("/proc/self/fd/{}", file_.get()); }

 private:
  sys::Fd file_;
};

}  // namespace fabricscope::fuzz
