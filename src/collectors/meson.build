collectors_uses = [inventory]
collectors_library = static_library(
  'collectors',
  'lock_budget.cpp',
  dependencies: collectors_uses,
  pic: false,
)
collectors = declare_dependency(link_with: collectors_library, dependencies: collectors_uses)
