#include "core/history_frames.hpp"

#include <bit>
#include <cstring>

namespace fabricscope {
namespace {

// A frame is the earlier pass's timing, then steps that list its samples while a cursor moves
// through those of the later pass, and last its own length.
enum class Step : uint8_t {
  same,     // the next N samples
  changed,  // the next sample after N that are the same; then the difference
  seek,     // moves the cursor to N
  gone,     // a sample that the later pass lacks; N is its Flags, then come name and value
};
constexpr unsigned kStepBits = 2;

enum Flags : uint8_t { kIsCount = 1, kLabelsAgain = 2 };

using Length = uint32_t;

void put(std::string& out, uint64_t number) {
  for (; number >= 0x80; number >>= 7U) out += static_cast<char>(number | 0x80U);
  out += static_cast<char>(number);
}

uint64_t take(std::string_view& in) {
  uint64_t number = 0;
  for (unsigned shift = 0;; shift += 7) {
    const auto byte = static_cast<uint8_t>(in.front());
    in.remove_prefix(1);
    number |= uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) return number;
  }
}

// Zigzag, so that a small difference of either sign is short. It wraps, and so is always exact.
void put_difference(std::string& out, uint64_t difference) {
  put(out, (difference << 1U) ^ (0 - (difference >> 63U)));
}

uint64_t take_difference(std::string_view& in) {
  const uint64_t number = take(in);
  return (number >> 1U) ^ (0 - (number & 1U));
}

void put_span(std::string& out, Duration duration) {
  put_difference(out, duration.count());
}

Duration take_span(std::string_view& in) {
  return Duration(static_cast<Duration::rep>(take_difference(in)));
}

void put_step(std::string& out, Step step, uint64_t number) {
  put(out, number << kStepBits | static_cast<uint64_t>(step));
}

bool is_count(const Value& value) {
  return std::holds_alternative<uint64_t>(value.number);
}

// Doubles that are near each other have bits that are near each other too.
uint64_t bits_of(const Value& value) {
  return std::visit([](auto number) { return std::bit_cast<uint64_t>(number); }, value.number);
}

void put_timing(std::string& out, const Timing& timing, Instant later) {
  put_span(out, later - timing.started);
  put_span(out, timing.took);
  put(out, timing.held.size());
  for (const Timing::Held& run : timing.held) {
    put(out, run.first);
    put(out, run.count);
    put_span(out, run.age);
  }
}

void take_timing(std::string_view& in, Timing& timing) {
  timing.started -= take_span(in);
  timing.took = take_span(in);
  timing.held.resize(take(in));
  for (Timing::Held& run : timing.held) run = {take(in), take(in), take_span(in)};
}

class StepWriter {
 public:
  StepWriter(const Batch& later, std::string& out) : later_(later), out_(out) {}

  void add(const SeriesName& name, const Value& value) {
    const auto at = find(name);
    if (!at || is_count(later_.samples()[*at].value) != is_count(value)) {
      return add_gone(name, value);
    }
    if (*at != cursor_) {
      flush();
      put_step(out_, Step::seek, *at);
    }
    cursor_ = *at + 1;
    const uint64_t difference = bits_of(later_.samples()[*at].value) - bits_of(value);
    if (difference == 0) {
      ++same_;
    } else {
      put_step(out_, Step::changed, std::exchange(same_, 0));
      put_difference(out_, difference);
    }
  }

  void flush() {
    if (same_ > 0) put_step(out_, Step::same, std::exchange(same_, 0));
  }

 private:
  SeriesName name_at(size_t index) const {
    const Sample& sample = later_.samples()[index];
    return {sample.metric, later_.labels(sample)};
  }

  // Nearly always it is the next one, and nothing is hashed.
  std::optional<size_t> find(const SeriesName& name) {
    const size_t size = later_.samples().size();
    if (cursor_ < size && name_at(cursor_) == name) return cursor_;
    if (places_.empty()) {
      places_.reserve(size);
      for (size_t index = 0; index < size; ++index) places_.emplace(name_at(index), index);
    }
    const auto found = places_.find(name);
    return found != places_.end() ? std::optional(found->second) : std::nullopt;
  }

