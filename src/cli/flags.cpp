#include "cli/flags.hpp"

#include "clients/secrets.hpp"

namespace fabricscope::cli {
namespace {

struct StoreValue {
  const std::string& text;

  template <class T>
  Result<void> operator()(T* target) const {
    *target = std::get<T>(TRY(parse_setting<T>(text)));
    return {};
  }
  Result<void> operator()(std::string* target) const {
    *target = text;
    return {};
  }
  Result<void> operator()(TextList* target) const {
    const auto items = std::get<TextList>(TRY(parse_setting<TextList>(text)));
    target->insert(target->end(), items.begin(), items.end());
    return {};
  }
  Result<void> operator()(const Flag::Each& each) const { return each(text); }
};

}  // namespace

Result<void> assign(const Flag& flag, const std::string& text) {
  if (!flag.choices.empty()) TRY(check_choice(text, flag.choices).within(flag.name));
  if (flag.value == "URL") TRY(http::check_has_no_secret(text).within(flag.name));
  return std::visit(StoreValue{text}, flag.target).within(flag.name);
}

Flags operator+(Flags first, const Flags& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Flag json_flag(bool& json, std::string_view remark) {
  return {"--json", &json, "", fmt::format("Print JSON{}{}", remark.empty() ? "" : ": ", remark)};
}

Flags watch_flags(bool& watch, bool& json) {
  return {{"--watch", &watch, "", "Go on until interrupted"},
          json_flag(json, "with --watch, one object a line")};
}

Flag limit_flag(uint64_t& limit) {
  return {"--limit", &limit, "N", fmt::format("Lines to show (default {}); 0 for all", limit)};
}

Command offered(Command command) {
  std::erase_if(command.flags, [](const Flag& flag) { return flag.hidden; });
  return command;
}

}  // namespace fabricscope::cli
