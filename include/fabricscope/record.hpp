// Detail that would be too many series: a flow, a drop, a neighbour. The daemon serves those of a
// collector's last pass at /api/v1/COLLECTOR, and its own code gets them back by type.
#pragma once

#include <cstdint>
#include <string_view>
#include <variant>
#include <vector>

namespace fabricscope {

class Record {
 public:
  // Text may be any bytes. Empty text, like std::monostate, is served as null.
  struct Field {
    std::string_view name;
    std::variant<std::monostate, bool, uint64_t, double, std::string_view> value;
  };

  virtual ~Record() = default;

  // Called on any thread, and only when somebody asks. Text points into the record.
  virtual std::vector<Field> fields() const = 0;
};

}  // namespace fabricscope
