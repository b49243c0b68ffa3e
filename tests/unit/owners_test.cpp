#include <catch2/catch.hpp>
#include <unistd.h>

#include <thread>

#include "collectors/owners/addresses.hpp"
#include "fixture.hpp"
#include "owners/resolver.hpp"

namespace fabricscope::owners::owners_test {
namespace {

constexpr const char* kUid = "0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0";
constexpr const char* kSliceUid = "0f1e2d3c_4b5a_6978_8796_a5b4c3d2e1f0";
constexpr const char* kHash = "5b1a7c3e9d2f4a6b8c0d1e2f3a4b5c6d";
constexpr const char* kId = "c0ffee0123456789c0ffee0123456789c0ffee0123456789c0ffee0123456789";

std::string filled(std::string_view pattern) {
  return fmt::format(fmt::runtime(pattern), fmt::arg("uid", kUid), fmt::arg("slice", kSliceUid),
                     fmt::arg("hash", kHash), fmt::arg("id", kId));
}

struct Process {
  uint32_t pid = 100;
  std::string name = "python";
  std::string cgroup = "0::/";
  uint32_t uid = 1000;
  uint32_t parent = 1;
  uint64_t start_ticks = 500;
};

struct Host : test::Node {
  Host() {
    set(kProcfs, tree.path("proc"));
    set(kPodLogs, tree.path("pods"));
    set(kContainerLogs, tree.path("containers"));
    set(kPasswd, tree.path("etc/passwd"));
    tree.write("etc", {{"passwd", "root:x:0:0::/root:/bin/sh\nada::1000:100::/home/ada:/bin/sh"}});
  }

  // As proc(5) lays the files out.
  void start(const Process& process) const {
    const auto& [pid, name, cgroup, uid, parent, ticks] = process;
    tree.write(fmt::format("proc/{}", pid),
               {{"stat", fmt::format("{} ({}) S {} 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 {} 0 0", pid,
                                     name, parent, ticks)},
                {"status", fmt::format("Name:\tx\nTgid:\t{0}\nUid:\t{1}\t{1}\t{1}\t{1}", pid, uid)},
                {"cgroup", filled(cgroup)}});
  }

  void link_container_log() const {
    tree.link(filled("containers/trainer-0_ml_py-torch-{id}.log"),
              filled("pods/ml_trainer-0_{uid}/py-torch/0.log"));
  }

  Owner owner(uint32_t pid = 100) {
    resolver.follow(context());
    const auto origin = resolver.origin_of(pid);
    return origin ? resolver.owner_of(*origin) : Owner::unknown();
  }

  std::vector<std::string> problems() const {
    Batch batch;
    resolver.report(batch);
    return test::problems_of(batch);
  }