  void add_gone(const SeriesName& name, const Value& value) {
    flush();
    const bool again = std::exchange(gone_labels_, name.labels) == name.labels;
    put_step(out_, Step::gone, (is_count(value) ? kIsCount : 0) | (again ? kLabelsAgain : 0));
    put(out_, std::bit_cast<uintptr_t>(name.metric));
    put(out_, bits_of(value));
    if (again) return;
    put(out_, name.labels.size());
    out_ += name.labels;
  }

  const Batch& later_;
  std::string& out_;
  size_t cursor_ = 0;
  size_t same_ = 0;
  std::string_view gone_labels_;
  std::unordered_map<SeriesName, size_t, SeriesName::Hash> places_;
};

std::string_view take_last_frame(std::string_view& frames) {
  Length length = 0;
  std::memcpy(&length, frames.substr(frames.size() - sizeof length).data(), sizeof length);
  const std::string_view frame = frames.substr(frames.size() - sizeof length - length, length);
  frames.remove_suffix(length + sizeof length);
  return frame;
}

}  // namespace

void append_frame(const SourcePass& earlier, const SourcePass& later, std::string& frames) {
  const size_t start = frames.size();
  put_timing(frames, earlier.timing, later.timing.started);
  StepWriter steps(*later.batch, frames);
  for (const Sample& sample : earlier.batch->samples()) {
    steps.add({sample.metric, earlier.batch->labels(sample)}, sample.value);
  }
  steps.flush();
  const auto length =
      std::bit_cast<std::array<char, sizeof(Length)>>(static_cast<Length>(frames.size() - start));
  frames.append(length.data(), length.size());
}

Value Rewinder::Entry::value() const {
  return is_count ? Value(bits) : Value(std::bit_cast<double>(bits));
}

Rewinder::Rewinder(const SourcePass& newest) : timing_(newest.timing) {
  for (const Sample& sample : newest.batch->samples()) {
    entries_.push_back(
        {static_cast<uint32_t>(names_.size()), is_count(sample.value), bits_of(sample.value)});
    names_.push_back({sample.metric, newest.batch->labels(sample)});
  }
}

void Rewinder::step_back(std::string_view& frames) {
  std::string_view in = take_last_frame(frames);
  take_timing(in, timing_);
  later_.swap(entries_);
  entries_.clear();

  size_t cursor = 0;
  const auto copy = [&](size_t count) {
    const auto run = std::span(later_).subspan(std::exchange(cursor, cursor + count), count);
    entries_.insert(entries_.end(), run.begin(), run.end());
  };
  SeriesName gone{};
  while (!in.empty()) {
    const uint64_t step = take(in);
    const uint64_t number = step >> kStepBits;
    switch (static_cast<Step>(step - (number << kStepBits))) {
      case Step::same: copy(number); break;
      case Step::seek: cursor = number; break;
      case Step::changed:
        copy(number + 1);
        entries_.back().bits -= take_difference(in);
        break;
      case Step::gone:
        gone.metric = std::bit_cast<const Metric*>(static_cast<uintptr_t>(take(in)));
        const uint64_t bits = take(in);
        if ((number & kLabelsAgain) == 0) {
          const size_t size = take(in);
          gone.labels = in.substr(0, size);
          in.remove_prefix(size);
        }
        entries_.push_back({number_of(gone), (number & kIsCount) != 0, bits});
    }
  }
}

// A series that went and came back is still one series.
uint32_t Rewinder::number_of(const SeriesName& name) {
  if (numbers_.empty()) {
    for (uint32_t number = 0; number < names_.size(); ++number) {
      numbers_.emplace(names_[number], number);
    }
  }
  const auto [found, is_new] = numbers_.emplace(name, names_.size());
  if (is_new) names_.push_back(name);
  return found->second;
}

}  // namespace fabricscope
