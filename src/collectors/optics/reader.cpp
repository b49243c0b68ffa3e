#include "collectors/optics/reader.hpp"

#include <algorithm>
#include <cerrno>
#include <set>

#include "formats/eeprom/cmis_paths.hpp"

namespace fabricscope::optics {
namespace {

using eeprom::kBasePage;
using eeprom::kHead;
using eeprom::Range;

constexpr int kSwapped = ESTALE;

Error swapped() {
  return {Cause::failed, "the module was changed while it was being read", kSwapped};
}

Error went_silent(const Error& error) {
  return failure(Cause::missing, "the module stopped answering while it was being read: {}",
                 error.message);
}

bool is_refusal(const Error& error) {
  return error.code == EINVAL || error.cause == Cause::unsupported;
}

// Drivers have no common way to say that a cage is empty: mlx5's is EIO, and bnxt's EINVAL. But
// EINVAL is also what ice says of any CMIS module.
Result<std::vector<uint8_t>> fetch_head(const Fetch& fetch) {
  auto head = fetch(kHead);
  if (head || head.error().code == EBUSY) return head;
  if (head.error().code == EINVAL) {
    return failure(Cause::missing,
                   "its driver finds no module that it knows; the cage is empty, or the driver "
                   "cannot read this kind, as ice cannot read CMIS");
  }
  switch (head.error().cause) {
    case Cause::denied:
      return failure(Cause::denied, "permission denied; reading a module needs CAP_NET_ADMIN");
    case Cause::unsupported: return failure(Cause::unsupported, "its driver does not read modules");
    case Cause::limit: return head;
    default:
      return failure(Cause::missing,
                     "no module answers: {}; the cage is empty, or the module is not seated",
                     head.error().message);
  }
}

Result<std::vector<uint8_t>> fetch_label(const Fetch& fetch, const eeprom::Standard& standard) {
  auto label = fetch(standard.label);
  if (!label) return went_silent(label.error());
  return label;
}

}  // namespace

// One reading of a module that is believed to be the known one.
class ModuleReader::Visit {
 public:
  Visit(Known& known, const Fetch& fetch, Instant now, Duration interval)
      : known_(known),
        standard_(*known.standard),
        fetch_(fetch),
        now_(now),
        interval_(interval),
        memory_(known.constant) {}

  Result<Reading> read() {
    // This comes first, as one standard's monitors are another's latched flags.
    TRY(read_head());
    for (size_t next = 0; next < standard_.constant_ranges(memory_).size(); ++next) {
      TRY(read_range(standard_.constant_ranges(memory_)[next]));
    }
    eeprom::Memory constant = memory_;
    for (const Range& range : standard_.live_ranges(memory_)) TRY(read_range(range));
    TRY(check_label());

    if (standard_.is_ready(memory_)) known_.constant = std::move(constant);
    const Duration longer = std::min(2 * std::max(known_.rest, interval_), Backoff::kLongest);
    known_.rest = has_little_to_tell() ? longer : Duration::zero();
    return Reading{TRY(decode_module(memory_)), gaps(), known_.rest};
  }

 private:
  Result<void> read_head() {
    const auto head = TRY(fetch_head(fetch_));
    if (head.front() != known_.identifier) return swapped();
    memory_.store(kHead.page, kHead.offset, head);
    return {};
  }

  Result<void> check_label() const {
    if (TRY(fetch_label(fetch_, standard_)) != known_.label) return swapped();
    return {};
  }

  // A page that the driver or the module does not give is done without.
  Result<void> read_range(const Range& range) {
    if (memory_.has(range) || lacking_.contains(range.page)) return {};
    Backoff& backoff = known_.failing[range.page];
    if (backoff.due(now_)) {
      const auto bytes = fetch_(range);
      if (bytes) {
        memory_.store(range.page, range.offset, *bytes);
        return {};
      }
      if (range.page == kBasePage) return went_silent(bytes.error());
      TRY(check_label());  // or else it is the module that is gone
      backoff.failed(bytes.error(), now_, interval_);
    }
    lacking_.insert(range.page);
    return {};
  }

  // ionic puts a line in the kernel's log for each request to a CMIS module. It shows by refusing
  // page 01h, unless the module is a cable that has no such page, and no readings either.
  bool has_little_to_tell() const {
    constexpr eeprom::PageId kPage = eeprom::cmis::kAdvertising;
    return standard_.live_ranges(memory_).empty() ||
           (lacking_.contains(kPage) && is_refusal(*known_.failing.at(kPage).error()));
  }

  std::vector<Error> gaps() {
    std::erase_if(known_.failing, [&](const auto& page) { return !lacking_.contains(page.first); });
    std::vector<Error> errors;
    for (const auto& [page, backoff] : known_.failing) {
      const Error& error = *backoff.error();
      errors.push_back(is_refusal(error)
                           ? failure(Cause::unsupported,
                                     "its driver does not read {}; what that holds is left out",
                                     name_of(page))
                           : error.within(name_of(page)));
    }
    return errors;
  }

  Known& known_;
  const eeprom::Standard& standard_;
  const Fetch& fetch_;
  Instant now_;
  Duration interval_;
  eeprom::Memory memory_;
  std::set<eeprom::PageId> lacking_;
};

Result<ModuleReader::Known> ModuleReader::meet(const Fetch& fetch) {
  const uint8_t identifier = TRY(fetch_head(fetch)).front();
  const eeprom::Standard* standard = TRY(eeprom::identify(identifier));
  return Known{identifier, standard, TRY(fetch_label(fetch, *standard))};
}

Result<Reading> ModuleReader::read(const Fetch& fetch, Instant now, Duration interval) {
  const auto visit = [&] {
    auto reading = Visit(*known_, fetch, now, interval).read();
    if (!reading) known_.reset();
    return reading;
  };
  if (known_) {
    auto reading = visit();
    if (reading || reading.error().code != kSwapped) return reading;
  }
  known_ = TRY(meet(fetch));
  return visit();
}

}  // namespace fabricscope::optics
