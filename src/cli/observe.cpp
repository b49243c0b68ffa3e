#include "cli/observe.hpp"

#include <algorithm>

#include "collectors/catalog.hpp"
#include "diagnose/evidence.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::cli {
namespace {

// They hold a port, probes in other processes or the kernel's one drop monitor, and the
// configuration file means them for the daemon.
constexpr std::string_view kExclusive[] = {"sflow", "flows", "drops", "probe"};

constexpr Duration kLongestStep = 1s;
constexpr Duration::rep kFewestSteps = 4;
constexpr Duration kLeastPatience = 3s;

Instant now() {
  return std::chrono::steady_clock::now();
}

bool is_exclusive(const CollectorType& type) {
  return std::ranges::count(kExclusive, type.name) > 0;
}

bool asks_for(const Override& flag, std::string_view collector) {
  if (flag.key == kCollectors.key) return std::ranges::count(split(flag.value, ','), collector) > 0;
  return flag.key == fmt::format("{}.listen", collector);
}

Result<void> leave_exclusive_off(Settings& settings, std::span<const Override> flags) {
  TextList chosen = settings.get(kCollectors);
  for (const CollectorType* type : catalog()) {
    const auto asks = [&](const Override& flag) { return asks_for(flag, type->name); };
    if (is_exclusive(*type) && is_on(*type, settings) && std::ranges::none_of(flags, asks)) {
      chosen.push_back(fmt::format("-{}", type->name));
    }
  }
  return settings.set_value(kCollectors, chosen);
}

// The last pass is like the first: nothing comes from a cache, and no port waits for its turn.
// Each collector's pace and budget is known by the end of its key.
Result<Settings> afresh(Settings settings) {
  for (const CollectorType* type : catalog()) {
    if (is_exclusive(*type)) continue;
    for (const Option* option : type->options) {
      if (option->key.ends_with("interval")) TRY(settings.set(*option, option->rule.least));
      if (option->key.ends_with(".lock_budget")) TRY(settings.set(*option, option->rule.most));
    }
  }
  return settings;
}

void turn_until(Collection& collection, const std::function<bool(const Snapshot&)>& is_done) {
  while (!is_done(*collection.registry().snapshot())) collection.turn();
}

bool has_begun(const Snapshot& snapshot) {
  const auto has_delivered = [](const SourceState& source) { return source.passes > 0; };
  return snapshot.settled() || std::ranges::any_of(snapshot.sources, has_delivered);
}

void read_all(Collection& collection, const Settings& settings) {
  collection.pass_now(settings);
  turn_until(collection, [&](const Snapshot& snapshot) {
    return std::ranges::all_of(snapshot.sources, [&](const SourceState& source) {
      return source.state == State::stuck || source.state == State::off ||
             source.read_at >= collection.passes_wanted_at();
    });
  });
}

}  // namespace

Result<std::unique_ptr<Collection>> observe(Settings settings, std::span<const Override> flags,
                                            Duration window) {
  TRY(leave_exclusive_off(settings, flags));
  TRY(settings.set(kRetention, kRetention.rule.most));
  const auto quiet = [](bool, const std::string&) {};  // the reasons are part of the evidence
  auto collection = std::make_unique<Collection>(
      TRY(sys::Bell::open()), quiet,
      std::clamp(3 * settings.get(kInterval), kLeastPatience, kPatience));
  TRY(collection->configure(settings));
  turn_until(*collection, has_begun);

  const Instant start = now();
  const auto steps = std::max(kFewestSteps, (window + kLongestStep - 1ns) / kLongestStep);
  for (auto left = steps - 1; left >= 0; --left) {
    const Instant due = start + window - window / steps * left;
    while (now() < due) collection->turn(-1, due - now());
    if (left > 0) collection->pass_now(settings);
  }
  // On a busy machine a source may not have begun yet, and one pass shows no rise.
  do {
    read_all(*collection, TRY(afresh(settings)));
  } while (!diagnose::has_two_passes(*collection->registry().snapshot()));
  return collection;
}

}  // namespace fabricscope::cli
