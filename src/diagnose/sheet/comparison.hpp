// One node against its rows of the sheet.
#pragma once

#include "diagnose/checks/rules.hpp"
#include "diagnose/sheet/node.hpp"
#include "diagnose/sheet/strays.hpp"

namespace fabricscope::diagnose::sheet {

class Comparison {
 public:
  Comparison(const Expectations& expected, const NodeView& node, Report& report)
      : expected_(expected),
        sheet_(*expected.sheet),
        node_(node),
        report_(report),
        sockets_(sockets_of(node)) {}

  void run();

 private:
  static Cable planned_cable(const Row& row) {
    return {std::string(row.far.machine), std::string(row.far.port), {}, std::string(row.label)};
  }

  // rules.cpp
  bool is_listed(const Socket& socket) const;
  void overrule(std::string_view check, const Place& place);
  void cannot_tell(const Row& row, const Place& place, std::string_view noun,
                   std::string_view expected, std::string_view cause, std::string_view next);
  void compare(const Row& row, const Socket& socket);
  void report_down(const Row& row, const LinkView& link);
  void compare_neighbor(const Row& row, const Socket& socket, const LinkView& link);
  void compare_speed(const Row& row, const Place& place);

  // parts.cpp
  void compare_module(const Row& row, const LinkView& link);
  void compare_firmware(const Row& row, const Place& place);

  // absent.cpp
  bool is_surely_missing(const Row& row) const;
  const KnownPort* remembered(const Row& row) const;
  bool report_all_missing();
  void report_unreached(const Row& row);
  void report_absent(const Row& row);
  void report_missing(const Row& row, const Place& place);

  const Expectations& expected_;
  const Sheet& sheet_;
  const NodeView& node_;
  Report& report_;
  std::vector<Socket> sockets_;
  std::vector<Binding> bindings_;
  std::vector<Stray> strays_;
  std::vector<const DeviceView*> stale_devices_;
};

}  // namespace fabricscope::diagnose::sheet
