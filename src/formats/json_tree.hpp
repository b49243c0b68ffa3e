// Writing JSON as a tree, whose keys keep their order. What is not known is null.
#pragma once

#include <nlohmann/json.hpp>

#include <optional>
#include <string>
#include <string_view>

namespace fabricscope {

using JsonTree = nlohmann::ordered_json;

template <class T>
JsonTree or_null(const std::optional<T>& value) {
  return value ? JsonTree(*value) : JsonTree();
}

inline JsonTree or_null(std::string_view text) {
  return text.empty() ? JsonTree() : JsonTree(text);
}

JsonTree json_list(const auto& items, const auto& json_of_item) {
  JsonTree list = JsonTree::array();
  for (const auto& item : items) list.push_back(json_of_item(item));
  return list;
}

// ASCII, with U+FFFD for bytes that are not UTF-8.
inline std::string dumped(const JsonTree& json, bool indented = false) {
  return json.dump(indented ? 2 : -1, ' ', true, JsonTree::error_handler_t::replace);
}

}  // namespace fabricscope
