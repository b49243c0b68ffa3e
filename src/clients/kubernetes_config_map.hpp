// One key of one ConfigMap, which is replaced only if nobody has changed the ConfigMap meanwhile.
#pragma once

#include <algorithm>
#include <optional>
#include <string>

#include "clients/kubernetes.hpp"

namespace fabricscope::kubernetes {

// Its errors end with the cure.
class ConfigMapEntry {
 public:
  struct Place {
    std::string namespace_;
    std::string name;
  };

  // NAMESPACE/NAME.
  static Result<Place> parse_place(std::string_view text);

  ConfigMapEntry(const Settings& settings, Place place, std::string key)
      : client_(settings), place_(std::move(place)), key_(std::move(key)) {}

  // Empty where there is no such ConfigMap or key.
  Result<std::string> read();
  // After read(): how many bytes the other keys leave for this one.
  size_t room() const { return kMaxBytes - std::min(taken_by_others_, kMaxBytes); }
  // After read(). Makes the ConfigMap if there was none, and leaves its other keys alone.
  Result<void> write(std::string_view bytes);

  std::string title() const;
  const Refusal& last_refusal() const { return client_.last_refusal(); }

 private:
  static constexpr size_t kMaxBytes = 1 << 20;  // of all values together, and not as base64

  std::string folder() const;
  Error explained(const Error& error, std::string_view doing) const;

  Client client_;
  const Place place_;
  const std::string key_;
  std::optional<std::string> version_;
  size_t taken_by_others_ = 0;
};

}  // namespace fabricscope::kubernetes
