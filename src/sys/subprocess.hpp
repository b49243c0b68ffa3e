// Runs a helper program to its end, and gives it nothing of ours that it was not meant to have.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "fabricscope/clock.hpp"
#include "fabricscope/result.hpp"
#include "fabricscope/settings.hpp"

namespace fabricscope::sys {

struct Command {
  std::string program;  // an absolute path: there is no search and no shell
  std::vector<std::string> arguments;
  Duration timeout = 10s;
  size_t max_output_bytes = 1 << 20;  // both streams together
  uint64_t capabilities = 0;          // 1 << CAP_* for each that it may keep, if we hold it
  std::string root{};                 // the value of kProgramRoot
};

struct Exit {
  int status = 0;
  std::string output;
  std::string errors;
};

// The program gets a fixed environment, an empty input, a session of its own, default signals and
// no other descriptor, and cannot gain privileges. On return it has been reaped and its process
// group killed; one that the kernel will not let die keeps the caller waiting, so none pile up.
//
// Any exit status is a result. Failing to start, a signal, the timeout and too much output are
// errors, which name the program.
Result<Exit> run(const Command& command);

// For the Rule of a setting that names a program.
Result<void> check_program_path(std::string_view path);

Result<void> check_program_root(std::string_view path);

// A container's way to the host's programs. They are linked dynamically, so each runs with this
// folder as its root, where it finds its own loader, libraries and files.
inline constexpr Setting<std::string> kProgramRoot{
    "programs.root", "", {.check = check_program_root}};

}  // namespace fabricscope::sys