  Resolver resolver;
};

constexpr const char* kInPod = "0::/kubepods/burstable/pod{uid}/{id}";

TEST_CASE("a Pod is found under each cgroup version, driver and runtime") {
  const std::string text = GENERATE(
      as<std::string>{}, kInPod, "0::/kubepods/pod{uid}/crio-{id}",
      "0::/kubepods.slice/kubepods-pod{slice}.slice/cri-containerd-{id}.scope",
      "0::/kubepods.slice/kubepods-besteffort.slice/kubepods-besteffort-pod{slice}.slice/"
      "crio-{id}.scope/container",
      "12:rdma:/\n4:cpu,cpuacct:/kubepods/besteffort/pod{uid}/{id}\n0::/",
      "3:memory:/system.slice/containerd.service/kubepods-pod{slice}.slice:cri-containerd:{id}",
      "0::/../../pod{uid}/{id}", "0::/kubepods/pod{uid}/{id}/kubepods/pod{hash}/other");
  CAPTURE(text);
  const Cgroup cgroup = parse_cgroup(filled(text));
  CHECK(cgroup.pod_uid == kUid);
  CHECK(cgroup.container_id == kId);
}

TEST_CASE("a Slurm job is found under each cgroup version") {
  const std::string text =
      GENERATE(as<std::string>{}, "7:freezer:/slurm/uid_1000/job_4711/step_0\n1:name=systemd:/",
               "7:cpuset:/slurm_gpu01/uid_1000/job_4711/step_batch",
               "0::/system.slice/slurmstepd.scope/job_4711/step_0/user/task_3",
               "0::/system.slice/gpu01_slurmstepd.scope/job_4711/step_extern");
  CHECK(parse_cgroup(text).slurm_job == "4711");
}

TEST_CASE("a cgroup that only looks like a Pod's or a job's is neither") {
  const std::string text =
      GENERATE(as<std::string>{}, "", "0::/", "garbage", "0::/podman/job_12", "0::/a-pod.slice",
               "0::/pod123/{id}", "0::/system.slice/slurmstepd.scope/system",
               "0::/user.slice/user-1000.slice/user@1000.service/kubepods/pod{uid}/{id}",
               "0::/user.slice/user-1000.slice/user@1000.service/slurmstepd.scope/job_1");
  CAPTURE(text);
  CHECK(parse_cgroup(filled(text)) == Cgroup{});
}

TEST_CASE("a Pod and its container are named after the link to their log alone") {
  Host host;
  host.start({.cgroup = kInPod});
  host.link_container_log();
  CHECK(host.owner() == Owner{"ml", "trainer-0", "py-torch"});
  CHECK(host.problems().empty());
}

TEST_CASE("a passwd that is too large gives numbers and says so") {
  Host host;
  host.start({.cgroup = "0::/", .uid = 1000});
  host.tree.write("etc", {{"passwd", std::string(17 << 20, '#')}});
  CHECK(host.owner().user == "1000");
  CHECK_THAT(host.problems().at(0), Catch::EndsWith("bytes; users are shown by number"));
}

TEST_CASE("a table of addresses that is too large is a problem, and one that has gone is none") {
  Host host;
  const auto address = *packet::Address::parse("192.0.2.1");
  host.tree.write("proc/7/net", {{"dev", ""}});
  host.tree.write("proc/8/net", {{"dev", ""}, {"fib_trie", std::string(5 << 20, ' ')}});
  Namespaces namespaces(host.tree.path("proc"));
  CHECK(!namespaces.gives(7, address));
  CHECK(!namespaces.problem());
  CHECK(!namespaces.gives(8, address));
  CHECK_THAT(namespaces.problem().value_or(Error()).message,
             Catch::Contains("fib_trie: is larger"));
}

TEST_CASE("a container whose log comes after its process is named on the next pass") {
  Host host;
  host.start({.cgroup = kInPod});
  host.tree.write(filled("pods/ml_trainer-0_{uid}"), {{"c/0.log", ""}});
  CHECK(host.owner() == Owner{"ml", "trainer-0"});
  host.link_container_log();
  CHECK(host.owner().container == "py-torch");
}

TEST_CASE("a static Pod is named by the hash that stands for its UID") {
  Host host;
  host.start({.cgroup = "0::/kubepods.slice/kubepods-pod{hash}.slice/crio-{id}.scope"});
  host.tree.write(filled("pods/kube-system_etcd-gpu01_{hash}"), {{"c/0.log", ""}});
  CHECK(host.owner() == Owner{"kube-system", "etcd-gpu01"});
}

TEST_CASE("without its logs a Pod goes by its UID, and the reason is given") {
  Host host;
  host.start({.cgroup = kInPod});
  CHECK(host.owner() == Owner{.pod = kUid});
  REQUIRE(host.problems().size() == 1);
  CHECK_THAT(host.problems()[0], Catch::Contains("/pods: ") && Catch::Contains("owners.pod_logs"));
}

TEST_CASE("a SLUID gives way to the number in the title of root's slurmstepd") {
  Host host;
  const uint32_t uid = GENERATE(0U, 1000U);
  host.start({.pid = 50, .name = "slurmstepd", .uid = uid});
  host.tree.write("proc/50", {{"cmdline", "slurmstepd: [4711.batch]"}});
  host.start({.pid = 60, .name = "bash", .parent = 50});
  host.start({.cgroup = "0::/system.slice/slurmstepd.scope/s5K1KKYAYG5D00/step_0", .parent = 60});
  CHECK(host.owner() == Owner{.slurm_job = uid == 0 ? "4711" : "s5K1KKYAYG5D00", .user = "ada"});
}

TEST_CASE("any other process is its service, else its command") {
  Host host;
  host.start({.pid = 1, .cgroup = "0::/system.slice/beegfs.service/worker", .uid = 0});
  host.start({.pid = 2, .cgroup = "0::/user.slice/user-100.slice/session-3.scope", .uid = 100});
  CHECK(host.owner(1) == Owner{.user = "root", .unit = "beegfs.service"});
  CHECK(host.owner(2) == Owner{.user = "100", .command = "python"});
}

TEST_CASE("a process's name cannot forge its start time or reach a terminal") {
  Host host;
  host.start({.name = ") S 1 (\x1b[2J\n\xff"});
  CHECK(host.owner().command.starts_with(") S 1 ("));
  CHECK(host.owner().command.find_first_of("\x1b\n\xff") == std::string::npos);
  CHECK(label_text(std::string(255, '\xff')).size() <= Batch::kMaxLabelBytes);
}

TEST_CASE("a reused PID is never taken for the process that had it") {
  Host host;
  host.start({.uid = 0, .start_ticks = 500});
  CHECK(host.owner().user == "root");
  host.start({.uid = 1000, .start_ticks = 900});
  CHECK(host.owner().user == "ada");
  CHECK(host.resolver.origin_of(100, 8s).error().cause == Cause::missing);
  host.tree.remove("proc/100");
  CHECK(host.resolver.origin_of(100).error().cause == Cause::missing);
}

TEST_CASE("a process that is moved to a job's cgroup follows within half a minute") {
  Host host;
  host.start({});
  CHECK(host.owner().slurm_job.empty());
  host.start({.cgroup = "0::/system.slice/slurmstepd.scope/job_7/step_extern"});
  host.time.advance(30s);
  CHECK(host.owner().slurm_job == "7");
}

TEST_CASE("the processes that are remembered are bounded, and then forgotten") {
  const Host host;
  host.start({});
  Processes processes(host.tree.path("proc"));
  for (uint32_t pid = 1000; pid < 1100 + Processes::kMostRemembered; ++pid) {
    host.tree.link(fmt::format("proc/{}", pid), "proc/100");
    if (!processes.origin_of(pid, 1h, {})) FAIL(pid);
  }
  CHECK(processes.remembered() <= Processes::kMostRemembered);
  processes.forget_old(Instant{} + 1min);
  CHECK(processes.remembered() == 0);
}

TEST_CASE("a thread of this kernel stands for its process") {
  std::optional<Origin> origin;
  std::thread([&] {
    pthread_setname_np(pthread_self(), "NCCL Service");
    origin = Processes("/proc").origin_of(gettid(), since_boot(), {}).optional();
  }).join();
  REQUIRE(origin);
  CHECK(origin->pid == static_cast<uint32_t>(getpid()));
  CHECK(origin->uid == getuid());
  CHECK(origin->command == "unit-tests");
}

}  // namespace
}  // namespace fabricscope::owners::owners_test
