// What is read of other programs on the node: their cgroups, their mappings and their libraries.
#pragma once

#include "collectors/flows/target.hpp"
#include "formats/elf.hpp"
#include "owners/cgroup.hpp"
#include "properties.hpp"

namespace fabricscope::fuzz {

inline bool check_cgroup(std::string_view file) {
  const owners::Cgroup found = owners::parse_cgroup(file);
  demand((found.pod_uid + found.container_id).find_first_not_of("0123456789abcdef-") == file.npos,
         "ids are hexadecimal");
  demand(found.container_id.empty() || !found.pod_uid.empty(), "a container is in a Pod");
  demand(is_one_clean_line(found.slurm_job), "a job's id is plain");
  // A container can make any cgroup below its own.
  const auto below = owners::parse_cgroup(
      fmt::format("{}/pod{:032}/slurmstepd.scope/job_1/x.service", trim(file), 0));
  demand((found.pod_uid.empty() || below.pod_uid == found.pod_uid) &&
             (found.slurm_job.empty() || below.slurm_job == found.slurm_job) &&
             (found.service.empty() || below.service == found.service),
         "no process gets another owner by moving down");
  return found != owners::Cgroup();
}

inline bool check_mappings(std::string_view maps) {
  const std::vector<flows::Mapping> mappings = flows::parse_code_mappings(maps);
  for (const flows::Mapping& mapping : mappings) {
    demand(mapping.path.starts_with('/') && mapping.path.find('\n') == maps.npos &&
               maps.find(mapping.path) != maps.npos,
           "a path is absolute, and from one line");
  }
  return !mappings.empty();
}

inline bool check_library(std::string_view file) {
  const Result<Elf> library =
      Elf::open([file](uint64_t offset, size_t size) -> Result<std::string> {
        demand(size <= Elf::kMaxTableBytes, "no read is over the limit");
        return std::string(file.substr(std::min<uint64_t>(offset, file.size()), size));
      });
  if (!is_taken(library)) return false;
  const auto functions = library->exported_functions();
  for (const auto& [name, offset] : functions.value_or({})) {
    demand(file.find(name) != file.npos, "a function's name is from the file");
  }
  const auto starts = library->function_starts();
  demand(!starts || starts->size() <= file.size(), "no function is made up");
  return is_taken(functions) && is_taken(starts);
}

}  // namespace fabricscope::fuzz
