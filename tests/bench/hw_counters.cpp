// One port's hw_counters, read in three ways: each file opened, each file kept open, and with one
// request over RDMA netlink.
//
// usage: bench-hw-counters DEVICE      prints the CPU seconds of each; fails if their sums differ
#include <linux/netlink.h>
#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <ctime>
#include <numeric>

#include "sys/directory.hpp"
#include "sys/rdma_netlink.hpp"

namespace fabricscope {
namespace {

constexpr int kRounds = 2000;

uint64_t sum_by_netlink(sys::netlink::Socket& socket, uint32_t device) {
  sys::netlink::Request request(RDMA_NL_GET_TYPE(RDMA_NL_NLDEV, RDMA_NLDEV_CMD_STAT_GET));
  request.put<uint32_t>(RDMA_NLDEV_ATTR_DEV_INDEX, device);
  request.put<uint32_t>(RDMA_NLDEV_ATTR_PORT_INDEX, 1);
  uint64_t sum = 0;
  for (const auto [type, payload] : socket.get(request)->nest(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)) {
    const sys::netlink::Attributes entry(payload);
    sum += entry.number<uint64_t>(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE).value_or(0);
  }
  return sum;
}

Result<bool> compare(const std::string& name) {
  const auto devices = TRY(TRY(sys::rdma::Netlink::open()).devices());
  const auto device = std::ranges::find(devices, name, &sys::rdma::Device::name);
  if (device == devices.end()) return failure(Cause::missing, "there is no {}", name);
  auto socket = TRY(sys::netlink::Socket::open(NETLINK_RDMA));
  const auto folder =
      TRY(sys::Directory::open(fmt::format("/sys/class/infiniband/{}/ports/1/hw_counters", name)));
  auto files = TRY(folder.list());
  std::erase_if(files, [](const auto& file) { return file.name == "lifespan"; });
  std::vector<sys::Fd> kept;
  kept.reserve(files.size());
  for (const auto& file : files) kept.push_back(TRY(folder.file(file.name)));

  const auto sum_of = [](const auto& all, auto count) {
    return std::transform_reduce(all.begin(), all.end(), uint64_t{0}, std::plus(), count);
  };
  const std::function<uint64_t()> ways[] = {
      [&] { return sum_of(files, [&](const auto& file) { return *folder.count(file.name); }); },
      [&] { return sum_of(kept, [](const auto& file) { return *sys::read_count(file, true); }); },
      [&] { return sum_by_netlink(socket, device->index); },
  };
  const uint64_t sum = ways[0]();
  bool agree = sum > 0;
  for (const auto& way : ways) {
    const std::clock_t start = std::clock();
    for (int round = 0; round < kRounds; ++round) agree &= way() == sum;
    fmt::print("{}\n", static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kRounds);
  }
  return agree;
}

}  // namespace
}  // namespace fabricscope

int main(int count, char** words) try {
  if (count != 2) return 2;
  const auto agree = fabricscope::compare(words[1]);
  if (!agree) std::fputs(agree.error().message.c_str(), stderr);
  return agree && *agree ? 0 : 1;
} catch (const std::exception& exception) {
  std::fputs(exception.what(), stderr);
  return 1;
}
