// One RDMA device: its identity, its ports and its own counters.
#pragma once

#include <string>
#include <vector>

#include "collectors/rdma/port_reader.hpp"
#include "collectors/rdma/tenancy.hpp"
#include "inventory/inventory.hpp"

namespace fabricscope::rdma {

class DeviceReader {
 public:
  const Device& device() const { return device_; }

  // The same device, perhaps under a new name or in another namespace.
  void follow(const Device& device);
  // After a change of Choice.
  void start_over();
  // Leaves its counters unread, or takes them up again.
  void set_state_only(bool state_only);

  // Reads unless the last time was less than `period` ago. `phase`, from 0 to 1, shortens the
  // first period, so that an adapter's virtual functions do not all fall due in the same pass.
  void refresh(Reading& reading, Duration period, double phase);

  // Adds what was last read. False if the device could not be read at all.
  bool emit(std::string_view parent, const Choice& choice, owners::Resolver& resolver,
            Batch& batch);

  uint64_t kept_descriptors();

 private:
  struct Identity {
    std::string model, board, firmware, guid, numa_node;
  };

  Result<void> read(Reading& reading);
  Result<void> survey(const sys::Directory& folder, Reading& reading);
  Result<void> survey_ports(const sys::Directory& folder, Reading& reading);
  bool read_counters(const sys::Directory& folder, Reading& reading);
  void settle(Duration elapsed);

  template <class Visit>
  void for_each_set(Visit visit) {
    for (PortReader& port : ports_) visit(port.counters());
    visit(own_counters_);
  }

  Device device_;
  Identity identity_;
  std::vector<Error> identity_errors_;
  std::vector<PortReader> ports_;
  CounterSet own_counters_{""};
  Tenancy tenancy_;
  bool state_only_ = false;
  Result<void> outcome_;
  uint64_t reads_ = 0;  // since it was new, renamed or reconfigured
  bool is_there_ = false;
  Instant read_at_;
  double head_start_ = 0;
};

}  // namespace fabricscope::rdma
