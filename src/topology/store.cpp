#include "topology/store.hpp"

#include <random>
#include <thread>

#include "clients/kubernetes_config_map.hpp"
#include "clients/kubernetes_node.hpp"
#include "sys/directory.hpp"
#include "sys/log.hpp"

namespace fabricscope::topology {
namespace {

using kubernetes::ConfigMapEntry;
using Next = std::function<Result<Map>(const Map&)>;

constexpr const char* kKey = "fabric.map";
constexpr size_t kMaxFileBytes = 256 << 20;
constexpr int kMostTries = 5;
constexpr Duration kLongestWait = 10s;

Result<std::string> stored_in(const std::string& path) {
  if (path.empty()) return std::string();
  auto bytes = sys::read_file(path, kMaxFileBytes);
  return !bytes && bytes.error().code == ENOENT ? std::string() : std::move(bytes);
}

// What cannot be read may be another file, or a later release's map. It is not overwritten.
Result<Map> previous_in(const std::string& bytes, std::string_view where) {
  if (bytes.empty()) return Map();
  Result<Map> map = decode_map(bytes);
  if (map) return map;
  return failure(map.error().cause, "{}: {}; it is left alone: remove it to start afresh", where,
                 map.error().message);
}

// The labels need no cables, so a map that is too large does without them.
std::string fitted(const Map& map, const std::string& encoded, size_t room) {
  if (encoded.size() <= room) return encoded;
  sys::log(sys::Severity::warning,
           fmt::format("the map is {} bytes, so the ConfigMap gets it without the links",
                       encoded.size()));
  return encode_map({{map.cabling.hosts, map.cabling.switches, {}, {}, map.cabling.oddities},
                     map.seats,
                     map.domains});
}

Result<Map> update_once(const std::string& path, ConfigMapEntry* entry, const Next& next) {
  const std::string in_file = TRY(stored_in(path));
  const std::string in_cluster = entry != nullptr ? TRY(entry->read()) : "";
  Map map = TRY([&]() -> Result<Map> {
    Map previous = TRY(previous_in(in_file, path));
    if (!in_cluster.empty()) previous = TRY(previous_in(in_cluster, entry->title()));
    return next(previous);
  }());
  if (path.empty() && entry == nullptr) return map;

  const std::string encoded = encode_map(map);
  if (entry != nullptr) {
    if (const std::string bytes = fitted(map, encoded, entry->room()); bytes != in_cluster) {
      TRY(entry->write(bytes));
    }
  }
  if (!path.empty() && encoded != in_file) TRY(write_map(path, encoded));
  return map;
}

// After a conflict the map is read again, so two writers agree on the names.
Result<Map> with_retries(const Store& store,
                         const std::function<Result<Map>(ConfigMapEntry&)>& attempt) {
  const ConfigMapEntry::Place place = TRY(ConfigMapEntry::parse_place(store.config_map));
  std::random_device random;
  for (int tries = 1;; ++tries) {
    ConfigMapEntry entry(store.cluster, place, kKey);
    Result<Map> map = attempt(entry);
    if (map || tries == kMostTries || !kubernetes::is_passing(entry.last_refusal())) return map;
    sys::log(sys::Severity::warning, map.error().message + "; trying again");
    std::this_thread::sleep_for(kubernetes::retry_wait(entry.last_refusal(), tries, kLongestWait,
                                                       std::uniform_real_distribution()(random)));
  }
}

}  // namespace

Result<void> Store::check() const {
  if (config_map.empty()) return {};
  TRY(ConfigMapEntry::parse_place(config_map).within("--config-map"));
  if (kubernetes::has_server(cluster)) return {};
  return failure(Cause::missing, "this is not a Pod; --config-map needs --kubernetes-server");
}

Result<Map> Store::read() const {
  if (config_map.empty()) return read_map(path);
  return with_retries(*this, [](ConfigMapEntry& entry) -> Result<Map> {
    const std::string bytes = TRY(entry.read());
    if (bytes.empty()) {
      return failure(Cause::missing, "there is no {} with the key {}", entry.title(), kKey);
    }
    return decode_map(bytes).within(entry.title());
  });
}

Result<Map> Store::update(const Next& next) const {
  if (config_map.empty()) return update_once(path, nullptr, next);
  return with_retries(*this,
                      [&](ConfigMapEntry& entry) { return update_once(path, &entry, next); });
}

}  // namespace fabricscope::topology
