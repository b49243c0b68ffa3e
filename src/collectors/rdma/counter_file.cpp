#include "collectors/rdma/counter_file.hpp"

namespace fabricscope::rdma {
namespace {

constexpr uint64_t kWrap = uint64_t{1} << 32;

// More messages than any adapter handles in a second.
constexpr double kMostEventsPerSecond = 400e6;

// It goes by the size of the fall, not by the values: the kernel adds per-QP counters on top of
// the 32-bit one, so both readings can be above 2^32.
bool is_wrap(uint64_t fall, Duration elapsed) {
  if (fall > kWrap) return false;
  const uint64_t events = kWrap - fall;
  return events < kWrap / 2 &&
         static_cast<double>(events) <= kMostEventsPerSecond * seconds(elapsed);
}

}  // namespace

CounterFile::CounterFile(Folder folder, std::string name)
    : name_(std::move(name)), meaning_(&meaning_of(folder, name_)), folder_(folder) {}

void CounterFile::set_wanted(bool wanted) {
  if (wanted_ && !wanted) *this = CounterFile(folder_, name_);
  wanted_ = wanted;
}

void CounterFile::lose() {
  close();
  retry_now();
  value_.reset();
}

void CounterFile::read(const sys::Directory& directory, Reading& reading) {
  if (!wanted_ || (backoff_ && !backoff_->due(reading.now))) return;
  ++(folder_ == Folder::hw_counters ? reading.reads.hw_counters : reading.reads.counters);
  const Result<uint64_t> value = fetch(directory, reading);
  value_ = value.optional();
  if (value) {
    backoff_.reset();
  } else {
    close();
    if (!backoff_) backoff_ = std::make_unique<Backoff>();
    backoff_->failed(value.error(), reading.now, reading.interval);
  }
}

Result<uint64_t> CounterFile::fetch(const sys::Directory& directory, Reading& reading) {
  uint64_t value = 0;
  if (kept_) {
    value = TRY(sys::read_count(kept_, true).within(name_));
  } else {
    sys::Fd opened = TRY(directory.file(name_));
    value = TRY(sys::read_count(opened).within(name_));
    if (reading.spare_descriptors > 0) {
      --reading.spare_descriptors;
      kept_ = std::move(opened);
    }
  }
  // ionic's way to say so.
  if (value == UINT64_MAX) return failure(Cause::malformed, "{}: the driver has no value", name_);
  return value;
}

bool CounterFile::proves_reset() const {
  const Kind kind = meaning_->kind;
  const bool only_rises = kind == Kind::plain || kind == Kind::words || kind == Kind::part;
  // An unknown file may be a level, or wrap.
  return only_rises && meaning_->metric != nullptr && value_ && *value_ < settled_;
}

void CounterFile::settle(bool device_was_reset, Duration elapsed) {
  const bool was_reset = device_was_reset || missed_reset_;
  missed_reset_ = was_reset && !value_;
  if (!value_) return;
  if (*value_ < settled_) {
    const bool wrapped =
        meaning_->kind == Kind::wraps && !was_reset && is_wrap(settled_ - *value_, elapsed);
    carried_ = wrapped ? carried_ + kWrap : 0;
  }
  settled_ = *value_;
}

std::optional<uint64_t> CounterFile::raw() const {
  if (!value_) return std::nullopt;
  return *value_ * (meaning_->kind == Kind::words ? 4 : 1);
}

std::optional<uint64_t> CounterFile::total() const {
  const auto value = raw();
  return value ? std::optional(*value + carried_) : std::nullopt;
}

bool CounterFile::saturated() const {
  const unsigned bits = meaning_->saturates_at_bits;
  return bits > 0 && value_ == (uint64_t{1} << bits) - 1;
}

}  // namespace fabricscope::rdma
