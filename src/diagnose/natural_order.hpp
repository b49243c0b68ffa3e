// Things by name, in the order that a person expects: mlx5_2 before mlx5_10.
#pragma once

#include <cstring>
#include <map>
#include <string>
#include <vector>

namespace fabricscope::diagnose {

struct NaturalOrder {
  bool operator()(const std::string& a, const std::string& b) const {
    return strverscmp(a.c_str(), b.c_str()) < 0;
  }
};

template <class T>
using ByName = std::map<std::string, T, NaturalOrder>;

template <class T>
std::vector<T> values_of(ByName<T> named) {
  std::vector<T> values;
  values.reserve(named.size());
  for (auto& [name, value] : named) values.push_back(std::move(value));
  return values;
}

}  // namespace fabricscope::diagnose
