#include "collectors/flows/target.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "fabricscope/text.hpp"

namespace fabricscope::flows {
namespace {

constexpr size_t kMaxListingBytes = 32 << 20;

bool read_into(auto& value, const sys::Fd& memory, uint64_t address) {
  return pread(memory.get(), &value, sizeof value, static_cast<off_t>(address)) == sizeof value;
}

std::optional<function_table> read_table(const sys::Fd& memory, uint64_t queue_pair) {
  uint64_t context = 0;
  uint64_t abi = 0;
  function_table table{};
  if (!read_into(context, memory, queue_pair + QP_CONTEXT) ||
      !read_into(abi, memory, context + CONTEXT_ABI) || abi != UINT64_MAX ||
      !read_into(table.post_send, memory, context + CONTEXT_POST_SEND)) {
    return std::nullopt;
  }
  read_into(table.builders, memory, queue_pair + QP_BUILDERS);  // a plain one may end before
  return table;
}

}  // namespace

Error ended() {
  return failure(Cause::missing, "the process has ended");
}

// "START-END PERMISSIONS OFFSET DEVICE INODE PATH", where the kernel escapes a newline in the path.
std::vector<Mapping> parse_code_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  for (const std::string_view line : split(maps, '\n')) {
    if (!line.substr(line.find(' ') + 1).starts_with("r-xp")) continue;
    const auto words = split(line, ' ');
    if (words.size() < 6 || !words[5].starts_with('/')) continue;
    const auto hex = [](std::string_view text) { return parse_count(text, 16).value_or(0); };
    const auto range = split(words[0], '-');
    const auto device = split(words[3], ':');
    if (range.size() != 2 || device.size() != 2) continue;
    mappings.push_back({hex(range[0]), hex(range[1]), hex(words[2]),
                        fmt::format("{}:{}", hex(device[0]), hex(device[1])),
                        std::string(line.substr(words[5].data() - line.data()))});
  }
  return mappings;
}

Result<std::string> MappedFile::read(uint64_t offset, size_t size) const {
  std::string bytes(size, '\0');
  const ssize_t got = pread(fd.get(), bytes.data(), size, static_cast<off_t>(offset));
  if (got < 0 && errno != EINVAL) return system_failure(errno);  // else the offset is absurd
  bytes.resize(std::max<ssize_t>(got, 0));
  return bytes;
}

Result<Target> Target::open(uint32_t pid) {
  auto folder = sys::Directory::open(fmt::format("/proc/{}", pid));
  const auto stat = folder ? folder->text("stat") : folder.error();
  if (!stat)
    return stat.error().code == ENOENT || stat.error().code == ESRCH ? ended() : stat.error();
  // The start time is the 20th field after the name, which may hold anything.
  const auto fields = split(std::string_view(*stat).substr(stat->rfind(')') + 1), ' ');
  const auto started = fields.size() > 19 ? parse_count(fields[19]) : std::nullopt;
  return Target({pid, static_cast<uint32_t>(started.value_or(0))}, *std::move(folder));
}

Result<Target> Target::open(process_id id) {
  Target target = TRY(open(id.pid));
  if (target.id_.started != id.started) return ended();
  return target;
}

bool Target::is_alive() const {
  const auto stat = folder_->file("stat");
  return stat || (stat.error().code != ENOENT && stat.error().code != ESRCH);
}

// A process gives up its memory first, and its size is then 0.
bool Target::is_ending() const {
  const auto sizes = folder_->text("statm");
  return sizes ? sizes->starts_with("0 ") : !is_alive();
}

Result<std::vector<Mapping>> Target::code() const {
  const auto maps = folder_->whole("maps", kMaxListingBytes);
  if (!maps) return is_alive() ? maps.error() : ended();
  return parse_code_mappings(*maps);
}

Result<Mapping> Target::code_at(uint64_t address) const {
  const std::vector<Mapping> mappings = TRY(code());
  for (const Mapping& mapping : mappings) {
    if (mapping.holds(address)) return mapping;
  }
  return mappings.empty() ? ended() : failure(Cause::malformed, "is in no library");
}

// The kernel reads a probed page while it keeps every process on the machine from forking, so
// whoever serves the file could stop them all.
Result<void> Target::refuse_fuse(const Mapping& mapping) const {
  const std::string mounts = TRY(folder_->whole("mountinfo", kMaxListingBytes));
  for (const std::string_view line : split(mounts, '\n')) {
    if (line.find(" - fuse") == line.npos) continue;
    if (const auto words = split(line, ' '); words.size() > 2 && words[2] == mapping.device) {
      return failure(Cause::unsupported, "is on a FUSE file system, where probing is not safe");
    }
  }
  return {};
}

// No path of the stranger's is walked, so no link or mount of theirs can lead elsewhere.
Result<std::shared_ptr<const MappedFile>> Target::file_of(const Mapping& mapping) const {
  TRY(refuse_fuse(mapping));
  auto fd = folder_->file(fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end));
  if (!fd) return is_alive() ? system_failure(fd.error().code) : ended();
  struct stat status{};
  if (fstat(fd->get(), &status) < 0) return system_failure(errno);
  if (!S_ISREG(status.st_mode)) return failure(Cause::malformed, "is not a regular file");
  const MappedFile::Identity identity{
      {status.st_dev, status.st_ino},
      static_cast<int64_t>(uint64_t{1'000'000'000} * status.st_mtim.tv_sec +
                           status.st_mtim.tv_nsec)};
  return std::make_shared<const MappedFile>(MappedFile{*std::move(fd), identity});
}

Result<std::vector<function_table>> Target::tables_of(
    const std::vector<uint64_t>& queue_pairs) const {
  const sys::Fd memory = TRY(folder_->file("mem"));
  std::vector<function_table> tables;
  std::set<std::pair<uint64_t, uint64_t>> seen;
  for (const uint64_t address : queue_pairs) {
    const auto table = read_table(memory, address);
    if (table && seen.emplace(table->post_send, builders_digest(&*table)).second) {
      tables.push_back(*table);
    }
  }
  return tables;
}

}  // namespace fabricscope::flows
