// A cabling sheet: what somebody says each port should lead to. docs/cabling-sheet.md has the
// forms.
#pragma once

#include <memory>
#include <memory_resource>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "fabricscope/result.hpp"

namespace fabricscope::diagnose::sheet {

struct End {
  std::string_view machine;
  std::string_view port;
  std::string_view id;  // a switch's chassis id or GUID

  bool is_named() const { return !machine.empty() || !id.empty(); }
};

// One cable. What is empty is not expected to be anything.
struct Row {
  size_t line = 0;
  End near;  // with no machine, the row is for every node
  End far;
  std::string_view device;  // more names of the near port
  std::string_view pci_address;
  std::string_view speed;
  std::string_view module;
  std::string_view module_serial;
  std::string_view module_firmware;
  std::string_view firmware;
  std::string_view label;
  bool is_management = false;  // and so may be a port that no collector watches

  // The first name that it has for the near port.
  std::string_view port() const {
    return !near.port.empty() ? near.port : !device.empty() ? device : pci_address;
  }
};

struct Sheet {
  std::vector<Row> rows;
  // Of one node's sheet: other machines' cables to its switches, to tell whose port it has taken.
  std::vector<Row> others;
  std::string like_node;             // of one with no row: a name in it that the node's is near
  std::vector<std::string> ignored;  // the headings that mean nothing here
  std::shared_ptr<std::pmr::monotonic_buffer_resource> texts =
      std::make_shared<std::pmr::monotonic_buffer_resource>();
};

// The content tells CSV from YAML. An error names the line.

// One node's rows, with that node at the near end. A slip in another node's row is not an error.
Result<Sheet> read_for_node(std::string_view bytes, std::string_view node);

// Every row, with its ends as written. Turn them, and then settle() them.
Result<Sheet> read_whole(std::string_view bytes);

// Makes one row of a cable that is listed twice, and refuses a port with two cables.
Result<void> settle(std::vector<Row>& rows);

// "leaf1 swp3", or as much of that as there is.
std::string title_of(const End& end);

// What all spellings of a switch and its port have in common, and a few others too.
std::string key_of(std::string_view machine, std::string_view port);
std::string key_of(const End& end);

}  // namespace fabricscope::diagnose::sheet
