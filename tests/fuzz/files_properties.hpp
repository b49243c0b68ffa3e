// What the kernel, the kubelet and the system keep in files: a small node, with the input in them.
//
// An input is like samples/files.txt: a line "== PATH" before each file's content. Only that
// sample's paths count, and one that the input leaves out keeps the sample's content.
#pragma once

#include <filesystem>
#include <fstream>
#include <map>

#include "collectors/owners/addresses.hpp"
#include "collectors/pci/pci.hpp"
#include "collectors/rdma/rdma.hpp"
#include "owners/resolver.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

namespace fs = std::filesystem;

using Files = std::map<std::string, std::string, std::less<>>;

inline constexpr std::string_view kMark = "== ";
inline constexpr uint32_t kProcess = 20;

// The sample calls the folders on the left by these short names.
inline constexpr std::pair<const char*, const char*> kLinks[] = {
    {"devices/pci0000:00/0000:00:01.0", "bridge"},
    {"devices/pci0000:00/0000:00:01.0/0000:01:00.0", "function"},
    {"devices/pci0000:00/0000:00:01.0/0000:01:00.0", "class/infiniband/mlx5_0/device"},
    {"devices/pci0000:80/0000:80:00.0", "bus/pci/devices/0000:80:00.0"},
};

inline Files files_in(std::string_view text) {
  Files files;
  while (text.starts_with(kMark)) {
    const size_t path_end = std::min(text.find('\n'), text.size());
    const size_t end = std::min(text.find("\n== ", path_end), text.size() - 1) + 1;
    const size_t start = std::min(path_end + 1, end);
    files[std::string(text.substr(kMark.size(), path_end - kMark.size()))] =
        text.substr(start, end - start);
    text.remove_prefix(end);
  }
  return files;
}

class FileNode {
 public:
  FileNode() : usual_(files_in(*sys::read_file("tests/fuzz/samples/files.txt", 1 << 20))) {
    std::string root = fs::temp_directory_path() / "fuzz-files-XXXXXX";
    demand(mkdtemp(root.data()) != nullptr, "there is room for the node");
    root_ = root;
    for (const auto& [target, link] : kLinks) {
      fs::create_directories(root_ / target);
      fs::create_directories((root_ / link).parent_path());
      fs::create_symlink(root_ / target, root_ / link);
    }
    for (const auto& [path, content] : usual_) fs::create_directories((root_ / path).parent_path());
    const std::pair<const Option*, const char*> roots[] = {{&kSysfs, ""},
                                                           {&owners::kProcfs, "proc"},
                                                           {&owners::kPasswd, "passwd"},
                                                           {&owners::kPodLogs, "logs/pods"},
                                                           {&owners::kContainerLogs, "logs/links"}};
    for (const auto& [option, path] : roots) *settings_.set(*option, (root_ / path).string());
    *settings_.set(kFollowDevices, "false");
  }
  FileNode(const FileNode&) = delete;
  FileNode& operator=(const FileNode&) = delete;
  ~FileNode() { fs::remove_all(root_); }

  void fill(const Files& given) {
    for (const auto& [path, usual] : usual_) {
      const std::string& content = given.contains(path) ? given.at(path) : usual;
      if (std::exchange(written_[path], content) != content) std::ofstream(root_ / path) << content;
    }
    name_logs(split(written_.at("log-names"), '\n'));
  }

  void check_collectors() const {
    const Inventory inventory = *take_inventory(settings_, {});
    const Context context{settings_, inventory, clock_};
    for (const CollectorType* type : {&rdma::kType, &pci::kType}) {
      Batch batch;
      is_taken(type->sources(context).at(0).open()->collect(context, batch));
      check_series(batch);
    }
  }

  void check_owner() const {
    owners::Resolver resolver;
    resolver.follow({settings_, {}, clock_});
    const auto origin = resolver.origin_of(kProcess, Duration::max());
    const owners::Owner owner = is_taken(origin) ? resolver.owner_of(*origin) : owners::Owner();
    demand(is_one_clean_line(owner.brief() + owner.container + owner.user), "an owner is plain");

    const bool is_given = owners::Namespaces(root_ / "proc").gives(kProcess, address_);
    demand(!is_given || written_.at("proc/20/net/fib_trie").find("192.0.2.1") != std::string::npos,
           "an address is from the file");
  }

 private:
  // A Pod's folder, a container's link, and where that leads. A name too long is simply not made.
  void name_logs(const std::vector<std::string_view>& names) const {
    const fs::path logs = root_ / "logs";
    fs::remove_all(logs);
    for (const char* folder : {"pods", "links"}) fs::create_directories(logs / folder);
    if (names.size() < 3 ||
        fmt::format("{}{}", names[0], names[1]).find('/') != std::string::npos) {
      return;
    }
    std::error_code ignored;
    fs::create_directory(logs / "pods" / names[0], ignored);
    fs::create_symlink(names[2], logs / "links" / names[1], ignored);
  }

  const Files usual_;
  const packet::Address address_ = *packet::Address::parse("192.0.2.1");
  const Clock clock_;
  fs::path root_;
  Files written_;
  Settings settings_;
};

inline bool check_files(std::string_view text) {
  static FileNode node;
  const Files files = files_in(text);
  node.fill(files);
  node.check_collectors();
  node.check_owner();
  return !files.empty();
}

}  // namespace fabricscope::fuzz
