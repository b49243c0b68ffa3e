// What several collectors need and the process should have once, such as a watch on an API.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <typeindex>

namespace fabricscope {

class Commons {
 public:
  // The T that was made for `key`, else one from `arguments`. It ends with its last holder.
  template <class T, class... Arguments>
  std::shared_ptr<T> share(const std::string& key, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::erase_if(things_, [](const auto& entry) { return entry.second.expired(); });
    std::weak_ptr<void>& slot = things_[{typeid(T), key}];
    auto thing = std::static_pointer_cast<T>(slot.lock());
    if (!thing) slot = thing = std::make_shared<T>(arguments...);
    return thing;
  }

 private:
  std::mutex mutex_;
  std::map<std::pair<std::type_index, std::string>, std::weak_ptr<void>> things_;
};

}  // namespace fabricscope
