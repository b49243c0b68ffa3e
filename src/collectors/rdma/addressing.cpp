#include "collectors/rdma/addressing.hpp"

#include "collectors/rdma/metrics.hpp"
#include "fabricscope/text.hpp"

namespace fabricscope::rdma {
namespace {

constexpr size_t kMaxGids = 16;

// "0x2a"
std::optional<uint64_t> read_lid(const sys::Directory& port, const std::string& file) {
  const std::string text = port.text(file).value_or("");
  return text.starts_with("0x") ? parse_count(text.substr(2), 16) : std::nullopt;
}

// Pods' macvlans have GIDs in the same table, which come and go with the Pods.
bool is_hosts(const Gid& gid, const Port& port, const sys::Directory& device) {
  if (gid.netdev.empty() || gid.netdev == port.netdev) return true;
  if (gid.netdev.starts_with(port.netdev + ".")) return true;  // for captures without links
  const std::string upper = fmt::format("{}/upper_{}", port.netdev, gid.netdev);
  return static_cast<bool>(device.folder("subsystem/../net/" + upper));
}

}  // namespace

Addressing::Addressing(const sys::Directory& device, const Port& port,
                       std::string_view link_layer) {
  const auto folder = device.folder("ports/" + port.number);
  if (!folder) return;
  if (link_layer == "InfiniBand") {
    lid_ = read_lid(*folder, "lid");
    manager_lid_ = read_lid(*folder, "sm_lid");
  } else if (speaks_roce(device, port.number) && folder->file("gids/0")) {
    gids_ = read_gids(*folder);
    std::erase_if(gids_, [&](const Gid& gid) { return !is_hosts(gid, port, device); });
    gid_count_ = gids_.size();
    if (gids_.size() > kMaxGids) gids_.resize(kMaxGids);
  }
}

void Addressing::emit(const std::string& device, const std::string& port, Batch& batch) const {
  batch.add(metric("fabric_rdma_port_lid"), {device, port}, lid_);
  batch.add(metric("fabric_rdma_port_subnet_manager_lid"), {device, port}, manager_lid_);
  batch.add(metric("fabric_rdma_port_gids"), {device, port}, gid_count_);
  for (const Gid& gid : gids_) {
    batch.add(metric("fabric_rdma_port_gid_info"),
              {device, port, std::to_string(gid.index), gid.type, gid.netdev, gid.address.text()},
              1);
  }
}

}  // namespace fabricscope::rdma
