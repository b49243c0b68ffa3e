// Makes a Cabling from a source that names each machine many times, and in several spellings.
#pragma once

#include <functional>
#include <optional>
#include <string_view>
#include <unordered_map>

#include "formats/cabling/cabling.hpp"

namespace fabricscope::cabling {

struct TextHash {
  using is_transparent = void;
  size_t operator()(std::string_view text) const { return std::hash<std::string_view>()(text); }
};

template <class T>
using ByText = std::unordered_map<std::string, T, TextHash, std::equal_to<>>;

// The first spelling of a name is the one that is kept.
class Builder {
 public:
  uint32_t host(std::string_view name);
  // Told apart by the id where there is one, and else by the name.
  uint32_t a_switch(std::string_view name, std::string_view id = {});

  std::optional<uint32_t> find_host(std::string_view name) const;
  std::optional<uint32_t> find_switch(std::string_view name, std::string_view id = {}) const;

  Cabling cabling;

 private:
  ByText<uint32_t> hosts_;
  ByText<uint32_t> switch_names_;
  ByText<uint32_t> switch_ids_;
};

}  // namespace fabricscope::cabling
