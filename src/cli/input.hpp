// The file that a command explains, where "-" is standard input.
#pragma once

#include <string>

#include "cli/flags.hpp"
#include "fabricscope/text.hpp"
#include "sys/directory.hpp"

namespace fabricscope::cli {

struct Input {
  Flag operand(std::string name, std::string_view help) {
    return {.name = std::move(name),
            .target = &given,
            .help = fmt::format("{}; - for standard input", help),
            .required = true};
  }

  std::string path() const { return given == "-" ? "/dev/stdin" : given; }
  std::string title() const { return given == "-" ? "standard input" : printable(given); }

  // Whatever is wrong with the file, to the caller it is bad input.
  Result<std::string> read(size_t most_bytes) const {
    Result<std::string> bytes = sys::read_file(path(), most_bytes);
    if (bytes) return bytes;
    return Error{Cause::malformed, bytes.error().message};
  }

  std::string given;
};

}  // namespace fabricscope::cli
