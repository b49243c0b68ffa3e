// One key of one ConfigMap, which is replaced only if nobody has changed the ConfigMap meanwhile.
#pragma once

#include <optional>
#include <string>

#include "clients/kubernetes.hpp"

namespace fabricscope::kubernetes {

// Of all its values together.
inline constexpr size_t kMaxConfigMapBytes = 1 << 20;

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
  // After read(). Makes the ConfigMap if there was none, and leaves its other keys alone.
  Result<void> write(std::string_view bytes);

  std::string title() const;
  const Refusal& last_refusal() const { return client_.last_refusal(); }

 private:
  std::string folder() const;
  Error explained(const Error& error, std::string_view doing) const;

  Client client_;
  const Place place_;
  const std::string key_;
  std::optional<std::string> version_;
};

}  // namespace fabricscope::kubernetes
