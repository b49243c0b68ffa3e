#include "collectors/flows/uprobes.hpp"

#include <bpf/bpf.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::flows {
namespace {

// bpf_attr.link_create, as Linux 6.6 has it for uprobe_multi.
struct MultiLink {
  int program;
  uint32_t target = 0;
  uint32_t attach_type = kAttachUprobeMulti;
  uint32_t link_flags = 0;
  const char* path;
  const uint64_t* offsets;
  const uint64_t* reference_counters = nullptr;
  const uint64_t* cookies = nullptr;
  uint32_t count;
  uint32_t on_return = 0;
  uint64_t pid = 0;  // 32 bits, and padding that must be zero
};

Result<sys::Fd> create(const MultiLink& link) {
  return sys::Fd::adopt(static_cast<int>(syscall(SYS_bpf, BPF_LINK_CREATE, &link, sizeof link)),
                        "uprobe_multi");
}

Result<void> attach_by_perf(const Uprobes& probes, const std::string& path, Links& links) {
  const auto source = TRY(sys::Directory::open("/sys/bus/event_source/devices/uprobe"));
  perf_event_attr event{.type = static_cast<uint32_t>(TRY(source.count("type"))),
                        .size = sizeof event,
                        .config = probes.on_return ? 1U : 0U};
  event.uprobe_path = reinterpret_cast<uintptr_t>(path.c_str());
  const bool everyone = probes.pid == 0;
  for (size_t i = 0; i < probes.offsets.size(); ++i) {
    event.probe_offset = probes.offsets[i];
    // The program runs on every processor, and for every thread, whichever the event names.
    const long opened = syscall(SYS_perf_event_open, &event, everyone ? -1L : long{probes.pid},
                                everyone ? 0 : -1, -1, PERF_FLAG_FD_CLOEXEC);
    const sys::Fd perf = TRY(sys::Fd::adopt(static_cast<int>(opened), "perf uprobe"));
    bpf_link_create_opts options{.sz = sizeof options};
    options.perf_event.bpf_cookie = probes.cookies[i];
    links.push_back(TRY(sys::Fd::adopt(
        bpf_link_create(probes.program, perf.get(), BPF_PERF_EVENT, &options), "perf uprobe")));
  }
  return {};
}

}  // namespace

Result<Mechanism> best_mechanism() {
  const bpf_insn return_zero[] = {{.code = BPF_ALU64 | BPF_MOV}, {.code = BPF_JMP | BPF_EXIT}};
  bpf_prog_load_opts options{.sz = sizeof options};
  options.expected_attach_type = static_cast<bpf_attach_type>(kAttachUprobeMulti);
  const sys::Fd program = TRY(
      sys::Fd::adopt(bpf_prog_load(BPF_PROG_TYPE_KPROBE, nullptr, "", return_zero, 2, &options)));

  // A kernel that has the link objects to a folder. One that takes a negative PID is from before
  // the fix that made it follow all threads of a process.
  const uint64_t offset = 0;
  const auto refusal = [&](uint32_t pid) {
    const auto link =
        create({.program = program.get(), .path = "/", .offsets = &offset, .count = 1, .pid = pid});
    return link ? 0 : link.error().code;
  };
  return refusal(0) == EBADF && refusal(UINT32_MAX) == EINVAL ? Mechanism::multi : Mechanism::perf;
}

// From 6.11, x86-64 returns through a system call, which seccomp let pass only from 6.12.14 and
// 6.13.3 ("seccomp: passthrough uretprobe systemcall without filtering").
bool return_probes_are_safe(std::string_view kernel_release) {
  std::array<uint64_t, 3> version{};
  const auto parts =
      split(kernel_release.substr(0, kernel_release.find_first_not_of("0123456789.")), '.');
  for (size_t i = 0; i < std::min(parts.size(), version.size()); ++i) {
    version.at(i) = parse_count(parts[i]).value_or(0);
  }
  const auto within = [&](decltype(version) first, decltype(version) fixed) {
    return first <= version && version < fixed;
  };
  return !within({6, 11, 0}, {6, 12, 14}) && !within({6, 13, 0}, {6, 13, 3});
}

Result<void> attach(Mechanism mechanism, const Uprobes& probes, Links& links) {
  if (probes.offsets.empty()) return {};
  const std::string path = fmt::format("/proc/self/fd/{}", probes.file);
  if (mechanism == Mechanism::perf) return attach_by_perf(probes, path, links);
  links.push_back(TRY(create({.program = probes.program,
                              .path = path.c_str(),
                              .offsets = probes.offsets.data(),
                              .cookies = probes.cookies.data(),
                              .count = static_cast<uint32_t>(probes.offsets.size()),
                              .on_return = probes.on_return ? 1U : 0U,
                              .pid = probes.pid})));
  return {};
}

}  // namespace fabricscope::flows
