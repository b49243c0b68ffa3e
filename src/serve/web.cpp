#include "serve/web.hpp"

#include <utility>

namespace fabricscope::serve {
namespace {

using Row = std::pair<std::string_view, std::string_view>;

constexpr std::string_view kFolder = "/web/";

constexpr Row kFiles[] = {
#include "web_files.inc"
};

constexpr Row kTypes[] = {
    {".html", "text/html; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".svg", "image/svg+xml"},
};

std::optional<WebFile> file_named(std::string_view wanted) {
  for (const auto& [name, content] : kFiles) {
    if (name != wanted) continue;
    for (const auto& [ending, type] : kTypes) {
      if (name.ends_with(ending)) return WebFile{content, type};
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<WebFile> web_file(std::string_view path) {
  if (path == "/") return file_named("index.html");
  return path.starts_with(kFolder) ? file_named(path.substr(kFolder.size())) : std::nullopt;
}

}  // namespace fabricscope::serve
