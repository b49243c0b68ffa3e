// The page at /: the files of web/, which are compiled into the binary.
#pragma once

#include <optional>
#include <string_view>

namespace fabricscope::serve {

// The page may load and ask only what this daemon serves, and cannot turn text into markup.
inline constexpr std::string_view kWebPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'";

struct WebFile {
  std::string_view content;
  std::string_view type;
};

// For "/" and "/web/NAME". None of them holds anything about the node.
std::optional<WebFile> web_file(std::string_view path);

}  // namespace fabricscope::serve
